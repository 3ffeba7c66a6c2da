// Each case makes one mistake or uses one feature, and prints the statuses and values that it got.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <cublas_v2.h>
#include <cuda.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

__global__ void idle_kernel()
{
}

static cublasHandle_t blas;
static float host[16] = {1, 2, 3, 4}, *device;
static const size_t MIB = 1 << 20;

static void show(long value)
{
    printf("%ld ", value);
    fflush(stdout);
}

static int square(const float *a, int n = 2, int lda = 2)
{
    float one = 1, zero = 0;
    return cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, lda, a, n, &zero, device + 8, n);
}

static void show_delayed(int status)
{
    show(status);
    show(cudaDeviceSynchronize());
}

static cudaStream_t new_stream(unsigned flags = 0)
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
}

static void show_first(const void *from)
{
    float value = -1;
    show(cudaMemcpy(&value, from, sizeof value, cudaMemcpyDefault));
    show(value);
}

static void host_read()
{
    show(*(volatile float *)device);
}

static void host_operand()
{
    show_delayed(square(host));
    show(cudaGetLastError());
    show(cudaMalloc(&device, 4));
    show(square(device));
}

static void use_freed(size_t bytes)
{
    float *gone;
    cudaMalloc(&gone, bytes);
    cudaFree(gone);
    show_delayed(square(gone));
}

/* The small block's page stays mapped for its neighbour. */
static void freed_operand()
{
    use_freed(64);
    use_freed(4 * MIB);
}

/* An overrun goes unnoticed until it leaves the page. */
static void short_operand()
{
    show_delayed(square(device + 13));
    show_delayed(square(device + 2 * MIB / sizeof(float) - 3));
}

static void misaligned_operand()
{
    show_delayed(square((float *)((char *)device + 2)));
}

static void bad_arguments()
{
    show(square(device, 2, 1));
    show(square(device, -1));
    cublasDestroy(blas);
    show(square(device));
    blas = nullptr;
    show(square(device));
}

static void bad_copies()
{
    show(cudaMemcpy(device + 1, host, sizeof host, cudaMemcpyHostToDevice));
    show(cudaMemcpy(host, host + 8, 4, cudaMemcpyHostToDevice));
    show(cudaMemcpy(device, host, 4, (cudaMemcpyKind)7));
    show(cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyHostToDevice));
    show(cudaDeviceSynchronize());
}

static void shaped_copies()
{
    show(cudaMemcpy2D(device + 8, 4, host + 1, 8, 4, 2, cudaMemcpyHostToDevice));
    show_first(device + 9);
    cudaMemcpy3DParms box = {};
    box.srcPtr = {host, 8, 8, 1};
    box.srcPos = {0, 0, 1};
    box.dstPtr = {device + 8, 4, 4, 1};
    box.extent = {4, 1, 1};
    box.kind = cudaMemcpyHostToDevice;
    show(cudaMemcpy3D(&box));
    show_first(device + 8);
}

static void batched_copies()
{
    void *to[] = {device + 8, device + 9};
    void *from[] = {host + 3, device + 2};
    size_t sizes[] = {4, 4}, first = 0;
    cudaMemcpyAttributes hints = {cudaMemcpySrcAccessOrderStream};
    for (cudaStream_t stream : {(cudaStream_t)0, new_stream()}) {
#if CUDART_VERSION >= 13000
        show(cudaMemcpyBatchAsync(to, from, sizes, 2, &hints, &first, 1, stream));
#else
        size_t failed;
        show(cudaMemcpyBatchAsync(to, from, sizes, 2, &hints, &first, 1, &failed, stream));
#endif
    }
    show_first(device + 8);
    show_first(device + 9);
}

static void show_entry_point(const char *name, int version, int flags, const char *expected)
{
    void *address = nullptr;
    cudaGetDriverEntryPointByVersion(name, &address, version, flags);
    show(address && address == dlsym(RTLD_DEFAULT, expected));
}

static void entry_points()
{
    show_entry_point("cuMemcpyHtoD", 12000, cudaEnableLegacyStream, "cuMemcpyHtoD_v2");
    show_entry_point("cuMemcpyHtoD", 12000, cudaEnablePerThreadDefaultStream, "cuMemcpyHtoD_v2_ptds");
    show_entry_point("cuLaunchKernel", 12000, cudaEnablePerThreadDefaultStream, "cuLaunchKernel_ptsz");
    show_entry_point("cuCtxSynchronize", 12000, cudaEnableDefault, "cuCtxSynchronize");
    show_entry_point("cuCtxSynchronize", 13000, cudaEnableDefault, "cuCtxSynchronize_v2");
    show_entry_point("cuGetExportTable", 13000, cudaEnableDefault, "cuGetExportTable");
}

static void many_threads()
{
    std::atomic<int> right(0);
    std::thread threads[8];
    for (std::thread &thread : threads)
        thread = std::thread([&right] {
            for (int round = 0, echo, *cell; round < 200; round++) {
                cudaMalloc(&cell, sizeof round);
                cudaMemcpyAsync(cell, &round, sizeof round, cudaMemcpyDefault, cudaStreamPerThread);
                cudaMemcpy(&echo, cell, sizeof echo, cudaMemcpyDefault);
                right += !cudaFree(cell) && echo == round;
            }
        });
    for (std::thread &thread : threads)
        thread.join();
    show(right);
}

static void unpolled_callback()
{
    static std::atomic<bool> called;
    show(cudaLaunchHostFunc(
        0, [](void *) { called = true; }, nullptr));
    while (!called)
        std::this_thread::yield();
}

