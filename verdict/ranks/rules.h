/* What the rules across ranks share. A rule returns whether it has concluded. */
#ifndef VERDICT_RANKS_RULES_H
#define VERDICT_RANKS_RULES_H

#include "verdict/ranks/describe.h"
#include "verdict/ranks/differences.h"
#include "verdict/ranks/judge.h"
#include "verdict/ranks/waits.h"

struct inquest {
    struct obstack *memory;
    const struct group *group;
    struct group_verdict *verdict;
    const char *unknown_collective; /* unless it is null, no counts were compared */
    struct chains chains;
    struct rank_list waiting; /* whose wait is not WAIT_NONE */
    enum rank_wait longest_wait;
    bool has_unseen, has_nccl_error;
};

bool rule_different_collectives(const struct inquest *inquest);
bool rule_different_transfers(const struct inquest *inquest);
bool rule_waiting_for_each_other(const struct inquest *inquest);
bool rule_opposite_orders(const struct inquest *inquest);
void add_line_lead(const struct inquest *inquest);

bool rule_surely_missing(const struct inquest *inquest);
bool rule_probably_missing(const struct inquest *inquest);
bool rule_failed_first(const struct inquest *inquest);
bool rule_left_or_idle(const struct inquest *inquest);

#define EVIDENCE(inquest, id, ...) note_add(&(inquest)->verdict->evidence, id, __VA_ARGS__)
#define ADVISE(inquest, id, ...) note_add(&(inquest)->verdict->advice, id, __VA_ARGS__)

void set_headline(const struct inquest *inquest, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `first` may be null. Returns true. */
bool conclude_across_ranks(const struct inquest *inquest, enum cause cause, enum confidence confidence,
                           const struct rank *first);

/* Makes the first rank's own failure the first cause. */
void adopt_failure(const struct inquest *inquest, const struct rank *first);

/* The group's ranks of which it holds, in order. */
struct rank_list ranks_where(const struct inquest *inquest, bool (*holds)(const struct rank *));

/* Whether every wait for another rank would show in the counts. */
bool counts_show_all_waits(const struct inquest *inquest);

#endif
