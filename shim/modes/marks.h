/* CUTRIAGE_MARKS: after each call, the GPU is asked to write that call's place in its ring into pinned
 * memory. The log's own pages are not pinned: Linux refuses that for files on most file systems. So what the
 * GPU has written is carried over into the records, by a thread that runs while work is queued. */
#ifndef SHIM_MODES_MARKS_H
#define SHIM_MODES_MARKS_H

#include "shim/modes/mode.h"
#include "shim/recorder/process.h"

/* For a call whose work another mode could not wait for. */
void marks_add(struct mode_call *call);

/* Brings the records' marks up to date. Takes no lock and makes no CUDA call. False if none was ever made. */
bool marks_collect(struct process *process);

#endif
