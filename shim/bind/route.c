#include "shim/bind/route.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "record/ordering.h"
#include "shim/bind/loader.h"
#include "shim/bind/missing.h"
#include "shim/bind/scope.h"
#include "shim/failure/sought.h"
#include "shim/frameworks/python.h"
#include "shim/host/fork.h"
#include "shim/host/glibc.h"

/* By function. Most of the gates are never used, and looking at them would make their pages resident. */
static bool has_routes[FUNCTION_COUNT];

struct search {
    uint32_t gate;
    struct hook_export export;
    struct scope_search scope;
    bool asked_loader;
    bool needs_loader;
    bool is_missing;
    const struct site *site;
};

/* The global scope first, then the caller's own. The loader is asked only when that makes a difference. */
static const struct object *choose(const struct objects *objects, struct search *search)
{
    const struct object *first = scope_next_definer(objects, objects->shim, &search->scope);
    search->is_missing = !first;
    if (!first || object_came_with_program(objects, first) ||
        !scope_next_definer(objects, first, &search->scope))
        return first;
    search->needs_loader = !search->asked_loader;
    if (search->needs_loader)
        return NULL;
    return scope_find(objects, &search->scope) ?: first;
}

static void remember(const struct search *search, uintptr_t start, uintptr_t size)
{
    if (fork_page->closing)
        return;
    struct route *route = gates[search->gate];
    while (route && (route->start != start || route->site != search->site))
        route = route->next;
    if (route) {
        __atomic_store_n(&route->size, size, __ATOMIC_RELAXED);
        return;
    }
    route = site_new_route(search->site);
    if (!route)
        return;
    *route = (struct route){start, size, search->site, gates[search->gate]};
    __atomic_store_n(&gates[search->gate], route, __ATOMIC_RELEASE);
    has_routes[search->export.function - functions] = true;
}

static const struct site *bind_to(const struct objects *objects, const struct object *object,
                                  const struct hook_export *export)
{
    struct definition definition = object_define(object, export->function->name, export->version);
    struct binding binding = {.function = export->function,
                              .target = definition.address,
                              .soname = export->soname,
                              .abi = export->soname};
    const char *vendors = vendor_soname(export->function, object, definition.version);
    if (vendors) {
        binding.object = object;
        binding.soname = vendors;
    }
    return site_for(objects, &binding);
}

static void resolve_locked(const struct objects *objects, void *context)
{
    struct search *search = context;
    const struct object *object = choose(objects, search);
    if (!object)
        return;
    search->site = bind_to(objects, object, &search->export);
    if (!search->site)
        return;

    /* A plug-in that is loaded later may bring its own copy of the library, so such a route is per caller. */
    const struct object *caller = objects_find_address(objects, search->scope.user);
    if (object_came_with_program(objects, object))
        remember(search, 0, UINTPTR_MAX);
    else if (caller)
        remember(search, caller->start, caller->end - caller->start);
    else
        remember(search, search->scope.user & -(uintptr_t)SMALLEST_PAGE, SMALLEST_PAGE);
}

const struct site *route_resolve(uint32_t gate, uintptr_t caller)
{
    /* A thunk always has its route. But the processor may have looked for it before it loaded the thunk's
     * address, which another thread had only just stored. */
    if (gate < THUNK_COUNT) {
        order_loads();
        return route_find(gate, caller);
    }
    int saved_errno = errno;
    struct hook_export export = export_of_gate(gate);
    struct search search = {
        .gate = gate,
        .export = export,
        .scope = {.name = export.function->name, .version = export.version, .user = caller},
    };
    loader_visit_locked(resolve_locked, &search);
    if (search.needs_loader) {
        scope_ask_loader(&search.scope);
        search.asked_loader = true;
        loader_visit_locked(resolve_locked, &search);
    }
    if (search.is_missing)
        missing_end_process(gate, caller, MISSING_AT_CALL);
    errno = saved_errno;
    return search.site;
}

static void forget_routes_of(size_t function)
{
    struct route *const *first = &gates[THUNK_COUNT + function * VERSIONS_PER_FUNCTION];
    for (size_t version = 0; version < VERSIONS_PER_FUNCTION; version++)
        for (struct route *route = first[version]; route; route = route->next)
            if (route->size != UINTPTR_MAX)
                __atomic_store_n(&route->size, 0, __ATOMIC_RELAXED);
}

static void forget_routes(void)
{
    for (size_t function = 0; function < FUNCTION_COUNT; function++)
        if (has_routes[function])
            forget_routes_of(function);
}

/* A library may come back at another address. The routes go before it does, and none is kept until it has
 * gone, so that no thread can follow a stale one. */
__attribute__((visibility("default"))) int dlclose(void *handle)
{
    static int (*next_dlclose)(void *);
    int saved_errno = errno;
    if (!next_dlclose)
        next_dlclose = loader_next("dlclose");
    if (!libc_is_glibc())
        return next_dlclose(handle);
    sought_review();
    struct fork_page *page = fork_page_open();
    lock_take(&page->bind_lock);
    __atomic_add_fetch(&page->closing, 1, __ATOMIC_SEQ_CST);
    forget_routes();
    lock_release(&page->bind_lock);
    python_before_dlclose();

    errno = saved_errno;
    int result = next_dlclose(handle);

    lock_take(&page->bind_lock);
    __atomic_add_fetch(&loader_closes, 1, __ATOMIC_RELAXED);
    if (page->closing)
        __atomic_sub_fetch(&page->closing, 1, __ATOMIC_SEQ_CST);
    lock_release(&page->bind_lock);
    return result;
}
