/* Where an address lies among PyTorch's tensors, as well as among the CUDA allocations that hold them. */
#ifndef VERDICT_ANALYSIS_TENSOR_PLACE_H
#define VERDICT_ANALYSIS_TENSOR_PLACE_H

#include "record/log/python_stacks.h"
#include "verdict/analysis/placement.h"

/* Each is what held the address at the call, or else what had held it last. Either may be null.
 * A freed tensor in a live allocation is still mapped: it explains bad data or a bad index, but no fault. */
struct place {
    const struct ledger_entry *allocation;
    const struct block_entry *tensor;
    bool allocation_was_freed, tensor_was_freed;
};

/* PyTorch frees a tensor while its kernels are still queued, so only the time of the call counts. For a call
 * in a graph, pass the graph's launch, and see tensor_freed_since_capture. */
struct place place_address(const struct log *log, uint64_t address, const struct logged_call *call);

/* The tensor that a captured call was given, if it was freed before that launch of the graph. Else null.
 * Tensors that a capture made do not count, since the graph's private pool keeps their memory. */
const struct block_entry *tensor_freed_since_capture(const struct log *log, uint64_t address,
                                                     const struct logged_call *captured,
                                                     const struct logged_call *launch);

/* "train.py:7" */
struct line_text {
    char string[72];
};
struct line_text line_text(const struct python_frame *frame);

/* "a tensor of 4 MiB, made at train.py:7 and freed at train.py:9", as of the call. */
struct block_text tensor_text(const struct log *log, const struct block_entry *tensor,
                              const struct logged_call *call);

#endif
