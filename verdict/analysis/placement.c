#include "verdict/analysis/placement.h"

#include <inttypes.h>

/* An index that is too large seldom overshoots by more than its block's size, or a page. */
#define PAGE 4096

bool ledger_was_freed(const struct ledger_entry *block, uint64_t seq)
{
    return block->freed_seq && block->freed_seq < seq;
}

const struct ledger_entry *ledger_place(const struct log *log, uint64_t address, uint64_t seq)
{
    const struct ledger_entry *last_freed = NULL;
    for (size_t i = 0; i < log->ledger_count; i++) {
        const struct ledger_entry *block = &log->ledger[i];
        if (address - block->address >= block->size || block->allocated_seq > seq)
            continue;
        if (!ledger_was_freed(block, seq))
            return block;
        if (!last_freed || block->freed_seq > last_freed->freed_seq)
            last_freed = block;
    }
    return last_freed;
}

const struct ledger_entry *ledger_just_before(const struct log *log, uint64_t address, uint64_t seq)
{
    const struct ledger_entry *nearest = NULL;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < log->ledger_count; i++) {
        const struct ledger_entry *block = &log->ledger[i];
        /* For an address before the block's end this wraps round, to a distance that is too far. */
        uint64_t distance = address - (block->address + block->size);
        bool is_near = distance < block->size || distance < PAGE;
        if (!is_near || block->allocated_seq > seq || block->kind == MEMORY_IMPORTED)
            continue;
        bool wins_tie = distance == least && !ledger_was_freed(block, seq);
        if (distance < least || wins_tie) {
            nearest = block;
            least = distance;
        }
    }
    return nearest;
}

/* Whether one of the job's own blocks has lain between the import's start and the address. */
static bool ends_before(const struct log *log, const struct ledger_entry *import, uint64_t address)
{
    for (size_t i = 0; i < log->ledger_count; i++) {
        const struct ledger_entry *block = &log->ledger[i];
        bool lies_between = block->address > import->address && block->address <= address;
        if (lies_between && block->kind != MEMORY_IMPORTED &&
            !ledger_was_freed(block, import->allocated_seq + 1))
            return true;
    }
    return false;
}

bool ledger_may_be_imported(const struct log *log, uint64_t address, uint64_t seq)
{
    const struct ledger_entry *nearest = NULL;
    for (size_t i = 0; i < log->ledger_count; i++) {
        const struct ledger_entry *block = &log->ledger[i];
        if (block->kind != MEMORY_IMPORTED || block->address > address)
            continue;
        bool was_open = block->allocated_seq <= seq && !ledger_was_freed(block, seq);
        if (was_open && (!nearest || block->address > nearest->address))
            nearest = block;
    }
    return nearest && !ends_before(log, nearest, address);
}

const struct logged_call *ledger_freeing_call(const struct log *log, const struct ledger_entry *block)
{
    for (size_t i = 0; i < log->call_count; i++)
        if (log->calls[i].seq == block->freed_seq)
            return &log->calls[i];
    return NULL;
}

/* A programmer may not think of these as freeing anything, so the report names them. */
static bool frees_as_side_effect(const struct logged_call *call)
{
    return call_does(call, ACTION_RESET_DEVICE) || call_does(call, ACTION_UNREGISTER) ||
           call_does(call, ACTION_RELEASE_CONTEXT);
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
    const struct logged_call *freeing = ledger_freeing_call(log, block);
    if (freeing && frees_as_side_effect(freeing))
        text_printf(&text, ", by %s", freeing->shape->api);
    return result;
}
