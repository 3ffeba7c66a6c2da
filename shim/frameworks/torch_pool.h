/* What is known of one GPU's allocator. PyTorch reports under that allocator's lock, so there is one writer
 * at a time. Were that not so, the totals would show it, and every index would still be in bounds.
 *
 * A report only appends an event to a ring. Just before old events are overwritten, a batch of them is
 * applied to a table. So the table has the blocks that were live when the ring's history begins. */
#ifndef SHIM_FRAMEWORKS_TORCH_POOL_H
#define SHIM_FRAMEWORKS_TORCH_POOL_H

#include "record/log/blocks.h"
#include "record/ordering.h"
#include "shim/frameworks/python.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

/* A launch comes with two or three events, so this spans about as long as a thread's ring of calls. */
#define POOL_EVENTS 8192
#define POOL_BATCH 256
#define POOL_BLOCKS (1 << 17)
#define POOL_BUCKET_BITS 15
#define POOL_EVENTS_AHEAD 4

struct pool_event {
    uint64_t address;
    int64_t size;  /* negative for a free */
    uint64_t tick; /* no two of a pool's are equal */
    uint32_t python;
    uint16_t frees; /* these three are as in struct block_entry */
    uint8_t thread_changes;
    uint8_t flags;
};

struct torch_pool {
    uint64_t event_count;
    uint64_t allocated, reserved;
    uint64_t last_tick;               /* of an event or a refusal */
    const struct thread *last_thread; /* that allocated */
    uint16_t frees;
    uint8_t thread_changes;
    uint8_t flags; /* enum pool_flag */
    bool is_applying;

    struct pool_event events[POOL_EVENTS] __attribute__((aligned(64)));

    /* A hash table with chains. A block never moves, so another thread can copy them at any time. Block 0 is
     * not used, and ends a chain. */
    uint32_t blocks_used, live_count, first_spare;
    uint32_t buckets[1 << POOL_BUCKET_BITS];
    uint32_t next[POOL_BLOCKS];
    struct pool_event blocks[POOL_BLOCKS]; /* a spare one has the size 0 */
};

/* Null if there is no memory. */
struct torch_pool *torch_pool_create(struct torch_pool **place);

/* Applies the batch that the next events will overwrite. */
void torch_pool_make_room(struct torch_pool *pool);

static inline void torch_pool_flag(struct torch_pool *pool, enum pool_flag flag)
{
    __atomic_store_n(&pool->flags, pool->flags | flag, __ATOMIC_RELAXED);
}

static inline void torch_pool_set_totals(struct torch_pool *pool, int64_t change, uint64_t allocated,
                                         uint64_t reserved)
{
    if (__builtin_expect(pool->allocated + (uint64_t)change != allocated, 0))
        torch_pool_flag(pool, POOL_MISSED_EVENTS);
    __atomic_store_n(&pool->allocated, allocated, __ATOMIC_RELAXED);
    __atomic_store_n(&pool->reserved, reserved, __ATOMIC_RELAXED);
}

static inline uint64_t torch_pool_next_tick(struct torch_pool *pool)
{
    uint64_t now = tick_now();
    pool->last_tick = now > pool->last_tick ? now : pool->last_tick + 1;
    return pool->last_tick;
}

static inline void torch_pool_note(struct process *process, struct torch_pool **place, uint64_t address,
                                   int64_t size, uint64_t allocated, uint64_t reserved)
{
    struct torch_pool *pool = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    if (__builtin_expect(!pool, 0) && !(pool = torch_pool_create(place)))
        return;
    uint64_t index = pool->event_count;
    if (__builtin_expect(index % POOL_BATCH == 0, 0))
        torch_pool_make_room(pool);
    __builtin_prefetch(&pool->events[(index + POOL_EVENTS_AHEAD) % POOL_EVENTS], 1);
    if (size < 0) {
        pool->frees++;
    } else if (pool->last_thread != &this_thread) {
        pool->last_thread = &this_thread;
        pool->thread_changes++;
    }
    uint32_t python = python_stack_now();
    bool is_capturing = __atomic_load_n(&process->captures, __ATOMIC_RELAXED) > 0;
    pool->events[index % POOL_EVENTS] = (struct pool_event){
        .address = address,
        .size = size,
        .tick = torch_pool_next_tick(pool),
        .python = python,
        .frees = pool->frees,
        .thread_changes = pool->thread_changes,
        .flags = is_capturing ? BLOCK_MADE_IN_CAPTURE : 0,
    };
    torch_pool_set_totals(pool, size, allocated, reserved);
    publish_count(&pool->event_count, index + 1);
}

#endif
