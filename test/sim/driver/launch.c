/* Modules and launches. Device code is never run: a kernel does nothing unless there is a body for it here.
 */
#include "common/kernel.h"
#include "driver/core_dump.h"
#include "driver/driver.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_BLOCK_THREADS = 1024, MAX_BLOCK_DEPTH = 64, MAX_GRID_HEIGHT = 65535, PARAMETER_ALIGNMENT = 16 };

enum { MAX_DYNAMIC_SHARED_BYTES = 8 }; /* a CUfunction_attribute */

struct module {
    const struct kernel *kernel;
    struct code code; /* never freed, since a function or a queued launch may outlive its module */
};

struct function {
    struct kernel kernel;
    struct code code;
    bool is_of_library; /* a CUkernel, not a CUfunction */
    bool has_function;
    unsigned shared_limit;
    char name[];
};

struct queued_launch {
    const struct kernel *kernel;
    struct dim3 grid, block;
    int fault;
    enum corruption corrupts;
    const struct code *code;
    uint32_t host_thread;
    _Alignas(PARAMETER_ALIGNMENT) char parameters[];
};

static const char module_kind[] = "module", function_kind[] = "function";
static const struct context *running_context;

static int load(struct module **module, const void *image)
{
    int status = need_healthy_context()
                     ?: image ? STORE(module, sim_object_new(module_kind, sizeof **module))
                              : CU_INVALID_VALUE;
    if (!status && !strcmp(image, KERNEL_IMAGE_MAGIC))
        (*module)->kernel = &((const struct kernel_image *)image)->kernel;
    else if (!status)
        (*module)->code = code_keep(image);
    return status;
}

static int need_object(const void *object, const char *kind)
{
    return need_driver() ?: sim_object_is(object, kind) ? 0 : CU_INVALID_HANDLE;
}

static int get_function(struct function **answer, const struct module *module, const char *name,
                        bool is_of_library)
{
    if (!answer || !name)
        return CU_INVALID_VALUE;
    size_t size = strlen(name) + 1;
    struct function *function = sim_object_new(function_kind, sizeof *function + size);
    const struct kernel *body = module->kernel ?: imitated_kernel(name);
    if (body)
        function->kernel = *body;
    function->kernel.name = memcpy(function->name, name, size);
    function->code = module->code;
    function->is_of_library = is_of_library;
    function->shared_limit = USUAL_SHARED_BYTES;
    *answer = function;
    return 0;
}

static int set_attribute(struct function *function, int attribute, int value)
{
    if (attribute != MAX_DYNAMIC_SHARED_BYTES)
        return 0;
    if (value < 0 || value > most_shared_bytes())
        return CU_INVALID_VALUE;
    function->shared_limit = value;
    return 0;
}

/* Each of the two queries takes only its own kind of handle. Here a CUkernel is also its own CUfunction, once
 * cuKernelGetFunction has been asked for that. */
static int get_parameter(const struct function *function, bool wants_kernel, size_t index, size_t *offset,
                         size_t *size)
{
    if (sim_settings.driver < 12040)
        return CU_NOT_SUPPORTED;
    if (wants_kernel ? !function->is_of_library : function->is_of_library && !function->has_function)
        return CU_INVALID_HANDLE;
    return parameter_info(function->code, function->name, index, offset, size);
}

static size_t parameter_offset(const struct kernel *kernel, int index)
{
    size_t offset = 0;
    for (int i = 0; i < index && kernel->parameter_sizes[i]; i++)
        offset += round_up(kernel->parameter_sizes[i], PARAMETER_ALIGNMENT);
    return offset;
}

static void *reach_from_kernel(const void *address, size_t bytes)
{
    return reach_for_kernel(running_context, address, bytes);
}

static int run_kernel(struct context *context, struct queued_launch *launch)
{
    const struct kernel *kernel = launch->kernel;
    if (launch->fault == CU_ASSERT)
        print_assertion(kernel->name);
    if (launch->fault || !kernel->run)
        return launch->fault;
    struct kernel_run run = {kernel->name, launch->grid,     launch->block,
                             {0},          launch->corrupts, reach_from_kernel};
    for (int i = 0; i < MAX_KERNEL_PARAMETERS && kernel->parameter_sizes[i]; i++)
        run.parameters[i] = launch->parameters + parameter_offset(kernel, i);
    running_context = context;
    return kernel->run(&run);
}

static int run_launch(struct context *context, void *payload)
{
    struct queued_launch *launch = payload;
    int status = run_kernel(context, launch);
    if (status)
        core_dump(&(struct crash){status, context->device, launch->kernel->name, *launch->code, launch->grid,
                                  launch->block, launch->host_thread});
    return status;
}

static bool fits_device(struct dim3 grid, struct dim3 block)
{
    double threads = (double)block.x * block.y * block.z;
    return threads > 0 && threads <= MAX_BLOCK_THREADS && block.z <= MAX_BLOCK_DEPTH && grid.x && grid.y &&
           grid.z && grid.x <= INT32_MAX && grid.y <= MAX_GRID_HEIGHT && grid.z <= MAX_GRID_HEIGHT;
}

