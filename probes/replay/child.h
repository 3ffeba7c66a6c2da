/* Runs work in a process of its own, which may crash or hang without taking this one along. */
#ifndef PROBES_REPLAY_CHILD_H
#define PROBES_REPLAY_CHILD_H

#include <stddef.h>
#include <stdint.h>

struct child_end {
    enum { CHILD_FINISHED, CHILD_CRASHED, CHILD_HUNG, CHILD_NOT_STARTED } how;
    int wait_status;
    int64_t limit; /* that it was last given */
};

/* The child gets a copy of `result`, which is copied back however it ends. Its stdout goes to stderr.
 * This process must never have started CUDA, which does not survive a fork. */
struct child_end child_run(void (*work)(const void *context, void *result), const void *context, void *result,
                           size_t size, int64_t limit);

/* In the child: it has this many nanoseconds from now. */
void child_allow(int64_t limit);

#endif
