/* The shim can only estimate an allocation's number, and merging can only estimate the numbers of calls
 * once a ring has wrapped. Rules compare the two to tell what came first, so they are made to agree here, by
 * the ticks. */
#include "record/log/rings.h"

/* How many of the calls began no later than the tick. */
static size_t calls_up_to(const struct log *log, uint64_t tick)
{
    size_t low = 0, high = log->call_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (log->calls[middle].record.tick <= tick)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct logged_call *log_find_call(const struct log *log, const struct record *record)
{
    for (size_t i = calls_up_to(log, record->tick); i-- > 0 && log->calls[i].record.tick == record->tick;)
        if (log->calls[i].record.thread == record->thread)
            return &log->calls[i];
    return NULL;
}

/* The numbers that a call with this tick may have. `last` is below `first` if it has left the rings, and its
 * neighbours in time have consecutive numbers. */
struct range {
    uint64_t first, last;
};

static struct range possible_numbers(const struct log *log, uint64_t tick)
{
    size_t earlier = calls_up_to(log, tick);
    struct range range = {1, UINT64_MAX};
    if (earlier) {
        const struct logged_call *before = &log->calls[earlier - 1];
        if (before->record.tick == tick)
            return (struct range){before->seq, before->seq};
        range.first = before->seq + 1;
    }
    if (earlier < log->call_count)
        range.last = log->calls[earlier].seq - 1;
    return range;
}

static uint64_t at_least(uint64_t number, uint64_t least)
{
    return number < least ? least : number;
}

static uint64_t at_most(uint64_t number, uint64_t most)
{
    return number > most ? most : number;
}

/* A block exists for the calls from `allocated_seq` up to `freed_seq`, both included. So with no number to
 * spare, an allocation takes the next call's and a free the previous call's. */
static void renumber_block(const struct log *log, struct ledger_entry *block)
{
    struct range range = possible_numbers(log, block->allocated_tick);
    block->allocated_seq = at_least(at_most(block->allocated_seq, range.last), range.first);
    if (!block->freed_seq)
        return;
    range = possible_numbers(log, block->freed_tick);
    block->freed_seq = at_most(at_least(block->freed_seq, range.first), at_least(range.last, 1));
    block->allocated_seq = at_most(block->allocated_seq, block->freed_seq);
}

void log_renumber(struct log *log)
{
    /* Format 1 has no ticks in its ledger. */
    for (size_t i = 0; i < log->ledger_count; i++)
        if (log->ledger[i].allocated_tick)
            renumber_block(log, &log->ledger[i]);
    for (size_t i = 0; i < log->journal_count; i++) {
        const struct logged_call *call = log_find_call(log, &log->journal[i].record);
        if (call)
            log->journal[i].seq = call->seq;
    }
}
