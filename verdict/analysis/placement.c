#include "verdict/analysis/placement.h"

#include <inttypes.h>
#include <string.h>

/* An index that is too large seldom overshoots by more than its block's size, or a page. */
#define PAGE 4096

bool ledger_was_freed(const struct ledger_entry *block, uint64_t seq)
{
    return block->freed_seq && block->freed_seq < seq;
}

const struct ledger_entry *ledger_place(const struct log *log, uint64_t address, uint64_t seq)
{
    const struct ledger_entry *freed = NULL;
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++) {
        if (address - block->address >= block->size || block->allocated_seq > seq)
            continue;
        if (!ledger_was_freed(block, seq))
            return block;
        if (!freed || block->freed_seq > freed->freed_seq)
            freed = block;
    }
    return freed;
}

const struct ledger_entry *ledger_just_before(const struct log *log, uint64_t address, uint64_t seq)
{
    const struct ledger_entry *nearest = NULL;
    uint64_t least = UINT64_MAX;
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++) {
        uint64_t distance = address - (block->address + block->size);
        bool is_nearer = distance < least || (distance == least && !ledger_was_freed(block, seq));
        if (block->allocated_seq <= seq && (distance < block->size || distance < PAGE) && is_nearer) {
            nearest = block;
            least = distance;
        }
    }
    return nearest;
}

/* For the ways of freeing a block that a programmer may not think of as one. */
static const char *unusual_freer(const struct log *log, uint64_t seq)
{
    for (const struct logged_call *call = log->calls; call < log->calls + log->call_count; call++)
        if (call->seq == seq && (call_does(call, ACTION_RESET_DEVICE) || call_does(call, ACTION_UNREGISTER)))
            return call->shape->api;
    return NULL;
}

struct block_text block_text(const struct log *log, const struct ledger_entry *block, uint64_t seq)
{
    struct block_text result;
    struct text text = TEXT_OVER(result.string);
    text_printf(&text, "a block of %s, allocated at call %" PRIu64, size_text((int64_t)block->size).string,
                block->allocated_seq);
    if (!ledger_was_freed(block, seq))
        return result;
    text_printf(&text, " and freed at call %" PRIu64, block->freed_seq);
    const char *freer = unusual_freer(log, block->freed_seq);
    if (freer)
        text_printf(&text, ", by %s", freer);
    return result;
}
