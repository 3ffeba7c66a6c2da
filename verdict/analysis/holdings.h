/* Which lines of the job hold its GPU memory. */
#ifndef VERDICT_ANALYSIS_HOLDINGS_H
#define VERDICT_ANALYSIS_HOLDINGS_H

#include "record/log/incident.h"
#include "record/log/python_stacks.h"

#define HOLDERS_MAX 256

enum holdings_view {
    VIEW_NONE,
    VIEW_TENSORS,     /* the blocks of PyTorch's allocator */
    VIEW_TOTALS,      /* only that allocator's totals, since some of its events were missed */
    VIEW_ALLOCATIONS, /* the job's calls to CUDA's allocators */
};

/* A job may have loaded frameworks that it does not use, and advice should be about the one that it does. */
enum pytorch_share { PYTORCH_SHARE_UNKNOWN, PYTORCH_HOLDS_MOST, PYTORCH_HOLDS_LITTLE };

struct holder {
    const struct python_frame *source; /* the line that made the blocks; it points into the log */
    int64_t bytes, blocks;
    bool is_backward; /* the backward pass that this line started made them all */
    bool is_growing;  /* see growth.h */
};

struct holdings {
    enum holdings_view view;
    enum pytorch_share pytorch;
    int64_t requested; /* -1 if no allocation failed */
    int64_t allocated, reserved;
    struct holder holders[HOLDERS_MAX]; /* largest first */
    size_t count;
    int64_t without_line; /* the rest of `allocated` */
    bool explain_failure; /* they are large enough to have a part in it */
};

/* A framework that takes memory in large pieces, and hands it out where we cannot see. */
struct hidden_pool {
    const char *framework, *title;
    bool takes_it_early; /* so the line that was running says nothing about the use */
};

/* Null unless one is loaded. */
const struct hidden_pool *hidden_pool_of(const struct facts *facts);

/* For the GPU of the incident's call. It leaves `requested` at -1, and `explain_failure` false. */
void holdings_find(const struct incident *incident, struct holdings *holdings);

/* The size that PyTorch gave up on; -1 for any other failure. */
int64_t pool_request(const struct incident *incident);

/* Whether an earlier error was only an attempt for that same request, or PyTorch's clearing of one. */
bool is_attempt_for_request(const struct incident *incident, const struct logged_call *error);

/* Whether PyTorch's allocator made the incident's call. */
bool call_came_from_pool(const struct incident *incident);

#endif
