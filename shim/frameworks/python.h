/* The Python stack of the calling thread. It is read without the GIL, since no other thread changes it. */
#ifndef SHIM_FRAMEWORKS_PYTHON_H
#define SHIM_FRAMEWORKS_PYTHON_H

#include <stdint.h>

/* The stack's id, for log_python_stack. It is 0 if there is none, or the process has no log yet.
 * Any thread may call it, with or without a ring. It takes no lock and leaves errno alone. */
uint32_t python_stack_now(void);

#endif
