/* The view into PyTorch's caching allocator. That reports each block, and each request that it gives up on,
 * to two functions of libc10, whether or not a profiler is listening. */
#ifndef SHIM_FRAMEWORKS_TORCH_H
#define SHIM_FRAMEWORKS_TORCH_H

#include "record/log/tables.h"
#include "shim/bind/objects.h"

#define TORCH_COPIES 4
#define TORCH_DEVICES 64

struct process;

/* Call it for each object once the loader has relocated it. It acts only on libc10_cuda, and only once. */
void torch_hook_allocator(const struct object *object);

/* The extra file "blocks" as it would be now, to be freed. Null if there are no blocks, or no memory. */
struct tables_header *torch_gather_blocks(const struct process *process, bool with_freed);

#endif
