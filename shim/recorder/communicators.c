#include "shim/recorder/communicators.h"

#include "shim/frameworks/python.h"
#include "shim/host/guard.h"
#include "shim/recorder/mapping.h"
#include "shim/thread.h"

/* Powers of two. A host may be hundreds of collectives ahead of its GPU. */
#define LONG_RING 256
#define SHORT_RING 16
/* The first rings are long. After them there is still room for two short ones in every communicator. */
#define LONG_RINGS_ROOM (64 * LONG_RING)
#define COLLECTIVES_CAPACITY (LONG_RINGS_ROOM + 2 * COMMUNICATORS_CAPACITY * SHORT_RING)
#define PEERS_CAPACITY 32768

DEFINE_SHADOW_BUCKETS(communicator_handles);

static struct tables_header *file_of(const struct process *process)
{
    return extra_file_of(process, EXTRA_COLLECTIVES);
}

static struct collectives_header *values_of(struct tables_header *file)
{
    return (struct collectives_header *)file->values;
}

static void *table_of(struct tables_header *file, enum collectives_table table)
{
    return section_items(file, &file->sections[table]);
}

/* It needs the lock. */
static struct tables_header *open_file(struct process *process)
{
    static const struct table_layout layouts[TABLES_PER_FILE] = {
        [TABLE_OF_COMMUNICATORS] = {COMMUNICATORS_CAPACITY, sizeof(struct communicator_entry)},
        [TABLE_OF_COLLECTIVES] = {COLLECTIVES_CAPACITY, sizeof(struct collective)},
        [TABLE_OF_PEERS] = {PEERS_CAPACITY, sizeof(struct peer_counts)},
    };
    if (!process->memberships)
        process->memberships = map_private(COMMUNICATORS_CAPACITY * sizeof *process->memberships);
    if (!process->memberships || file_of(process))
        return file_of(process);
    return extra_file_map_tables(process, EXTRA_COLLECTIVES, layouts);
}

