#include "shim/bind/site.h"

#include <stdlib.h>
#include <string.h>

#include "record/ordering.h"
#include "record/text.h"
#include "shim/bind/libraries.h"
#include "shim/bind/signature.h"
#include "shim/hooks/handler.h"
#include "shim/modes/mode.h"

struct route *gates[GATE_COUNT];

static struct site *sites[FUNCTION_COUNT];
static struct thunk_pool {
    uint32_t next, end;
} full_thunks = {0, FULL_THUNK_COUNT}, light_thunks = {FULL_THUNK_COUNT, THUNK_COUNT};
static uint64_t unwrapped;

#define DERIVED(...)
#define HOOK(name, library, class, action, family, ...) extern const struct handler family##_handler;
#include "record/vendor/functions.def"
#undef HOOK

static const struct handler *const handlers[WRITTEN_FUNCTION_COUNT] = {
#define DERIVED(...)
#define HOOK(name, library, class, action, family, ...) &family##_handler,
#include "record/vendor/functions.def"
#undef HOOK
};

struct hook_export export_of_gate(uint32_t gate)
{
    uint32_t number = gate - THUNK_COUNT;
    struct hook_export export = {.function = &functions[number / VERSIONS_PER_FUNCTION]};
    export.soname = library_soname(export.function->library, number % VERSIONS_PER_FUNCTION);
    if (library_has_symbol_versions(export.function->library))
        export.version = export.soname;
    return export;
}

const char *vendor_soname(const struct function *function, const struct object *object,
                          const char *symbol_version)
{
    const char *const names[] = {object->soname, symbol_version};
    for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
        struct library_id id = library_identify(names[i]);
        if (id.kind == function->library && library_is_supported(id))
            return names[i];
    }
    return NULL;
}

static enum site_path choose_path(const struct function *function)
{
    if (library_of(function->library)->inner_calls == INNER_CALLS_SHOWN)
        return PATH_AFTER_INNER_CALLS;
    /* Waiting for a collective could deadlock the ranks, and one in a group is not queued yet. */
    if (modes_are_on() && function_queues_work(function) && function->class != CLASS_COLLECTIVE)
        return PATH_WITH_MODES;
    return function_logs_success(function) ? PATH_LOGGED : PATH_UNLOGGED;
}

/* The first ones lie together, and not among the job's own allocations, so that they take few pages. */
static struct site *allocate_site(void)
{
    static struct site pool[128];
    static size_t used;
    if (used < COUNT_OF(pool))
        return &pool[used++];
    void *site;
    return posix_memalign(&site, _Alignof(struct site), sizeof(struct site)) == 0 ? site : NULL;
}

static void copy_from_handler(struct site *site, const struct handler *handler)
{
    site->handler = handler;
    site->identify = handler->identify;
    site->after = handler->after;
    site->runs_after_when_nested = handler->when_nested;
    site->success_matters = site->solves || handler->finds_nothing;
    site->may_have_sides = handler->locate || site_has(site, ROLE_BIAS);
}

static struct site *create_site(const struct binding *binding, int abi_major)
{
    static const struct call no_shape = {.kind = CALL_OTHER};
    const struct function *function = binding->function;
    struct site draft = {
        .target = binding->target,
        .variant = function->variant,
        .is_wide = function->flags & FUNCTION_WIDE,
        .seed = hash_string(hash_string(0, function->name), binding->soname),
        .solves = function_solves(function, &no_shape),
        .path = choose_path(function),
        .default_stream = function->flags & FUNCTION_PER_THREAD ? STREAM_PER_THREAD : 0,
        .function = function,
        .library_id = library_identify(binding->soname),
        .abi_major = abi_major,
        .next = sites[function - functions],
    };
    text_copy(draft.soname, sizeof draft.soname, binding->soname);
    struct site *site = signature_compile(&draft) ? allocate_site() : NULL;
    if (!site)
        return NULL;
    *site = draft;
    copy_from_handler(site,
                      function->flags & FUNCTION_DERIVED ? &plain_handler : handlers[function - functions]);
    __atomic_store_n(&sites[function - functions], site, __ATOMIC_RELEASE);
    return site;
}

struct site *site_for(const struct objects *objects, const struct binding *binding)
{
    int abi_major = library_identify(binding->abi).version.major;
    struct site *site = sites[binding->function - functions];
    while (site && (site->target != binding->target || site->abi_major != abi_major ||
                    strncmp(site->soname, binding->soname, sizeof site->soname - 1) != 0))
        site = site->next;
    if (!site)
        site = create_site(binding, abi_major);
    if (site && binding->object)
        site->library = libraries_mark_hooked(objects, binding->object, binding->soname);
    return site;
}

struct route *site_new_route(const struct site *site)
{
    struct route *route = (struct route *)&site->first_route;
    if (route->site)
        route = calloc(1, sizeof *route);
    if (route)
        route->site = site;
    return route;
}

const void *site_thunk(struct site *site)
{
    if (site->thunk)
        return site->thunk;
    struct thunk_pool *pool = site->function->flags & FUNCTION_DERIVED ? &light_thunks : &full_thunks;
    if (pool->next == pool->end) {
        unwrapped++;
        return NULL;
    }
    struct route *route = site_new_route(site);
    if (!route)
        return NULL;
    route->size = UINTPTR_MAX;
    __atomic_store_n(&gates[pool->next], route, __ATOMIC_RELEASE);
    __atomic_store_n(&site->thunk, thunks[pool->next++], __ATOMIC_RELEASE);
    /* The job may hand the address to another thread with a plain store. See route_resolve. */
    order_stores();
    return site->thunk;
}

const void *site_known_thunk(const struct function *function, const void *target)
{
    for (const struct site *site = __atomic_load_n(&sites[function - functions], __ATOMIC_ACQUIRE); site;
         site = site->next) {
        const void *thunk = __atomic_load_n(&site->thunk, __ATOMIC_ACQUIRE);
        if (thunk && site->target == target)
            return thunk;
    }
    return NULL;
}

uint64_t sites_unwrapped(void)
{
    return unwrapped;
}
