/* The steps that need only the runtime. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/accuracy/job/job.h"
#include "test/scenarios/common/kernels.h"

static void *source, *destination, *last_allocation;
static cudaGraphExec_t graphs[2];

static void count_devices(void)
{
    int count;
    CHECK(cudaGetDeviceCount, &count);
}

static void start_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    __typeof__(cuInit) *start = driver ? dlsym(driver, "cuInit") : NULL;
    check("cuInit", start ? (int)start(0) : -1);
}

static void select_device(void)
{
    CHECK(cudaSetDevice, option("gpu", 0));
}

static void enable_peer(void)
{
    CHECK(cudaDeviceEnablePeerAccess, 1, 0);
}

static void load_library(void)
{
    if (!dlopen(option_text("path", ""), RTLD_LAZY))
        abort();
}

static void allocate(void)
{
    CHECK(cudaMalloc, &last_allocation, option("mib", 1) * MIB);
}

static void use_scratch(void)
{
    allocate();
    CHECK(cudaFree, last_allocation);
}

/* Until only `leave` MiB is free. */
static void fill(void)
{
    size_t available, total;
    int pieces = option("pieces", 1);
    CHECK(cudaMemGetInfo, &available, &total);
    for (int i = 0; i < pieces; i++)
        CHECK(cudaMalloc, &last_allocation, (available - option("leave", 0) * MIB) / pieces / 4096 * 4096);
}

static void release(void)
{
    CHECK(cudaFree, option_is("what", "last")                                 ? last_allocation
                    : option_is("what", "host")                               ? (void *)&source
                    : option_is("what", "pinned") || option_is("what", "+64") ? operand("what", "", MIB)
                                                                              : kept_operand);
}

static void release_on_another_stream(void)
{
    cudaStream_t other;
    CHECK(cudaStreamCreate, &other);
    CHECK(cudaFreeAsync, kept_operand, other);
    CHECK(cudaStreamSynchronize, other);
}

static void prepare_copy(void)
{
    size_t bytes = option("bytes", 512000);
    bool from_host = option_is("kind", "h2d"), to_host = option_is("kind", "d2h");
    source = operand("from", from_host ? "host" : "device", bytes);
    destination = operand("to", to_host ? "host" : "device", bytes);
}

static void copy(void)
{
    enum cudaMemcpyKind kind = option_is("kind", "h2d")   ? cudaMemcpyHostToDevice
                               : option_is("kind", "d2h") ? cudaMemcpyDeviceToHost
                                                          : cudaMemcpyDeviceToDevice;
    size_t bytes = option("bytes", 512000), pitch = option("pitch", 0);
    if (pitch)
        CHECK(cudaMemcpy2D, destination, pitch, source, pitch, 256, bytes / 256, kind);
    else if (option_is("async", "yes"))
        CHECK(cudaMemcpyAsync, destination, source, bytes, kind, stream);
    else
        CHECK(cudaMemcpy, destination, source, bytes, kind);
}

static void prepare_destination(void)
{
    destination = operand("to", "device", 65536);
}

static void clear(void)
{
    CHECK(cudaMemset, destination, 0, 65536);
}

/* label: the one that test rows make fault. empty: a launch with no blocks. */
static void launch(void)
{
    if (option_is("name", "label"))
        launch_mark_label(destination, 1LL << 42, stream);
    else
        launch_clip_activations(destination, option_is("name", "empty") ? -256 : 1024, stream);
    if (!option_is("errors", "ignore"))
        CHECK(cudaPeekAtLastError);
}

static void synchronise(void)
{
    CHECK(cudaDeviceSynchronize);
}

static void clear_error(void)
{
    cudaGetLastError();
}

static void create_stream(void)
{
    CHECK(cudaStreamCreate, &stream);
}

static void destroy_stream(void)
{
    CHECK(cudaStreamDestroy, stream);
}

static void begin_capture(void)
{
    CHECK(cudaStreamBeginCapture, stream,
          option_is("mode", "relaxed") ? cudaStreamCaptureModeRelaxed : cudaStreamCaptureModeGlobal);
}

static void end_capture(void)
{
    cudaGraph_t graph;
    CHECK(cudaStreamEndCapture, stream, &graph);
    CHECK(cudaGraphInstantiateWithFlags, &graphs[option("graph", 0) % 2], graph, 0);
}

/* As llama.cpp does for each token. A graph that cannot be updated is instantiated anew. */
static void end_capture_and_update(void)
{
    cudaGraph_t graph;
    cudaGraphExecUpdateResultInfo result;
    CHECK(cudaStreamEndCapture, stream, &graph);
    if (cudaGraphExecUpdate(graphs[0], graph, &result) == cudaSuccess)
        return;
    cudaGetLastError();
    CHECK(cudaGraphInstantiateWithFlags, &graphs[0], graph, 0);
}

static void launch_graph(void)
{
    for (int i = 0; i < option("times", 1); i++)
        CHECK(cudaGraphLaunch, graphs[option("graph", 0) % 2], stream);
}

/* The child takes the remaining steps, unless it is a data loader, which leaves the GPU alone. */
static void fork_worker(void)
{
    int status = 0;
    fflush(stdout);
    if (fork() == 0) {
        if (option_is("as", "loader"))
            exit(0);
        return;
    }
    wait(&status);
    if (!option_is("as", "loader"))
        exit(status != 0);
}

static void give_up(void)
{
    exit(EXIT_FAILURE);
}

const struct step runtime_steps[] = {
    {"devices", "", NULL, count_devices},
    {"driver", "", NULL, start_driver},
    {"select", "gpu", NULL, select_device},
    {"enable-peer", "", NULL, enable_peer},
    {"load", "path", NULL, load_library},
    {"allocate", "mib", NULL, allocate},
    {"scratch", "mib", NULL, use_scratch},
    {"fill", "leave pieces", NULL, fill},
    {"free", "what", NULL, release},
    {"free-elsewhere", "", NULL, release_on_another_stream},
    {"copy", "bytes kind from to async pitch", prepare_copy, copy},
    {"memset", "to", prepare_destination, clear},
    {"kernel", "name to", prepare_destination, launch},
    {"sync", "", NULL, synchronise},
    {"clear-error", "", NULL, clear_error},
    {"stream", "", NULL, create_stream},
    {"destroy-stream", "", NULL, destroy_stream},
    {"capture", "mode", NULL, begin_capture},
    {"end-capture", "graph", NULL, end_capture},
    {"update-graph", "", NULL, end_capture_and_update},
    {"launch-graph", "graph times", NULL, launch_graph},
    {"abort", "", NULL, abort},
    {"exit", "", NULL, give_up},
    {"fork", "as", NULL, fork_worker},
    {NULL, NULL, NULL, NULL},
};
