/* Experiments whose outcome only a real GPU knows. They print what happened, and questions.py explains them.
 *   first=sync|stream|event|launch   makes that the first CUDA call of a new thread
 *   operand=short|freed|host         a GEMM on such an operand of 1 KiB
 *   after=fault                      asks the driver on a second thread what cutriage would
 *   after=fork                       whether a mark still arrives
 *   cost=marks                       what a mark and cuFuncGetParamInfo take */
#include "test/scenarios/common/job.h"
#include "test/scenarios/common/kernels.h"
#include "test/scenarios/common/options.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SIDE = 16, COUNT = SIDE * SIDE, PAGE = 4096, REPEATS = 2000, LOG_SIZE = 25600 };

/* Looked up, so that the program also starts on a driver that lacks the function. */
#define DRIVER(name) ((__typeof__(&(name)))driver_function(#name))
#define SHOW(name, ...) printf("%s gives %d\n", #name, DRIVER(name)(__VA_ARGS__))

static float *values;
static CUcontext context;
static cudaEvent_t event;

static int absent(void)
{
    return CUDA_ERROR_NOT_FOUND;
}

static void *driver_function(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name) ?: (void *)absent;
}

static void on_new_thread(void *(*work)(void *))
{
    pthread_t thread;
    require("pthread_create", pthread_create(&thread, NULL, work, NULL));
    pthread_join(thread, NULL);
}

static void *make_first_call(void *unused)
{
    cudaStream_t stream;
    if (option_is("first", "sync"))
        require("cudaStreamSynchronize", cudaStreamSynchronize(0));
    else if (option_is("first", "stream"))
        require("cudaStreamCreate", cudaStreamCreate(&stream));
    else if (option_is("first", "event"))
        require("cudaEventQuery", cudaEventQuery(event));
    else
        launch_clip_activations(values, COUNT, 0);
    require("cudaGetLastError", cudaGetLastError());
    return unused;
}

static void multiply_bad_operand(void)
{
    const float one = 1, zero = 0;
    cublasHandle_t handle;
    require("cublasCreate", cublasCreate(&handle));
    float *result = device_floats(COUNT), *host = host_floats(COUNT), *a = host;
    if (option_is("operand", "short")) {
        a = device_floats(COUNT / 2);
    } else if (option_is("operand", "freed")) {
        a = device_floats(COUNT);
        require("cudaFree", cudaFree(a));
    }
    int status = cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, a, SIDE, values, SIDE,
                             &zero, result, SIDE);
    printf("the GEMM gives %d, ", status);
    printf("and the synchronisation %d\n", cudaDeviceSynchronize());
    free(host);
}

static void print_driver_log(void)
{
    static char text[LOG_SIZE];
    size_t size = sizeof text;
    int (*dump)(void *, char *, size_t *, unsigned) = driver_function("cuLogsDumpToMemory");
    int status = dump(NULL, text, &size, 0);
    printf("cuLogsDumpToMemory gives %d\n%s", status, text);
}

static void *query_dead_context(void *unused)
{
    CUdeviceptr address = (CUdeviceptr)values, base;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    CUstreamCaptureStatus capture;
    CUstream stream = NULL;
    size_t size, total;
    unsigned flags, type;
    int number;
    float copy;
    print_driver_log();
    SHOW(cuCtxSetCurrent, context);
    SHOW(cuCtxGetDevice, &number);
    SHOW(cuDeviceGetAttribute, &number, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
    SHOW(cuDevicePrimaryCtxGetState, 0, &flags, &number);
    SHOW(cuStreamIsCapturing, NULL, &capture);
    SHOW(cuStreamQuery, NULL);
    SHOW(cuEventQuery, event);
    SHOW(cuMemGetInfo_v2, &size, &total);
    SHOW(cuMemGetAddressRange_v2, &base, &size, address);
    SHOW(cuPointerGetAttributes, 1, &attribute, (void *[]){&type}, address);
    SHOW(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    SHOW(cuMemcpyDtoHAsync_v2, &copy, address, sizeof copy, stream);
    return unused;
}

static void fault_and_query(void)
{
    require("cuCtxGetCurrent", DRIVER(cuCtxGetCurrent)(&context));
    launch_mark_label(values, 1LL << 40, 0);
    printf("the synchronisation gives %d\n", cudaDeviceSynchronize());
    fflush(stdout);
    on_new_thread(query_dead_context);
}

/* A page of the host's that the GPU can write to. */
static volatile uint32_t *make_board(CUdeviceptr *on_device)
{
    uint32_t *board = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require("cuMemHostRegister", DRIVER(cuMemHostRegister_v2)(board, PAGE, CU_MEMHOSTREGISTER_DEVICEMAP));
    require("cuMemHostGetDevicePointer", DRIVER(cuMemHostGetDevicePointer_v2)(on_device, board, 0));
    return board;
}

/* Written to while a child shares it, a private page moves. The question is whether the GPU follows. */
static void mark_after_fork(void)
{
    CUdeviceptr address;
    volatile uint32_t *board = make_board(&address);
    int gate[2];
    require("pipe", pipe(gate));
    if (fork() == 0) {
        close(gate[1]);
        _exit((int)read(gate[0], &(char){0}, 1));
    }
    board[1] = 1;
    require("cuStreamWriteValue32", DRIVER(cuStreamWriteValue32_v2)(NULL, address, 7, 0));
    require("cudaDeviceSynchronize", cudaDeviceSynchronize());
    printf("a mark on an ordinary private page %s after a fork\n", board[0] == 7 ? "arrives" : "is lost");
    close(gate[1]);
    wait(NULL);
}

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void time_marks(void)
{
    CUdeviceptr address;
    __typeof__(&cuStreamWriteValue32_v2) mark = DRIVER(cuStreamWriteValue32_v2);
    make_board(&address);
    double start = nanoseconds();
    for (int i = 0; i < REPEATS; i++)
        mark(NULL, address, i, 0);
    printf("a mark takes the host %.0f ns\n", (nanoseconds() - start) / REPEATS);
    require("cudaDeviceSynchronize", cudaDeviceSynchronize());
}

static void time_parameter_query(void)
{
    int (*get_info)(void *, size_t, size_t *, size_t *) = driver_function("cuFuncGetParamInfo");
    size_t offset, size;
    cudaFunction_t function;
    cudaStream_t stream;
    cudaGraph_t graph;
    require("cudaGetFuncBySymbol", cudaGetFuncBySymbol(&function, clip_activations_symbol()));
    int status = 0;
    double start = nanoseconds();
    for (int i = 0; i < REPEATS; i++)
        status = get_info(function, 0, &offset, &size);
    printf("cuFuncGetParamInfo gives %d in %.0f ns\n", status, (nanoseconds() - start) / REPEATS);
    require("cudaStreamCreate", cudaStreamCreate(&stream));
    require("cudaStreamBeginCapture", cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_clip_activations(values, COUNT, stream);
    printf("in a capture it gives %d, ", get_info(function, 0, &offset, &size));
    printf("and the capture ends with %d\n", cudaStreamEndCapture(stream, &graph));
}

int main(int argc, char **argv)
{
    (void)argc;
    options_parse(argv, "first operand after cost");
    values = device_floats(COUNT);
    require("cudaEventCreate", cudaEventCreate(&event));
    if (*option_text("first", ""))
        on_new_thread(make_first_call);
    if (*option_text("operand", ""))
        multiply_bad_operand();
    if (option_is("after", "fault"))
        fault_and_query();
    if (option_is("after", "fork"))
        mark_after_fork();
    if (option_is("cost", "marks")) {
        time_marks();
        time_parameter_query();
    }
    return 0;
}
