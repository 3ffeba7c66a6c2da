/* What the last lines of `run` say of a job of many ranks. Its own processes may be only some of them. */
#ifndef CLI_RUN_FIRST_RANK_H
#define CLI_RUN_FIRST_RANK_H

#include "cli/report/findings.h"
#include "cli/run/summary.h"

struct first_rank {
    const struct group *group; /* null if the ranks show nothing */
    const struct findings *findings;
    struct findings with_peers; /* used if other `run`s have some of the ranks */
};

/* `own` are the findings of the job's own processes, and must outlast it. */
void first_rank_find(struct first_rank *first, const struct ended_job *job, const struct findings *own);

/* Whether the verdict across the ranks says all that the incident could. */
bool first_rank_explains(const struct first_rank *first, const struct finding_entry *entry);

/* Prints the first rank and its cause. There must be a group. */
void first_rank_print(FILE *out, const struct first_rank *first);

void first_rank_free(struct first_rank *first);

#endif
