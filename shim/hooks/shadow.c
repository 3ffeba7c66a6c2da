#include "shim/hooks/shadow.h"

#include <stdbool.h>
#include <string.h>

#include "shim/arch/arch.h"
#include "shim/recorder/mapping.h"

#define CHUNK_WORDS ((256 << 10) / sizeof(uint64_t))

/* A framework registers tens of thousands of kernels. Taking their entries from its heap one by one would
 * spread its own objects, and ours, over more pages. */
struct chunk {
    size_t used;
    uint64_t words[CHUNK_WORDS];
};

static struct chunk *current_chunk;

/* Zeroed, and never freed. Null if memory runs out. */
static void *allocate(size_t size)
{
    size_t words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    struct chunk *chunk = __atomic_load_n(&current_chunk, __ATOMIC_ACQUIRE);
    if (chunk) {
        size_t start = __atomic_fetch_add(&chunk->used, words, __ATOMIC_RELAXED);
        if (start + words <= CHUNK_WORDS)
            return chunk->words + start;
    }
    /* If two threads come here at once, the rest of one's chunk is never touched. */
    chunk = words <= CHUNK_WORDS ? map_for_good(sizeof *chunk) : NULL;
    if (!chunk)
        return NULL;
    chunk->used = words;
    __atomic_store_n(&current_chunk, chunk, __ATOMIC_RELEASE);
    return chunk->words;
}

/* The key's own entry, or else a free one that is now the key's. */
static struct shadow *reuse_entry(struct shadow *first, uint64_t key)
{
    for (struct shadow *entry = first; entry; entry = entry->next)
        if (__atomic_load_n(&entry->key, __ATOMIC_RELAXED) == key)
            return entry;
    for (struct shadow *entry = first; entry; entry = entry->next) {
        uint64_t free_key = 0;
        if (!__atomic_load_n(&entry->key, __ATOMIC_RELAXED) &&
            __atomic_compare_exchange_n(&entry->key, &free_key, key, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED))
            return entry;
    }
    return NULL;
}

HOT void *shadow_claim(struct shadow **bucket, uint64_t key, size_t value_size)
{
    struct shadow *entry = reuse_entry(__atomic_load_n(bucket, __ATOMIC_ACQUIRE), key);
    if (entry)
        return memset(entry->value, 0, value_size);

    entry = allocate(sizeof *entry + value_size);
    if (!entry)
        return NULL;
    entry->key = key;
    entry->next = __atomic_load_n(bucket, __ATOMIC_RELAXED);
    while (
        !__atomic_compare_exchange_n(bucket, &entry->next, entry, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return entry->value;
}
