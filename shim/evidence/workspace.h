/* How much workspace the failing call's algorithm needs. Only its library knows, so it is asked. */
#ifndef SHIM_EVIDENCE_WORKSPACE_H
#define SHIM_EVIDENCE_WORKSPACE_H

#include "shim/hooks/handler.h"

struct workspace_query {
    const char *name;
    void *function; /* null if there is nothing to ask */
    bool is_lt;
    uint64_t arguments[6];
    uint64_t algorithm[8]; /* a copy of the job's cublasLtMatmulAlgo_t */
};

/* On the thread that failed. */
void workspace_prepare(struct workspace_query *query, const struct event *event, const struct call *call);

/* Negative if the library does not say. Not on a thread of the job: cuDNN keeps an error text for each. */
int64_t workspace_ask(const struct workspace_query *query);

#endif
