/* A process's NCCL communicators, and what it did on each. They are in a file of their own, so that they
 * outlast the threads' rings and so that the logs of many ranks are cheap to compare.
 *
 * Every member of a communicator must make the same collectives in the same order, so each gets a number.
 * Sends and receives only have to pair up, and are counted by peer. A collective returns once it is queued:
 * nothing here says that it finished. */
#ifndef RECORD_LOG_COLLECTIVES_H
#define RECORD_LOG_COLLECTIVES_H

#include "record/log/log.h"
#include "record/log/tables.h"

/* A communicator's own sections are parts of the last two, and their offsets count items. */
enum collectives_table { TABLE_OF_COMMUNICATORS, TABLE_OF_COLLECTIVES, TABLE_OF_PEERS };

/* These numbers are stored. */
enum collective_kind {
    COLLECTIVE_NONE,
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_REDUCE,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_GATHER,
    COLLECTIVE_SCATTER,
    COLLECTIVE_SPLIT, /* all members must call ncclCommSplit, so it is numbered like the others */
    COLLECTIVE_SEND,
    COLLECTIVE_RECEIVE,
    COLLECTIVE_KIND_COUNT
};

#define NO_RANK (-1)
#define NO_REDUCTION 0xff
#define CUSTOM_REDUCTION 0xfe /* one that the job made, whose number differs from rank to rank */

enum collective_flag {
    COLLECTIVE_GROUPED = 1,  /* made in a group, so it was queued only if that ncclGroupEnd returned */
    COLLECTIVE_CAPTURED = 2, /* into a graph. Only an entry has this */
};

/* One cache line, written on entry. Only the status changes later. A call whose arguments NCCL refused is
 * taken back, since it reached no other rank. */
struct collective {
    uint64_t number; /* from 1. For a send or a receive, among those of its kind with that peer */
    uint64_t count;  /* elements, as passed to NCCL */
    uint64_t digest; /* of this and all before it: equal on two ranks if they agree so far */
    uint64_t tick;   /* just before that of its record in the thread's ring: see log_time_of */
    uint64_t stream;
    uint32_t python; /* the number of its Python stack; 0 for none */
    uint32_t thread;
    int32_t root;      /* or the peer; NO_RANK for a kind that has neither */
    int32_t status;    /* NCCL's, or STATUS_NEVER_RETURNED */
    uint8_t kind;      /* enum collective_kind */
    uint8_t type;      /* ncclDataType_t */
    uint8_t reduction; /* ncclRedOp_t, or one of the two above */
    uint8_t flags;
    uint8_t reserved[4];
};

/* A rank's sends to a peer have the digest of that peer's receives from it, if they agree so far. */
struct peer_counts {
    uint64_t sends, receives;
    uint64_t sends_digest, receives_digest;
};

enum communicator_state {
    COMMUNICATOR_UNUSED,
    COMMUNICATOR_SETTING_UP, /* it waits for the other members */
    COMMUNICATOR_READY,
    COMMUNICATOR_FAILED,  /* its set-up did */
    COMMUNICATOR_CLOSING, /* ncclCommFinalize or ncclCommDestroy has begun, which waits for queued work */
    COMMUNICATOR_DESTROYED,
    COMMUNICATOR_ABORTED, /* or revoked: the job gave up on its work */
};

enum communicator_flag {
    COMMUNICATOR_UNMATCHABLE = 1, /* its `id` is not known to be that of the other members */
    COMMUNICATOR_PEERS_LOST = 2,  /* there was no room to count its sends and receives */
};

/* `state` is stored last. An ended communicator is kept until its room is needed. */
struct communicator_entry {
    struct section collectives; /* wraps, and `used` is the number of the latest */
    uint64_t digest;            /* the latest's */
    /* Collectives, sends and receives that graphs captured. They are not numbered, and the launches of those
     * graphs are not counted: unless this is 0, more may have been queued than is listed. */
    uint64_t captured;
    struct section transfers; /* sends and receives; wraps */
    struct section peers;     /* struct peer_counts, by rank; `used` is 1 more than the highest peer */

