/* Pairs each pool's allocations with their frees, for a copy of the log. Other threads keep allocating. */
#include <stdlib.h>
#include <string.h>

#include "record/ordering.h"
#include "shim/frameworks/torch_pool.h"
#include "shim/recorder/mapping.h"

#define POOLS_MAX (TORCH_COPIES * TORCH_DEVICES)

struct history {
    struct pool_event *events;
    size_t count;
};

/* The file as it grows. The blocks follow the pools. */
struct image {
    struct tables_header header;
    struct pool_entry pools[POOLS_MAX];
    struct block_entry blocks[];
};

/* Copies the ring, without what its writer has overwritten meanwhile. That is in the table by then. */
static void add_ring(struct history *history, const struct torch_pool *pool, uint64_t end)
{
    uint64_t first = end > POOL_EVENTS ? end - POOL_EVENTS : 0;
    for (uint64_t index = end; index-- > first;)
        history->events[end - 1 - index] = pool->events[index % POOL_EVENTS];
    order_loads();
    uint64_t later = __atomic_load_n(&pool->event_count, __ATOMIC_ACQUIRE);
    first = oldest_intact(later, POOL_EVENTS);
    history->count = first < end ? end - first : 0;
}

static void add_table(struct history *history, const struct torch_pool *pool, uint32_t used)
{
    for (uint32_t block = 1; block <= used; block++) {
        struct pool_event event = pool->blocks[block];
        if (event.size > 0)
            history->events[history->count++] = event;
    }
}

static int by_address_and_time(const void *left, const void *right)
{
    const struct pool_event *a = left, *b = right;
    if (a->address != b->address)
        return (a->address > b->address) - (a->address < b->address);
    return (a->tick > b->tick) - (a->tick < b->tick);
}

static struct block_entry block_made_by(const struct pool_event *event, int device)
{
    return (struct block_entry){.address = event->address,
                                .size = (uint64_t)event->size,
                                .allocated_tick = event->tick,
                                .allocated_python = event->python,
                                .device = (int16_t)device,
                                .flags = event->flags,
                                .thread_changes = event->thread_changes,
                                .frees = event->frees};
}

/* Returns how many blocks there are. A free whose allocation is not known is left out. */
static size_t pair_events(const struct history *history, int device, bool with_freed,
                          struct block_entry *blocks)
{
    qsort(history->events, history->count, sizeof *history->events, by_address_and_time);
    const struct pool_event *end = history->events + history->count;
    size_t count = 0;
    for (const struct pool_event *event = history->events; event < end; event++) {
        const struct pool_event *next = event + 1;
        bool has_next = next < end && next->address == event->address;
        bool is_in_ring_and_table = has_next && next->tick == event->tick;
        if (event->size <= 0 || is_in_ring_and_table)
            continue;
        struct block_entry block = block_made_by(event, device);
        if (has_next && next->size == -event->size) {
            block.freed_tick = next->tick;
            block.freed_python = next->python;
        }
        if (with_freed || !block.freed_tick)
            blocks[count++] = block;
    }
    return count;
}

/* The totals and the count of events that they go with. */
static struct pool_entry load_totals(const struct torch_pool *pool, uint64_t *event_count)
{
    enum { ATTEMPTS = 8 };
    struct pool_entry entry = {0};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        *event_count = __atomic_load_n(&pool->event_count, __ATOMIC_ACQUIRE);
        entry.allocated = __atomic_load_n(&pool->allocated, __ATOMIC_ACQUIRE);
        entry.reserved = __atomic_load_n(&pool->reserved, __ATOMIC_ACQUIRE);
        if (__atomic_load_n(&pool->event_count, __ATOMIC_ACQUIRE) == *event_count)
            break;
    }
    return entry;
}

/* `image` may be null, and may move. It is freed if memory runs out. */
static struct image *add_pool(struct image *image, const struct torch_pool *pool, int device, bool with_freed)
{
    struct history history = {.events = malloc((POOL_EVENTS + POOL_BLOCKS) * sizeof *history.events)};
    if (!history.events) {
        free(image);
        return NULL;
    }
    uint64_t event_count;
    struct pool_entry entry = load_totals(pool, &event_count);
    add_ring(&history, pool, event_count);
    add_table(&history, pool, __atomic_load_n(&pool->blocks_used, __ATOMIC_RELAXED));
    entry.device = (int16_t)device;
    entry.flags = __atomic_load_n(&pool->flags, __ATOMIC_RELAXED);

    size_t used = image->header.sections[BLOCKS_ENTRIES].used;
    struct image *grown = realloc(image, sizeof *image + (used + history.count) * sizeof *image->blocks);
    if (grown) {
        struct section *sections = grown->header.sections;
        grown->pools[sections[BLOCKS_POOLS].used++] = entry;
        if (!(entry.flags & POOL_MISSED_EVENTS))
            sections[BLOCKS_ENTRIES].used += pair_events(&history, device, with_freed, grown->blocks + used);
    } else {
        free(image);
    }
    free(history.events);
    return grown;
}

static struct image *new_image(void)
{
    struct image *image = calloc(1, sizeof *image);
    if (!image)
        return NULL;
    struct tables_header *header = &image->header;
    memcpy(header->magic, TABLES_MAGIC, MAGIC_SIZE);
    header->version = FORMAT_VERSION;
    header->sections[BLOCKS_POOLS] = (struct section){offsetof(struct image, pools), POOLS_MAX, 0};
    header->item_sizes[BLOCKS_POOLS] = sizeof *image->pools;
    header->sections[BLOCKS_ENTRIES] = (struct section){offsetof(struct image, blocks), UINT32_MAX, 0};
    header->item_sizes[BLOCKS_ENTRIES] = sizeof *image->blocks;
    return image;
}

struct tables_header *torch_gather_blocks(const struct process *process, bool with_freed)
{
    struct image *image = NULL;
    for (int copy = 0; copy < TORCH_COPIES; copy++) {
        for (int device = 0; device < TORCH_DEVICES; device++) {
            const struct torch_pool *pool =
                __atomic_load_n(&process->torch_pools[copy][device], __ATOMIC_ACQUIRE);
            if (!pool)
                continue;
            if (!image)
                image = new_image();
            if (!image || !(image = add_pool(image, pool, device, with_freed)))
                return NULL;
        }
    }
    return image ? &image->header : NULL;
}
