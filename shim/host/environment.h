/* The job's environment, read in the middle of its run. Another thread's setenv may free the list under
 * getenv, so this reads through the kernel. Call it under a guard. */
#ifndef SHIM_HOST_ENVIRONMENT_H
#define SHIM_HOST_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

/* False if the variable is not set, does not fit, or could not be read. */
bool environment_read(const char *name, char *value, size_t size);

#endif
