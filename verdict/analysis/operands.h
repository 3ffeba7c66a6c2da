/* What is wrong with a call's pointers, from the ledger and from what the driver said of them. */
#ifndef VERDICT_ANALYSIS_OPERANDS_H
#define VERDICT_ANALYSIS_OPERANDS_H

#include "verdict/verdict.h"

struct finding {
    enum cause cause; /* CAUSE_UNKNOWN if nothing is wrong, as far as can be seen */
    enum confidence confidence;
    const char *id;
    char text[NOTE_SIZE / 2];
    int64_t extent; /* the bytes that the call needs there */
    uint64_t seq;   /* when it used them */
    bool is_plans_workspace;
    bool lacks_sides; /* the call has side operands, and they are no longer known */
};

/* For a call that was queued earlier, by the ledger alone. It ran at `seq`, which for a captured call is its
 * graph's launch. A pointer to nothing that is known gives CAUSE_EARLIER_MEMORY_FAULT. */
void operands_check_queued(const struct incident *incident, const struct logged_call *call, uint64_t seq,
                           struct finding *finding);

/* For the failing call. */
void operands_check(const struct incident *incident, struct finding *finding);

/* For the failing call, against PyTorch's tensors: see tensor_operands.h. */
void operands_check_tensors(const struct incident *incident, struct finding *finding);

/* Whether every operand that must be on the device is known to be inside an allocation. */
bool operands_are_in_bounds(const struct incident *incident);

#endif
