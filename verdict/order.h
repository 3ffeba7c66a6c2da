/* The order of a report: which failure ended each job, which followed from it, and which are alike. */
#ifndef VERDICT_ORDER_H
#define VERDICT_ORDER_H

#include "verdict/verdict.h"

#define NO_DIGEST SIZE_MAX

/* What is kept of a judged incident, so that only one process's log needs to be in memory at a time. */
struct digest {
    enum cause cause;
    enum blame role;
    enum confidence confidence;
    enum fate fate;
    unsigned flags; /* enum incident_flag */
    bool is_probe;  /* see probe.h */
    bool returned;
    bool is_unfinished; /* a call or queued work that had not ended, for no reason that is known */
    bool follows_rank;  /* the verdict across its job's ranks accounts for it */
    bool process_is_live, process_failed;
    bool has_job_id;
    int64_t time;
    uint64_t likeness; /* equal where the same function failed in the same way */

    /* The caller's own numbers. Those of the jobs run from 0. */
    size_t id, process, job;

    /* Set by order_incidents. */
    int tier, stage;
    bool is_repeat;    /* an earlier one, of another process in its job, is like it */
    size_t next_alike; /* the place of the next that is like it, or NO_DIGEST */
};

struct digest digest_of(const struct incident *incident, const struct verdict *verdict);

/* Sets `follows_rank`. The digests then need ordering again. */
void digest_mark_follower(struct digest *digest);

enum arrangement {
    JOB_BY_JOB,    /* for a person */
    GRAVEST_FIRST, /* for a program, which may read only the first incident of all */
};

/* Sorts the digests, and numbers the jobs anew by their first incidents: `job_places` gets each job's new
 * number, with those that have no incident last. False if memory runs out. */
bool order_incidents(struct digest *digests, size_t count, size_t *job_places, size_t job_count,
                     enum arrangement arrangement);

/* Once ordered: whether nothing shows that its process got past it, or past a failure that it led to. */
bool digest_is_in_last_chain(const struct digest *digest);

/* A call that never returned may only have been waiting for the process of its job's `first` incident. */
bool digest_may_follow_from(const struct digest *digest, const struct digest *first);

/* Whether `later` has the cause that was just given for the same process, and needs no full account. */
bool digest_repeats_cause(const struct digest *earlier, const struct digest *later);

#endif
