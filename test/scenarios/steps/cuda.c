#include "test/scenarios/common/job.h"
#include "test/scenarios/common/kernels.h"
#include "test/scenarios/steps/steps.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { N = 3, K = 2, FLOATS = 1 << 16, GEMMS_PER_THREAD = 200, MAX_THREADS = 64 };

/* What nvcc's start-up code calls. Its header is for that code alone. */
void __cudaRegisterFunction(void **module, const char *host_function, char *device_function, const char *name,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_size, dim3 *grid_size,
                            int *warp_size);
void **__cudaRegisterFatBinary(void *image);

static _Thread_local struct resources {
    cublasHandle_t handle;
    cudaStream_t stream;
    float *a, *b, *c;
} gpu;
static float host[FLOATS];
static cudaGraph_t graph;

static void start(int unused)
{
    (void)unused;
    gpu.a = device_floats(FLOATS);
    gpu.b = device_floats(FLOATS);
    gpu.c = device_floats(FLOATS);
    require("cudaStreamCreate", cudaStreamCreate(&gpu.stream));
    require("cublasCreate", cublasCreate(&gpu.handle));
    require("cublasSetStream", cublasSetStream(gpu.handle, gpu.stream));
}

static int multiply(int m, int lda)
{
    const float one = 1, zero = 0;
    return cublasSgemm(gpu.handle, CUBLAS_OP_N, CUBLAS_OP_N, m, N, K, &one, gpu.a, lda, gpu.b, K, &zero,
                       gpu.c, m);
}

int valid_gemm(int m)
{
    return multiply(m, m);
}

int invalid_gemm(int m)
{
    return multiply(m, m - 1);
}

static void gemm(int m)
{
    succeeded("cublasSgemm", valid_gemm(m));
}

static void bad_gemm(int m)
{
    succeeded("cublasSgemm", invalid_gemm(m));
}

/* The m of each product is its place in the run, give or take a multiple of 1000. */
static void gemms(int count)
{
    for (int i = 0; i < count; i++)
        gemm(i % 1000 + 1);
}

static void copy(int bytes)
{
    succeeded("cudaMemcpy", cudaMemcpy(gpu.a, host, bytes, cudaMemcpyHostToDevice));
}

static void async_copy(int bytes)
{
    succeeded("cudaMemcpyAsync", cudaMemcpyAsync(gpu.b, gpu.a, bytes, cudaMemcpyDeviceToDevice, gpu.stream));
}

static void bad_copy(int bytes)
{
    succeeded("cudaMemcpy", cudaMemcpy(gpu.a, host, bytes, cudaMemcpyDefault + 3));
}

/* TensorFlow's way. */
static void driver_copy(int bytes)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    __typeof__(cuMemcpyHtoDAsync) *function = driver ? dlsym(driver, "cuMemcpyHtoDAsync_v2") : NULL;
    if (!function)
        abort();
    succeeded("cuMemcpyHtoDAsync", function((CUdeviceptr)gpu.a, host, bytes, gpu.stream));
}

static void allocate(int mib)
{
    void *memory;
    succeeded("cudaMalloc", cudaMalloc(&memory, mib * MIB));
}

static void launch_clip(int count)
{
    launch_clip_activations(gpu.c, count, gpu.stream);
}

static void launch_decay(int count)
{
    launch_decay_weights(gpu.a, count, gpu.stream);
}

static void launch_faulty(int unused)
{
    (void)unused;
    launch_mark_label(gpu.c, 1LL << 42, gpu.stream);
}

