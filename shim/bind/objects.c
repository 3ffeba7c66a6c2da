#include "shim/bind/objects.h"

#include <stdlib.h>
#include <string.h>

#include "record/vendor/library.h"
#include "shim/host/fork.h"

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* 0 if the dynamic table has no such entry. */
static uintptr_t dynamic_number(const struct object *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates some entries of the dynamic table and not others. */
static const void *dynamic_pointer(const struct object *object, ElfW(Sxword) tag)
{
    uintptr_t address = dynamic_number(object, tag);
    if (address && address < object->base)
        address += object->base;
    return (const void *)address;
}

static bool maps_address(const struct dl_phdr_info *info, uintptr_t address)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - (info->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

static struct object describe(const struct dl_phdr_info *info)
{
    struct object object = {
        .path = info->dlpi_name,
        .base = info->dlpi_addr,
        .start = UINTPTR_MAX,
        .segments = info->dlpi_phdr,
        .segment_count = info->dlpi_phnum,
    };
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
    size_t count = objects_count();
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

static void add_once(struct object_list *list, const struct object *object)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == object)
            return;
    list->items[list->count++] = object;
}

struct object_list objects_dependencies(const struct objects *objects, const struct object *root)
{
    struct object_list list = {.items = malloc(objects->count * sizeof(void *))};
    if (!list.items)
        return list;
    add_once(&list, root);
    for (size_t next = 0; next < list.count; next++) {
        const struct object *parent = list.items[next];
        for (const ElfW(Dyn) *entry = parent->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag != DT_NEEDED)
                continue;
            const struct object *needed = find_needed(objects, parent->strings + entry->d_un.d_val);
            if (needed)
                add_once(&list, needed);
        }
    }
    return list;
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

struct object_list objects_local_scope(const struct objects *objects, const struct object *member)
{
    for (const struct object *loader; (loader = find_loader(objects, member));)
        member = loader;
    return objects_dependencies(objects, member);
}

/* Preloads lie between the program and the last library that it needs. */
static size_t count_start_objects(const struct objects *objects)
{
    struct object_list needed = objects_dependencies(objects, objects->items);
    size_t count = 0;
    for (size_t i = 0; i < needed.count; i++)
        if (needed.items[i] >= objects->items + count)
            count = (size_t)(needed.items[i] - objects->items) + 1;
    free(needed.items);
    return count;
}

bool object_came_with_program(const struct objects *objects, const struct object *object)
{
    static size_t known;
    size_t count = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!count) {
        count = count_start_objects(objects);
        __atomic_store_n(&known, count, __ATOMIC_RELAXED);
    }
    return object < objects->items + count;
}

struct relocations object_relocations(const struct object *object, size_t table)
{
    const ElfW(Rela) * items;
    size_t count, relative = 0;
    if (table == RELOCATIONS_OF_PLT) {
        items = dynamic_pointer(object, DT_JMPREL);
        count = dynamic_number(object, DT_PLTRELSZ) / sizeof *items;
    } else {
        items = dynamic_pointer(object, DT_RELA);
        count = dynamic_number(object, DT_RELASZ) / sizeof *items;
        relative = dynamic_number(object, DT_RELACOUNT);
    }
    if (!items || relative > count)
        return (struct relocations){0};
    return (struct relocations){items + relative, count - relative};
}

bool object_has_writable(const struct object *object, uintptr_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && address - (object->base + segment->p_vaddr) < segment->p_memsz)
            return segment->p_flags & PF_W;
    }
    return false;
}

size_t objects_count(void)
{
    size_t count = 0;
    dl_iterate_phdr(count_object, &count);
    return count;
}

static int read_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = info->dlpi_adds;
    return 1;
}

uint64_t objects_loads(void)
{
    uint64_t loads = 0;
    dl_iterate_phdr(read_loads, &loads);
    return loads;
}

/* For the object at an index, or else at an address. */
struct pick {
    ptrdiff_t wanted_index;
    uintptr_t wanted_address;
    ptrdiff_t index;
    struct object *object;
};

static int pick_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct pick *pick = context;
    if (pick->index != pick->wanted_index && !maps_address(info, pick->wanted_address)) {
        pick->index++;
        return 0;
    }
    *pick->object = describe(info);
    return 1;
}

bool object_at_index(size_t index, struct object *object)
{
    return dl_iterate_phdr(pick_object, &(struct pick){.wanted_index = (ptrdiff_t)index, .object = object});
}

ptrdiff_t object_at_address(uintptr_t address, struct object *object)
{
    struct pick pick = {.wanted_index = -1, .wanted_address = address, .object = object};
    return dl_iterate_phdr(pick_object, &pick) ? pick.index : -1;
}

struct later_definition {
    const char *name;
    bool is_past_shim;
    struct definition found;
};

static int define_after_shim(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct later_definition *search = context;
    if (!search->is_past_shim) {
        search->is_past_shim = maps_address(info, (uintptr_t)define_after_shim);
        return 0;
    }
    struct object object = describe(info);
    search->found = object_define(&object, search->name, NULL);
    return search->found.address != NULL;
}

struct definition objects_define_first(const char *name)
{
    struct later_definition search = {.name = name, .is_past_shim = true};
    dl_iterate_phdr(define_after_shim, &search);
    return search.found;
}

struct definition objects_define_after_shim(const char *name)
{
    struct later_definition search = {.name = name};
    dl_iterate_phdr(define_after_shim, &search);
    return search.found;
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
