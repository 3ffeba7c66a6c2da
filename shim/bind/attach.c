#include "shim/bind/attach.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <string.h>

#include "record/text.h"
#include "record/vendor/library.h"
#include "shim/arch/arch.h"
#include "shim/bind/loader.h"
#include "shim/bind/references.h"
#include "shim/host/fork.h"

/* The loader's functions that the shim stands in for. */
static struct replacement {
    const char *name;
    void *original; /* what a reference binds to without us */
    void *ours;
} replacements[] = {{.name = "dlsym"}, {.name = "dlopen"}, {.name = "dlclose"}};

static bool is_refused;
static char obstacle[PATH_MAX];
static uint64_t loads_rebound; /* written under the bind lock */

static const struct replacement *replacement_for(const struct object *user, const ElfW(Rela) * relocation)
{
    const ElfW(Sym) *symbol = &user->symbols[ELF64_R_SYM(relocation->r_info)];
    /* An object that defines the function is a wrapper, which we call in our turn. */
    if (!relocation_stores_address(ELF64_R_TYPE(relocation->r_info)) || symbol->st_shndx != SHN_UNDEF)
        return NULL;
    const char *name = user->strings + symbol->st_name;
    for (size_t i = 0; name[0] == 'd' && i < COUNT_OF(replacements); i++)
        if (strcmp(name, replacements[i].name) == 0)
            return &replacements[i];
    return NULL;
}

/* Until its first call, a lazy reference leads back into its own object. Any other address came from a scope
 * of the object's own, where a preload would not have been found either. */
static bool leads_to(const struct object *user, uintptr_t slot, const void *original)
{
    uintptr_t address;
    memcpy(&address, (const void *)slot, sizeof address);
    return address == (uintptr_t)original || (address >= user->start && address < user->end);
}

static void rebind_object(const struct object *user)
{
    for (size_t table = 0; user->symbols && table < RELOCATION_TABLES; table++) {
        struct relocations relocations = object_relocations(user, table);
        for (size_t i = 0; i < relocations.count; i++) {
            const struct replacement *replacement = replacement_for(user, &relocations.items[i]);
            struct reference reference = {.slot = user->base + relocations.items[i].r_offset};
            if (replacement && leads_to(user, reference.slot, replacement->original))
                reference_rebind(user, &reference, replacement->ours);
        }
    }
}

/* New objects are at the end of the list. If more have come since `whole_loads`, some may be half loaded. */
static void rebind_latest(const struct objects *objects, void *whole_loads)
{
    if (objects->loads != *(const uint64_t *)whole_loads)
        return;
    uint64_t added = objects->loads - loads_rebound;
    for (size_t i = added < objects->count ? objects->count - added : 0; i < objects->count; i++)
        if (&objects->items[i] != objects->shim)
            rebind_object(&objects->items[i]);
    __atomic_store_n(&loads_rebound, objects->loads, __ATOMIC_RELEASE);
}

/* Another thread's dlopen lists an object before it has relocated it, and sealing one of its pages meanwhile
 * would crash the loader. dladdr waits for the lock that dlopen holds, and leaves dlerror alone. */
static void wait_for_other_loads(void)
{
    Dl_info unused;
    dladdr(replacements, &unused);
}

void attach_new_objects(void)
{
    int saved_errno = errno;
    fork_hold_off();
    uint64_t loads = objects_loads();
    fork_allow();
    if (loads != __atomic_load_n(&loads_rebound, __ATOMIC_ACQUIRE)) {
        wait_for_other_loads();
        loader_visit_locked(rebind_latest, &loads);
    }
    errno = saved_errno;
}

/* A handle is a link_map. Loading any later object with start-up files has rebound all before it. */
bool attach_may_have_missed(const void *handle)
{
    const struct link_map *object = handle;
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || !object->l_ld ||
        __atomic_load_n(&object->l_next, __ATOMIC_RELAXED))
        return false;
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_INIT)
            return false;
    return true;
}

/* A second copy of ours, under a preload of another release, would log each call twice. */
static bool stands_in_the_way(const struct object *object)
{
    return library_identify(object->soname).kind != LIBRARY_NONE || strstr(object->soname, "libcutriage");
}

struct survey {
    bool is_preloaded;
    const char *own_path; /* null unless the library can attach */
};

static void survey_process(const struct objects *objects, void *context)
{
    struct survey *survey = context;
    survey->is_preloaded = object_came_with_program(objects, objects->shim);
    for (const struct object *object = objects->items; object < objects->shim; object++) {
        if (stands_in_the_way(object)) {
            text_copy(obstacle, sizeof obstacle, object->path);
            return;
        }
    }
    for (size_t i = 0; i < COUNT_OF(replacements); i++) {
        replacements[i].original = objects_define_first(replacements[i].name).address;
        replacements[i].ours = object_define(objects->shim, replacements[i].name, NULL).address;
    }
    survey->own_path = objects->shim->path;
}

static bool join_global_scope(const char *own_path)
{
    dlopen_function *open_library = loader_next("dlopen");
    void *global_scope = open_library(NULL, RTLD_LAZY);
    if (!global_scope || !open_library(own_path, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL))
        return false;
    loader_note_attached(global_scope);
    return true;
}

bool attach_if_opened(void)
{
    /* A preload comes before libc. This spares every such process an allocation as it starts. */
    if (objects_define_after_shim("gnu_get_libc_release").address)
        return false;
    struct survey survey = {0};
    objects_visit(survey_process, &survey);
    if (survey.is_preloaded)
        return false;
    is_refused = !survey.own_path || !join_global_scope(survey.own_path);
    if (!is_refused)
        attach_new_objects();
    return true;
}

const char *attach_obstacle(void)
{
    return is_refused ? obstacle : NULL;
}
