/* CUDA's libraries that the job has asked dlopen for. A job that gives up because one does not load, as a
 * static runtime does without a driver, may never make a call that fails. */
#ifndef SHIM_FAILURE_SOUGHT_H
#define SHIM_FAILURE_SOUGHT_H

/* The real dlopen is reached by a jump, so its answer is not known. It keeps errno, and takes no lock. */
void sought_note(const char *path, int flags);

/* Forgets those of which some version is loaded now. Call it before a library may be unloaded. */
void sought_review(void);

/* For a process that is exiting with a failure. It opens an incident for one that never loaded, unless GPU
 * work or another incident has followed. */
void sought_report(void);

#endif
