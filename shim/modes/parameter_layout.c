#include "shim/modes/parameter_layout.h"

#include "record/vendor/status.h"
#include "shim/evidence/driver.h"
#include "shim/hooks/launch.h"
#include "shim/hooks/shadow.h"
#include "shim/host/guard.h"

static const struct shadow_map layouts = SHADOW_MAP(struct parameter_layout, 10);

typedef int parameter_query(void *kernel, size_t index, size_t *offset, size_t *size);

struct runtime_search {
    const struct site *site;
    int (*get_function)(void **function, const void *symbol);
};

/* A process may hold several runtimes, and each knows only its own kernels. */
static void find_in_same_runtime(const struct objects *objects, void *context)
{
    struct runtime_search *search = context;
    const struct object *runtime = objects_find_address(objects, (uintptr_t)search->site->target);
    if (runtime)
        search->get_function = object_define(runtime, "cudaGetFuncBySymbol", NULL).address;
}

/* A runtime call that failed would land in the job's last error. So the runtime is asked only this, and only
 * about a symbol that was registered with it and has just been launched. */
static void *driver_handle_of(const struct event *launch)
{
    if (launch->site->library_id.kind == LIBRARY_DRIVER)
        return event_pointer(launch, ROLE_OBJECT);
    const void *symbol = launch_host_symbol(launch);
    struct runtime_search search = {.site = launch->site};
    if (symbol)
        objects_visit(find_in_same_runtime, &search);
    void *function = NULL;
    if (!search.get_function || search.get_function(&function, symbol) != CODE_SUCCESS)
        return NULL;
    return function;
}

/* The driver refuses the first index that is too high. */
static unsigned ask_each(parameter_query *query, void *kernel, struct parameter_layout *layout)
{
    unsigned count = 0;
    for (size_t offset, size; query && count < KERNEL_PARAMETERS_MAX; count++) {
        if (query(kernel, count, &offset, &size) != CODE_SUCCESS || offset > UINT16_MAX || size > UINT16_MAX)
            break;
        layout->parameters[count].offset = (uint16_t)offset;
        layout->parameters[count].size = (uint16_t)size;
    }
    return count;
}

static void ask_driver(const struct event *launch, struct parameter_layout *layout)
{
    const struct driver *driver = driver_loaded();
    if (!driver || !driver->cuFuncGetParamInfo || !driver->cuThreadExchangeStreamCaptureMode)
        return;
    /* In relaxed mode this thread's calls cannot ruin a capture. */
    int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (driver->cuThreadExchangeStreamCaptureMode(&capture_mode) != CODE_SUCCESS)
        return;
    void *kernel = driver_handle_of(launch);
    unsigned count = kernel ? ask_each(driver->cuFuncGetParamInfo, kernel, layout) : 0;
    /* The driver's launches take a CUkernel in place of a CUfunction. */
    if (!count && kernel && launch->site->library_id.kind == LIBRARY_DRIVER)
        count = ask_each(driver->cuKernelGetParamInfo, kernel, layout);
    driver->cuThreadExchangeStreamCaptureMode(&capture_mode);
    __atomic_store_n(&layout->count, count, __ATOMIC_RELEASE);
}

const struct parameter_layout *parameter_layout_of(const struct event *launch)
{
    uint64_t kernel = event_word(launch, ROLE_OBJECT);
    struct parameter_layout *layout = shadow_find(&layouts, kernel);
    if (layout)
        return layout;
    struct guard guard;
    guard_begin(&guard);
    layout = shadow_create(&layouts, kernel);
    if (layout)
        ask_driver(launch, layout);
    guard_end(&guard);
    return layout;
}

void parameter_layout_forget(uint64_t kernel)
{
    shadow_forget(&layouts, kernel);
}
