/* Copies the log, as it stands, into ordinary files of the same format. The other threads keep running. */
#ifndef SHIM_RECORDER_SNAPSHOT_H
#define SHIM_RECORDER_SNAPSHOT_H

#include "shim/recorder/process.h"

/* The two in the middle take a bounded time and room, however many threads there are: those that were active
 * longest ago keep only their last calls, or none. */
enum snapshot_extent {
    SNAPSHOT_TABLES,     /* the libraries, the journal and the ledger */
    SNAPSHOT_RINGS,      /* those, with the rings, their shapes, and the successes of a few threads */
    SNAPSHOT_COUNTS,     /* those, with the successes of all threads */
    SNAPSHOT_EVERYTHING, /* the same, with every ring whole */
};

bool snapshot_write(struct process *process, const char *folder, enum snapshot_extent extent);

#endif
