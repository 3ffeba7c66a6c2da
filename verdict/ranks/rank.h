/* What is kept of one process to compare it with the others of its job. It is small, so that thousands fit
 * in memory, and does not point into the log.
 *
 * Its times are nanoseconds since 1970 by its own host's clock. Only their differences mean anything. */
#ifndef VERDICT_RANKS_RANK_H
#define VERDICT_RANKS_RANK_H

#include <obstack.h>

#include "record/clock.h"
#include "record/log/collectives.h"
#include "record/log/python_stacks.h"
#include "verdict/order.h"

/* A live process is nearly always in some call, so a shorter wait or pause says nothing. */
#define NOTABLE_WAIT (2 * SECOND)
#define TIME_UNKNOWN (-1)

/* A collective, a send or a receive. */
struct operation {
    uint64_t count, digest;
    int64_t time;
    const struct python_frame *source; /* may be null */
    int32_t root;                      /* or the peer */
    uint8_t kind, type, reduction;
};

/* One rank's part in one communicator. */
struct membership {
    struct rank *owner;
    struct team *team; /* set by groups_form; null if it cannot be matched with others */
    uint64_t id;
    int32_t rank, size;
    enum communicator_state state;
    bool is_matchable, has_peer_counts;
    /* The job closed it and went on with a newer one, as after recovering from a lost rank. */
    bool is_abandoned;
    int32_t error;
    int64_t created, state_changed;
    int64_t polled; /* when it was last asked for an error, as a watchdog does while work is queued; or 0 */
    const struct python_frame *source; /* that made it */
    uint64_t made, captured;
    struct operation *recent; /* oldest first; the last has the number `made` */
    size_t recent_count;
    struct operation *transfers; /* oldest first */
    size_t transfer_count;
    struct peer *peers; /* by rank */
    size_t peer_count;
};

/* One of the process's judged incidents. */
struct rank_incident {
    bool exists, is_quiet;
    enum cause cause;
    enum confidence confidence;
    int64_t time;
    size_t place; /* in the report's order */
    const char *headline;
    const struct python_frame *source; /* may be null */
};

struct rank {
    size_t process; /* the caller's number for it */
    const char *job, *host;
    int32_t pid, parent_pid;
    int32_t given_number, given_count; /* by the launcher: NO_RANK and 0 if it gave none */
    uint64_t launch, run;

    bool is_live, has_exited;
    bool is_outdated; /* the log is a copy from some time before the end, so its counts prove nothing */
    bool has_worked;  /* it gave a GPU something to do, which a launcher does not */
    bool is_blocked;  /* in a call, or with queued work that marks show to be unfinished */
    bool was_refused_memory;
    bool was_outlived; /* it vanished before the others ended, and so was not just stopped with them */
    int32_t exit_status, signal, job_stop_signal;
    int64_t started;
    int64_t last_work, last_finished_wait;
    int64_t seen;        /* when it was last known to be alive; 0 in a live copy that does not say */
    int64_t exited;      /* 0 if not known, as are the next two */
    int64_t stalled;     /* when `run --hang-after` found it standing still */
    int64_t job_ended;   /* when its `run`'s job ended, or was told to */
    const char *in_call; /* the function that has not returned, or null */
    const struct python_frame *source; /* of that call, or else of its last work; may be null */

    struct membership *memberships;
    size_t membership_count;
    const char *unknown_collective; /* null unless its NCCL exports one */
    bool has_unlisted_calls;        /* on communicators that are not among the memberships */

    /* Set by rank_note_incident. */
    struct rank_incident failure, nccl_error;

    /* Set by groups_form. */
    struct group *group; /* null for a launcher, or for a rank's own helper */
    int32_t number;      /* NO_RANK in a job without ranks */
    struct rank *leader; /* leads to the one that stands for all that share communicators with it */

    /* Set by waits_find. */
    struct dependency *dependencies;
    size_t dependency_count;
    bool is_awaited;
};

struct rank_evidence {
    const struct log *log; /* whole */
    const struct collectives *collectives;
    const struct facts *ending; /* from ENDING_FILE */
    int64_t now;                /* when the log was read; used only if the process is running here */
};

/* Everything comes from `memory`. */
struct rank *rank_gather(struct obstack *memory, const struct rank_evidence *evidence);

/* Call it for the process's incidents in the report's order. The last two must outlast the rank. */
void rank_note_incident(struct rank *rank, const struct digest *digest, size_t place, const char *headline,
                        const struct python_frame *source);

/* A copy that outlasts its log. Null gives null. */
const struct python_frame *frame_copy(struct obstack *memory, const struct python_frame *frame);

/* Whether the incident is only how a rank noticed that it had been left waiting. */
bool digest_is_of_waiting(const struct digest *digest);

/* Null if it was not made, or is no longer among the recent ones. */
const struct operation *membership_collective(const struct membership *membership, uint64_t number);
uint64_t membership_number_of(const struct membership *membership, const struct operation *collective);
const struct operation *membership_latest_transfer(const struct membership *membership,
                                                   enum collective_kind kind, int32_t peer);
struct peer_counts membership_counts_with(const struct membership *membership, int32_t peer);

#define ALLOCATE_ZEROED(memory, type, count) ((type *)allocate_zeroed(memory, (count) * sizeof(type)))
void *allocate_zeroed(struct obstack *memory, size_t size);

#endif
