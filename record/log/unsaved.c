#include "record/log/unsaved.h"

static const struct logged_call *find_failure(const struct logged_call *calls, size_t count, uint64_t tick)
{
    for (const struct logged_call *call = calls; call < calls + count; call++)
        if (call->record.tick == tick && call->record.status && call_returned(call))
            return call;
    return NULL;
}

/* Whether the address was in a block that had been freed by the time of the call, and in no other. */
static bool was_freed(const struct log *log, uint64_t address, uint64_t seq)
{
    bool freed = false;
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++) {
        if (address - block->address >= block->size || block->allocated_seq > seq)
            continue;
        if (!block->freed_seq || block->freed_seq >= seq)
            return false;
        freed = true;
    }
    return freed && !log->header.dropped_allocations;
}

static void add_operands(struct text *facts, const struct incident *incident)
{
    const struct logged_call *call = &incident->call;
    if (!call->shape->function || !function_queues_work(call->shape->function) ||
        incident->model.unmodelled[0])
        return;
    for (enum operand operand = 0; operand < RECORD_OPERANDS; operand++) {
        uint64_t address = call->record.operands[operand];
        if (!call_extent(&incident->model, operand))
            continue;
        fact_add_at(facts, FACT_OPERAND_ADDRESS, operand, (int64_t)address);
        if (!address || was_freed(&incident->log, address, call->seq))
            fact_add_text_at(facts, FACT_OPERAND_MEMORY, operand, "nothing");
    }
}

bool unsaved_rebuild(struct incident *incident, const struct incident_entry *entry)
{
    const struct log *log = &incident->log;
    const struct logged_call *call = find_failure(log->calls, log->call_count, entry->key);
    if (!call)
        call = find_failure(log->journal, log->journal_count, entry->key);
    if (!call)
        return false;
    incident->call = *call;
    shape_model(call->shape, &incident->model);

    char buffer[1024];
    struct text facts = TEXT_OVER(buffer);
    fact_add(&facts, FACT_STATUS, call->record.status);
    fact_add(&facts, FACT_DEVICE, call->record.device);
    fact_add(&facts, FACT_QUIET, (entry->flags & INCIDENT_QUIET) != 0);
    add_operands(&facts, incident);
    return facts_parse(&incident->facts, buffer);
}