static void queueing()
{
    float *pinned;
    cudaMallocHost(&pinned, 4);
    cudaStream_t stream = new_stream();
    cudaMemcpyAsync(pinned, device + 1, 4, cudaMemcpyDeviceToHost, stream);
    show(*pinned);
    show(cudaStreamQuery(stream));
    show(*pinned);
}

static void poll_kernel()
{
    cudaStream_t independent = new_stream(cudaStreamNonBlocking);
    idle_kernel<<<1, 1>>>();
    show(cudaStreamQuery(0));
    show(cudaStreamQuery(independent));
}

static void fill_memory()
{
    void *pool;
    size_t free_bytes, total;
    cudaMemGetInfo(&free_bytes, &total);
    show(cudaMalloc(&pool, free_bytes + 1));
    show(cudaMalloc(&pool, free_bytes));
    show_first((char *)pool + free_bytes - 4);
    show(cublasCreate(&blas));
    cudaFree(pool);
    show(cublasCreate(&blas));
}

static void graph_replay()
{
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cublasSetStream(blas, stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    square(device);
    show(cudaStreamEndCapture(stream, &graph));
    cudaDeviceSynchronize();
    show_first(device + 8);
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    show_delayed(cudaGraphLaunch(executable, stream));
    show_first(device + 8);
}

static void capture_with(void (*intruder)())
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    std::thread(intruder).join();
    show(cudaStreamEndCapture(stream, &graph));
}

static void ruined_capture()
{
    capture_with([] { show(cudaMalloc(&device, 4)); });
    capture_with([] { show(cudaMemcpy(host, device, 4, cudaMemcpyDeviceToHost)); });
    capture_with([] {
        cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        cudaThreadExchangeStreamCaptureMode(&mode);
        show(cudaMalloc(&device, 4));
    });
}

static void after_fork()
{
    if (!fork()) {
        show(cudaMalloc(&device, 4));
        _exit(0);
    }
    wait(nullptr);
    show(cudaMalloc(&device, 4));
}

static void other_thread()
{
    cudaSetDevice(99);
    std::thread([] {
        CUcontext context;
        cuCtxGetCurrent(&context);
        show(context != nullptr);
        show(cuStreamQuery(0));
        show(cudaGetLastError());
    }).join();
    show(cudaGetLastError());
    show(cudaGetLastError());
}

static void other_device()
{
    float *remote;
    cudaSetDevice(1);
    cudaMalloc(&remote, 64);
    cudaSetDevice(0);
    show_delayed(square(remote));
}

static void pooled_memory()
{
    float *pooled;
    CUmemoryPool pool = nullptr;
    cudaMallocAsync(&pooled, 4 * MIB, 0);
    cuPointerGetAttribute(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, (CUdeviceptr)pooled);
    show(pool != nullptr);
    square(pooled);
    show_delayed(cudaFreeAsync(pooled, 0));
    show_delayed(square(pooled));
}

static void virtual_memory()
{
    CUdeviceptr start;
    size_t size;
    CUmemAllocationProp properties = {};
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    cuMemAddressReserve(&start, 6 * MIB, 0, 0, 0);
    for (size_t offset : {0 * MIB, 2 * MIB}) {
        CUmemGenericAllocationHandle memory;
        cuMemCreate(&memory, 2 * MIB, &properties, 0);
        cuMemMap(start + offset, 2 * MIB, 0, memory, 0);
    }
    show(cuMemSetAccess(start, 4 * MIB, &access, 1));
    cuMemGetAddressRange(nullptr, &size, start);
    show(size / MIB);
    show(cuMemcpyHtoD(start + 2 * MIB - 4, host, 8));
    show_first((void *)(start + 2 * MIB));
    show_delayed(square((float *)(start + 4 * MIB - 4)));
}

/* Prints how many calls after its launch the kernel's fault is met by one that waits for nothing. */
static void unawaited_fault()
{
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaLaunchKernel((void *)idle_kernel, 1, 1, nullptr, 0, nullptr);
    int calls = 1;
    while (calls < 100 && cudaEventRecord(event) == cudaSuccess)
        calls++;
    show(calls);
}

static void error_log()
{
    char text[1024];
    size_t size = sizeof text;
    CUlogIterator place;
    CUdevice absent;
    show(cuLogsCurrent(&place, 0));
    show(cuDeviceGet(&absent, 99));
    if (cuLogsDumpToMemory(&place, text, &size, 0) != CUDA_SUCCESS)
        return;
    show(strchr(text, '\n') == text + size - 1 &&
         strstr(text, "(CUDA_ERROR_INVALID_DEVICE) from cuDeviceGet"));
    size = sizeof text;
    cuLogsDumpToMemory(&place, text, &size, 0);
    show(size);
}

#define CASE(name)  \
    {               \
#name, name \
    }
static const struct {
    const char *name;
    void (*run)();
} cases[] = {
    CASE(host_read),          CASE(host_operand),   CASE(freed_operand),   CASE(short_operand),
    CASE(misaligned_operand), CASE(bad_arguments),  CASE(bad_copies),      CASE(shaped_copies),
    CASE(queueing),           CASE(batched_copies), CASE(entry_points),    CASE(many_threads),
    CASE(unpolled_callback),  CASE(poll_kernel),    CASE(fill_memory),     CASE(graph_replay),
    CASE(ruined_capture),     CASE(after_fork),     CASE(other_thread),    CASE(other_device),
    CASE(pooled_memory),      CASE(virtual_memory), CASE(unawaited_fault), CASE(error_log),
};

int main(int argc, char **argv)
{
    if (argc != 2 || cudaMalloc(&device, sizeof host) ||
        cudaMemcpy(device, host, sizeof host, cudaMemcpyDefault) || cublasCreate(&blas))
        return 1;
    for (const auto &entry : cases)
        if (!strcmp(entry.name, argv[1]))
            entry.run();
}
