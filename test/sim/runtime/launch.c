/* What nvcc's generated host code calls, as crt/host_runtime.h declares it, and the launches. */
#include "common/driver_link.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

enum { MAX_NESTED_LAUNCHES = 16 };

struct registration {
    const void *host_function;
    const char *name;
    void **binary;
    void *_Atomic function;
};

/* The start of cudaLaunchConfig_t. */
struct configuration {
    struct dim3 grid, block;
    size_t shared_bytes;
    void *stream;
};

/* The start of cudaFuncAttributes. */
struct function_attributes {
    size_t shared_bytes, constant_bytes, local_bytes;
    int max_threads, registers, ptx_version, binary_version;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *registrations;
static _Thread_local struct configuration configurations[MAX_NESTED_LAUNCHES];
static _Thread_local int configuration_count;

static int compare(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct registration *)left)->host_function;
    uintptr_t b = (uintptr_t)((const struct registration *)right)->host_function;
    return (a > b) - (a < b);
}

void **EXPORT(__cudaRegisterFatBinary)(void *binary)
{
    return binary;
}

void EXPORT(__cudaRegisterFunction)(void **binary, const void *host_function, IGNORED char *device_function,
                                    const char *name)
{
    struct registration *fresh = sim_allocate(sizeof *fresh);
    *fresh = (struct registration){host_function, name, binary, NULL};
    pthread_mutex_lock(&mutex);
    struct registration **place = tsearch(fresh, &registrations, compare);
    if (!place)
        abort();
    /* After a dlclose another kernel may have the same address. */
    *place = fresh;
    pthread_mutex_unlock(&mutex);
}

static int find_function(const void *host_function, void **function)
{
    struct registration key = {.host_function = host_function};
    pthread_mutex_lock(&mutex);
    struct registration **place = tfind(&key, &registrations, compare), *found = place ? *place : NULL;
    pthread_mutex_unlock(&mutex);
    if (!found)
        return CU_INVALID_DEVICE_FUNCTION;
    void *module;
    *function = found->function;
    int status = *function ? 0 : DRIVER(cuModuleLoadData, &module, found->binary) ?: DRIVER(cuModuleGetFunction, function, module, found->name);
    found->function = *function;
    return status;
}

static int launch(const void *kernel, struct configuration c, void **parameters)
{
    void *function = NULL;
    int status = start_context() ?: find_function(kernel, &function);
    if (status)
        return status;
    status = DRIVER(cuLaunchKernel, function, c.grid.x, c.grid.y, c.grid.z, c.block.x, c.block.y, c.block.z,
                    (unsigned)c.shared_bytes, c.stream, parameters, NULL);
    /* The runtime has a status of its own for a bad grid or block, but not for too much shared memory. */
    bool is_bad_shape = status == CU_INVALID_VALUE && c.shared_bytes <= USUAL_SHARED_BYTES;
    return is_bad_shape ? CU_INVALID_CONFIGURATION : status;
}

static int set_attribute(const void *kernel, int attribute, int value)
{
    void *function = NULL;
    return start_context() ?: find_function(kernel, &function) ?: DRIVER(cuFuncSetAttribute, function, attribute, value);
}

static int push(struct configuration configuration)
{
    if (configuration_count == MAX_NESTED_LAUNCHES)
        return CU_INVALID_CONFIGURATION;
    configurations[configuration_count++] = configuration;
    return 0;
}

static int pop(struct dim3 *grid, struct dim3 *block, size_t *shared_bytes, void **stream)
{
    if (!configuration_count)
        return CU_MISSING_CONFIGURATION;
    const struct configuration *c = &configurations[--configuration_count];
    return STORE(grid, c->grid) ?: STORE(block, c->block) ?: STORE(shared_bytes, c->shared_bytes) ?: STORE(stream, c->stream);
}

/* Launches before CUDA 9.2. The arguments of cudaSetupArgument are dropped, so no imitated kernel can run. */
static int launch_configured(const void *kernel)
{
    return configuration_count ? launch(kernel, configurations[--configuration_count], NULL)
                               : CU_MISSING_CONFIGURATION;
}

static int get_attributes(struct function_attributes *answer)
{
    struct function_attributes attributes = {
        0, 0, 0, 1024, 32, sim_settings.architecture, sim_settings.architecture};
    return start_context() ?: STORE(answer, attributes);
}

ENTRY(__cudaPushCallConfiguration, (struct dim3 grid, struct dim3 block, size_t shared_bytes, void *stream),
      push((struct configuration){grid, block, shared_bytes, stream}));
ENTRY(__cudaPopCallConfiguration, (void *grid, void *block, size_t *shared_bytes, void **stream),
      pop(grid, block, shared_bytes, stream));
ENTRY(cudaConfigureCall, (struct dim3 grid, struct dim3 block, size_t shared_bytes, void *stream),
      push((struct configuration){grid, block, shared_bytes, stream}));
STREAM_ENTRY(cudaLaunch, _ptsz, (void *kernel), launch_configured(kernel));
/* A cudaKernel_t is the host function's address. */
ENTRY(__cudaGetKernel, (void **kernel, void *host_function), STORE(kernel, host_function));
ENTRY(cudaGetKernel, (void **kernel, void *host_function), STORE(kernel, host_function));
ENTRY(cudaGetFuncBySymbol, (void **function, void *kernel),
      start_context()
          ?: function ? find_function(kernel, function)
                      : CU_INVALID_VALUE);
ENTRY(cudaFuncSetAttribute, (void *kernel, int attribute, int value),
      set_attribute(kernel, attribute, value));
ENTRY(cudaFuncGetAttributes, (void *answer), get_attributes(answer));
ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks), STORE(blocks, 2));
ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, (int *blocks), STORE(blocks, 2));

#define LAUNCH(name)                                                                                         \
    STREAM_ENTRY(name, _ptsz,                                                                                \
                 (void *kernel, struct dim3 grid, struct dim3 block, void **parameters, size_t shared_bytes, \
                  void *stream),                                                                             \
                 launch(kernel, (struct configuration){grid, block, shared_bytes, stream}, parameters))
LAUNCH(cudaLaunchKernel);
LAUNCH(__cudaLaunchKernel);
LAUNCH(cudaLaunchCooperativeKernel);
STREAM_ENTRY(cudaLaunchKernelExC, _ptsz, (const struct configuration *c, void *kernel, void **parameters),
             c ? launch(kernel, *c, parameters) : CU_INVALID_VALUE);
