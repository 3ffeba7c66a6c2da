#include "shim/host/threads.h"

#include <string.h>

#include "shim/bind/loader.h"

static struct threads threads;
static bool found;

/* As a reference of ours would bind, so that a sanitizer's or a profiler's wrapper still sees our thread.
 * Neither these objects nor libpthread are ever unloaded. */
static void *find_function(const struct objects *objects, const char *name)
{
    void *address = NULL;
    for (size_t i = 0; i < objects->count && !address; i++)
        if (object_came_with_program(objects, &objects->items[i]) ||
            strcmp(objects->items[i].soname, "libpthread.so.0") == 0)
            address = object_define(&objects->items[i], name, NULL).address;
    return address;
}

static void find_all(const struct objects *objects, void *unused)
{
    (void)unused;
    bool all = !found;
#define FIND(name) all = all && (threads.name = find_function(objects, "pthread_" #name));
    THREAD_FUNCTIONS(FIND)
#undef FIND
    if (all)
        __atomic_store_n(&found, true, __ATOMIC_RELEASE);
}

const struct threads *threads_find(void)
{
    if (!__atomic_load_n(&found, __ATOMIC_ACQUIRE))
        loader_visit_locked(find_all, NULL);
    return __atomic_load_n(&found, __ATOMIC_ACQUIRE) ? &threads : NULL;
}
