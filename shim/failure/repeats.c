#include "shim/failure/repeats.h"

enum placement { NOWHERE_KNOWN, IS_NULL, IN_BLOCK, PAST_BLOCK, IN_FREED_BLOCK, ON_OTHER_DEVICE };

static enum placement place_operand(const struct process *process, const struct failure *failure,
                                    enum operand operand)
{
    uint64_t address = failure->record.operands[operand];
    if (!address)
        return IS_NULL;
    const struct ledger_entry *blocks = section_items(process->file, &process->file->ledger);
    const struct ledger_entry *end = blocks + section_count(&process->file->ledger);
    enum placement placement = NOWHERE_KNOWN;
    for (const struct ledger_entry *block = blocks; block < end; block++) {
        uint64_t offset = address - block->address;
        if (offset >= block->size)
            continue;
        if (block->freed_seq) {
            placement = IN_FREED_BLOCK;
            continue;
        }
        int64_t extent = call_extent(failure->call, operand);
        if (extent > 0 && (uint64_t)extent > block->size - offset)
            return PAST_BLOCK;
        return block->device == failure->record.device ? IN_BLOCK : ON_OTHER_DEVICE;
    }
    return placement;
}

uint64_t failure_kind(const struct process *process, const struct failure *failure)
{
    const struct function *function = failure->event->site->function;
    uint64_t kind = hash_string((uint32_t)failure->event->status, function->name);
    if (failure->ignored.site)
        kind = hash_string(kind, failure->ignored.site->function->name);
    /* The addresses themselves change from step to step, so only where they lie is compared. */
    bool has_operands = function_queues_work(function) || function->class == CLASS_FREE;
    if (!failure->loud || !has_operands)
        return kind;
    for (enum operand operand = 0; operand < RECORD_OPERANDS; operand++)
        kind = hash_mix(kind, place_operand(process, failure, operand));
    return hash_mix(kind, failure->event->handle != NULL);
}

uint64_t failure_key(const struct failure *failure, uint64_t kind, uint64_t problem)
{
    if (failure->findings)
        return failure->key;
    if (failure->status.meaning == MEANING_NO_START)
        return hash_mix(hash_string(0, "no start"), failure->loud);
    if (failure->loud || failure->lacks_context || !problem)
        return hash_string(hash_mix(kind, failure->sticky), failure->line);
    if (failure->call->kind == CALL_OTHER)
        return hash_mix(hash_mix(problem, failure->status.meaning), (uint64_t)failure->call->bytes);
    /* The quiet failures of one computation are one incident, whichever algorithms were tried. */
    return hash_mix(problem, function_computes(failure->event->site->function));
}

bool failure_depends_on_circumstances(const struct failure *failure)
{
    enum meaning meaning = failure->status.meaning;
    if (failure->findings || failure->ignored.site || failure->sticky)
        return false;
    return meaning == MEANING_FAILED || meaning == MEANING_NO_MEMORY || meaning == MEANING_NOT_INITIALIZED;
}
