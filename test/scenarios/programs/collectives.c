/* One rank of a job that does what its arguments say, in order:
 *   collectives ranks=3 init 5xall-reduce=1024 1:exit=7 all-reduce sync print destroy
 * `ranks=N`, if it comes first, starts N ranks and waits for them all. Otherwise a launcher has set RANK and
 * WORLD_SIZE, or Slurm's variables, and ID_FILE if another job has used this working folder.
 * A step is [RANK:|^RANK:][TIMESx]NAME[=NUMBER]: for that rank only, or for all others. NUMBER defaults to 1.
 * A failure ends the rank with status 1, unless it follows `carry-on`. */
#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "test/scenarios/common/job.h"
#include "test/scenarios/common/nccl_library.h"

enum { MAX_COMMUNICATORS = 1024, FLOATS = 1 << 16, SHOWN = 8 };

static int rank, size, type = NCCL_FLOAT32, reduction, root, made;
static size_t transfer_count = 1;
static bool carries_on;
static void *communicators[MAX_COMMUNICATORS], **current = communicators;
static float *input, *output;
static cudaStream_t stream;
static cudaGraphExec_t graph;

static void check(const char *what, int status)
{
    if (carries_on)
        succeeded(what, status);
    else
        require(what, status);
}

static int settled(int status, void *communicator)
{
    while (status == NCCL_IN_PROGRESS && usleep(1000) == 0)
        check("ncclCommGetAsyncError", NCCL(ncclCommGetAsyncError, communicator, &status));
    return status;
}

#define CALL(name, ...) check(#name, settled(NCCL(name, __VA_ARGS__), *current))

