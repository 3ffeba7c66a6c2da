#include "shim/bind/site.h"

#include <stdlib.h>
#include <string.h>

#include "record/text.h"
#include "shim/bind/libraries.h"
#include "shim/bind/signature.h"
#include "shim/hooks/handler.h"
#include "shim/modes/mode.h"

struct route *gates[GATE_COUNT];

static struct site *sites[FUNCTION_COUNT];
static uint32_t thunks_used;
static uint64_t unwrapped;

#define HOOK(name, library, class, action, family, ...) extern const struct handler family##_handler;
#include "record/vendor/functions.def"
#undef HOOK

static const struct handler *const handlers[FUNCTION_COUNT] = {
#define HOOK(name, library, class, action, family, ...) &family##_handler,
#include "record/vendor/functions.def"
#undef HOOK
};

struct export export_of_gate(uint32_t gate)
{
    uint32_t number = gate - THUNK_COUNT;
    struct export export = {.function = &functions[number / VERSIONS_PER_FUNCTION]};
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
    if (modes_are_on() && function_queues_work(function))
        return PATH_WITH_MODES;
    return function_logs_success(function) ? PATH_LOGGED : PATH_UNLOGGED;
}

static struct site *create_site(const struct binding *binding, int abi_major)
{
    static const struct call no_shape = {.kind = CALL_OTHER};
    const struct function *function = binding->function;
    struct site *site = malloc(sizeof *site);
    if (!site)
        return NULL;
    *site = (struct site){
        .target = binding->target,
        .handler = handlers[function - functions],
        .seed = hash_string(hash_string(0, function->name), binding->soname),
        .solves = function_solves(function, &no_shape),
        .path = choose_path(function),
        .default_stream = function->flags & FUNCTION_PER_THREAD ? STREAM_PER_THREAD : 0,
        .function = function,
        .library_id = library_identify(binding->soname),
        .abi_major = abi_major,
        .next = sites[function - functions],
    };
    text_copy(site->soname, sizeof site->soname, binding->soname);
    if (!signature_compile(site)) {
        free(site);
        return NULL;
    }
    site->may_have_sides = site->handler->locate || site_has(site, ROLE_BIAS);
    sites[function - functions] = site;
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

const void *site_thunk(struct site *site)
{
    if (site->thunk)
        return site->thunk;
    if (thunks_used == THUNK_COUNT) {
        unwrapped++;
        return NULL;
    }
    site->thunk_route = (struct route){.size = UINTPTR_MAX, .site = site};
    __atomic_store_n(&gates[thunks_used], &site->thunk_route, __ATOMIC_RELEASE);
    site->thunk = thunks[thunks_used++];
    return site->thunk;
}

uint64_t sites_unwrapped(void)
{
    return unwrapped;
}
