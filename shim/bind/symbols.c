/* Looks a name up in one loaded object's hash table, by the loader's rules. */
#include <string.h>

#include "shim/bind/objects.h"

#define VERSION_HIDDEN 0x8000

static const char *version_name(const struct object *object, unsigned index)
{
    const ElfW(Verdef) *definition = object->version_definitions;
    if (!definition || index <= VER_NDX_GLOBAL)
        return NULL;
    while (definition->vd_ndx != index) {
        if (!definition->vd_next)
            return NULL;
        definition = (const void *)((const char *)definition + definition->vd_next);
    }
    const ElfW(Verdaux) *name = (const void *)((const char *)definition + definition->vd_aux);
    return object->strings + name->vda_name;
}

/* A reference with a version also takes a definition that has none. One without takes only a visible one. */
static bool version_fits(const char *wanted, const char *version, bool is_hidden)
{
    if (wanted && version)
        return strcmp(version, wanted) == 0;
    return !is_hidden;
}

static struct definition match(const struct object *object, uint32_t index, const char *name,
                               const char *wanted)
{
    const ElfW(Sym) *symbol = &object->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || strcmp(object->strings + symbol->st_name, name) != 0)
        return (struct definition){0};
    unsigned tag = object->symbol_versions ? object->symbol_versions[index] : VER_NDX_GLOBAL;
    const char *version = version_name(object, tag & ~VERSION_HIDDEN);
    if (!version_fits(wanted, version, tag & VERSION_HIDDEN))
        return (struct definition){0};
    void *address = (void *)(object->base + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        address = ((void *(*)(void))address)();
    return (struct definition){address, version, ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT};
}

/* They follow a header of four words and the Bloom filter. */
static const uint32_t *gnu_buckets(const struct object *object)
{
    return (const uint32_t *)((const ElfW(Addr) *)(object->gnu_hash + 4) + object->gnu_hash[2]);
}

static struct definition define_by_gnu_hash(const struct object *object, const char *name,
                                            const char *version)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint32_t bucket_count = object->gnu_hash[0], first_symbol = object->gnu_hash[1];
    const uint32_t *buckets = gnu_buckets(object), *chains = buckets + bucket_count;

    struct definition found = {0};
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (bool last = index == 0 || index < first_symbol; !last && !found.address; index++) {
        uint32_t chain = chains[index - first_symbol];
        if ((chain | 1) == (hash | 1))
            found = match(object, index, name, version);
        last = chain & 1;
    }
    return found;
}

static struct definition define_by_sysv_hash(const struct object *object, const char *name,
                                             const char *version)
{
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = object->sysv_hash[0];
    const uint32_t *buckets = object->sysv_hash + 2, *chains = buckets + bucket_count;

    struct definition found = {0};
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !found.address;
         index = chains[index])
        found = match(object, index, name, version);
    return found;
}

struct definition object_define(const struct object *object, const char *name, const char *version)
{
    if (!object->symbols || !object->strings)
        return (struct definition){0};
    if (object->gnu_hash)
        return define_by_gnu_hash(object, name, version);
    return object->sysv_hash ? define_by_sysv_hash(object, name, version) : (struct definition){0};
}

/* A GNU hash table has no count. The last symbol ends the chain of the highest bucket. */
static uint32_t count_symbols(const struct object *object)
{
    if (!object->gnu_hash)
        return object->sysv_hash ? object->sysv_hash[1] : 0;
    uint32_t bucket_count = object->gnu_hash[0], first_symbol = object->gnu_hash[1], last = 0;
    const uint32_t *buckets = gnu_buckets(object), *chains = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++)
        if (buckets[i] > last)
            last = buckets[i];
    if (!last || last < first_symbol)
        return 0;
    while (!(chains[last - first_symbol] & 1))
        last++;
    return last + 1;
}

const char *object_find_function(const struct object *object, bool (*is_wanted)(const char *name))
{
    uint32_t count = object->symbols && object->strings ? count_symbols(object) : 0;
    for (const ElfW(Sym) *symbol = object->symbols; count--; symbol++) {
        const char *name = object->strings + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && is_wanted(name))
            return name;
    }
    return NULL;
}
