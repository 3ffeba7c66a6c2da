/* Every error, also those that the job cleared or ignored. It outlasts the rings. */
#ifndef SHIM_RECORDER_JOURNAL_H
#define SHIM_RECORDER_JOURNAL_H

#include "shim/recorder/process.h"

/* For this thread's last record. A repeat of a recent entry only adds to its count. */
void journal_add(struct process *process, const struct record *record, const char *line, uint64_t seq,
                 uint32_t flags);

#endif
