/* How the modes wait for a stream. Some work cannot finish until the thread that queued it goes on: a kernel
 * that spins on a flag, a host callback, a collective over several GPUs. So no wait is for ever, and a stream
 * whose wait ran out is held: that thread does not wait for it again until the late work has finished. */
#ifndef SHIM_MODES_WAITING_H
#define SHIM_MODES_WAITING_H

#include "shim/modes/mode.h"

/* Waits for the work that is in the call's stream by now. Returns the driver's status, which is
 * CODE_NOT_READY if the stream was held, or has come to be. Each time that a shape's wait runs out, its later
 * waits get shorter. With no patience, it only looks. */
int stream_await(const struct mode_call *call, int64_t patience);

/* It gives the stream itself to no driver call, so the handle need not be sound. */
bool stream_is_held(const struct mode_call *call);

#endif
