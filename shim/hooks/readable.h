/* A call is logged before it is made, so its structs are read before the library has vouched for them. A
 * library that has no device, or a dead context, refuses such a call without reading them. */
#ifndef SHIM_HOOKS_READABLE_H
#define SHIM_HOOKS_READABLE_H

#include "shim/hooks/handler.h"

/* Null unless `size` bytes can be read there. The thread must have its ring. It leaves errno alone, and makes
 * a system call only for a page off the caller's stack, or for one on it that is new. */
const void *event_readable(const struct event *event, enum role role, size_t size);
/* The same for an address that an argument leads to. */
const void *event_readable_at(const struct event *event, uint64_t address, size_t size);

/* Up to its end. It leaves errno alone, and makes a system call for each page. */
bool string_is_readable(const char *string);

#endif
