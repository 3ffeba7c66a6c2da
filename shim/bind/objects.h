/* The loaded objects, read from their ELF tables. Asking the loader instead would clear a dlerror that the
 * job has yet to read. */
#ifndef SHIM_BIND_OBJECTS_H
#define SHIM_BIND_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object {
    const char *path;   /* as it was opened; empty for the program */
    const char *soname; /* or else its file name */
    uintptr_t base, start, end;
    uintptr_t sealed_start, sealed_end; /* what the loader makes read-only once it has relocated it */
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const ElfW(Dyn) * dynamic;
    const char *strings;
    const ElfW(Sym) * symbols;
    const ElfW(Half) * symbol_versions;
    const ElfW(Verdef) * version_definitions;
    const uint32_t *gnu_hash, *sysv_hash;
};

/* In load order. */
struct objects {
    struct object *items;
    size_t count;
    const struct object *shim;
    uint64_t loads; /* changes whenever an object is added */
};

/* Nothing is unloaded while `visit` runs, so it must not call into the loader. It is not called if memory
 * runs out. Never call this with the recorder's lock held. */
void objects_visit(void (*visit)(const struct objects *objects, void *context), void *context);

const struct object *objects_find_address(const struct objects *objects, uintptr_t address);

const struct object *objects_find_driver(const struct objects *objects);

/* In the order that the loader searches. Free `items`; the list is empty if memory runs out. */
struct object_list {
    const struct object **items;
    size_t count;
};

/* `root` and what it needs, breadth first. */
struct object_list objects_dependencies(const struct objects *objects, const struct object *root);

/* The scope that `member` searches after the global one: that of the object whose dlopen brought it in. */
struct object_list objects_local_scope(const struct objects *objects, const struct object *member);

/* Those come first in load order, are all in the global scope, and are never unloaded. */
bool object_came_with_program(const struct objects *objects, const struct object *object);

struct definition {
    void *address; /* null if there is none */
    const char *version;
    bool is_variable;
};

/* What a reference to `name` would bind to in this object. `version` may be null. */
struct definition object_define(const struct object *object, const char *name, const char *version);

/* The name of the first function that it exports and that `is_wanted` accepts, or null. */
const char *object_find_function(const struct object *object, bool (*is_wanted)(const char *name));

enum { RELOCATIONS_OF_DATA, RELOCATIONS_OF_PLT, RELOCATION_TABLES };

struct relocations {
    const ElfW(Rela) * items;
    size_t count;
};

/* It may leave out those that name no symbol. */
struct relocations object_relocations(const struct object *object, size_t table);

/* Whether the address was writable before the loader sealed it. */
bool object_has_writable(const struct object *object, uintptr_t address);

/* The rest allocate nothing, since every process calls them as it starts. After that, hold off forks around
 * them. A description is good for as long as its object stays loaded. */
size_t objects_count(void);
/* As `loads` in struct objects. */
uint64_t objects_loads(void);
bool object_at_index(size_t index, struct object *object);
/* Returns its index, or -1. */
ptrdiff_t object_at_address(uintptr_t address, struct object *object);
struct definition objects_define_first(const char *name);
struct definition objects_define_after_shim(const char *name);
bool objects_have_variable(const char *name);

#endif
