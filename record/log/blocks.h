/* The blocks of PyTorch's caching allocator: the tensors inside the segments that the ledger has.
 * The job follows them in memory. They are stored only in a copy of the log, such as an incident's. */
#ifndef RECORD_LOG_BLOCKS_H
#define RECORD_LOG_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The call of an incident in which the allocator refused a request without asking CUDA. */
#define POOL_FUNCTION "CUDACachingAllocator"
#define POOL_LIBRARY "libc10_cuda.so"

/* The arrays of the extra file "blocks". */
enum blocks_table { BLOCKS_POOLS, BLOCKS_ENTRIES };

enum pool_flag {
    POOL_MISSED_EVENTS = 1, /* its blocks do not add up to PyTorch's total, so the reader keeps none */
    POOL_OVERFLOWED = 2,    /* there was no room for some of its blocks, the small ones first */
};

/* One GPU's allocator. A process that has two copies of PyTorch may have two for a GPU. */
struct pool_entry {
    uint64_t allocated, reserved; /* PyTorch's own totals, at its last report */
    int16_t device;
    uint16_t flags;
    uint32_t unused;
};

enum block_flag {
    /* A capture was under way, so it may be in a graph's private pool, which keeps it after it is freed. */
    BLOCK_MADE_IN_CAPTURE = 1,
};

/* A live block, or one that was freed lately. Its size is rounded up from its tensor's. */
struct block_entry {
    uint64_t address, size;
    uint64_t allocated_tick;
    uint64_t freed_tick;                     /* 0 while it lives */
    uint32_t allocated_python, freed_python; /* see python_stacks.h */
    int16_t device;
    uint8_t flags;
    /* These wrap. They only tell whether something happened between the making of two blocks. */
    uint8_t thread_changes; /* another thread took over the allocating, as in a backward pass */
    uint16_t frees;
    uint16_t unused;
};

_Static_assert(sizeof(struct pool_entry) == 24, "stored layout");
_Static_assert(sizeof(struct block_entry) == 48, "stored layout");

struct blocks {
    struct pool_entry *pools;
    size_t pool_count;
    struct block_entry *items; /* by address. A quiet incident has only the live ones */
    size_t count;
};

static inline bool block_was_freed(const struct block_entry *block, uint64_t tick)
{
    return block->freed_tick && block->freed_tick < tick;
}

/* The sum of a GPU's pools. False if it has none. */
bool blocks_pool_of(const struct blocks *blocks, int device, struct pool_entry *pool);

/* For the log's own use. What is damaged is left out. */
struct log;
void blocks_read(struct log *log);
void blocks_free(struct blocks *blocks);

#endif
