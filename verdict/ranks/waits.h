/* Who waits for whom, going by what each rank has queued on its communicators. */
#ifndef VERDICT_RANKS_WAITS_H
#define VERDICT_RANKS_WAITS_H

#include "verdict/ranks/state.h"

enum dependency_kind { NEEDS_SET_UP, NEEDS_COLLECTIVE, NEEDS_RECEIVE, NEEDS_SEND };

/* Something that a rank has queued, and that cannot finish until others do their part. */
struct dependency {
    enum dependency_kind kind;
    const struct membership *membership; /* the waiting rank's */
    const struct membership *peer;       /* for a send or a receive */
    struct rank_list needed;
};

/* The waiting rank's own call. Null for a set-up, and for a call that has left the log. */
const struct operation *dependency_operation(const struct dependency *dependency);

/* Sets each rank's dependencies. */
void waits_find(struct obstack *memory, const struct group *group);

/* A rank that others wait for, directly or through ranks that wait in their turn. */
struct awaited {
    struct rank *rank;
    const struct dependency *by; /* of one that waits for it directly */
    enum rank_wait wait;         /* the longest of those that lead to it */
    bool is_end;                 /* it waits for nobody */
};

struct chains {
    struct awaited *items; /* each rank once */
    size_t count;
};

/* Follows the dependencies of every rank that is waiting. Call it once for a group. */
struct chains waits_follow(struct obstack *memory, const struct group *group);

#endif
