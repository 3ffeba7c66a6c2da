/* A kernel is given a table, after two kernels that are sound.
 *   table=freed|other-gpu   what is wrong with it (nothing)
 *   in=pair|batch           it is inside a small struct, or a large one (a parameter of its own)
 *   graph=yes               the kernels are captured, and the table is freed only afterwards
 *   by=driver|buffer        through the driver: a CUkernel with an array, or a CUfunction with packed
 * arguments image=FILE              the driver's code, with a kernel called `probe` sizes=yes only prints the
 * offsets and sizes of that kernel's parameters */
#include "test/scenarios/common/job.h"
#include "test/scenarios/common/kernels.h"
#include "test/scenarios/common/options.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(function, ...) require(#function, function(__VA_ARGS__))
#define DRIVER(function) ((__typeof__(function) *)dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #function))

enum { COUNT = 1024 };

/* No log that is shared may hold this. */
static const long long secret = 0x5ec2e75ec2e7;

static CUkernel load_probe(void)
{
    static char image[4 << 20];
    FILE *file = fopen(option_text("image", ""), "rb");
    require("reading the image", !file || !fread(image, 1, sizeof image - 1, file));
    fclose(file);
    CUlibrary library;
    CUkernel kernel;
    require("cuLibraryLoadData", DRIVER(cuLibraryLoadData)(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    require("cuLibraryGetKernel", DRIVER(cuLibraryGetKernel)(&kernel, library, "probe"));
    return kernel;
}

static void print_sizes(CUkernel kernel)
{
    int (*ask)(CUkernel, size_t, size_t *, size_t *) =
        dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuKernelGetParamInfo");
    for (size_t i = 0, offset, size; ask && !ask(kernel, i, &offset, &size); i++)
        printf("%zu+%zu ", offset, size);
}

static void launch_by_driver(float *rows, float *table, cudaStream_t stream)
{
    struct {
        float *rows, *table;
    } packed = {rows, table};
    size_t size = sizeof packed;
    void *each[] = {&rows, &table};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, &packed,
                     CU_LAUNCH_PARAM_END};
    CUkernel kernel = load_probe();
    CUfunction function = (CUfunction)kernel;
    bool is_packed = option_is("by", "buffer");
    if (is_packed)
        require("cuKernelGetFunction", DRIVER(cuKernelGetFunction)(&function, kernel));
    void **arguments = is_packed ? NULL : each;
    require("cuLaunchKernel", DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments,
                                                     is_packed ? extra : NULL));
}

static void launch_all(float *rows, float *table, cudaStream_t stream)
{
    launch_clip_activations(rows, COUNT, stream);
    launch_decay_weights(rows, COUNT, stream);
    if (option_text("by", NULL))
        launch_by_driver(rows, table, stream);
    else if (option_is("in", "pair"))
        launch_read_pair(rows, table, stream);
    else if (option_is("in", "batch"))
        launch_read_batch(rows, table, stream);
    else
        launch_read_table(secret, rows, table, stream);
    launch_clip_activations(rows, COUNT, stream);
}

static void spoil(float *table)
{
    if (option_is("table", "freed"))
        REQUIRE(cudaFree, table);
}

static void launch_as_graph(float *rows, float *table, cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    REQUIRE(cudaStreamBeginCapture, stream, cudaStreamCaptureModeGlobal);
    launch_all(rows, table + COUNT, stream);
    REQUIRE(cudaStreamEndCapture, stream, &graph);
    REQUIRE(cudaGraphInstantiateWithFlags, &executable, graph, 0);
    spoil(table);
    REQUIRE(cudaGraphLaunch, executable, stream);
}

int main(int argc, char **argv)
{
    (void)argc;
    options_parse(argv, "table in graph by image sizes");
    cudaStream_t stream;
    float *rows = device_floats(COUNT), *table;
    if (option_is("sizes", "yes")) {
        print_sizes(load_probe());
        return 0;
    }
    if (option_is("table", "other-gpu") && cudaSetDevice(1))
        cannot_run("it needs two GPUs");
    REQUIRE(cudaMalloc, (void **)&table, 64 * MIB);
    REQUIRE(cudaSetDevice, 0);
    REQUIRE(cudaStreamCreate, &stream);
    if (option_is("graph", "yes")) {
        launch_as_graph(rows, table, stream);
    } else {
        spoil(table);
        launch_all(rows, table + COUNT, stream);
    }
    REQUIRE(cudaStreamSynchronize, stream);
    printf("last error %d\n", cudaGetLastError());
    return 0;
}
