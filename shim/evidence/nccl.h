/* What we ask of the copy of NCCL that a site belongs to. Call these under a guard, with no lock held. */
#ifndef SHIM_EVIDENCE_NCCL_H
#define SHIM_EVIDENCE_NCCL_H

#include "shim/hooks/handler.h"

/* The library's own functions. One that it lacks is null. */
struct nccl_queries {
    int (*async_error)(void *communicator, int *status);
    int (*count)(void *communicator, int *size);
    int (*rank)(void *communicator, int *rank);
    const char *(*last_error)(void *communicator);
};

struct nccl_queries nccl_find_queries(const struct site *site);

bool nccl_is_ready(const struct nccl_queries *queries, uint64_t handle);

/* False if the communicator is not ready, and then NCCL is not asked more: it would keep that as an error. */
bool nccl_ask_rank(const struct nccl_queries *queries, uint64_t handle, int32_t *rank, int32_t *size);

/* Gives the name of an exported function that may be a collective and that has no row, or leaves it empty. */
void nccl_find_unknown_collective(const struct site *site, char *name, size_t size);

/* Quotes ncclGetLastError in an incident's facts, if the call was NCCL's. Reading it does not clear it. */
void nccl_error_save(const struct event *event, const char *folder);

#endif
