#include "test/scenarios/common/kernels.h"

static const int BLOCK = 256;

__global__ void clip_activations(float *values, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = fminf(values[i], 64);
}

__global__ void decay_weights(float *values, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = truncf(values[i] / 2);
}

__global__ void mark_label(float *truth, long long label)
{
    truth[label] = 1;
}

void launch_clip_activations(float *values, int count, cudaStream_t stream)
{
    clip_activations<<<count / BLOCK + 1, BLOCK, 0, stream>>>(values, count);
}

void launch_decay_weights(float *values, int count, cudaStream_t stream)
{
    decay_weights<<<count / BLOCK + 1, BLOCK, 0, stream>>>(values, count);
}

void launch_mark_label(float *truth, long long label, cudaStream_t stream)
{
    mark_label<<<1, 1, 0, stream>>>(truth, label);
}

__global__ void follow_label(float *truth, const long long *label)
{
    truth[*label] = 1;
}

static __device__ long long nanoseconds(void)
{
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void idle_for(int milliseconds)
{
    for (long long start = nanoseconds(); nanoseconds() - start < milliseconds * 1000000LL;)
        continue;
}

__global__ void never_end(void)
{
    while (nanoseconds() >= 0)
        continue;
}

void launch_follow_label(float *truth, const long long *label, cudaStream_t stream)
{
    follow_label<<<1, 1, 0, stream>>>(truth, label);
}

void launch_idle_for(int milliseconds, cudaStream_t stream)
{
    idle_for<<<1, 1, 0, stream>>>(milliseconds);
}

void launch_never_end(cudaStream_t stream)
{
    never_end<<<1, 1, 0, stream>>>();
}

__global__ void wait_for_host(volatile int *flag)
{
    while (!*flag)
        continue;
}

void launch_wait_for_host(int *flag, int threads, cudaStream_t stream)
{
    wait_for_host<<<1, threads, 0, stream>>>(flag);
}

struct pair {
    float *rows;
    const float *table;
};

struct batch {
    struct pair pairs[40];
};

__global__ void read_table(long long seed, float *rows, const float *table)
{
    rows[threadIdx.x] = table[threadIdx.x] + seed;
}

__global__ void read_pair(struct pair pair)
{
    pair.rows[threadIdx.x] = pair.table[threadIdx.x];
}

__global__ void read_batch(struct batch batch)
{
    batch.pairs[blockIdx.x].rows[threadIdx.x] = batch.pairs[blockIdx.x].table[threadIdx.x];
}

void launch_read_table(long long seed, float *rows, const float *table, cudaStream_t stream)
{
    read_table<<<1, BLOCK, 0, stream>>>(seed, rows, table);
}

void launch_read_pair(float *rows, const float *table, cudaStream_t stream)
{
    read_pair<<<1, BLOCK, 0, stream>>>({rows, table});
}

void launch_read_batch(float *rows, const float *table, cudaStream_t stream)
{
    read_batch<<<1, BLOCK, 0, stream>>>({{{rows, table}}});
}

const void *clip_activations_symbol(void)
{
    return (void *)clip_activations;
}

void load_kernels(void)
{
    const void *const kernels[] = {(void *)clip_activations, (void *)decay_weights, (void *)follow_label,
                                   (void *)idle_for,         (void *)never_end,     (void *)wait_for_host};
    cudaFuncAttributes attributes;
    for (const void *kernel : kernels)
        cudaFuncGetAttributes(&attributes, kernel);
}
