/* What we know about the vendor's opaque objects, by their address. No operation takes a lock, so the hot
 * path may read, and a fork cannot leave a map locked. Entries are reused but never freed, so a reader
 * that races with a buggy job sees stale values and nothing worse. */
#ifndef SHIM_HOOKS_SHADOW_H
#define SHIM_HOOKS_SHADOW_H

#include <stddef.h>
#include <stdint.h>

struct shadow {
    uint64_t key; /* 0: free for any key of this bucket */
    struct shadow *next;
    uint64_t value[];
};

struct shadow_map {
    struct shadow **buckets;
    unsigned bits;
    size_t value_size;
};

#define SHADOW_MAP(value_type, bucket_bits)                                        \
    {                                                                              \
        (struct shadow * [1 << (bucket_bits)]){0}, bucket_bits, sizeof(value_type) \
    }

/* For a map that several files read on the hot path. Each gets the description as a constant, and so need not
 * load it. One file defines the array of buckets. */
#define SHARED_SHADOW_MAP(name, value_type, bucket_bits)                                            \
    extern struct shadow *name##_buckets[1 << (bucket_bits)] __attribute__((visibility("hidden"))); \
    static const struct shadow_map name = {name##_buckets, bucket_bits, sizeof(value_type)}
#define DEFINE_SHADOW_BUCKETS(name) __typeof__(name##_buckets) name##_buckets

static inline struct shadow **shadow_bucket(const struct shadow_map *map, uint64_t key)
{
    return &map->buckets[key * 0x9e3779b97f4a7c15 >> (64 - map->bits)];
}

static inline void *shadow_find(const struct shadow_map *map, uint64_t key)
{
    struct shadow *entry = key ? __atomic_load_n(shadow_bucket(map, key), __ATOMIC_ACQUIRE) : NULL;
    while (entry && __atomic_load_n(&entry->key, __ATOMIC_RELAXED) != key)
        entry = entry->next;
    return entry ? entry->value : NULL;
}

void *shadow_claim(struct shadow **bucket, uint64_t key, size_t value_size);

/* The key's value, zeroed. Null for a key of 0, or if memory runs out. */
static inline void *shadow_create(const struct shadow_map *map, uint64_t key)
{
    return key ? shadow_claim(shadow_bucket(map, key), key, map->value_size) : NULL;
}

static inline void shadow_forget(const struct shadow_map *map, uint64_t key)
{
    char *value = shadow_find(map, key);
    if (!value)
        return;
    struct shadow *entry = (struct shadow *)(value - offsetof(struct shadow, value));
    __atomic_store_n(&entry->key, 0, __ATOMIC_RELEASE);
}

#endif
