/* The Python stack of the calling thread. It is read without the GIL, since no other thread changes it. */
#ifndef SHIM_FRAMEWORKS_PYTHON_H
#define SHIM_FRAMEWORKS_PYTHON_H

#include <stdint.h>

/* The id of the stack's innermost frames, for log_python_stack. It is 0 if there are none, or the process has
 * no log yet. Any thread may call it, with or without a ring, and it leaves errno alone. It takes no lock
 * once Python has been found. The search for that must not run with the recorder's lock held. */
uint32_t python_stack_now(void);

/* The same with all the frames, for a failure. */
uint32_t python_whole_stack(void);

/* The job is about to load a library, which may be Python. */
void python_before_dlopen(void);
/* Waits for the walks that are under way. Call it once the closing is counted in the fork page. */
void python_before_dlclose(void);

#endif
