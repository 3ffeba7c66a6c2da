/* Who had the GPU's memory at the failure. */
#ifndef VERDICT_ANALYSIS_MEMORY_H
#define VERDICT_ANALYSIS_MEMORY_H

#include "verdict/rules/rules.h"

/* -1 where it is not known. */
struct memory_picture {
    int64_t free, total;
    int64_t allocated; /* by this job, by the ledger */
    int64_t own, others;
    bool others_listed; /* by NVML; otherwise `others` is only what the ledger does not explain */
};

struct memory_picture memory_picture(const struct triage *triage);

/* Says why a failed allocation did not fit. Always true. */
bool blame_allocation(const struct triage *triage, const struct logged_call *allocation, int64_t wanted);

/* Whether enough was free that a library cannot have lacked room. False if that is not known. */
bool memory_is_ample(const struct triage *triage);

#endif
