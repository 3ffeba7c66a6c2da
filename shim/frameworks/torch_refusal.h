/* A request that PyTorch's allocator has given up on, and for which it is about to raise an error. */
#ifndef SHIM_FRAMEWORKS_TORCH_REFUSAL_H
#define SHIM_FRAMEWORKS_TORCH_REFUSAL_H

#include "shim/frameworks/torch_pool.h"

struct torch_refusal {
    int64_t requested;
    uint64_t allocated, reserved;
    uintptr_t caller;
    unsigned device;
};

/* Saves it as a quiet incident, which takes the place of CUDA's own refusal if there was one. */
void torch_note_refusal(struct torch_pool **place, const struct torch_refusal *refusal);

#endif
