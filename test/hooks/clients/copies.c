/* Copies that take a struct or arrays. The driver is opened by hand, as few machines can link it. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test/hooks/clients/client.h"

#define NAME_OF(function) #function
#define DRIVER(function) ((__typeof__(function) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), NAME_OF(function)))

/* Moves an argument off the stack: to the end of a mapping, partly past it, or wholly. */
static void *placed(void *argument, size_t size)
{
    const size_t page = (size_t)getpagesize();
    if (!has("mapped") && !has("cut-short") && !has("unmapped"))
        return argument;
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(pages == MAP_FAILED);
    size_t readable = has("mapped") ? size : has("cut-short") ? sizeof(void *) : 0;
    void *copy = memcpy(pages + page - readable, argument, size);
    MUST(mprotect(pages + page, page, PROT_NONE));
    return copy;
}

#define PLACED(argument) placed(&(argument), sizeof(argument))

static int driver_2d(void)
{
    static char host[4096];
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = has("array") ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE,
        .srcDevice = (CUdeviceptr)operand(0),
        .srcPitch = 64,
        .srcXInBytes = 8,
        .srcY = 2,
        .dstMemoryType = CU_MEMORYTYPE_HOST,
        .dstHost = with_device ? host : operand(1),
        .dstPitch = 32,
        .dstY = 1,
        .WidthInBytes = 24,
        .Height = 5,
    };
    return DRIVER(cuMemcpy2D)(has("null") ? NULL : PLACED(copy));
}

static int driver_3d(void)
{
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = (CUdeviceptr)operand(0),
        .srcPitch = 64,
        .srcHeight = 10,
        .srcXInBytes = 8,
        .srcY = 2,
        .srcZ = 1,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
        .dstDevice = (CUdeviceptr)operand(1),
        .dstPitch = 32,
        .dstHeight = 6,
        .WidthInBytes = 24,
        .Height = 5,
        .Depth = 3,
    };
    return DRIVER(cuMemcpy3DAsync)(PLACED(copy), CU_STREAM_PER_THREAD);
}

static int runtime_3d(void)
{
    struct cudaPitchedPtr from = {operand(0), 64, 64, 10}, to = {operand(1), 32, 32, 6};
    struct cudaPos position = {8, 2, 1};
    struct cudaExtent extent = {24, 5, 3};
    struct cudaMemcpy3DPeerParms peer = {.srcPtr = from, .srcPos = position, .dstPtr = to, .extent = extent};
    struct cudaMemcpy3DParms copy = {
        .srcPtr = from, .srcPos = position, .dstPtr = to, .extent = extent, .kind = cudaMemcpyDeviceToDevice};
    if (has("peer"))
        return cudaMemcpy3DPeer(PLACED(peer));
    return cudaMemcpy3DAsync(has("wild") ? WILD : PLACED(copy), cudaStreamPerThread);
}

#if CUDART_VERSION >= 13000
#define FAILED_INDEX
#else
#define FAILED_INDEX &(size_t){0},
#endif

static int batch(void)
{
    void *sources[] = {operand(0), operand(2)}, *destinations[] = {operand(1), operand(3)};
    struct cudaMemcpyAttributes attributes = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    struct cudaMemcpy3DBatchOp boxes[] = {{.extent = {2, 3, 4}}, {.extent = {10, 1, 1}}};
    size_t sizes[] = {100, 28}, first = 0;
    if (has("boxes"))
        return cudaMemcpy3DBatchAsync(2, PLACED(boxes), FAILED_INDEX 0, cudaStreamPerThread);
    return cudaMemcpyBatchAsync(destinations, (void *)sources, has("null") ? NULL : PLACED(sizes), 2,
                                &attributes, &first, 1, FAILED_INDEX cudaStreamPerThread);
}

static int launch(void)
{
    cudaLaunchConfig_t config = {.stream = cudaStreamPerThread};
    return cudaLaunchKernelExC(PLACED(config), operand(0), NULL);
}

int run_case(void)
{
    static int symbol;
    if (has("launch"))
        return launch();
    if (has("driver-2d"))
        return driver_2d();
    if (has("driver-3d"))
        return driver_3d();
    if (has("batch"))
        return batch();
    if (has("symbol"))
        return cudaMemcpyToSymbol(&symbol, operand(0), sizeof symbol, 0, cudaMemcpyHostToDevice);
    if (has("memset"))
        return cudaMemset3DAsync((struct cudaPitchedPtr){operand(0), 64, 64, 10}, 7,
                                 (struct cudaExtent){24, 5, 3}, cudaStreamPerThread);
    return runtime_3d();
}
