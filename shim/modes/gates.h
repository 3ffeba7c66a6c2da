/* A gate is a kernel that holds its stream until the host sets a flag. XLA and benchmarks queue one before
 * the work that they time, and open it once that work is queued too. */
#ifndef SHIM_MODES_GATES_H
#define SHIM_MODES_GATES_H

#include "shim/modes/mode.h"

/* For a call that succeeded: whether it launched a single thread that was given memory which the host can
 * write. Where the driver does not tell a kernel's parameters, the single thread is enough. */
bool may_be_gate(const struct mode_call *call);

#endif
