/* Takes the preload's place in a process that opens the library with dlopen, as `import cutriage` does.
 *
 * The library joins the global scope, so that later objects bind to its exports. libc stays ahead of it
 * there, so each object's references to dlsym, dlopen and dlclose are rebound by hand.
 *
 * Once a vendor's library is loaded it is too late: kernels have registered their names, and the job may hold
 * pointers, handles and memory that we never saw. Rather than keep a log with such holes, the library then
 * stays out of the global scope, and does nothing. */
#ifndef SHIM_BIND_ATTACH_H
#define SHIM_BIND_ATTACH_H

#include <stdbool.h>

/* For the library's start-up, when the loader's lock is held. False under a preload, where it does nothing.
 */
bool attach_if_opened(void);

/* Null if the library is at work. Else the path of the loaded library that stood in its way, or "". */
const char *attach_obstacle(void);

/* Rebinds the objects that were loaded since the last call. Only for a library that was attached. */
void attach_new_objects(void);

/* An object without the usual start-up files is first heard of when its functions are looked up. This tells
 * from dlsym's handle whether it is one, and takes no lock: glibc's dlsym never waits for dl_iterate_phdr,
 * whose callback may be waiting for a lock of the caller's, such as Python's GIL. */
bool attach_may_have_missed(const void *handle);

#endif
