/* Walks this thread's stack. The compiler's unwinder believes what it reads, and faults at the top of a
 * coroutine's stack or in a damaged frame. This one has the kernel copy every word, and stops there instead.
 * It allocates nothing. Use it under a guard. */
#ifndef SHIM_EVIDENCE_UNWIND_H
#define SHIM_EVIDENCE_UNWIND_H

#include "shim/arch/arch.h"
#include "shim/host/io.h"

struct unwound_frame {
    uint64_t instruction; /* within the call that the frame is making */
    uint64_t stack_pointer;
    bool was_interrupted; /* by a signal, at that instruction */
};

enum unwind_end {
    UNWIND_STOPPED,  /* by the visitor */
    UNWIND_COMPLETE, /* at the thread's outermost frame */
    UNWIND_LOST,
};

/* Visits the frames from the innermost outwards, ours among them, for as long as `visit` returns true. */
enum unwind_end unwind_stack(bool (*visit)(const struct unwound_frame *frame, void *context), void *context);

#endif
