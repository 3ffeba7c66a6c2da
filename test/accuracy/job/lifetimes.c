/* The steps for memory that does not simply live from cudaMalloc to cudaFree. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/accuracy/job/job.h"

/* The job does not link the driver, so that it also starts where there is none. */
#define DRIVER_AS(name, ...) \
    check(#name, ((__typeof__(name) *)dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))(__VA_ARGS__))
#define DRIVER(name, ...) DRIVER_AS(name, __VA_ARGS__)

#define BLOCK_BYTES (8 * MIB)

static cudaIpcMemHandle_t exported;
static CUcontext context;

static void keep(void)
{
    if (option_is("from", "pool"))
        CHECK(cudaMallocAsync, &kept_operand, option("bytes", BLOCK_BYTES), stream);
    else
        CHECK(cudaMalloc, &kept_operand, option("bytes", BLOCK_BYTES));
}

static void free_in_stream(void)
{
    CHECK(cudaFreeAsync, kept_operand, stream);
}

/* It must come before any use of CUDA. The child lives until the job ends, and so closes its socket. */
static void start_exporter(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        abort();
    if (fork() != 0) {
        close(ends[1]);
        if (read(ends[0], &exported, sizeof exported) != sizeof exported)
            abort();
        return;
    }
    close(ends[0]);
    CHECK(cudaIpcGetMemHandle, &exported, operand("what", "device", BLOCK_BYTES));
    bool sent = write(ends[1], &exported, sizeof exported) == sizeof exported;
    _exit(sent && read(ends[1], &exported, 1) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void import(void)
{
    CHECK(cudaIpcOpenMemHandle, &kept_operand, exported, cudaIpcMemLazyEnablePeerAccess);
}

static void create_context(void)
{
    DRIVER(cuInit, 0);
#if CUDA_VERSION >= 13000
    DRIVER(cuCtxCreate, &context, NULL, 0, 0);
#else
    DRIVER(cuCtxCreate, &context, 0, 0);
#endif
}

static void destroy_context(void)
{
    DRIVER(cuCtxDestroy, context);
}

static void retain_primary(void)
{
    DRIVER(cuInit, 0);
    DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
    DRIVER(cuCtxSetCurrent, context);
}

static void release_primary(void)
{
    DRIVER(cuDevicePrimaryCtxRelease, 0);
}

const struct step lifetime_steps[] = {
    {"keep", "from bytes", NULL, keep},
    {"free-in-stream", "", NULL, free_in_stream},
    {"exporter", "what", NULL, start_exporter},
    {"import", "", NULL, import},
    {"create-context", "", NULL, create_context},
    {"destroy-context", "", NULL, destroy_context},
    {"retain-primary", "", NULL, retain_primary},
    {"release-primary", "", NULL, release_primary},
    {NULL, NULL, NULL, NULL},
};
