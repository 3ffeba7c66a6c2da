#include "shim/bind/scope.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "record/text.h"
#include "shim/bind/loader.h"

void scope_ask_loader(struct scope_search *search)
{
    search->global[0] = loader_lookup(RTLD_NEXT, search->name, NULL);
    search->global[1] = loader_lookup(RTLD_NEXT, search->name, search->version);
}

/* What comes before the shim would have been bound instead of it. */
static bool defines(const struct objects *objects, const struct object *object,
                    const struct scope_search *search)
{
    return object > objects->shim && object_define(object, search->name, search->version).address;
}

static const struct object *find_global(const struct objects *objects, const struct scope_search *search)
{
    for (size_t i = 0; i < COUNT_OF(search->global); i++) {
        const struct object *object = objects_find_address(objects, (uintptr_t)search->global[i]);
        if (object && defines(objects, object, search))
            return object;
    }
    return NULL;
}

static const struct object *find_local(const struct objects *objects, const struct scope_search *search)
{
    const struct object *user = objects_find_address(objects, search->user);
    if (!user)
        return NULL;
    struct object_list scope = objects_local_scope(objects, user);
    const struct object *found = NULL;
    for (size_t i = 0; i < scope.count && !found; i++)
        if (defines(objects, scope.items[i], search))
            found = scope.items[i];
    free(scope.items);
    return found;
}

const struct object *scope_find(const struct objects *objects, const struct scope_search *search)
{
    const struct object *global = find_global(objects, search);
    return global ? global : find_local(objects, search);
}

const struct object *scope_next_definer(const struct objects *objects, const struct object *previous,
                                        const struct scope_search *search)
{
    for (const struct object *object = previous + 1; object < objects->items + objects->count; object++)
        if (defines(objects, object, search))
            return object;
    return NULL;
}