/* Takes `count` items of a table, if that leaves no more than `limit` in use. */
static bool take_part(struct section *table, uint32_t count, uint32_t limit, struct section *part)
{
    uint64_t start = __atomic_load_n(&table->used, __ATOMIC_RELAXED);
    do {
        if (start + count > limit)
            return false;
    } while (!__atomic_compare_exchange_n(&table->used, &start, start + count, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    part->offset = (uint32_t)start;
    __atomic_store_n(&part->capacity, count, __ATOMIC_RELEASE);
    return true;
}

/* Null if there is no room. A ring stays with its entry when that is used again. */
static struct collective *take_ring(struct tables_header *file, struct section *ring)
{
    struct section *table = &file->sections[TABLE_OF_COLLECTIVES];
    bool has_ring = ring->capacity || take_part(table, LONG_RING, LONG_RINGS_ROOM, ring) ||
                    take_part(table, SHORT_RING, COLLECTIVES_CAPACITY, ring);
    return has_ring ? (struct collective *)table_of(file, TABLE_OF_COLLECTIVES) + ring->offset : NULL;
}

struct membership *memberships(const struct process *process, size_t *count)
{
    const struct tables_header *file = file_of(process);
    *count = file ? __atomic_load_n(&file->sections[TABLE_OF_COMMUNICATORS].used, __ATOMIC_ACQUIRE) : 0;
    return file ? process->memberships : NULL;
}

static bool has_ended(const struct membership *membership)
{
    enum communicator_state state = membership->entry->state;
    return !membership->handle &&
           (state == COMMUNICATOR_FAILED || state == COMMUNICATOR_DESTROYED || state == COMMUNICATOR_ABORTED);
}

static struct membership *oldest_ended(struct membership *all)
{
    struct membership *oldest = NULL;
    for (struct membership *each = all; each < all + COMMUNICATORS_CAPACITY; each++)
        if (has_ended(each) && (!oldest || each->entry->state_tick < oldest->entry->state_tick))
            oldest = each;
    return oldest;
}

/* With NCCL_COMM_ID every unique id is the same, and only the order of creation tells them apart. One process
 * may also hold several ranks of one communicator. */
static uint32_t next_order(const struct process *process, const struct new_communicator *made)
{
    size_t count;
    const struct membership *all = memberships(process, &count);
    uint32_t order = 0;
    for (size_t i = 0; i < count; i++) {
        const struct communicator_entry *entry = all[i].entry;
        bool is_alike = all[i].seed == made->seed && (made->rank == NO_RANK || entry->rank == made->rank);
        if (is_alike && entry->state != COMMUNICATOR_FAILED && all[i].order >= order)
            order = all[i].order + 1;
    }
    return order;
}

static void fill_entry(struct communicator_entry *entry, const struct new_communicator *made, uint32_t order,
                       uint32_t python)
{
    __atomic_store_n(&entry->state, COMMUNICATOR_UNUSED, __ATOMIC_RELEASE);
    *entry = (struct communicator_entry){
        .collectives = {.offset = entry->collectives.offset, .capacity = entry->collectives.capacity},
        .transfers = {.offset = entry->transfers.offset, .capacity = entry->transfers.capacity},
        .peers = {.offset = entry->peers.offset, .capacity = entry->peers.capacity},
        .id = hash_mix(made->seed, order),
        .parent = made->parent,
        .created_tick = tick_now(),
        .rank = made->rank,
        .size = made->size,
        .python = python,
        .device = this_thread.device,
        .flags = made->flags,
    };
}

/* It needs the lock. */
static struct membership *add_locked(struct process *process, struct tables_header *file,
                                     const struct new_communicator *made, uint32_t python)
{
    struct section *table = &file->sections[TABLE_OF_COMMUNICATORS];
    uint32_t order = next_order(process, made);
    bool is_full = table->used == table->capacity;
    struct membership *membership = &process->memberships[table->used];
    if (is_full) {
        values_of(file)->lost_communicators++;
        if (!(membership = oldest_ended(process->memberships)))
            return NULL;
    }
    struct communicator_entry *entry = (struct communicator_entry *)table_of(file, TABLE_OF_COMMUNICATORS) +
                                       (membership - process->memberships);
    struct collective *ring = take_ring(file, &entry->collectives);
    if (!ring)
        return NULL;
    fill_entry(entry, made, order, python);
    /* Another thread may still hold the old one, so its pointers are never null in between. */
    membership->entry = entry;
    membership->ring = ring;
    membership->answer = 0;
    membership->seed = made->seed;
    membership->order = order;
    membership->splits = 0;
    membership->grouping_thread = 0;
    membership_set_state(membership, COMMUNICATOR_SETTING_UP);
    if (!is_full)
        __atomic_store_n(&table->used, table->used + 1, __ATOMIC_RELEASE);
    return membership;
}

struct membership *membership_add(const struct site *site, struct new_communicator made)
{
    struct process *process = this_thread.process;
    char unknown[sizeof values_of(NULL)->unknown_collective] = "";
    nccl_find_unknown_collective(site, unknown, sizeof unknown);
    struct nccl_queries queries = nccl_find_queries(site);
    uint32_t python = python_stack_now();
    lock_take(&process->lock);
    struct tables_header *file = open_file(process);
    if (file && unknown[0])
        memcpy(values_of(file)->unknown_collective, unknown, sizeof unknown);
    struct membership *membership = file ? add_locked(process, file, &made, python) : NULL;
    if (membership)
        membership->queries = queries;
    lock_release(&process->lock);
    return membership;
}

void membership_bind(struct membership *membership, uint64_t handle)
{
    struct handle_shadow *shadow = shadow_create(&communicator_handles, handle);
    if (!shadow)
        return;
    membership->handle = handle;
    *shadow = (struct handle_shadow){this_thread.process, membership};
}

void membership_set_state(struct membership *membership, enum communicator_state state)
{
    struct communicator_entry *entry = membership->entry;
    entry->state_tick = tick_now();
    if (state == COMMUNICATOR_READY)
        entry->ready_tick = entry->state_tick;
    __atomic_store_n(&entry->state, state, __ATOMIC_RELEASE);
}

bool membership_note_error(struct membership *membership, int32_t status)
{
    int32_t none = 0;
    if (!__atomic_compare_exchange_n(&membership->entry->error, &none, status, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
        return false;
    membership->entry->error_tick = tick_now();
    return true;
}

void communicators_note_unmatched(void)
{
    struct process *process = this_thread.process;
    struct tables_header *file = file_of(process);
    if (!file) {
        struct guard guard;
        guard_begin(&guard);
        lock_take(&process->lock);
        file = open_file(process);
        lock_release(&process->lock);
        guard_end(&guard);
    }
    if (file)
        __atomic_add_fetch(&values_of(file)->unmatched_calls, 1, __ATOMIC_RELAXED);
}

/* Room for all peers is taken at the first transfer. Null if there is none, or the peer is no member. */
static struct peer_counts *counts_of(struct tables_header *file, struct communicator_entry *entry,
                                     int32_t peer)
{
    if (peer < 0 || peer >= entry->size)
        return NULL;
    struct section *peers = &entry->peers;
    if (peers->capacity < (uint32_t)entry->size &&
        !take_part(&file->sections[TABLE_OF_PEERS], (uint32_t)entry->size, PEERS_CAPACITY, peers))
        return NULL;
    struct peer_counts *counts = (struct peer_counts *)table_of(file, TABLE_OF_PEERS) + peers->offset;
    if (!peers->used) {
        memset(counts, 0, (size_t)entry->size * sizeof *counts);
        entry->lowest_peer = (uint32_t)peer;
    }
    if ((uint32_t)peer < entry->lowest_peer)
        entry->lowest_peer = (uint32_t)peer;
    if ((uint64_t)peer >= peers->used)
        __atomic_store_n(&peers->used, (uint64_t)peer + 1, __ATOMIC_RELEASE);
    return &counts[peer];
}

/* A peer's sends, or its receives. */
struct direction {
    uint64_t *count, *digest;
};

static struct direction direction_of(struct peer_counts *counts, const struct collective *transfer)
{
    if (transfer->kind == COLLECTIVE_SEND)
        return (struct direction){&counts->sends, &counts->sends_digest};
    return (struct direction){&counts->receives, &counts->receives_digest};
}

struct collective *membership_add_transfer(struct membership *membership, struct collective *transfer)
{
    struct tables_header *file = file_of(this_thread.process);
    struct communicator_entry *entry = membership->entry;
    struct collective *ring = take_ring(file, &entry->transfers);
    struct peer_counts *counts = ring ? counts_of(file, entry, transfer->root) : NULL;
    if (!counts)
        return NULL;
    struct direction direction = direction_of(counts, transfer);
    membership->earlier_digest = *direction.digest;
    transfer->digest = *direction.digest = hash_mix(*direction.digest, collective_signature(transfer));
    transfer->number = ++*direction.count;
    uint64_t used = entry->transfers.used;
    struct collective *stored = &ring[used & (entry->transfers.capacity - 1)];
    *stored = *transfer;
    __atomic_store_n(&entry->transfers.used, used + 1, __ATOMIC_RELEASE);
    return stored;
}

void membership_take_back(struct membership *membership, const struct collective *latest)
{
    struct communicator_entry *entry = membership->entry;
    if (!is_transfer(latest->kind)) {
        entry->digest = membership->earlier_digest;
        __atomic_store_n(&entry->collectives.used, latest->number - 1, __ATOMIC_RELEASE);
        return;
    }
    struct peer_counts *counts = counts_of(file_of(this_thread.process), entry, latest->root);
    if (!counts)
        return;
    struct direction direction = direction_of(counts, latest);
    *direction.digest = membership->earlier_digest;
    *direction.count = latest->number - 1;
    __atomic_store_n(&entry->transfers.used, entry->transfers.used - 1, __ATOMIC_RELEASE);
}
