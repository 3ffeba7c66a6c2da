/* Ranks and collectives in words. Each gives a value to pass straight to a printf: name_ranks(list).string */
#ifndef VERDICT_RANKS_DESCRIBE_H
#define VERDICT_RANKS_DESCRIBE_H

#include "verdict/ranks/waits.h"

struct phrase {
    char string[320];
};

/* "rank 1", or "pid 4711" in a job without ranks. */
struct phrase name_rank(const struct rank *rank);
/* "ranks 0, 2-7". The list is in order of number. */
struct phrase name_ranks(struct rank_list ranks);
/* Those of the group that have no log to rely on; empty if there are none. */
struct phrase name_unseen(const struct group *group);

/* " of ranks 0-3", or nothing for the first communicator of all the ranks. */
struct phrase name_team(struct obstack *memory, const struct team *team);

/* What is awaited, to follow "did not": "make collective 4", "receive from rank 0". */
struct phrase name_need(struct obstack *memory, const struct dependency *dependency);

/* " at train.py:33", or nothing for null. */
struct phrase name_source(const struct python_frame *source);
/* "all-reduce (sum) of 1024 float32 at train.py:33" */
struct phrase name_operation(const struct operation *operation);
struct phrase name_duration(int64_t nanoseconds);

/* What it is doing or how it ended, to follow its name: "exited with 1; its last GPU work was at train.py:33"
 */
struct phrase name_activity(const struct rank *rank);

#endif
