/* Keeps a computation's side operands in an entry beside the ring. */
#ifndef SHIM_RECORDER_SIDES_H
#define SHIM_RECORDER_SIDES_H

#include "shim/recorder/ring.h"

static inline bool sides_are_possible(const struct event *event)
{
    return event->site->may_have_sides || (event->handle && event->handle->pointer_mode);
}

/* For the call that is about to be appended. It neither locks nor allocates. */
void sides_keep(const struct event *event, uint32_t shape);

#endif