/* No compiler gives a kernel a hostile name, so this one is registered by hand and has no code. */
static void launch_named(int name_stays)
{
    static char host_function, image[64];
    const char *wanted = getenv("KERNEL_NAME") ?: "";
    size_t size = strlen(wanted) + 1;
    char *name = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require("mmap", name == MAP_FAILED);
    memcpy(name, wanted, size);
    dim3 one = {1, 1, 1};
    __cudaRegisterFunction(__cudaRegisterFatBinary(image), &host_function, name, name, -1, NULL, NULL, NULL,
                           NULL, NULL);
    /* As when the kernel's library has been closed. */
    if (!name_stays)
        mprotect(name, size, PROT_NONE);
    succeeded("cudaLaunchKernel", cudaLaunchKernel(&host_function, one, one, NULL, 0, gpu.stream));
}

static void sync_device(int unused)
{
    (void)unused;
    succeeded("cudaDeviceSynchronize", cudaDeviceSynchronize());
}

static void last_error(int unused)
{
    (void)unused;
    printf("last error %d\n", cudaGetLastError());
}

static void checksum(int count)
{
    print_checksum(gpu.c, count);
}

static void begin_capture(int unused)
{
    (void)unused;
    require("cudaStreamBeginCapture", cudaStreamBeginCapture(gpu.stream, cudaStreamCaptureModeGlobal));
}

static void end_capture(int unused)
{
    (void)unused;
    require("cudaStreamEndCapture", cudaStreamEndCapture(gpu.stream, &graph));
    puts("captured");
}

static void launch_graph(int unused)
{
    (void)unused;
    cudaGraphExec_t executable;
    require("cudaGraphInstantiateWithFlags", cudaGraphInstantiateWithFlags(&executable, graph, 0));
    require("cudaGraphLaunch", cudaGraphLaunch(executable, gpu.stream));
}

static pthread_barrier_t all_started;

static void *good_worker(void *m)
{
    start(0);
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < GEMMS_PER_THREAD; i++)
        gemm(*(int *)m);
    return NULL;
}

static void *bad_worker(void *m)
{
    start(0);
    pthread_barrier_wait(&all_started);
    bad_gemm(*(int *)m);
    return NULL;
}

/* Each thread has an m of its own, from 2 up. */
static void run_workers(void *(*worker)(void *), int count)
{
    pthread_t threads[MAX_THREADS];
    int sizes[MAX_THREADS];
    if (count > MAX_THREADS)
        abort();
    pthread_barrier_init(&all_started, NULL, count);
    for (int i = 0; i < count; i++) {
        sizes[i] = i + 2;
        require("pthread_create", pthread_create(&threads[i], NULL, worker, &sizes[i]));
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&all_started);
}

static void good_threads(int count)
{
    run_workers(good_worker, count);
}

static void bad_threads(int count)
{
    run_workers(bad_worker, count);
}

struct errand {
    struct resources resources;
    int m;
};

static void *run_errand(void *argument)
{
    const struct errand *errand = argument;
    gpu = errand->resources;
    bad_gemm(errand->m);
    return NULL;
}

/* The thread borrows this one's handle and memory, since a capture forbids it to make its own. */
static void bad_gemm_on_thread(int m)
{
    struct errand errand = {gpu, m};
    pthread_t thread;
    require("pthread_create", pthread_create(&thread, NULL, run_errand, &errand));
    pthread_join(thread, NULL);
}

const struct step cuda_steps[] = {
    {"start", start},
    {"gemm", gemm},
    {"gemms", gemms},
    {"bad-gemm", bad_gemm},
    {"bad-gemm-on-thread", bad_gemm_on_thread},
    {"copy", copy},
    {"async-copy", async_copy},
    {"bad-copy", bad_copy},
    {"driver-copy", driver_copy},
    {"allocate", allocate},
    {"clip", launch_clip},
    {"decay", launch_decay},
    {"fault", launch_faulty},
    {"named-kernel", launch_named},
    {"sync", sync_device},
    {"last-error", last_error},
    {"checksum", checksum},
    {"begin-capture", begin_capture},
    {"end-capture", end_capture},
    {"launch-graph", launch_graph},
    {"threads", good_threads},
    {"bad-threads", bad_threads},
    {NULL, NULL},
};
