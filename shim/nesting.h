/* A hooked call may arrive while its thread seems to be in another. Nearly always a vendor library has made
 * it. But a signal handler may have, or the job may have left the other call by a jump or an exception. */
#ifndef SHIM_NESTING_H
#define SHIM_NESTING_H

#include "shim/hooks/shadow.h"
#include "shim/thread.h"

enum nesting {
    NESTING_INNER,      /* the outer call made it */
    NESTING_HANDLER,    /* a signal handler made it, and the outer call may go on afterwards */
    NESTING_NONE,       /* the outer call will never return */
    NESTING_UNRECORDED, /* our own state may be half changed, so the call must only be passed on */
};

/* The return addresses that have been seen to make inner calls. */
SHARED_SHADOW_MAP(inner_callers, char, 10);

static inline bool nesting_is_known_inner(const uint64_t *frame)
{
    return (uintptr_t)frame < this_thread.outer_frame &&
           shadow_find(&inner_callers, frame[FRAME_RETURN_ADDRESS]);
}

/* Slow, but keeps errno. With NESTING_NONE it has released what the outer call held. */
enum nesting nesting_classify(const uint64_t *frame);

#endif
