/* Where a kernel's parameters lie and how large they are. The driver tells from CUDA 12.4 on. */
#ifndef SHIM_MODES_PARAMETER_LAYOUT_H
#define SHIM_MODES_PARAMETER_LAYOUT_H

#include "record/log/kernel_pointers.h"
#include "shim/hooks/handler.h"

struct parameter_layout {
    unsigned count; /* 0 if the driver did not tell */
    struct {
        uint16_t offset, size;
    } parameters[KERNEL_PARAMETERS_MAX];
};

/* For a launch that succeeded, whose kernel is therefore sound. The driver is asked once for each kernel.
 * A handle can come to mean another kernel unseen, so check that memory is there before reading by the
 * answer. Null if memory runs out. */
const struct parameter_layout *parameter_layout_of(const struct event *launch);

/* The handle now means another kernel, or may. */
void parameter_layout_forget(uint64_t kernel);

#endif
