/* Wraps the functions that a job looks up at run time, by dlsym or through the driver. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "record/text.h"
#include "shim/bind/exports.h"
#include "shim/bind/loader.h"
#include "shim/bind/review.h"
#include "shim/hooks/handler.h"
#include "shim/host/glibc.h"

struct lookup {
    const struct function *function;
    const char *base_name; /* instead of `function`, where the driver picks the version */
    void *handle;
    uintptr_t caller;
    void *vendor_address; /* what glibc gives, where another preload has wrapped it */
    void *answer;
};

static void wrap(const struct objects *objects, struct lookup *lookup)
{
    const struct function *function = lookup->function;
    const struct object *owner = objects_find_address(objects, (uintptr_t)lookup->answer);
    if (!owner || owner == objects->shim)
        return;
    if (lookup->vendor_address)
        owner = objects_find_address(objects, (uintptr_t)lookup->vendor_address);
    if (!owner)
        return;
    const char *soname = vendor_soname(function, owner, object_define(owner, function->name, NULL).version);
    /* Anything else is a stub, which will look the real function up, or of a major that we do not know. */
    if (!soname)
        return;
    struct site *site = site_for(objects, &(struct binding){function, lookup->answer, owner, soname, soname});
    const void *thunk = site ? site_thunk(site) : NULL;
    if (thunk)
        lookup->answer = (void *)thunk;
}

static void wrap_by_handle(const struct objects *objects, void *context)
{
    wrap(objects, context);
}

static void *first_in_local_scope(const struct objects *objects, const struct object *caller,
                                  const struct lookup *lookup)
{
    struct object_list scope = objects_local_scope(objects, caller);
    size_t next = 0;
    if (lookup->handle == RTLD_NEXT)
        while (next < scope.count && scope.items[next++] != caller)
            continue;
    void *address = NULL;
    for (; next < scope.count && !address; next++)
        address = object_define(scope.items[next], lookup->function->name, NULL).address;
    free(scope.items);
    return address;
}

/* RTLD_DEFAULT and RTLD_NEXT depend on who asks, and we cannot ask as the caller. So we follow the loader's
 * search, and answer only where it leaves no doubt. `answer` comes in as the global scope's. */
static void *certain_answer(const struct objects *objects, const struct lookup *lookup)
{
    if (lookup->handle == RTLD_DEFAULT && lookup->answer)
        return lookup->answer;
    const struct object *caller = objects_find_address(objects, lookup->caller);
    if (!caller)
        return NULL;
    if (!object_came_with_program(objects, caller))
        return first_in_local_scope(objects, caller, lookup);
    if (lookup->handle == RTLD_DEFAULT)
        return NULL;

    for (const struct object *object = caller + 1; object < objects->items + objects->count; object++) {
        void *address = object_define(object, lookup->function->name, NULL).address;
        if (address && (object_came_with_program(objects, object) || address == lookup->answer))
            return address;
    }
    return NULL;
}

static void wrap_by_scope(const struct objects *objects, void *context)
{
    struct lookup *lookup = context;
    void *certain = certain_answer(objects, lookup);
    lookup->answer = certain;
    if (certain)
        wrap(objects, lookup);
    if (lookup->answer == certain)
        lookup->answer = NULL;
}

static __attribute__((noinline)) void *look_up_hooked(const struct function *function, void *handle,
                                                      uintptr_t caller, dlsym_function *next)
{
    struct lookup lookup = {.function = function, .handle = handle, .caller = caller};
    int saved_errno = errno;
    if (!library_has_symbol_versions(function->library))
        review_before_assignment(function->name, caller);
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT) {
        lookup.answer = next(RTLD_DEFAULT, function->name);
        if (!lookup.answer)
            (void)dlerror();
        loader_visit_locked(wrap_by_scope, &lookup);
    } else if ((lookup.answer = next(handle, function->name))) {
        lookup.vendor_address = loader_lookup(handle, function->name, NULL);
        loader_visit_locked(wrap_by_handle, &lookup);
    }
    errno = saved_errno;
    return lookup.answer;
}

void *shim_dlsym(void *handle, const char *name, uintptr_t caller, dlsym_function **next)
{
    if (!__atomic_load_n(&next_dlsym, __ATOMIC_ACQUIRE))
        loader_find_dlsym();
    const struct function *function = libc_is_glibc() ? function_find(name) : NULL;
    return function ? look_up_hooked(function, handle, caller, *next) : NULL;
}

static bool is_version_of(const struct function *function, const char *base_name)
{
    size_t length = strlen(base_name);
    return function->library == LIBRARY_DRIVER && strncmp(function->name, base_name, length) == 0 &&
           (!function->name[length] || function->name[length] == '_');
}

/* A driver that takes its own functions' addresses through the loader gets our exports. */
static void *real_driver_function(const struct objects *objects, const struct function *function,
                                  void *export)
{
    const struct object *driver = objects_find_driver(objects);
    if (!driver)
        return export;
    return object_define(driver, function->name, NULL).address ?: export;
}

/* The driver takes a base name and answers with the version that it sees fit, so the answer is identified
 * by its address. */
static void wrap_by_address(const struct objects *objects, void *context)
{
    struct lookup *lookup = context;
    const struct object *owner = objects_find_address(objects, (uintptr_t)lookup->answer);
    for (const struct function *function = functions; owner && function < functions + FUNCTION_COUNT;
         function++) {
        if (!is_version_of(function, lookup->base_name) ||
            object_define(owner, function->name, NODE_NAME(FIRST_NODE)).address != lookup->answer)
            continue;
        if (owner == objects->shim)
            lookup->answer = real_driver_function(objects, function, lookup->answer);
        lookup->function = function;
        wrap(objects, lookup);
        return;
    }
}

static bool has_hooked_version(const char *base_name)
{
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        if (is_version_of(&functions[i], base_name))
            return true;
    return false;
}

static void wrap_entry_point(const struct event *event)
{
    void **out = event_pointer(event, ROLE_OUT);
    struct lookup lookup = {.base_name = event_pointer(event, ROLE_NAME)};
    if (event->status || !out || !*out || !lookup.base_name || !has_hooked_version(lookup.base_name))
        return;
    lookup.answer = *out;
    loader_visit_locked(wrap_by_address, &lookup);
    *out = lookup.answer;
}

const struct handler entry_point_handler = {.after = wrap_entry_point, .when_nested = true};
