/* Finds the words among a kernel's parameters that may be addresses. */
#ifndef SHIM_MODES_POINTERS_H
#define SHIM_MODES_POINTERS_H

#include "record/log/kernel_pointers.h"
#include "shim/hooks/handler.h"

struct given_pointers {
    uint64_t words[KERNEL_POINTERS_MAX]; /* see kernel_pointer_unpack */
    size_t count, limit;
};

/* For a launch that succeeded. False if its parameters are not known, or it has none. */
bool pointers_find(const struct event *launch, struct given_pointers *given);

#endif
