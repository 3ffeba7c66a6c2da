/* Where in the job's stderr a kernel's assertion can be, if that is a regular file. The helper reads it: see
 * probes/machine/assertions.h. */
#ifndef SHIM_EVIDENCE_STDERR_RANGE_H
#define SHIM_EVIDENCE_STDERR_RANGE_H

/* At a process's first call. What the file holds by then is an earlier run's. */
void stderr_range_begin(void);

/* Adds the facts to an incident's folder. The driver prints when it notices the fault, which may be only when
 * we ask it, so call this afterwards. */
void stderr_range_save(const char *folder);

#endif
