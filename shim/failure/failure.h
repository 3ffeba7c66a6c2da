/* What happens when a hooked call does not succeed. */
#ifndef SHIM_FAILURE_FAILURE_H
#define SHIM_FAILURE_FAILURE_H

#include "shim/hooks/handler.h"
#include "shim/recorder/process.h"

/* The thread must have a ring. `record` is null for a call that is logged only when it fails. */
void failure_handle(const struct event *event, struct record *record);

/* The incident lock, taken so that it can be released if the job jumps out of our work. */
bool failure_take_turn(struct process *process, int64_t deadline);
void failure_end_turn(struct process *process);
/* After such a jump. */
void failure_abandon(void);

/* For a call that succeeded, and that is described in the thread's slot. Call it under a guard, with the
 * incident lock. Failures with the same key are one incident. */
void failure_of_numbers(const struct event *event, const struct record *record, const char *findings,
                        uint64_t key);

/* The function does not exist, and `findings` are the facts about that. Call it under a guard. */
void failure_of_binding(const struct event *event, const char *findings, uint64_t key);

/* The call succeeded, and waiting for its work then gave the driver's sticky `code`. */
void failure_handle_fault(const struct event *event, const struct record *record, int code);

/* A heuristic succeeded and offered nothing. It is quiet, and is neither logged nor an error. */
void failure_of_search(const struct event *event);

/* PyTorch's allocator has given up on a request, for which that was the last attempt. It is quiet, and takes
 * over the attempt's incident. Call it under a guard. */
void failure_of_pool(const struct event *event, const struct record *attempt, uint64_t request,
                     const char *facts);

/* For a thread that could not be given a ring. */
void failure_tell_unrecorded(const struct event *event);

/* A call that a vendor library made inside another. It is a fact about the outer one. */
void failure_note_inner(const struct site *site, int32_t value);

#endif
