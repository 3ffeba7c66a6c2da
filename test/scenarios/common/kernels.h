/* Each function launches the kernel of the same name, less the prefix. */
#ifndef SCENARIOS_KERNELS_H
#define SCENARIOS_KERNELS_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

void launch_clip_activations(float *values, int count, cudaStream_t stream);
void launch_decay_weights(float *values, int count, cudaStream_t stream);

/* Trusts the label: one that is out of range makes it write far outside `truth`. */
void launch_mark_label(float *truth, long long label, cudaStream_t stream);
void launch_follow_label(float *truth, const long long *label, cudaStream_t stream);

void launch_idle_for(int milliseconds, cudaStream_t stream);
void launch_never_end(cudaStream_t stream);
/* It spins until the flag, which must be pinned, is not 0. */
void launch_wait_for_host(int *flag, int threads, cudaStream_t stream);
/* Each copies from the table, which it takes as a parameter, inside a small struct, or inside a large one. */
void launch_read_table(long long seed, float *rows, const float *table, cudaStream_t stream);
void launch_read_pair(float *rows, const float *table, cudaStream_t stream);
void launch_read_batch(float *rows, const float *table, cudaStream_t stream);

/* Loading a kernel at its first launch may wait for the others, which would hide a race. */
void load_kernels(void);
/* For the functions that ask about a kernel. */
const void *clip_activations_symbol(void);

#ifdef __cplusplus
}
#endif

#endif
