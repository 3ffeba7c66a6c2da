/* PyTorch runs a backward pass on a thread of its own, which has no frame of the user's. But backward() first
 * makes a call on the user's thread, to fill the gradient. That call's stack is noted here, and stands for
 * the pass until its thread is seen somewhere else. */
#ifndef SHIM_FRAMEWORKS_PYTHON_BACKWARD_H
#define SHIM_FRAMEWORKS_PYTHON_BACKWARD_H

#include <stdbool.h>
#include <stdint.h>

#define BACKWARD_DEVICES 16

/* The bits of a thread's `python_role`. */
enum python_role {
    THREAD_WAS_MET = 1,
    THREAD_RUNS_BACKWARD = 2,
    THREAD_STARTED_BACKWARD = 4,
};

/* Each is the mark of the thread that started a pass, above the id of its stack. It is 0 for none. */
struct backward_passes {
    uint64_t latest;
    uint64_t by_device[BACKWARD_DEVICES];
};

/* What a stack's frames say so far, from the innermost. */
enum backward_scan { SCAN_UNDECIDED, SCAN_STARTS_BACKWARD, SCAN_OTHER };

enum backward_scan backward_scan_frame(enum backward_scan so_far, const char *file);

/* For a thread that has a Python state. Returns the stack that started its pass; 0 if it runs none. */
uint32_t backward_find(const struct backward_passes *passes, bool has_frames);

void backward_begin(struct backward_passes *passes, uint32_t id);
void backward_end(struct backward_passes *passes);

#endif
