/* GPU work is queued, so the call that fails is often not the guilty one. */
#ifndef VERDICT_ANALYSIS_SUSPECTS_H
#define VERDICT_ANALYSIS_SUSPECTS_H

#include "verdict/analysis/operands.h"
#include "verdict/rules/rules.h"

struct suspicion {
    struct finding finding; /* about the first suspect's operands */
    bool has_kernel;        /* of the job's own, whose accesses cannot be checked */
    bool has_unknown_graph; /* whose capture the log does not hold */
    bool lacks_sides;       /* of some call */
    /* These three are for a log whose rings have wrapped. Work is old if it is from before a gap in the log,
     * where a wait for it may have been. */
    bool lacks_older_work; /* the log does not reach back to the last wait */
    bool first_is_old;
    bool has_old_bad_operand;
};

/* Fills in the verdict's suspects and its lineup, from the work that is not proven to have finished and from
 * what its graphs had captured. First comes what a core dump, an Xid or the assertion points to, then what
 * has a bad operand, then kernels that index, other kernels and the rest. Within each the oldest is first,
 * since later work may never have begun. Work from before a gap in the log comes after all other. */
struct suspicion suspects_find(const struct triage *triage);

/* For a rule that has found the first suspect's operand to explain the fault. */
void suspects_blame_first(struct lineup *lineup, enum confidence confidence);

/* A copy or a memset, which runs no code that could go astray. */
bool is_transfer(const struct logged_call *call);

#endif
