/* A first-fit caching allocator that reports as PyTorch's does. Only one thread at a time may use a GPU. */
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <string.h>

#include "test/allocator/mock_c10.h"

enum { GPUS = 2, PIECES_MAX = 4096, ROUNDING = 512, LEAST_SEGMENT = 20 << 20 };

/* A segment's pieces follow each other in the list. */
struct piece {
    char *address, *segment;
    size_t size;
    bool is_used;
};

static struct pool {
    struct piece pieces[PIECES_MAX];
    size_t count, allocated, reserved, limit;
    bool skips_report;
} pools[GPUS];

static void report(int gpu, void *address, int64_t size)
{
    struct pool *pool = &pools[gpu];
    pool->allocated += (size_t)size;
    if (!pool->skips_report)
        report_usage(address, size, pool->allocated, pool->reserved,
                     (struct device){DEVICE_CUDA, (int8_t)gpu});
    pool->skips_report = false;
}

static void remove_piece(struct pool *pool, size_t index)
{
    memmove(pool->pieces + index, pool->pieces + index + 1, (--pool->count - index) * sizeof *pool->pieces);
}

static bool add_segment(struct pool *pool, size_t size)
{
    void *segment;
    if (size < LEAST_SEGMENT)
        size = LEAST_SEGMENT;
    if (pool->limit && pool->reserved + size > pool->limit)
        return false;
    if (cudaMalloc(&segment, size) != cudaSuccess) {
        cudaGetLastError();
        return false;
    }
    pool->pieces[pool->count++] = (struct piece){segment, segment, size, false};
    pool->reserved += size;
    return true;
}

void pool_empty_cache(int gpu)
{
    struct pool *pool = &pools[gpu];
    for (size_t i = pool->count; i-- > 0;) {
        const struct piece *piece = &pool->pieces[i];
        bool is_last = i + 1 == pool->count || piece[1].segment != piece->segment;
        if (piece->is_used || piece->address != piece->segment || !is_last)
            continue;
        cudaFree(piece->segment);
        pool->reserved -= piece->size;
        remove_piece(pool, i);
    }
}

static struct piece *find_room(int gpu, size_t size)
{
    struct pool *pool = &pools[gpu];
    for (struct piece *piece = pool->pieces; piece < pool->pieces + pool->count; piece++)
        if (!piece->is_used && piece->size >= size)
            return piece;
    cudaSetDevice(gpu);
    if (!add_segment(pool, size)) {
        pool_empty_cache(gpu);
        if (!add_segment(pool, size))
            return NULL;
    }
    return &pool->pieces[pool->count - 1];
}

static char *take(int gpu, size_t size)
{
    struct pool *pool = &pools[gpu];
    struct piece *piece = find_room(gpu, size);
    if (!piece) {
        report_refusal((int64_t)size, pool->allocated, pool->reserved,
                       (struct device){DEVICE_CUDA, (int8_t)gpu});
        return NULL;
    }
    if (piece->size > size) {
        memmove(piece + 1, piece, (size_t)(pool->pieces + pool->count++ - piece) * sizeof *piece);
        piece[1].address += size;
        piece[1].size -= size;
    }
    piece->size = size;
    piece->is_used = true;
    return piece->address;
}

void *pool_allocate(int gpu, size_t size)
{
    size = (size + ROUNDING - 1) / ROUNDING * ROUNDING;
    void *address = take(gpu, size);
    if (address)
        report(gpu, address, (int64_t)size);
    return address;
}

static void merge_with_next(struct pool *pool, size_t index)
{
    struct piece *piece = &pool->pieces[index];
    if (index + 1 >= pool->count || piece->is_used || piece[1].is_used || piece[1].segment != piece->segment)
        return;
    piece->size += piece[1].size;
    remove_piece(pool, index + 1);
}

void pool_free(int gpu, void *address)
{
    struct pool *pool = &pools[gpu];
    size_t index = 0;
    while (pool->pieces[index].address != address)
        index++;
    pool->pieces[index].is_used = false;
    report(gpu, address, -(int64_t)pool->pieces[index].size);
    merge_with_next(pool, index);
    if (index > 0)
        merge_with_next(pool, index - 1);
}

size_t pool_allocated(int gpu)
{
    return pools[gpu].allocated;
}

void pool_set_limit(int gpu, size_t limit)
{
    pools[gpu].limit = limit;
}

void pool_skip_next_report(int gpu)
{
    pools[gpu].skips_report = true;
}

void pool_report_cpu_tensor(size_t size)
{
    report_usage(pools, (int64_t)size, size, 0, (struct device){DEVICE_CPU, -1});
}

void pool_churn(int gpu, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        void *first = pool_allocate(gpu, ROUNDING * (size_t)(1 + round % 7));
        void *second = pool_allocate(gpu, ROUNDING * (size_t)(1 + round % 5));
        pool_free(gpu, first);
        pool_free(gpu, second);
    }
}

void pool_hoard(int gpu, size_t count)
{
    char *start = take(gpu, count * ROUNDING);
    for (size_t i = 0; start && i < count; i++)
        report(gpu, start + i * ROUNDING, ROUNDING);
}
