/* A simulated kernel is a host function that runs when its stream does. */
#ifndef SIM_COMMON_KERNEL_H
#define SIM_COMMON_KERNEL_H

#include "common/cuda_abi.h"

#include <math.h>

/* The kinds of --corrupt, numbered as sim-run lists them. */
enum corruption { SOUND, EVERY_VALUE, LAST_BATCH, DROPPED_K, TRANSPOSED, LOST_BIAS, ONE_NAN };

enum { MAX_KERNEL_PARAMETERS = 16 };

struct kernel_run {
    const char *name;
    struct dim3 grid, block;
    void *parameters[MAX_KERNEL_PARAMETERS];
    enum corruption corrupts;
    /* Where the host finds that range of device memory, or NULL if the GPU would fault on it. */
    void *(*reach)(const void *address, size_t bytes);
};

struct kernel {
    const char *name;
    /* Returns 0, or the fault that poisons the context. */
    int (*run)(const struct kernel_run *run);
    /* What a launch copies, ending at the first 0. */
    size_t parameter_sizes[MAX_KERNEL_PARAMETERS];
    /* It does not end while the word that its first parameter points to is 0. */
    bool spins_on_flag;
};

/* What a stand-in library gives to cuModuleLoadData in place of a fat binary. */
#define KERNEL_IMAGE_MAGIC "simulated kernel"
struct kernel_image {
    char magic[24];
    struct kernel kernel;
};

/* Applies --corrupt to one finished matrix or image plane, packed as `lines` lines of `length` numbers. */
void corrupt_plane(const struct kernel_run *run, double *plane, int64_t length, int64_t lines,
                   bool in_last_batch);
/* How many terms of each sum a kernel adds up. */
int64_t summed_terms(const struct kernel_run *run, int64_t terms);

#endif
