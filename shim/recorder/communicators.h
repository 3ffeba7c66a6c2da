/* Writes the file of communicators: see record/log/collectives.h. NCCL lets only one thread at a time use a
 * communicator, so its entry needs no lock. A job that breaks that rule garbles its counts, and no more. */
#ifndef SHIM_RECORDER_COMMUNICATORS_H
#define SHIM_RECORDER_COMMUNICATORS_H

#include "record/log/collectives.h"
#include "shim/evidence/nccl.h"
#include "shim/hooks/shadow.h"
#include "shim/recorder/extra_files.h"

#define COMMUNICATORS_CAPACITY 512

/* What is kept in memory beside an entry. */
struct membership {
    struct communicator_entry *entry;
    struct collective *ring; /* of its collectives */
    uint64_t earlier_digest; /* what the latest collective or transfer replaced */
    uint64_t handle;         /* 0 until NCCL has given it */
    uint64_t answer;         /* where NCCL will store the handle, while we wait for that */
    uint64_t seed;           /* what its id was made from, which several may share */
    uint32_t order;          /* among those that do */
    uint32_t splits;
    uint32_t making_thread;
    uint32_t grouping_thread; /* whose open group makes it; 0 for none */
    struct nccl_queries queries;
};

struct handle_shadow {
    const struct process *process; /* a forked child inherits the handles, but not the file */
    struct membership *membership;
};

SHARED_SHADOW_MAP(communicator_handles, struct handle_shadow, 6);

/* Null if it is none that this process was seen to make. */
static inline struct membership *membership_find(const struct process *process, uint64_t handle)
{
    const struct handle_shadow *shadow = shadow_find(&communicator_handles, handle);
    return shadow && shadow->process == process ? shadow->membership : NULL;
}

struct new_communicator {
    uint64_t seed, parent;
    int32_t rank, size;
    uint8_t flags;
};

/* Lists one that is being set up. Null if there is no room. Call it under a guard, with the thread's ring. */
struct membership *membership_add(const struct site *site, struct new_communicator made);
void membership_bind(struct membership *membership, uint64_t handle);
void membership_set_state(struct membership *membership, enum communicator_state state);
/* False if it already had an error. */
bool membership_note_error(struct membership *membership, int32_t status);

/* Those of this process that are, or were, in use. */
struct membership *memberships(const struct process *process, size_t *count);

/* For a call that cannot be numbered. It may make the file, so the thread must have its ring. */
void communicators_note_unmatched(void);

/* Where the next collective is to be written. A reader does not trust that place. */
static inline struct collective *membership_next_collective(const struct membership *membership)
{
    const struct section *ring = &membership->entry->collectives;
    return &membership->ring[ring->used & (ring->capacity - 1)];
}

/* Gives the one that was written there its number and its digest, and counts it. */
static inline void membership_add_collective(struct membership *membership, struct collective *collective)
{
    struct communicator_entry *entry = membership->entry;
    uint64_t number = entry->collectives.used + 1;
    collective->number = number;
    membership->earlier_digest = entry->digest;
    collective->digest = entry->digest = hash_mix(entry->digest, collective_signature(collective));
    __atomic_store_n(&entry->collectives.used, number, __ATOMIC_RELEASE);
    __builtin_prefetch(membership_next_collective(membership), 1);
}

/* Numbers a send or a receive, and stores a copy. Null if it cannot be counted. */
struct collective *membership_add_transfer(struct membership *membership, struct collective *transfer);

/* Undoes the latest of either. */
void membership_take_back(struct membership *membership, const struct collective *latest);

#endif
