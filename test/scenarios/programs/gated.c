/* Queues work behind a gate that only this thread opens, as XLA does to time it.
 *   gate=block|callback   a kernel of many threads, or a host callback (a kernel of one thread)
 *   rounds=N              how often (1)
 *   fault=behind|after    a kernel reads a label that is out of range, behind the last gate or once it is
 * open then=gemm             ends with one more GEMM reset=yes             does everything twice, with a
 * device reset in between One GEMM comes first, and one of the same shape is behind each gate. */
#include "test/scenarios/common/job.h"
#include "test/scenarios/common/kernels.h"
#include "test/scenarios/common/options.h"

#include <cublas_v2.h>
#include <unistd.h>

#define REQUIRE(function, ...) require(#function, function(__VA_ARGS__))

enum { SIZE = 16, COUNT = SIZE * SIZE, BLOCK_THREADS = 64 };

struct job {
    cudaStream_t stream;
    cublasHandle_t cublas;
    float *input, *output;
    long long *bad_label;
    int *flag;
};

static struct job start(void)
{
    const long long bad = 1LL << 42;
    struct job job = {.input = device_floats(COUNT), .output = device_floats(COUNT)};
    REQUIRE(cudaStreamCreateWithFlags, &job.stream, cudaStreamNonBlocking);
    REQUIRE(cublasCreate, &job.cublas);
    REQUIRE(cublasSetStream, job.cublas, job.stream);
    REQUIRE(cudaMallocHost, (void **)&job.flag, sizeof *job.flag);
    REQUIRE(cudaMalloc, (void **)&job.bad_label, sizeof bad);
    REQUIRE(cudaMemcpy, job.bad_label, &bad, sizeof bad, cudaMemcpyHostToDevice);
    load_kernels();
    return job;
}

static void multiply(const struct job *job)
{
    const float one = 1, zero = 0;
    REQUIRE(cublasSgemm, job->cublas, CUBLAS_OP_N, CUBLAS_OP_N, SIZE, SIZE, SIZE, &one, job->input, SIZE,
            job->input, SIZE, &zero, job->output, SIZE);
}

static void wait_on_host(void *flag)
{
    while (!__atomic_load_n((int *)flag, __ATOMIC_ACQUIRE))
        usleep(100);
}

static void close_gate(const struct job *job)
{
    *job->flag = 0;
    if (option_is("gate", "callback"))
        REQUIRE(cudaLaunchHostFunc, job->stream, wait_on_host, job->flag);
    else
        launch_wait_for_host(job->flag, option_is("gate", "block") ? BLOCK_THREADS : 1, job->stream);
}

static void run_round(const struct job *job, bool faults)
{
    close_gate(job);
    multiply(job);
    launch_clip_activations(job->output, COUNT, job->stream);
    if (faults)
        launch_follow_label(job->output, job->bad_label, job->stream);
    launch_decay_weights(job->output, COUNT, job->stream);
    __atomic_store_n(job->flag, 1, __ATOMIC_RELEASE);
    REQUIRE(cudaStreamSynchronize, job->stream);
}

static void run(void)
{
    struct job job = start();
    /* cuBLAS loads its kernel at the first call, and that may wait for all running work. */
    multiply(&job);
    for (int left = option("rounds", 1); left > 0; left--)
        run_round(&job, left == 1 && option_is("fault", "behind"));
    if (option_is("fault", "after"))
        launch_follow_label(job.output, job.bad_label, job.stream);
    if (option_is("then", "gemm"))
        multiply(&job);
    REQUIRE(cudaStreamSynchronize, job.stream);
    print_checksum(job.output, COUNT);
    REQUIRE(cublasDestroy, job.cublas);
}

int main(int argc, char **argv)
{
    (void)argc;
    options_parse(argv, "gate rounds fault then reset");
    if (option_is("reset", "yes")) {
        run();
        require("cudaDeviceReset", cudaDeviceReset());
    }
    run();
    return 0;
}