    uint64_t id;     /* the same in all members, and in no other communicator */
    uint64_t parent; /* the id of the one that it was made from; 0 for none */
    uint64_t created_tick, state_tick;
    uint64_t ready_tick; /* when it was first seen to be ready; 0 until then */
    uint64_t
        polled_tick; /* of the latest ncclCommGetAsyncError, which a watchdog calls while work is queued */
    uint64_t error_tick;
    int32_t error;      /* NCCL's first failure on it, asynchronous or not; 0 for none */
    int32_t rank, size; /* NO_RANK and 0 in one made from another, until it is ready */
    uint32_t python;    /* the stack that made it */
    uint32_t lowest_peer;
    int16_t device;
    uint8_t state; /* enum communicator_state */
    uint8_t flags;
    uint8_t reserved[48];
};

/* The file's values. Unless they are 0 or empty, a communicator or a collective that is absent proves
 * nothing. */
struct collectives_header {
    uint64_t lost_communicators; /* for which there was no room, or whose room was used again */
    uint64_t unmatched_calls;    /* on communicators that are not listed, and one-sided ones */
    char unknown_collective[64]; /* a function that the library exports, and that we do not record */
};

/* For a collective, a send or a receive in a thread's ring. */
struct collective_entry {
    uint64_t communicator; /* its id; 0 if it is not listed */
    uint64_t number;       /* 0 for none */
    uint64_t count;
    int32_t root;
    uint8_t kind, type, reduction, flags;
};

/* For a call there that makes or ends a communicator. */
struct membership_entry {
    uint64_t communicator;
    int32_t rank, size;
};

_Static_assert(sizeof(struct collective) == 64, "stored layout");
_Static_assert(sizeof(struct peer_counts) == 32, "stored layout");
_Static_assert(sizeof(struct communicator_entry) == 192, "stored layout");
_Static_assert(sizeof(struct collectives_header) <= sizeof(uint64_t[TABLES_VALUES]), "stored layout");

static inline bool is_transfer(enum collective_kind kind)
{
    return kind == COLLECTIVE_SEND || kind == COLLECTIVE_RECEIVE;
}

/* What the members must agree on. A send and its receive have the same. */
static inline uint64_t collective_signature(const struct collective *collective)
{
    uint64_t signature = hash_mix(collective->count, (uint64_t)collective->type << 56);
    if (is_transfer(collective->kind))
        return signature;
    uint64_t operation = (uint64_t)collective->kind << 8 | collective->reduction;
    return hash_mix(signature, operation << 32 | (uint32_t)collective->root);
}

/* As users know them: "all-reduce", "float32", "sum". A number with no name gives "unknown". */
const char *collective_kind_name(enum collective_kind kind);
const char *collective_type_name(int type);
const char *collective_reduction_name(int reduction);
/* In bytes; 0 if it is not known. */
size_t collective_type_size(int type);

/* "#12 count=1024 type=float32 op=sum in communicator 1a2b3c4d", or "rank 1 of 3 in ...". Nothing for any
 * other call. */
void collective_describe(struct text *text, const struct logged_call *call);

struct peer {
    int32_t rank;
    struct peer_counts counts;
};

struct communicator {
    struct communicator_entry stored;
    uint64_t made;             /* how many collectives, which is the latest one's number */
    struct collective *recent; /* the latest of them, oldest first, with no gaps */
    size_t recent_count;
    struct collective *transfers; /* the latest sends and receives, oldest first */
    size_t transfer_count;
    struct peer *peers; /* those with a send or a receive, by rank */
    size_t peer_count;
};

struct collectives {
    struct collectives_header header;
    struct communicator *communicators; /* oldest first */
    size_t count;
};

#define ALL_RECENT SIZE_MAX

/* The log may be a summary. Of each communicator it keeps at most `recent_limit` collectives, and as many
 * transfers. A process that made no communicator gives an empty list. On failure `error` says what is wrong,
 * and nothing needs freeing. */
bool collectives_read(struct collectives *collectives, const struct log *log, size_t recent_limit,
                      struct text *error);
void collectives_free(struct collectives *collectives);

/* Null if it was not made, or is no longer among the recent ones. */
const struct collective *communicator_find(const struct communicator *communicator, uint64_t number);

#endif
