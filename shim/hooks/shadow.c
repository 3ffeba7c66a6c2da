#include "shim/hooks/shadow.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "shim/arch/arch.h"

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

    entry = calloc(1, sizeof *entry + value_size);
    if (!entry)
        return NULL;
    entry->key = key;
    entry->next = __atomic_load_n(bucket, __ATOMIC_RELAXED);
    while (
        !__atomic_compare_exchange_n(bucket, &entry->next, entry, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return entry->value;
}
