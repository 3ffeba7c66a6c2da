#include "shim/bind/variables.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "record/vendor/function.h"
#include "shim/arch/arch.h"
#include "shim/bind/loader.h"
#include "shim/host/fork.h"

/* No such library can do without this one. */
#define TELLTALE "cuInit"

static void *variable_in(const struct object *object, const char *name)
{
    struct definition definition = object ? object_define(object, name, NULL) : (struct definition){0};
    return definition.is_variable ? definition.address : NULL;
}

static void *variable_for(const struct objects *objects, const struct object *user, const void *global,
                          const char *name)
{
    void *variable = variable_in(objects_find_address(objects, (uintptr_t)global), name);
    const struct object **order = variable ? NULL : malloc(objects->count * sizeof(void *));
    size_t count = order ? objects_local_scope(objects, user, order) : 0;
    for (size_t i = 0; i < count && !variable; i++)
        variable = variable_in(order[i], name);
    free(order);
    return variable;
}

static void store(const struct object *object, uintptr_t slot, void *address)
{
    uintptr_t page = slot & -(uintptr_t)PAGE_BYTES;
    /* The loader rounds both ends down. */
    bool is_sealed = page + PAGE_BYTES > object->sealed_start && page + PAGE_BYTES <= object->sealed_end;
    if (is_sealed && mprotect((void *)page, PAGE_BYTES, PROT_READ | PROT_WRITE) != 0)
        return;
    *(void **)slot = address;
    if (is_sealed)
        mprotect((void *)page, PAGE_BYTES, PROT_READ);
}

/* The loader copied nothing of our export into the program, so the variable lacks its initial value. */
static void copy_initial_value(const struct objects *objects, void *copy, size_t size, const char *name)
{
    if (!function_find(name))
        return;
    for (const struct object *object = objects->shim + 1; object < objects->items + objects->count;
         object++) {
        const void *original = variable_in(object, name);
        if (original && size == sizeof(void *) && !*(void **)copy)
            memcpy(copy, original, size);
        if (original)
            return;
    }
}

struct restoration {
    const void *global; /* the loader's answer for the telltale */
    uintptr_t caller;   /* 0 at the start */
};

static void restore_in(const struct objects *objects, const struct object *user,
                       const struct restoration *how)
{
    size_t count;
    const ElfW(Rela) *relocations = object_relocations(user, &count);
    for (size_t i = 0; user != objects->shim && user->symbols && i < count; i++) {
        const ElfW(Sym) *symbol = &user->symbols[ELF64_R_SYM(relocations[i].r_info)];
        uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
        uintptr_t slot = user->base + relocations[i].r_offset;
        const char *name = user->strings + symbol->st_name;
        if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
            continue;
        if (type == RELOCATION_COPY && !how->caller)
            copy_initial_value(objects, (void *)slot, symbol->st_size, name);
        if (!relocation_stores_address(type) ||
            objects_find_address(objects, *(const uintptr_t *)slot) != objects->shim)
            continue;
        void *variable = variable_for(objects, user, how->global, name);
        if (variable)
            store(user, slot, variable);
    }
}

/* Another thread may be relocating any object but those that the caller was loaded with. */
static void restore(const struct objects *objects, void *context)
{
    const struct restoration *how = context;
    const struct object *caller = how->caller ? objects_find_address(objects, how->caller) : objects->items;
    const struct object **order = caller ? malloc(objects->count * sizeof(void *)) : NULL;
    size_t count = !order        ? 0
                   : how->caller ? objects_local_scope(objects, caller, order)
                                 : objects_at_start(objects);
    for (size_t i = 0; i < count; i++)
        restore_in(objects, how->caller ? order[i] : &objects->items[i], how);
    free(order);
}

void variables_restore(uintptr_t caller)
{
    fork_hold_off();
    bool is_needed = objects_have_variable(TELLTALE);
    fork_allow();
    if (!is_needed)
        return;
    int saved_errno = errno;
    loader_visit_locked(restore, &(struct restoration){loader_lookup(RTLD_NEXT, TELLTALE, NULL), caller});
    errno = saved_errno;
}

__attribute__((constructor)) static void restore_at_start(void)
{
    if (objects_have_variable(TELLTALE))
        variables_restore(0);
}
