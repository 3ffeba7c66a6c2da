/* Where the members of a communicator did not do the same. */
#ifndef VERDICT_RANKS_DIFFERENCES_H
#define VERDICT_RANKS_DIFFERENCES_H

#include "verdict/ranks/group.h"

/* Ranks that did alike, and what one of them did. */
struct side {
    struct rank_list ranks;
    const struct membership *membership;
    const struct operation *operation; /* may be null */
};

struct difference {
    const struct team *team;
    uint64_t number;    /* of the collective */
    struct side *sides; /* the smallest first */
    size_t side_count;  /* 0 if there is no difference */
};

/* One rank's choice, of which `key` is a hash. */
struct vote {
    uint64_t key;
    const struct membership *membership;
    const struct operation *operation;
};

/* Sorts the votes into sides. */
struct difference difference_of_votes(struct obstack *memory, struct vote *votes, size_t count);

/* Whether one side is larger than all others, so that the smallest can be called the odd one. */
bool difference_has_minority(const struct difference *difference);

/* Whether the first two sides differ in this very collective, and not in one that has left the logs. */
bool difference_is_in_sight(const struct difference *difference);

/* The first collective that differs in kind, count, type, reduction or root. */
struct difference difference_in_collectives(struct obstack *memory, const struct group *group);

/* A sender, and a receiver that took as many as it sent, but not of the same sizes and types. */
struct difference difference_in_transfers(struct obstack *memory, const struct group *group);

/* Where the latest stretch began in which ranks made the same collective from different lines. */
struct difference difference_in_lines(struct obstack *memory, const struct group *group);

/* Two collectives that may still be queued, and that ranks made in opposite orders. Each side's operation is
 * the one that it made first. */
struct difference difference_in_order(struct obstack *memory, const struct group *group);

#endif
