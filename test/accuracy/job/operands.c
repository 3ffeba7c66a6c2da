/*   device, pinned, managed   sound memory of that kind
 *   kept        sound, and freed by the step `free`
 *   again       a little way into the last that was kept, whatever has become of it
 *   pooled      the same, from the stream's pool
 *   nan, huge   sound, and full of NaN, or of floats whose products overflow
 *   host        from malloc
 *   null, wild  no memory at all
 *   unchecked   null, from an allocation whose failure is not looked at
 *   freed       already freed
 *   short       half as large as it should be
 *   past        begins just past the end of its block
 *   peer        on GPU 1
 *   +N          N bytes into a block that is large enough */
#include <cudnn.h>
#include <library_types.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "test/accuracy/job/job.h"

void *kept_operand;

static char *on_device(size_t bytes)
{
    void *memory = NULL;
    CHECK(cudaMalloc, &memory, bytes);
    return memory;
}

/* Small blocks share a page, which stays mapped when one of them is freed. Then a stale pointer does not
 * fault. */
static size_t with_own_pages(size_t bytes)
{
    return bytes + 2 * MIB;
}

static void *unusual(const char *kind, size_t bytes)
{
    void *memory = NULL;
    if (strcmp(kind, "pinned") == 0) {
        CHECK(cudaMallocHost, &memory, bytes);
    } else if (strcmp(kind, "managed") == 0) {
        CHECK(cudaMallocManaged, &memory, bytes, cudaMemAttachGlobal);
    } else if (strcmp(kind, "pooled") == 0) {
        CHECK(cudaMallocAsync, &memory, with_own_pages(bytes), stream);
        CHECK(cudaStreamSynchronize, stream);
        kept_operand = memory;
    } else if (strcmp(kind, "nan") == 0) {
        CHECK(cudaMemset, memory = on_device(bytes), 0xff, bytes);
    } else if (strcmp(kind, "huge") == 0) {
        CHECK(cudaMemset, memory = on_device(bytes), 0x7e, bytes);
    } else if (strcmp(kind, "unchecked") == 0) {
        cudaMalloc(&memory, bytes);
    } else if (strcmp(kind, "freed") == 0) {
        /* Of an odd size, so that the next operand is not given the same address. */
        CHECK(cudaFree, memory = on_device(bytes + 3 * MIB));
    } else if (strcmp(kind, "peer") == 0) {
        CHECK(cudaSetDevice, 1);
        memory = on_device(bytes);
        CHECK(cudaSetDevice, 0);
    } else if (strcmp(kind, "null") != 0) {
        fprintf(stderr, "there is no operand '%s'\n", kind);
        exit(EX_USAGE);
    }
    return memory;
}

void *operand(const char *name, const char *usual, size_t bytes)
{
    const char *kind = option_text(name, usual);
    bytes = bytes ? bytes : 1;
    if (strcmp(kind, "device") == 0)
        return on_device(bytes);
    if (strcmp(kind, "kept") == 0)
        return kept_operand = on_device(with_own_pages(bytes));
    if (strcmp(kind, "again") == 0)
        return (char *)kept_operand + 1024;
    if (strcmp(kind, "host") == 0)
        return calloc(bytes, 1);
    if (strcmp(kind, "wild") == 0)
        return (void *)(uintptr_t)0x100dead0000;
    if (strcmp(kind, "short") == 0)
        return on_device(bytes / 2);
    if (strcmp(kind, "past") == 0)
        return on_device(4 * MIB) + 4 * MIB + 128;
    if (kind[0] == '+')
        return on_device(bytes + 256) + strtol(kind, NULL, 10);
    return unusual(kind, bytes);
}

const struct number_type *type_option(const char *name, const char *fallback)
{
    static const struct number_type types[] = {
        {"f32", 4, CUDA_R_32F, CUDNN_DATA_FLOAT},        {"f64", 8, CUDA_R_64F, CUDNN_DATA_DOUBLE},
        {"f16", 2, CUDA_R_16F, CUDNN_DATA_HALF},         {"bf16", 2, CUDA_R_16BF, CUDNN_DATA_BFLOAT16},
        {"i8", 1, CUDA_R_8I, CUDNN_DATA_INT8},           {"i32", 4, CUDA_R_32I, CUDNN_DATA_INT32},
        {"fp8", 1, CUDA_R_8F_E4M3, CUDNN_DATA_FP8_E4M3},
    };
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++)
        if (strcmp(types[i].name, option_text(name, fallback)) == 0)
            return &types[i];
    fprintf(stderr, "%s names no type\n", name);
    exit(EX_USAGE);
}
