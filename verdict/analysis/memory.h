/* Who had the GPU's memory at the failure. */
#ifndef VERDICT_ANALYSIS_MEMORY_H
#define VERDICT_ANALYSIS_MEMORY_H

#include "verdict/rules/rules.h"

/* The most that a context and the libraries' code are taken to use beyond the job's own allocations. */
#define CONTEXT_ALLOWANCE GIB
/* cuDNN has been measured to need about 520 MB to start. A call on a handle needs much less. */
#define ROOM_TO_START (600 * MIB)
#define ROOM_TO_COMPUTE (256 * MIB)

/* Whether it takes up that GPU's memory now, and the sum of those that do. */
bool ledger_is_live_on(const struct ledger_entry *block, int device);
int64_t ledger_total_on(const struct log *log, int device);

/* -1 where it is not known. */
struct memory_picture {
    int64_t free, total;
    int64_t allocated; /* by this job, by the ledger */
    int64_t own, others;
    bool others_listed; /* by NVML; otherwise `others` is only what the ledger does not explain */
    int64_t unlisted;   /* the part of `others` that is in use, though NVML's list does not account for it */
};

struct memory_picture memory_picture(const struct triage *triage);

/* Whether less than `room` was free, on a GPU that was mostly full. False if that is not known. */
bool memory_is_tight(const struct memory_picture *picture, int64_t room);

/* What a library needs for itself in the failing call. */
int64_t memory_room_needed(const struct triage *triage);

/* Whether enough was free that a library cannot have lacked room. False if that is not known. */
bool memory_is_ample(const struct triage *triage);

#endif
