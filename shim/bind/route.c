#include "shim/bind/route.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "record/text.h"
#include "shim/bind/loader.h"
#include "shim/host/fork.h"

static bool any_route;

struct search {
    uint32_t gate;
    uintptr_t caller;
    const struct function *function;
    const char *soname;  /* that the export stands for */
    const char *version; /* that the caller asked for; null if the library has none */
    bool asked_loader;
    const void *global[2]; /* the loader's answers, without and with the version */
    bool ambiguous;
    const struct site *site;
};

static void *address_in(const struct object *object, const struct search *search)
{
    return object_define(object, search->function->name, search->version).address;
}

static const struct object *choose_global(const struct objects *objects, const struct search *search)
{
    for (size_t i = 0; i < COUNT_OF(search->global); i++) {
        const struct object *object = objects_find_address(objects, (uintptr_t)search->global[i]);
        if (object && object > objects->shim && address_in(object, search))
            return object;
    }
    return NULL;
}

static const struct object *choose_local(const struct objects *objects, const struct search *search)
{
    const struct object *caller = objects_find_address(objects, search->caller);
    const struct object **order = caller ? malloc(objects->count * sizeof(void *)) : NULL;
    if (!order)
        return NULL;
    const struct object *chosen = NULL;
    size_t count = objects_local_scope(objects, caller, order);
    for (size_t i = 0; i < count && !chosen; i++)
        if (order[i] > objects->shim && address_in(order[i], search))
            chosen = order[i];
    free(order);
    return chosen;
}

static bool is_global_for_good(const struct objects *objects, const struct object *object)
{
    return object < objects->items + objects_at_start(objects);
}

/* The global scope first, then the caller's own. The loader is asked only when that makes a difference. */
static const struct object *choose(const struct objects *objects, struct search *search)
{
    const struct object *first = NULL;
    size_t matches = 0;
    for (const struct object *object = objects->shim + 1; object < objects->items + objects->count; object++)
        if (address_in(object, search) && matches++ == 0)
            first = object;
    if (matches <= 1 || is_global_for_good(objects, first))
        return first;
    search->ambiguous = !search->asked_loader;
    if (search->ambiguous)
        return NULL;
    const struct object *chosen = choose_global(objects, search);
    chosen = chosen ? chosen : choose_local(objects, search);
    return chosen ? chosen : first;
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
    route = malloc(sizeof *route);
    if (!route)
        return;
    *route = (struct route){start, size, search->site, gates[search->gate]};
    __atomic_store_n(&gates[search->gate], route, __ATOMIC_RELEASE);
    any_route = true;
}

static void resolve_locked(const struct objects *objects, void *context)
{
    struct search *search = context;
    const struct object *object = choose(objects, search);
    if (!object)
        return;
    struct definition definition = object_define(object, search->function->name, search->version);
    const char *soname = vendor_soname(search->function, object, definition.version);
    search->site = site_for(objects, &(struct binding){
                                         .function = search->function,
                                         .target = definition.address,
                                         .object = soname ? object : NULL,
                                         .soname = soname ? soname : search->soname,
                                         .abi = search->soname,
                                     });
    if (!search->site)
        return;

    /* A plug-in that is loaded later may bring its own copy of the library, so such a route is per caller. */
    const struct object *caller = objects_find_address(objects, search->caller);
    if (is_global_for_good(objects, object))
        remember(search, 0, UINTPTR_MAX);
    else if (caller)
        remember(search, caller->start, caller->end - caller->start);
    else
        remember(search, search->caller & -(uintptr_t)PAGE_BYTES, PAGE_BYTES);
}

const struct site *route_resolve(uint32_t gate, uintptr_t caller)
{
    int saved_errno = errno;
    uint32_t export = gate - THUNK_COUNT;
    struct search search = {
        .gate = gate, .caller = caller, .function = &functions[export / VERSIONS_PER_FUNCTION]};
    search.soname = library_soname(search.function->library, export % VERSIONS_PER_FUNCTION);
    search.version = library_has_symbol_versions(search.function->library) ? search.soname : NULL;
    loader_visit_locked(resolve_locked, &search);
    if (search.ambiguous) {
        search.global[0] = loader_lookup(RTLD_NEXT, search.function->name, NULL);
        search.global[1] = loader_lookup(RTLD_NEXT, search.function->name, search.version);
        search.asked_loader = true;
        loader_visit_locked(resolve_locked, &search);
    }
    errno = saved_errno;
    return search.site;
}

static void forget_routes(void)
{
    for (uint32_t gate = THUNK_COUNT; gate < GATE_COUNT; gate++)
        for (struct route *route = gates[gate]; route; route = route->next)
            if (route->size != UINTPTR_MAX)
                __atomic_store_n(&route->size, 0, __ATOMIC_RELAXED);
}

/* A library may come back at another address. The routes go before it does, and none is kept until it has
 * gone, so that no thread can follow a stale one. */
__attribute__((visibility("default"))) int dlclose(void *handle)
{
    static int (*next_dlclose)(void *);
    int saved_errno = errno;
    if (!next_dlclose)
        next_dlclose = loader_lookup(RTLD_NEXT, "dlclose", NULL);
    struct fork_page *page = fork_page_open();
    lock_take(&page->bind_lock);
    page->closing++;
    if (any_route)
        forget_routes();
    lock_release(&page->bind_lock);

    errno = saved_errno;
    int result = next_dlclose(handle);

    lock_take(&page->bind_lock);
    __atomic_add_fetch(&loader_closes, 1, __ATOMIC_RELAXED);
    if (page->closing)
        page->closing--;
    lock_release(&page->bind_lock);
    return result;
}
