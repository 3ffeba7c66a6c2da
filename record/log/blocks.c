#include "record/log/blocks.h"

#include <stdlib.h>

#include "record/log/log.h"
#include "record/log/tables.h"

/* Far above any GPU's memory, and low enough that no sum of sizes overflows. */
#define SIZE_LIMIT (UINT64_C(1) << 44)
#define POOLS_LIMIT 256
#define BLOCKS_LIMIT (1 << 19)

bool blocks_pool_of(const struct blocks *blocks, int device, struct pool_entry *pool)
{
    *pool = (struct pool_entry){.device = (int16_t)device};
    bool is_found = false;
    for (const struct pool_entry *own = blocks->pools; own < blocks->pools + blocks->pool_count; own++) {
        if (own->device != device)
            continue;
        pool->allocated += own->allocated;
        pool->reserved += own->reserved;
        pool->flags |= own->flags;
        is_found = true;
    }
    return is_found;
}

static bool is_possible(const struct block_entry *block)
{
    bool has_lifetime = !block->freed_tick || block->freed_tick >= block->allocated_tick;
    return block->size && block->size < SIZE_LIMIT && block->address <= UINT64_MAX - block->size &&
           has_lifetime;
}

static bool adds_up(const struct blocks *blocks, int device)
{
    uint64_t live = 0;
    for (const struct block_entry *block = blocks->items; block < blocks->items + blocks->count; block++) {
        if (block->device != device)
            continue;
        if (!is_possible(block))
            return false;
        if (!block->freed_tick)
            live += block->size;
    }
    struct pool_entry pool;
    blocks_pool_of(blocks, device, &pool);
    return pool.flags & POOL_OVERFLOWED ? live <= pool.allocated : live == pool.allocated;
}

static void keep_trusted(struct blocks *blocks)
{
    size_t kept = 0;
    for (size_t i = 0; i < blocks->count; i++) {
        struct pool_entry pool;
        if (blocks_pool_of(blocks, blocks->items[i].device, &pool) && !(pool.flags & POOL_MISSED_EVENTS))
            blocks->items[kept++] = blocks->items[i];
    }
    blocks->count = kept;
}

static int by_address(const void *left, const void *right)
{
    const struct block_entry *a = left, *b = right;
    if (a->address != b->address)
        return (a->address > b->address) - (a->address < b->address);
    return (a->allocated_tick > b->allocated_tick) - (a->allocated_tick < b->allocated_tick);
}

static bool has_possible_sizes(const struct blocks *blocks)
{
    if (!blocks->pools || !blocks->items || blocks->pool_count > POOLS_LIMIT || blocks->count > BLOCKS_LIMIT)
        return false;
    for (size_t i = 0; i < blocks->pool_count; i++)
        if (blocks->pools[i].allocated >= SIZE_LIMIT || blocks->pools[i].reserved >= SIZE_LIMIT)
            return false;
    return true;
}

void blocks_read(struct log *log)
{
    const size_t sizes[TABLES_PER_FILE] = {
        [BLOCKS_POOLS] = sizeof(struct pool_entry), [BLOCKS_ENTRIES] = sizeof(struct block_entry)};
    struct tables tables;
    if (!log_read_tables(log, EXTRA_BLOCKS, sizes, &tables))
        return;
    struct blocks *blocks = &log->blocks;
    *blocks = (struct blocks){.pools = tables.items[BLOCKS_POOLS],
                              .pool_count = tables.counts[BLOCKS_POOLS],
                              .items = tables.items[BLOCKS_ENTRIES],
                              .count = tables.counts[BLOCKS_ENTRIES]};
    if (!has_possible_sizes(blocks)) {
        blocks_free(blocks);
        return;
    }
    for (size_t i = 0; i < blocks->pool_count; i++)
        if (!adds_up(blocks, blocks->pools[i].device))
            blocks->pools[i].flags |= POOL_MISSED_EVENTS;
    keep_trusted(blocks);
    qsort(blocks->items, blocks->count, sizeof *blocks->items, by_address);
}

void blocks_free(struct blocks *blocks)
{
    free(blocks->pools);
    free(blocks->items);
    *blocks = (struct blocks){0};
}
