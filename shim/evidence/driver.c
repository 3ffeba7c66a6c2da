#include "shim/evidence/driver.h"

#include "shim/bind/loader.h"

struct search {
    struct driver *driver;
    bool found;
};

static void find_functions(const struct objects *objects, void *context)
{
    struct search *search = context;
    const struct object *object = objects_find_driver(objects);
    search->found = object != NULL;
    if (!search->found)
        return;
#define DRIVER_FUNCTION(name, parameters) search->driver->name = object_define(object, #name, NULL).address;
#include "shim/evidence/driver.def"
#undef DRIVER_FUNCTION
}

bool driver_find(struct driver *driver)
{
    struct search search = {.driver = driver};
    objects_visit(find_functions, &search);
    return search.found;
}

/* Threads that race here store the same addresses. */
const struct driver *driver_loaded(void)
{
    static struct driver driver;
    static unsigned found_after;
    unsigned closes = __atomic_load_n(&loader_closes, __ATOMIC_RELAXED) + 1;
    if (__atomic_load_n(&found_after, __ATOMIC_ACQUIRE) != closes) {
        if (!driver_find(&driver))
            return NULL;
        __atomic_store_n(&found_after, closes, __ATOMIC_RELEASE);
    }
    return &driver;
}

bool driver_current_device(int *device)
{
    const struct driver *driver = driver_loaded();
    return driver && driver->cuCtxGetDevice && driver->cuCtxGetDevice(device) == 0;
}

uint64_t driver_current_context(void)
{
    const struct driver *driver = driver_loaded();
    void *context = NULL;
    if (!driver || !driver->cuCtxGetCurrent || driver->cuCtxGetCurrent(&context) != 0)
        return 0;
    return (uint64_t)context;
}

bool driver_primary_context_is_inactive(int device)
{
    const struct driver *driver = driver_loaded();
    unsigned flags;
    int is_active;
    if (!driver || !driver->cuDevicePrimaryCtxGetState)
        return false;
    return driver->cuDevicePrimaryCtxGetState(device, &flags, &is_active) == 0 && !is_active;
}
