/* --hang-after: notices processes that stand still, asks the judge whether they wait, and says so once. */
#ifndef CLI_RUN_HANGS_H
#define CLI_RUN_HANGS_H

#include "cli/run/watched.h"

struct hangs {
    int64_t threshold; /* 0 if hangs are not looked for */
    const struct ended_job *job;
    struct watch_list *list;
    bool has_new_stall;
    bool has_casualty;                      /* a process has failed since the last hang began */
    int64_t next_verdict, verdict_interval; /* 0 while no process may be waiting */
    int64_t peers_due;                      /* by when the other hosts should have published their logs */
    int64_t began, ended;                   /* of the hang that was reported last; 0 once that is over */
};

/* `elapsed` is the time since the last look, as far as the job could run in it. */
void hangs_observe(struct hangs *hangs, struct watched *process, const struct log *log, int64_t elapsed);

/* Call it after each round of observing. Returns whether it has reported a new hang. */
bool hangs_review(struct hangs *hangs);

/* The job has ended. */
void hangs_finish(struct hangs *hangs);

#endif
