/* Wraps the functions that a job looks up with dlsym. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "shim/bind/attach.h"
#include "shim/bind/loader.h"
#include "shim/bind/review.h"
#include "shim/bind/site.h"
#include "shim/host/glibc.h"

struct lookup {
    const struct function *function;
    void *handle;
    uintptr_t caller;
    void *vendor_address; /* what glibc gives, where another preload has wrapped it */
    void *answer;
};

/* Another preload's cuGetProcAddress may hand out functions that never reach the driver. */
static bool may_answer_with_its_own(const struct objects *objects, const struct object *owner,
                                    const struct function *function)
{
    return function->library == LIBRARY_DRIVER && function->class == CLASS_LOOKUP && owner > objects->shim &&
           object_came_with_program(objects, owner);
}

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
    struct binding binding = {function, lookup->answer, owner, soname, soname};
    if (!soname && may_answer_with_its_own(objects, owner, function))
        binding = (struct binding){function, lookup->answer, NULL, DRIVER_SONAME, DRIVER_SONAME};
    /* Anything else is a stub, which will look the real function up, or of a major that we do not know. */
    if (!binding.soname)
        return;
    struct site *site = site_for(objects, &binding);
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

/* The stub's own test, for the look-ups that it does not filter. It calls nothing in libc: a sanitizer's
 * first dlsym comes before its stand-ins for strlen and strcmp can work. */
static bool has_hooked_prefix(const char *name)
{
    static const char prefixes[] =
#define LIBRARY(kind, title, stem, prefixes, ...) prefixes " "
#include "record/vendor/libraries.def"
        ;
    for (const char *prefix = prefixes; *prefix; prefix++) {
        for (const char *at = name; *prefix != ' ' && *prefix == *at; at++)
            prefix++;
        if (*prefix == ' ')
            return true;
        while (*prefix != ' ')
            prefix++;
    }
    return false;
}

void *shim_dlsym(void *handle, const char *name, uintptr_t caller, dlsym_function **next)
{
    if (!__atomic_load_n(&next_dlsym, __ATOMIC_ACQUIRE))
        loader_find_dlsym();
    const struct function *function = libc_is_glibc() && has_hooked_prefix(name) ? function_find(name) : NULL;
    if (shim_is_attached && (function || attach_may_have_missed(handle)))
        attach_new_objects();
    return function ? look_up_hooked(function, handle, caller, *next) : NULL;
}
