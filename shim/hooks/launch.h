/* Kernel launches, and the calls that tell us the kernels' names. */
#ifndef SHIM_HOOKS_LAUNCH_H
#define SHIM_HOOKS_LAUNCH_H

#include "shim/hooks/handler.h"

/* The whole name of the kernel that a launch is for, of which the call model has only the start. */
const char *launch_kernel_name(const struct event *event);

/* The host function that the kernel was registered under; null if that was not seen. */
const void *launch_host_symbol(const struct event *event);

#endif
