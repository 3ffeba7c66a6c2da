/* Keeps our driver queries and the job's stream captures apart: one query, even from another thread, can
 * ruin a capture. */
#ifndef SHIM_HOOKS_CAPTURE_H
#define SHIM_HOOKS_CAPTURE_H

#include "shim/recorder/process.h"

/* Makes captures wait until capture_allow or the deadline. Returns how many are under way already, and then
 * the driver must be left alone. */
int capture_hold_off(struct process *process, int64_t deadline);
void capture_allow(struct process *process);

/* The same for a mode's steps, which many threads take at once. False if a capture is under way, and then
 * there is nothing to undo. */
bool capture_keep_out(struct process *process);
void capture_let_in(struct process *process);

/* Whether work that is queued on the stream now goes into a graph. The driver is asked only while a capture
 * is under way, since another stream may have joined it. */
bool capture_includes(const struct process *process, uint64_t stream);

/* For a stream that was destroyed. Nothing can end its capture now, so that no longer counts as under way. */
void capture_abandon(uint64_t stream);

#endif
