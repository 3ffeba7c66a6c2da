/* One replay: what it is of, what it found, and how that is shown. */
#ifndef CLI_REPLAY_REPLAY_H
#define CLI_REPLAY_REPLAY_H

#include <stdio.h>

#include "cli/report/sources.h"
#include "probes/replay/experiments.h"
#include "probes/replay/saved.h"
#include "probes/replay/shrink.h"
#include "verdict/verdict.h"

struct replay {
    /* What was asked. */
    bool cpu_only, shrinks;
    struct plan plan;
    struct rig rig;
    struct incident *incident; /* null for a SPEC */
    char *process;             /* the incident's */
    bool may_store;
    int live_pid; /* of a process of the incident's job that is still running; else 0 */
    struct saved saved;

    /* What was found. */
    struct reference_result reference;
    struct attempt attempt;
    char no_gpu[640]; /* why no GPU was tried; else empty */
    struct experiments experiments;
    bool shrunk;
    struct shrinking shrinking;
    struct notes remarks;
    struct incident *judged; /* the replay itself, as an incident */
    bool failed;
    const char *summary; /* one line */
    struct verdict verdict;
    bool was_weighed, was_stored; /* in the incident's verdict; in its folder */
    struct verdict before, after; /* the incident's */
};

/* To be freed with replay_free. */
struct replay *replay_new(int64_t time_limit);
void replay_free(struct replay *replay);

/* `option`, or else CUTRIAGE_TIMEOUT or its default. Complains and returns 0 if that is no time. */
int64_t replay_time_limit(const char *option);

/* Takes the first incident that can be replayed, or failing that the first of all. False if there is none. */
bool replay_choose_incident(struct replay *replay, struct sources *sources);

bool replay_is_of_routine_failure(const struct replay *replay);

/* False, with `error` set, if neither the CPU nor a GPU can say anything about the call. */
bool replay_investigate(struct replay *replay, struct text *error);

void replay_print(FILE *out, const struct replay *replay);
/* `program` may be null. */
void replay_print_json(FILE *out, const struct replay *replay, const char *program);

#endif
