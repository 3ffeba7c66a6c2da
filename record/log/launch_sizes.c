#include "record/log/launch_sizes.h"

_Static_assert(sizeof(struct launch_sizes) == 32, "stored layout");

bool launch_sizes_read(struct entries entries, struct launch_sizes *sizes)
{
    uint64_t words[LAUNCH_WORDS];
    if (!entries_read(entries, ENTRY_LAUNCH, words, sizeof words))
        return entries_read(entries, ENTRY_HUGE_LAUNCH, sizes, sizeof *sizes);
    *sizes = (struct launch_sizes){
        .grid = {(uint32_t)words[0], (uint16_t)(words[0] >> 32), (uint16_t)(words[0] >> 48)},
        .block = {(uint16_t)words[1], (uint16_t)(words[1] >> 16), (uint8_t)(words[1] >> 32)},
        .shared_bytes = words[1] >> 40,
    };
    return true;
}
