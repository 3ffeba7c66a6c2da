#include "probes/machine/host_pointers.h"

#include "record/log/sides.h"

#define STRAYS_MAX 32
#define CALLS_MAX 2048

static bool is_allocated(const struct log *log, uint64_t address)
{
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++)
        if (!block->freed_seq && address - block->address < block->size)
            return true;
    return false;
}

struct survey {
    struct text *facts;
    const struct log *log;
    const struct memory_reader *reader;
    uint64_t strays[STRAYS_MAX];
    int count;
};

static void try_addresses(struct survey *survey, const uint64_t *addresses, int count)
{
    for (int i = 0; i < count && survey->count < STRAYS_MAX; i++) {
        int known = 0;
        while (known < survey->count && survey->strays[known] != addresses[i])
            known++;
        if (!addresses[i] || known < survey->count || is_allocated(survey->log, addresses[i]))
            continue;
        char byte;
        fact_add_at(survey->facts, FACT_STRAY_ADDRESS, survey->count, (int64_t)addresses[i]);
        fact_add_at(survey->facts, FACT_STRAY_READABLE, survey->count,
                    survey->reader->read(survey->reader->context, SPACE_HOST, addresses[i], &byte, 1));
        survey->strays[survey->count++] = addresses[i];
    }
}

void host_pointers_probe(struct text *facts, const struct incident *incident,
                         const struct memory_reader *reader)
{
    const struct log *log = &incident->log;
    struct survey survey = {.facts = facts, .log = log, .reader = reader};
    int calls = 0;
    for (size_t i = log->call_count; i-- > 0 && calls < CALLS_MAX;) {
        const struct logged_call *call = &log->calls[i];
        if (call->shape->kind != CALL_GEMM && call->shape->kind != CALL_CONV)
            continue;
        calls++;
        try_addresses(&survey, call->record.operands, RECORD_OPERANDS);
        struct sides sides;
        if (sides_read(call->entries, &sides))
            try_addresses(&survey, sides.addresses, SIDE_COUNT);
    }
}
