/* Many threads make calls and then stay idle, and after them one product fails.
 *   threads=N, calls=N  how many, and how many calls each makes
 *   story=lda           the product has a bad leading dimension
 *   story=freed         one more thread allocates its input and frees it
 *   timed=yes           prints how many milliseconds the product took */
#include "test/scenarios/common/job.h"
#include "test/scenarios/common/options.h"

#include <cublas_v2.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "record/clock.h"

#define REQUIRE(function, ...) require(#function, function(__VA_ARGS__))

enum { SIDE = 1024, FLOATS = SIDE * SIDE };

static pthread_barrier_t all_have_called;

static void *call_and_idle(void *unused)
{
    for (int calls = option("calls", 1); calls > 0; calls--)
        REQUIRE(cudaFree, NULL);
    pthread_barrier_wait(&all_have_called);
    pause();
    return unused;
}

static void *allocate_and_free(void *input)
{
    REQUIRE(cudaMalloc, input, FLOATS * sizeof(float));
    REQUIRE(cudaFree, *(void **)input);
    return NULL;
}

static void gather_crowd(int count)
{
    pthread_t thread;
    pthread_barrier_init(&all_have_called, NULL, count + 1);
    for (int i = 0; i < count; i++)
        REQUIRE(pthread_create, &thread, NULL, call_and_idle, NULL);
    pthread_barrier_wait(&all_have_called);
}

int main(int argc, char **argv)
{
    (void)argc;
    options_parse(argv, "threads calls story timed");
    const float one = 1, zero = 0;
    float *a = device_floats(FLOATS), *b = device_floats(SIDE), *c = device_floats(SIDE);
    cublasHandle_t handle;
    REQUIRE(cublasCreate, &handle);
    gather_crowd(option("threads", 1));

    if (option_is("story", "freed")) {
        pthread_t thread;
        REQUIRE(pthread_create, &thread, NULL, allocate_and_free, &a);
        pthread_join(thread, NULL);
    }
    int lda = option_is("story", "lda") ? 1 : SIDE;
    int64_t began = clock_now();
    succeeded("cublasSgemm", cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, 1, SIDE, &one, a, lda, b,
                                         SIDE, &zero, c, SIDE));
    if (option_is("timed", "yes"))
        printf("%.1f\n", (double)(clock_now() - began) / MILLISECOND);
    return !succeeded("cudaDeviceSynchronize", cudaDeviceSynchronize());
}
