/* Jobs whose story needs more than the 64 bytes of a call's record.
 *   shapes=N     first, N products of different sizes
 *   copies=N     first, N copies of different sizes
 *   story=sides  a product reads alpha from device memory that was freed
 *   story=graph  a graph is launched when its capture has left the ring, and its input is freed
 *   story=hang   the same with nothing freed
 *   story=sizes  a launch through each entry point, and then one whose block is too large
 *   story=names  a product reads freed memory, and `launches` kernels follow it
 *   story=again  the kernel is launched before it has a name, and under two names
 *   name=N       how long the kernel's name is
 *   launches=N */
#include "test/scenarios/common/job.h"
#include "test/scenarios/common/options.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(function, ...) require(#function, function(__VA_ARGS__))
#define REQUIRE_OF_DRIVER(function, ...) \
    require(#function, ((__typeof__(function) *)driver_function(#function))(__VA_ARGS__))

enum { FLOATS = 1 << 20, MORE_THAN_A_RING = 4200 };

/* What nvcc's start-up code calls. Its header is for that code alone. */
void __cudaRegisterFunction(void **module, const char *host_function, char *device_function, const char *name,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_size, dim3 *grid_size,
                            int *warp_size);
void **__cudaRegisterFatBinary(void *image);

static const float one = 1, zero = 0;
static cublasHandle_t handle;
static cudaStream_t stream;
static float *a, *b, *c;
static char kernel, image[64];
static char *kernel_name;

static void *driver_function(const char *name)
{
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
    if (!function)
        abort();
    return function;
}

/* The kernel has no code. Its name ends in "_end", so that a test can tell whether it was cut. */
static void register_kernel(size_t length)
{
    kernel_name = calloc(length + 1, 1);
    memset(kernel_name, 'k', length);
    memcpy(kernel_name + length - strlen("_end"), "_end", sizeof "_end");
    __cudaRegisterFunction(__cudaRegisterFatBinary(image), &kernel, kernel_name, kernel_name, -1, NULL, NULL,
                           NULL, NULL, NULL);
}

static void multiply(int m, const float *alpha, const float *input, const float *beta)
{
    REQUIRE(cublasSgemm, handle, CUBLAS_OP_N, CUBLAS_OP_N, m, 1, 2, alpha, input, m, b, 2, beta, c, m);
}

static void launch(unsigned blocks)
{
    REQUIRE(cudaLaunchKernel, &kernel, (dim3){blocks, 2, 3}, (dim3){32, 4, 1}, NULL, 256, stream);
}

static void free_a_scalar(void)
{
    /* A small block would share its page with others, and reading it would not fault. */
    float *alpha = device_floats(FLOATS), *beta = device_floats(1);
    REQUIRE(cublasSetPointerMode, handle, CUBLAS_POINTER_MODE_DEVICE);
    REQUIRE(cudaFree, alpha);
    multiply(77, alpha, a, beta);
}

static void launch_an_old_graph(bool frees_input)
{
    float *input = device_floats(FLOATS);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    REQUIRE(cudaStreamBeginCapture, stream, cudaStreamCaptureModeGlobal);
    launch(5);
    multiply(77777, &one, input, &zero);
    REQUIRE(cudaStreamEndCapture, stream, &graph);
    REQUIRE(cudaGraphInstantiateWithFlags, &executable, graph, 0);
    for (int i = 0; i < MORE_THAN_A_RING; i++)
        REQUIRE(cudaStreamSynchronize, stream);
    if (frees_input)
        REQUIRE(cudaFree, input);
    REQUIRE(cudaGraphLaunch, executable, stream);
    puts("launched");
    fflush(stdout);
}

static void launch_in_every_way(void)
{
    CUmodule module;
    CUfunction function;
    launch(1);
    const cudaLaunchConfig_t runtime_config = {{2, 3, 4}, {5, 6, 7}, 8, stream, NULL, 0};
    REQUIRE(cudaLaunchKernelExC, &runtime_config, &kernel, NULL);
    REQUIRE_OF_DRIVER(cuModuleLoadData, &module, image);
    REQUIRE_OF_DRIVER(cuModuleGetFunction, &function, module, kernel_name);
    REQUIRE_OF_DRIVER(cuLaunchKernel, function, 3, 4, 5, 6, 7, 8, 9, stream, NULL, NULL);
    CUlaunchConfig driver_config;
    /* Its padding is not part of any size. */
    memset(&driver_config, 0xff, sizeof driver_config);
    driver_config.gridDimX = 2147483647, driver_config.gridDimY = 65535, driver_config.gridDimZ = 6;
    driver_config.blockDimX = 7, driver_config.blockDimY = 8, driver_config.blockDimZ = 9;
    driver_config.sharedMemBytes = 10;
    driver_config.hStream = stream;
    driver_config.attrs = NULL;
    driver_config.numAttrs = 0;
    REQUIRE_OF_DRIVER(cuLaunchKernelEx, &driver_config, function, NULL, NULL);
    succeeded("cudaLaunchKernel", cudaLaunchKernel(&kernel, (dim3){1, 70000, 1}, (dim3){100000, 1, 300}, NULL,
                                                   (size_t)1 << 33, stream));
}

/* As when a library is unloaded, and another comes to lie at its address. */
static void rename_a_kernel(void)
{
    static char address;
    static char *const names[] = {"first", "second", "first"};
    const dim3 size = {1, 1, 1};
    succeeded("cudaLaunchKernel", cudaLaunchKernel(&address, size, size, NULL, 0, stream));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        __cudaRegisterFunction(__cudaRegisterFatBinary(image), &address, names[i], names[i], -1, NULL, NULL,
                               NULL, NULL, NULL);
        for (int repeat = 0; repeat < 2; repeat++)
            REQUIRE(cudaLaunchKernel, &address, size, size, NULL, 0, stream);
    }
}

static void free_an_input(void)
{
    float *input = device_floats(FLOATS);
    REQUIRE(cudaFree, input);
    multiply(77777, &one, input, &zero);
}

int main(int argc, char **argv)
{
    (void)argc;
    options_parse(argv, "shapes copies story name launches");
    register_kernel((size_t)option("name", 12));
    a = device_floats(FLOATS);
    b = device_floats(FLOATS);
    c = device_floats(FLOATS);
    REQUIRE(cudaStreamCreate, &stream);
    REQUIRE(cublasCreate, &handle);
    REQUIRE(cublasSetStream, handle, stream);
    for (int m = 1; m <= option("shapes", 0); m++)
        multiply(m, &one, a, &zero);
    for (int bytes = 1; bytes <= option("copies", 0); bytes++)
        REQUIRE(cudaMemcpyAsync, c, a, bytes, cudaMemcpyDeviceToDevice, stream);
    REQUIRE(cudaStreamSynchronize, stream);

    if (option_is("story", "sides"))
        free_a_scalar();
    if (option_is("story", "graph") || option_is("story", "hang"))
        launch_an_old_graph(option_is("story", "graph"));
    if (option_is("story", "sizes"))
        launch_in_every_way();
    if (option_is("story", "again"))
        rename_a_kernel();
    if (option_is("story", "names"))
        free_an_input();
    for (int i = 1; i <= option("launches", 0); i++)
        launch(i);
    REQUIRE(cudaStreamSynchronize, stream);
    return 0;
}
