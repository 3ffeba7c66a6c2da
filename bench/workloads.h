/* The calls that the benchmarks make, either through the shim or past it. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include <stdbool.h>

enum { SHAPES = 1000 };

struct api;

/* Exits if the shim is not preloaded. */
void workloads_prepare(void);
/* For conv2d. */
void workloads_build_plans(void);
/* For all_reduce. */
void workloads_join_ranks(void);
const struct api *api_of(bool through_shim);

/* Only `gemm` takes a shape past SHAPES. */
void gemm(const struct api *api, int shape);
void copy(const struct api *api, int shape);
void launch(const struct api *api, int shape);
void all_reduce(const struct api *api, int shape);

void allocate_and_free(void);

/* The hooked calls that PyTorch makes for a warm `linear` with a bias, and for a warm `conv2d`. */
enum { LINEAR_CALLS = 17, CONV2D_CALLS = 8 };
void linear(const struct api *api, int shape);
void conv2d(const struct api *api, int shape);

#endif