/* Element i of each rank's input is 10 * rank + i + 1. */
static void start(int device)
{
    if (stream)
        return;
    int count;
    require("cudaGetDeviceCount", cudaGetDeviceCount(&count));
    require("cudaSetDevice", cudaSetDevice(device % count));
    require("cudaStreamCreate", cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    static float values[FLOATS];
    for (int i = 0; i < FLOATS; i++)
        values[i] = (float)(10 * rank + i + 1);
    require("cudaMalloc", cudaMalloc((void **)&input, 2 * sizeof values));
    require("cudaMemcpy", cudaMemcpy(input, values, sizeof values, cudaMemcpyHostToDevice));
    output = input + FLOATS;
    require("cudaMemset", cudaMemset(output, 0, sizeof values));
    require("cudaDeviceSynchronize", cudaDeviceSynchronize());
}

/* Makes it the current one. */
static void **next_communicator(void)
{
    start(rank);
    return current = &communicators[made++ % MAX_COMMUNICATORS];
}

#define STEP(name) static void step_##name(__attribute__((unused)) int number)

/* Skips the scenario on a machine with fewer. */
STEP(gpus)
{
    int count;
    require("cudaGetDeviceCount", cudaGetDeviceCount(&count));
    char reason[64];
    snprintf(reason, sizeof reason, "this needs %d GPUs, and the machine has %d", number, count);
    if (count < number)
        cannot_run(reason);
}

STEP(init)
{
    void **answer = next_communicator();
    check("ncclCommInitRank", NCCL(ncclCommInitRank, answer, size, nccl_shared_id(rank), rank));
}

STEP(init_non_blocking)
{
    struct nccl_config config = nccl_non_blocking();
    void **answer = next_communicator();
    int status = NCCL(ncclCommInitRankConfig, answer, size, nccl_shared_id(rank), rank, &config);
    check("ncclCommInitRankConfig", settled(status, *answer));
}

STEP(init_scalable)
{
    struct nccl_id id = nccl_shared_id(rank);
    void **answer = next_communicator();
    check("ncclCommInitRankScalable", NCCL(ncclCommInitRankScalable, answer, size, rank, 1, &id, NULL));
}

STEP(init_all)
{
    void **answers = next_communicator();
    made += number - 1;
    check("ncclCommInitAll", NCCL(ncclCommInitAll, answers, number, NULL));
}

/* NUMBER is the colour, and -1 is none. */
STEP(split)
{
    void *parent = *current, **answer = next_communicator();
    check("ncclCommSplit", settled(NCCL(ncclCommSplit, parent, number, rank, answer, NULL), parent));
}

STEP(shrink)
{
    void *parent = *current, **answer = next_communicator();
    check("ncclCommShrink", settled(NCCL(ncclCommShrink, parent, &number, 1, answer, NULL, 0), parent));
}

#define BUFFERS input, output, (size_t)number, type

/* clang-format off */
STEP(device) { start(number); }
STEP(use) { current = &communicators[number]; }
STEP(type) { type = number; }
STEP(reduction) { reduction = number; }
STEP(root) { root = number; }
STEP(count) { transfer_count = (size_t)number; }
STEP(carry_on) { carries_on = true; }
STEP(all_reduce) { CALL(ncclAllReduce, BUFFERS, reduction, *current, stream); }
STEP(all_reduce_config) { CALL(ncclAllReduceConfig, BUFFERS, reduction, *current, stream, NULL); }
STEP(reduce_scatter) { CALL(ncclReduceScatter, BUFFERS, reduction, *current, stream); }
STEP(reduce) { CALL(ncclReduce, BUFFERS, reduction, root, *current, stream); }
STEP(broadcast) { CALL(ncclBroadcast, BUFFERS, root, *current, stream); }
STEP(bcast) { CALL(ncclBcast, input, (size_t)number, type, root, *current, stream); }
STEP(gather) { CALL(ncclGather, BUFFERS, root, *current, stream); }
STEP(scatter) { CALL(ncclScatter, BUFFERS, root, *current, stream); }
STEP(all_gather) { CALL(ncclAllGather, BUFFERS, *current, stream); }
STEP(all_to_all) { CALL(ncclAlltoAll, BUFFERS, *current, stream); }
STEP(send) { CALL(ncclSend, input, transfer_count, type, number, *current, stream); }
STEP(receive) { CALL(ncclRecv, output, transfer_count, type, number, *current, stream); }
STEP(group) { check("ncclGroupStart", NCCL(ncclGroupStart)); }
STEP(end) { check("ncclGroupEnd", settled(NCCL(ncclGroupEnd), *current)); }
STEP(finalize) { CALL(ncclCommFinalize, *current); }
STEP(destroy) { check("ncclCommDestroy", NCCL(ncclCommDestroy, *current)); }
STEP(abort) { check("ncclCommAbort", NCCL(ncclCommAbort, *current)); }
STEP(sync) { check("cudaStreamSynchronize", cudaStreamSynchronize(stream)); }
STEP(query) { printf("%d: %s\n", rank, cudaStreamQuery(stream) == cudaErrorNotReady ? "busy" : "idle"); }
STEP(capture) { check("cudaStreamBeginCapture", cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); }
STEP(launch) { check("cudaGraphLaunch", cudaGraphLaunch(graph, stream)); }
STEP(memset) { check("cudaMemsetAsync", cudaMemsetAsync(output, 0, sizeof *output, stream)); }
STEP(out_of_memory) { check("cudaMalloc", cudaMalloc(&(void *){NULL}, (size_t)1 << 46)); }
STEP(sleep) { usleep(1000U * (unsigned)number); }
STEP(stall) { pause(); }
STEP(say) { printf("%d: at %d\n", rank, number); }
STEP(exit) { exit(number); }
STEP(kill) { raise(number); }
/* clang-format on */

STEP(end_capture)
{
    cudaGraph_t captured;
    check("cudaStreamEndCapture", cudaStreamEndCapture(stream, &captured));
    check("cudaGraphInstantiate", cudaGraphInstantiateWithFlags(&graph, captured, 0));
}

/* Waits for the stream as a framework's watchdog does: for NUMBER milliseconds, or until NCCL has an error.
 */
STEP(watch)
{
    for (int waited = 0; cudaStreamQuery(stream) == cudaErrorNotReady; waited += 10) {
        int error = 0;
        check("ncclCommGetAsyncError", NCCL(ncclCommGetAsyncError, *current, &error));
        if (error || waited >= number) {
            check(error ? "the communicator" : "the wait", error ?: -1);
            return;
        }
        usleep(10000);
    }
}

/* The launcher makes this file once so many ranks have ended. */
static const char *reaped_path(int count)
{
    static char path[256];
    snprintf(path, sizeof path, "%s-reaped-%d", getenv("ID_FILE") ?: "nccl-id", count);
    return path;
}

STEP(outlive)
{
    while (access(reaped_path(number), F_OK) != 0)
        usleep(5000);
}

/* The first NUMBER outputs. */
STEP(print)
{
    float values[SHOWN];
    step_sync(0);
    require("cudaMemcpy", cudaMemcpy(values, output, sizeof values, cudaMemcpyDeviceToHost));
    printf("%d:", rank);
    for (int i = 0; i < number && i < SHOWN; i++)
        printf(" %g", values[i]);
    printf("\n");
}

static const struct step {
    const char *name; /* with _ where the argument has - */
    void (*run)(int number);
} steps[] = {
#define ROW(name)          \
    {                      \
#name, step_##name \
    }
    ROW(gpus),
    ROW(init),
    ROW(init_non_blocking),
    ROW(init_scalable),
    ROW(init_all),
    ROW(split),
    ROW(shrink),
    ROW(device),
    ROW(use),
    ROW(type),
    ROW(reduction),
    ROW(root),
    ROW(count),
    ROW(carry_on),
    ROW(all_reduce),
    ROW(all_reduce_config),
    ROW(reduce_scatter),
    ROW(reduce),
    ROW(broadcast),
    ROW(bcast),
    ROW(gather),
    ROW(scatter),
    ROW(all_gather),
    ROW(all_to_all),
    ROW(send),
    ROW(receive),
    ROW(group),
    ROW(end),
    ROW(finalize),
    ROW(destroy),
    ROW(abort),
    ROW(sync),
    ROW(query),
    ROW(watch),
    ROW(print),
    ROW(capture),
    ROW(end_capture),
    ROW(launch),
    ROW(memset),
    ROW(out_of_memory),
    ROW(sleep),
    ROW(stall),
    ROW(outlive),
    ROW(say),
    ROW(exit),
    ROW(kill),
};

static int number_in(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static const struct step *find_step(char *name)
{
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (strcmp(steps[i].name, name) == 0)
            return &steps[i];
    fprintf(stderr, "collectives: no step is called '%s'\n", name);
    exit(EX_USAGE);
}

static void run_step(char *text)
{
    char *colon = strchr(text, ':');
    if (colon) {
        bool is_for_others = *text == '^';
        if ((number_in(text + is_for_others) == rank) == is_for_others)
            return;
        text = colon + 1;
    }
    char *after_times;
    long times = strtol(text, &after_times, 10);
    if (after_times == text)
        times = 1;
    else
        text = after_times + 1;
    const struct step *step = find_step(strsep(&text, "="));
    while (times-- > 0)
        step->run(text ? number_in(text) : 1);
}

static void set_number(const char *variable, const char *format, int number)
{
    char text[32];
    snprintf(text, sizeof text, format, number);
    setenv(variable, text, 1);
}

/* Returns the status of the first rank that failed. */
static int launch(int count, char **arguments)
{
    set_number("WORLD_SIZE", "%d", count);
    set_number("ID_FILE", "nccl-id-%d", getpid());
    /* Like a real launcher, it outlasts its ranks when the job is told to stop. */
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    for (int i = 0; i < count; i++) {
        set_number("RANK", "%d", i);
        if (fork() == 0) {
            sigprocmask(SIG_UNBLOCK, &stop, NULL);
            execv("/proc/self/exe", arguments);
            _exit(EX_OSERR);
        }
    }
    int first = 0, reaped = 0;
    for (int status; wait(&status) > 0;) {
        first = first ?: status;
        close(creat(reaped_path(++reaped), 0600));
    }
    return WIFSIGNALED(first) ? 128 + WTERMSIG(first) : WEXITSTATUS(first);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 1 && strncmp(argv[1], "ranks=", strlen("ranks=")) == 0) {
        int count = number_in(argv[1] + strlen("ranks="));
        argv[1] = argv[0];
        return launch(count, argv + 1);
    }
    rank = number_in(getenv("RANK") ?: getenv("SLURM_PROCID") ?: "0");
    size = number_in(getenv("WORLD_SIZE") ?: getenv("SLURM_NTASKS") ?: "1");
    for (int i = 1; i < argc; i++)
        run_step(argv[i]);
    return 0;
}
