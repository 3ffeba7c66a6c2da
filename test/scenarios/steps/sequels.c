/* Steps for what a job does between one failure and the next. */
#include "test/scenarios/common/job.h"
#include "test/scenarios/common/kernels.h"
#include "test/scenarios/steps/steps.h"

#include <cuda.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { BYTES = 4096, FLOATS = 64 };

static char host[BYTES];

static void copy_to(void *destination)
{
    succeeded("cudaMemcpy", cudaMemcpy(destination, host, BYTES, cudaMemcpyHostToDevice));
}

static void copy_to_null(int unused)
{
    (void)unused;
    copy_to(NULL);
}

/* Each goes to another address. */
static void copies_to_freed(int count)
{
    char *block = (char *)device_floats(4 * MIB);
    require("cudaFree", cudaFree(block));
    for (int i = 0; i < count; i++)
        copy_to(block + (size_t)i * BYTES);
}

static void copies(int count)
{
    float *block = device_floats(BYTES);
    for (int i = 0; i < count; i++)
        require("cudaMemcpy", cudaMemcpy(host, block, BYTES, cudaMemcpyDeviceToHost));
}

static void kernels(int count)
{
    float *values = device_floats(FLOATS);
    for (int i = 0; i < count; i++)
        launch_clip_activations(values, FLOATS, NULL);
}

static void *work_on_second_gpu(void *count)
{
    require("cudaSetDevice", cudaSetDevice(1));
    kernels(*(int *)count);
    return NULL;
}

static void kernels_on_second_gpu(int count)
{
    pthread_t thread;
    require("pthread_create", pthread_create(&thread, NULL, work_on_second_gpu, &count));
    pthread_join(thread, NULL);
}

/* As a server answers bad requests of ever new sizes between good ones. */
static void bad_requests(int count)
{
    for (int i = 0; i < count; i++) {
        invalid_gemm(1000 + i);
        require("cublasSgemm", valid_gemm(2));
    }
}

static void reset(int unused)
{
    (void)unused;
    require("cudaDeviceReset", cudaDeviceReset());
}

static void *driver_function(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    void *function = driver ? dlsym(driver, name) : NULL;
    if (!function)
        abort();
    return function;
}

#define DRIVER(name) ((__typeof__(name) *)driver_function(#name))

static void new_context(int unused)
{
    (void)unused;
    CUresult (*create)(CUcontext *, unsigned, CUdevice) = driver_function("cuCtxCreate_v2");
    static CUcontext context;
    if (context)
        DRIVER(cuCtxDestroy_v2)(context);
    require("cuCtxCreate", create(&context, 0, 0));
}

static CUcontext unbound;

static void unbind_context(int unused)
{
    (void)unused;
    require("cuCtxPopCurrent", DRIVER(cuCtxPopCurrent_v2)(&unbound));
}

static void bind_context(int unused)
{
    (void)unused;
    require("cuCtxSetCurrent", DRIVER(cuCtxSetCurrent)(unbound));
}

static void driver_sync(int unused)
{
    (void)unused;
    succeeded("cuStreamSynchronize", DRIVER(cuStreamSynchronize)(NULL));
}

static void create_memory(int mib)
{
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};
    succeeded("cuMemCreate", DRIVER(cuMemCreate)(&handle, mib * MIB, &kind, 0));
}

static void ask_engine(int unused)
{
    (void)unused;
    cudnnBackendDescriptor_t engine;
    int64_t count;
    require("cudnnBackendCreateDescriptor",
            cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine));
    succeeded("cudnnBackendGetAttribute",
              cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, 0,
                                       &count, NULL));
}

const struct step sequel_steps[] = {
    {"copy-to-null", copy_to_null},
    {"copies-to-freed", copies_to_freed},
    {"copies", copies},
    {"kernels", kernels},
    {"kernels-on-second-gpu", kernels_on_second_gpu},
    {"bad-requests", bad_requests},
    {"reset", reset},
    {"new-context", new_context},
    {"unbind-context", unbind_context},
    {"bind-context", bind_context},
    {"driver-sync", driver_sync},
    {"create-memory", create_memory},
    {"ask-engine", ask_engine},
    {NULL, NULL},
};
