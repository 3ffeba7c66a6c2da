/* A kernel launch's grid, block and dynamic shared memory. */
#ifndef RECORD_LOG_LAUNCH_SIZES_H
#define RECORD_LOG_LAUNCH_SIZES_H

#include "record/log/entries.h"

/* The payload of ENTRY_HUGE_LAUNCH. */
struct launch_sizes {
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t shared_bytes;
};

/* ENTRY_LAUNCH has two words, which hold any sizes that a GPU accepts. From the low bits up, they are:
 *   grid x (32 bits), grid y (16), grid z (16)
 *   block x (16 bits), block y (16), block z (8), shared bytes (24) */
#define LAUNCH_WORDS 2

/* False if the sizes do not fit. */
static inline bool launch_sizes_pack(const struct launch_sizes *sizes, uint64_t words[LAUNCH_WORDS])
{
    const uint32_t *grid = sizes->grid, *block = sizes->block;
    words[0] = grid[0] | (uint64_t)grid[1] << 32 | (uint64_t)grid[2] << 48;
    words[1] = block[0] | (uint64_t)block[1] << 16 | (uint64_t)block[2] << 32 | sizes->shared_bytes << 40;
    uint32_t in_16_bits = grid[1] | grid[2] | block[0] | block[1];
    return !(in_16_bits >> 16 | block[2] >> 8 | sizes->shared_bytes >> 24);
}

/* False if the call's entries have none. */
bool launch_sizes_read(struct entries entries, struct launch_sizes *sizes);

#endif
