/* The job's processes, as the watcher finds them among the logs while the job runs. */
#ifndef CLI_RUN_WATCHED_H
#define CLI_RUN_WATCHED_H

#include <uthash.h>

#include "cli/run/summary.h"

struct noticed_incident {
    uint32_t number;
    int64_t time; /* on the monotonic clock, as are all times here */
    bool is_told;
};

struct watched {
    char *folder;
    bool is_own;
    bool is_finished; /* it is another job's, or has ended */
    int32_t pid;
    int64_t next_look, retry_after; /* for a log that cannot be read yet */

    struct noticed_incident *incidents;
    size_t incident_count;

    uint64_t position;   /* changes whenever it gets further */
    int64_t still_for;   /* how long that has not changed */
    bool may_be_waiting; /* for all that its summary shows */
    bool is_stalled;     /* for as long as --hang-after allows */
    bool is_in_hang;     /* the hang that was reported last */
    bool is_published;
    bool has_vanished; /* it ended, and not by exit */

    UT_hash_handle hh;
};

struct watch_list {
    struct watched *processes;
    uint64_t stamp; /* of the log folders' times */
    int64_t changed, listed;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator. */
#define FOR_EACH_WATCHED(process, list) \
    for (struct watched *process = (list)->processes; process; process = process->hh.next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Adds the process folders that are new. It lists a log folder only if that may have changed. */
void watch_list_update(struct watch_list *list, const struct ended_job *job);

/* Opens the summary, if the process is the job's and may have changed. With `insists`, a log that could not
 * be read before is tried again at once. */
bool watched_open(struct watched *process, const struct ended_job *job, bool insists, struct log *log);

#endif