static int launch(const struct function *function, struct dim3 grid, struct dim3 block, unsigned shared_bytes,
                  struct stream *stream, void **parameters)
{
    int status = need_context() ?: use_stream(stream, &stream) ?: need_object(function, function_kind);
    if (status)
        return status;
    const struct kernel *kernel = &function->kernel;
    if (stream->context != current_context())
        return CU_INVALID_HANDLE;
    if (!fits_device(grid, block) || shared_bytes > function->shared_limit ||
        (kernel->parameter_sizes[0] && !parameters))
        return CU_INVALID_VALUE;
    size_t size = sizeof(struct queued_launch) + parameter_offset(kernel, MAX_KERNEL_PARAMETERS);
    struct work *work = work_new(run_launch, NULL, size);
    struct queued_launch *queued = (struct queued_launch *)work->payload;
    *queued = (struct queued_launch){kernel,
                                     grid,
                                     block,
                                     sim_kernel_injection(SIM_FAULT, kernel->name),
                                     sim_current_call()->corrupts,
                                     &function->code,
                                     syscall(SYS_gettid)};
    for (int i = 0; i < MAX_KERNEL_PARAMETERS && kernel->parameter_sizes[i]; i++)
        memcpy(queued->parameters + parameter_offset(kernel, i), parameters[i], kernel->parameter_sizes[i]);
    work->hangs = sim_kernel_injection(SIM_HANG, kernel->name);
    if (kernel->spins_on_flag)
        work->flag = reach_for_kernel(stream->context, *(void **)parameters[0], sizeof *work->flag);
    return submit(stream, work);
}

ENTRY(cuModuleLoad, (void *module, const char *path), load(module, path));
ENTRY(cuModuleLoadData, (void *module, const void *image), load(module, image));
ENTRY(cuModuleLoadDataEx, (void *module, const void *image), load(module, image));
ENTRY(cuModuleLoadFatBinary, (void *module, const void *image), load(module, image));
ENTRY(cuModuleUnload, (void *module),
      need_object(module, module_kind) ?: !sim_object_delete(module, module_kind));
ENTRY(cuModuleGetFunction, (void *function, void *module, const char *name),
      need_object(module, module_kind) ?: get_function(function, module, name, false));
/* A library is a module, and its kernels are functions. */
ENTRY(cuLibraryLoadData, (void *library, const void *image), load(library, image));
ENTRY(cuLibraryUnload, (void *library),
      need_object(library, module_kind) ?: !sim_object_delete(library, module_kind));
ENTRY(cuLibraryGetKernel, (void *kernel, void *library, const char *name),
      need_object(library, module_kind) ?: get_function(kernel, library, name, true));
ENTRY(cuKernelGetFunction, (void **function, struct function *kernel),
      need_object(kernel, function_kind) ?: (kernel->has_function = true, STORE(function, kernel)));
ENTRY(cuFuncGetParamInfo, (void *function, size_t index, size_t *offset, size_t *size),
      need_object(function, function_kind) ?: get_parameter(function, false, index, offset, size));
ENTRY(cuKernelGetParamInfo, (void *kernel, size_t index, size_t *offset, size_t *size),
      need_object(kernel, function_kind) ?: get_parameter(kernel, true, index, offset, size));
ENTRY(cuKernelGetName, (const char **name, struct function *kernel),
      need_object(kernel, function_kind) ?: STORE(name, kernel->name));
ENTRY(cuFuncGetName, (const char **name, struct function *function),
      need_object(function, function_kind) ?: STORE(name, function->name));
ENTRY(cuFuncGetAttribute, (int *value, int attribute, void *function),
      need_object(function, function_kind) ?: STORE(value, attribute ? 0 : MAX_BLOCK_THREADS));
ENTRY(cuFuncSetAttribute, (void *function, int attribute, int value),
      need_object(function, function_kind) ?: set_attribute(function, attribute, value));
ENTRY(cuKernelSetAttribute, (int attribute, int value, void *kernel),
      need_object(kernel, function_kind) ?: set_attribute(kernel, attribute, value));
ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks), STORE(blocks, 2));
ENTRY(cuOccupancyMaxPotentialBlockSize, (int *blocks, int *threads),
      STORE(blocks, 216) ?: STORE(threads, MAX_BLOCK_THREADS));

#define LAUNCH(name)                                                                                  \
    STREAM_ENTRY(name, _ptsz,                                                                         \
                 (void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,    \
                  unsigned bz, unsigned shared_bytes, void *stream, void **parameters),               \
                 launch(function, (struct dim3){gx, gy, gz}, (struct dim3){bx, by, bz}, shared_bytes, \
                        stream, parameters))
LAUNCH(cuLaunchKernel);
LAUNCH(cuLaunchCooperativeKernel);
STREAM_ENTRY(cuLaunchKernelEx, _ptsz, (const struct launch_config *config, void *function, void **parameters),
             config ? launch(function, config->grid, config->block, config->shared_bytes, config->stream,
                             parameters)
                    : CU_INVALID_VALUE);
