#include "shim/bind/objects.h"

#include <stdlib.h>
#include <string.h>

#include "record/vendor/library.h"
#include "shim/host/fork.h"

#define VERSION_HIDDEN 0x8000

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The loader relocates some entries of the dynamic table and not others. */
static const void *dynamic_pointer(const struct object *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) {
            uintptr_t address = entry->d_un.d_ptr;
            return (const void *)(address < object->base ? object->base + address : address);
        }
    return NULL;
}

static struct object describe(const struct dl_phdr_info *info)
{
    struct object object = {.path = info->dlpi_name, .base = info->dlpi_addr, .start = UINTPTR_MAX};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = object.base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            object.dynamic = (const ElfW(Dyn) *)start;
        if (segment->p_type == PT_GNU_RELRO) {
            object.sealed_start = start;
            object.sealed_end = start + segment->p_memsz;
        }
        if (segment->p_type == PT_LOAD && start < object.start)
            object.start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > object.end)
            object.end = start + segment->p_memsz;
    }
    object.strings = dynamic_pointer(&object, DT_STRTAB);
    object.symbols = dynamic_pointer(&object, DT_SYMTAB);
    object.symbol_versions = dynamic_pointer(&object, DT_VERSYM);
    object.version_definitions = dynamic_pointer(&object, DT_VERDEF);
    object.gnu_hash = dynamic_pointer(&object, DT_GNU_HASH);
    object.sysv_hash = dynamic_pointer(&object, DT_HASH);
    object.soname = file_name(object.path);
    for (const ElfW(Dyn) *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_SONAME && object.strings)
            object.soname = object.strings + entry->d_un.d_val;
    return object;
}

static int count_object(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info, (void)size;
    ++*(size_t *)count;
    return 0;
}

static int add_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct objects *objects = context;
    objects->items[objects->count++] = describe(info);
    return 0;
}

struct visit {
    void (*function)(const struct objects *objects, void *context);
    void *context;
};

/* The loader's list lock is recursive, and held for as long as this first callback lasts. */
static int visit_locked(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct visit *visit = context;
    size_t count = 0;
    dl_iterate_phdr(count_object, &count);
    struct objects objects = {.items = count ? malloc(count * sizeof *objects.items) : NULL,
                              .loads = info->dlpi_adds};
    if (!objects.items)
        return 1;
    dl_iterate_phdr(add_object, &objects);
    objects.shim = objects_find_address(&objects, (uintptr_t)visit_locked);
    if (objects.shim)
        visit->function(&objects, visit->context);
    free(objects.items);
    return 1;
}

void objects_visit(void (*visit)(const struct objects *objects, void *context), void *context)
{
    /* A child that inherited the list lock would hang in its first dlopen. */
    fork_hold_off();
    dl_iterate_phdr(visit_locked, &(struct visit){visit, context});
    fork_allow();
}

const struct object *objects_find_address(const struct objects *objects, uintptr_t address)
{
    for (size_t i = 0; i < objects->count; i++)
        if (address >= objects->items[i].start && address < objects->items[i].end)
            return &objects->items[i];
    return NULL;
}

const struct object *objects_find_driver(const struct objects *objects)
{
    for (const struct object *object = objects->items; object < objects->items + objects->count; object++)
        if (library_identify(object->soname).kind == LIBRARY_DRIVER)
            return object;
    return NULL;
}

static bool answers_to(const struct object *object, const char *name)
{
    return strcmp(object->soname, name) == 0 || strcmp(file_name(object->path), file_name(name)) == 0;
}

static const struct object *find_needed(const struct objects *objects, const char *name)
{
    for (const struct object *object = objects->items; object < objects->items + objects->count; object++)
        if (answers_to(object, name))
            return object;
    return NULL;
}

size_t objects_dependencies(const struct objects *objects, const struct object *root,
                            const struct object **order)
{
    size_t count = 0;
    order[count++] = root;
    for (size_t next = 0; next < count; next++) {
        const struct object *parent = order[next];
        for (const ElfW(Dyn) *entry = parent->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag != DT_NEEDED)
                continue;
            const struct object *needed = find_needed(objects, parent->strings + entry->d_un.d_val);
            size_t seen = 0;
            while (seen < count && order[seen] != needed)
                seen++;
            if (needed && seen == count)
                order[count++] = needed;
        }
    }
    return count;
}

static const struct object *find_loader(const struct objects *objects, const struct object *loaded)
{
    for (const struct object *object = objects->items; object < loaded; object++)
        for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_NEEDED && answers_to(loaded, object->strings + entry->d_un.d_val) &&
                find_needed(objects, object->strings + entry->d_un.d_val) == loaded)
                return object;
    return NULL;
}

size_t objects_local_scope(const struct objects *objects, const struct object *member,
                           const struct object **order)
{
    for (const struct object *loader; (loader = find_loader(objects, member));)
        member = loader;
    return objects_dependencies(objects, member, order);
}

size_t objects_at_start(const struct objects *objects)
{
    static size_t known;
    if (__atomic_load_n(&known, __ATOMIC_RELAXED))
        return known;
    const struct object **order = malloc(objects->count * sizeof(void *));
    if (!order)
        return 0;
    const struct object *last = objects->items;
    for (size_t i = objects_dependencies(objects, objects->items, order); i-- > 0;)
        last = order[i] > last ? order[i] : last;
    free(order);
    __atomic_store_n(&known, (size_t)(last - objects->items) + 1, __ATOMIC_RELAXED);
    return known;
}

static const char *version_name(const struct object *object, unsigned index)
{
    const ElfW(Verdef) *definition = object->version_definitions;
    while (definition && definition->vd_ndx != index)
        definition =
            definition->vd_next ? (const void *)((const char *)definition + definition->vd_next) : NULL;
    if (!definition || index <= VER_NDX_GLOBAL)
        return NULL;
    const ElfW(Verdaux) *name = (const void *)((const char *)definition + definition->vd_aux);
    return object->strings + name->vda_name;
}

static struct definition match(const struct object *object, uint32_t index, const char *name,
                               const char *wanted)
{
    const ElfW(Sym) *symbol = &object->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || strcmp(object->strings + symbol->st_name, name) != 0)
        return (struct definition){0};
    unsigned tag = object->symbol_versions ? object->symbol_versions[index] : VER_NDX_GLOBAL;
    const char *version = version_name(object, tag & ~VERSION_HIDDEN);
    if (wanted && version ? strcmp(version, wanted) != 0 : (tag & VERSION_HIDDEN) != 0)
        return (struct definition){0};
    void *address = (void *)(object->base + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        address = ((void *(*)(void))address)();
    return (struct definition){address, version, ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT};
}

static struct definition define_by_gnu_hash(const struct object *object, const char *name,
                                            const char *version)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint32_t bucket_count = object->gnu_hash[0], first_symbol = object->gnu_hash[1];
    const uint32_t *buckets =
        (const uint32_t *)((const ElfW(Addr) *)(object->gnu_hash + 4) + object->gnu_hash[2]);
    const uint32_t *chains = buckets + bucket_count;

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

const ElfW(Rela) * object_relocations(const struct object *object, size_t *count)
{
    *count = 0;
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_RELASZ)
            *count = entry->d_un.d_val / sizeof(ElfW(Rela));
    return dynamic_pointer(object, DT_RELA);
}

static int defines_variable(struct dl_phdr_info *info, size_t size, void *name)
{
    (void)size;
    struct object object = describe(info);
    return object_define(&object, name, NULL).is_variable;
}

bool objects_have_variable(const char *name)
{
    return dl_iterate_phdr(defines_variable, (void *)name);
}
