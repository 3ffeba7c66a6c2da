/* Whether the live blocks of one Python stack are piling up, as in a leak.
 *
 * Many blocks from one stack show nothing by themselves: so come a model's weights as it is loaded, and its
 * layers' activations in a single forward pass. They must have been made in different rounds of the job's own
 * loop, with other tensors coming and going in between, and still be coming at the failure. */
#ifndef VERDICT_ANALYSIS_GROWTH_H
#define VERDICT_ANALYSIS_GROWTH_H

#include "record/log/log.h"

struct held_block {
    uint32_t python;
    int64_t bytes;
    uint64_t tick;
    uint16_t frees; /* these two are as in struct block_entry, and 0 for a CUDA allocation */
    uint8_t thread_changes;
};

/* In the order of their stacks, and oldest first for each. */
struct block_run {
    const struct held_block *blocks;
    size_t count;
};

/* Moves the first stack's blocks from `rest` to `run`. False if none are left. */
bool block_run_next(struct block_run *rest, struct block_run *run);

/* What tells the rounds of the job's loop apart, for blocks that are made inside a model. */
struct rounds {
    uint64_t latest; /* the newest block's tick. The failure comes only after slow attempts to find room */
    bool has_backward_passes;
    struct block_run marks; /* the most blocks that pile up outside any model; may be empty */
};

struct rounds rounds_find(const struct log *log, struct block_run all);

bool run_is_growing(const struct log *log, const struct rounds *rounds, struct block_run run);

#endif
