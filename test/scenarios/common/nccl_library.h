/* NCCL, found with dlopen, so that the scenarios build and start on a machine that lacks it. */
#ifndef SCENARIOS_NCCL_LIBRARY_H
#define SCENARIOS_NCCL_LIBRARY_H

#include <stddef.h>

enum { NCCL_INT32 = 2, NCCL_FLOAT32 = 7, NCCL_IN_PROGRESS = 7 };

struct nccl_id {
    char bytes[128];
};

/* ncclConfig_t as release 2.17 had it, which later ones accept. */
struct nccl_config {
    size_t size;
    unsigned magic, version;
    int blocking, cluster_size, least_blocks, most_blocks;
    const char *network;
};

/* There is no prototype, so each argument must have NCCL's own type. */
#if __clang_major__ >= 15
#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
#endif
#define NCCL(name, ...) ((nccl_function *)nccl_find(#name))(__VA_ARGS__)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
typedef int nccl_function();
#pragma GCC diagnostic pop

/* Skips the scenario if there is no such library or function. */
void *nccl_find(const char *name);

struct nccl_config nccl_non_blocking(void);

/* Rank 0 makes an id, and the others wait for it in a file of the working folder. Each call gives another. */
struct nccl_id nccl_shared_id(int rank);

#endif
