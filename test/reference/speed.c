/* Measures the reference behind a reader that is as slow as the real one. A benchmark, not a test. */
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "probes/reference/run.h"
#include "record/call/spec.h"

#define SECONDS_PER_READ 100e-6
#define SECONDS_PER_BYTE 1e-9
#define OPERAND_SHIFT 56
#define MATRICES ((uint64_t)1 << 55)

static struct call call;
static long reads;

static void fill(uint64_t address, void *buffer, size_t size)
{
    enum operand operand = (address >> OPERAND_SHIFT) - 1;
    bool is_pointer_array = call.kind == CALL_GEMM && call.gemm.batching == BATCHING_POINTERS &&
                            operand <= OPERAND_C && !(address & MATRICES);
    if (!is_pointer_array) {
        /* A small positive number in every floating-point type. */
        memset(buffer, operand == OPERAND_BETA ? 0 : 0x30, size);
        return;
    }
    uint64_t base = (uint64_t)(operand + 1) << OPERAND_SHIFT;
    uint64_t matrix_bytes =
        gemm_span(&call.gemm, operand) * type_size(gemm_matrix(&call.gemm, operand)->type);
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)buffer)[i] = base + MATRICES + ((address - base) / sizeof(uint64_t) + i) * matrix_bytes;
}

static bool read_slowly(void *context, enum memory_space space, uint64_t address, void *buffer, size_t size)
{
    (void)context, (void)space;
    double end = reference_clock() + SECONDS_PER_READ + SECONDS_PER_BYTE * (double)size;
    fill(address, buffer, size);
    reads++;
    while (reference_clock() < end)
        continue;
    return true;
}

static double time_plain_dgemm(int m, int n, int k)
{
    size_t count = (size_t)m * k + (size_t)k * n + (size_t)m * n;
    double *a = malloc(count * sizeof *a);
    if (!a)
        abort();
    for (size_t i = 0; i < count; i++)
        a[i] = 1;
    double *b = a + (size_t)m * k, *c = b + (size_t)k * n;
    double start = reference_clock();
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, m, b, k, 0, c, m);
    double seconds = reference_clock() - start;
    free(a);
    return seconds;
}

int main(int argc, char **argv)
{
    char message[256] = "";
    struct text error = TEXT_OVER(message);
    if (argc != 3 || !spec_parse(argv[2], &call, &error)) {
        fprintf(stderr, "usage: speed SECONDS SPEC\n%s\n", message);
        return 2;
    }
    struct memory_reader reader = {read_slowly, NULL};
    struct reference_request request = {
        .call = &call, .reader = &reader, .seconds = strtod(argv[1], NULL), .memory_limit = 256 << 20};
    for (int operand = 0; operand < OPERAND_SCALE_A; operand++)
        request.addresses[operand] = (uint64_t)(operand + 1) << OPERAND_SHIFT;

    struct reference_result result;
    double start = reference_clock();
    reference_run(&request, &result);
    double seconds = reference_clock() - start;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%.3f s, share %.3g, %ld reads, %ld MiB", seconds, result.share, reads, usage.ru_maxrss >> 10);
    if (call.kind == CALL_GEMM && call.gemm.batch == 1 && result.share == 1)
        printf(", %.0f%% of dgemm's speed",
               100 * time_plain_dgemm((int)call.gemm.m, (int)call.gemm.n, (int)call.gemm.k) / seconds);
    printf(" %s\n", result.detail);
    return result.outcome != REFERENCE_OK;
}
