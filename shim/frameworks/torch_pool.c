#include "shim/frameworks/torch_pool.h"

#include <errno.h>

#include "record/ordering.h"
#include "shim/recorder/mapping.h"

/* Large blocks say the most about where memory went, so small ones may not take all the room. */
#define LARGE_BLOCK (1 << 20)
#define SMALL_BLOCKS_LIMIT (POOL_BLOCKS / 4 * 3)

/* Only the pages that are used take memory. */
struct torch_pool *torch_pool_create(struct torch_pool **place)
{
    int saved_errno = errno;
    struct torch_pool *pool = map_private(sizeof *pool);
    errno = saved_errno;
    __atomic_store_n(place, pool, __ATOMIC_RELEASE);
    return pool;
}

static uint32_t *bucket_of(struct torch_pool *pool, uint64_t address)
{
    return &pool->buckets[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - POOL_BUCKET_BITS)];
}

static bool has_room_for(const struct torch_pool *pool, int64_t size)
{
    if (size < LARGE_BLOCK)
        return pool->live_count < SMALL_BLOCKS_LIMIT;
    return pool->live_count < POOL_BLOCKS - 1;
}

static void add_block(struct torch_pool *pool, const struct pool_event *event)
{
    if (!has_room_for(pool, event->size)) {
        torch_pool_flag(pool, POOL_OVERFLOWED);
        return;
    }
    uint32_t block = pool->first_spare;
    if (block) {
        pool->first_spare = pool->next[block];
    } else {
        block = pool->blocks_used + 1;
        __atomic_store_n(&pool->blocks_used, block, __ATOMIC_RELAXED);
    }
    uint32_t *bucket = bucket_of(pool, event->address);
    pool->blocks[block] = *event;
    pool->next[block] = *bucket;
    *bucket = block;
    pool->live_count++;
}

static void remove_block(struct torch_pool *pool, const struct pool_event *event)
{
    uint32_t *link = bucket_of(pool, event->address);
    while (*link && pool->blocks[*link].address != event->address)
        link = &pool->next[*link];
    uint32_t block = *link;
    if (!block)
        return;
    *link = pool->next[block];
    pool->blocks[block].size = 0;
    pool->next[block] = pool->first_spare;
    pool->first_spare = block;
    pool->live_count--;
}

void torch_pool_make_room(struct torch_pool *pool)
{
    uint64_t count = pool->event_count;
    if (count < POOL_EVENTS || pool->flags & POOL_MISSED_EVENTS)
        return;
    /* Two writers at once could tie a chain into a loop. */
    if (__atomic_exchange_n(&pool->is_applying, true, __ATOMIC_ACQUIRE)) {
        torch_pool_flag(pool, POOL_MISSED_EVENTS);
        return;
    }
    for (uint64_t index = count; index < count + POOL_BATCH; index++) {
        const struct pool_event *event = &pool->events[index % POOL_EVENTS];
        if (event->size > 0)
            add_block(pool, event);
        else if (event->size < 0)
            remove_block(pool, event);
    }
    __atomic_store_n(&pool->is_applying, false, __ATOMIC_RELEASE);
    /* Whoever sees an event overwritten must also see it applied. */
    order_stores();
}
