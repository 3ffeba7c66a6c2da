#include "verdict/analysis/kernel_pointers.h"

#include <stdio.h>

#include "verdict/analysis/placement.h"
#include "verdict/analysis/pointer.h"
#include "verdict/analysis/tensor_place.h"

static void read_summary(const struct facts *facts, struct kernel_pointers *pointers)
{
    for (int i = 0; i < KERNEL_POINTERS_MAX && fact_at(facts, FACT_GIVEN_BLOCK, i) > 0; i++)
        pointers->items[pointers->count++] = (struct kernel_pointer){
            .address = (uint64_t)fact_at(facts, FACT_GIVEN_BLOCK, i),
            .parameter = (unsigned)fact_at(facts, FACT_GIVEN_PARAMETER, i) % KERNEL_PARAMETERS_MAX,
            .is_in_large_struct = fact_at(facts, FACT_GIVEN_IN_STRUCT, i) == 1,
        };
}

struct kernel_pointers kernel_pointers_of(const struct incident *incident, const struct logged_call *launch)
{
    struct kernel_pointers pointers = {0};
    struct typed_entry entry;
    if (entries_find(launch->entries, ENTRY_KERNEL_POINTERS, &entry))
        for (; pointers.count < entry.words && pointers.count < KERNEL_POINTERS_MAX; pointers.count++)
            pointers.items[pointers.count] = kernel_pointer_unpack(entry.payload[pointers.count]);
    else if (fact_value(&incident->facts, FACT_GIVEN_TO) == (int64_t)launch->record.tick)
        read_summary(&incident->facts, &pointers);
    return pointers;
}

/* Blocks may have held the address at different times. The highest of their starts lies in them all. */
static uint64_t start_of_blocks(const struct log *log, uint64_t address)
{
    uint64_t start = 0;
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++)
        if (address - block->address < block->size && block->address > start)
            start = block->address;
    for (const struct block_entry *tensor = log->blocks.items; tensor < log->blocks.items + log->blocks.count;
         tensor++)
        if (address - tensor->address < tensor->size && tensor->address > start)
            start = tensor->address;
    return start;
}

void kernel_pointers_summarise(struct text *facts, const struct incident *incident,
                               const struct logged_call *launch)
{
    struct kernel_pointers pointers = kernel_pointers_of(incident, launch);
    int count = 0;
    for (const struct kernel_pointer *each = pointers.items; each < pointers.items + pointers.count; each++) {
        uint64_t start = start_of_blocks(&incident->log, each->address);
        if (!start)
            continue;
        fact_add_at(facts, FACT_GIVEN_BLOCK, count, (int64_t)start);
        fact_add_at(facts, FACT_GIVEN_PARAMETER, count, each->parameter);
        fact_add_at(facts, FACT_GIVEN_IN_STRUCT, count++, each->is_in_large_struct);
    }
    if (count)
        fact_add(facts, FACT_GIVEN_TO, (int64_t)launch->record.tick);
}

struct parameter_name {
    char string[48];
};

static struct parameter_name name_of(const struct kernel_pointer *given)
{
    struct parameter_name name;
    snprintf(name.string, sizeof name.string, "%sparameter %u",
             given->is_in_large_struct ? "a word inside " : "", given->parameter + 1);
    return name;
}

static bool check_one(const struct incident *incident, const struct logged_call *launch, uint64_t seq,
                      const struct kernel_pointer *given, struct finding *finding)
{
    static const struct call model = {.kind = CALL_LAUNCH};
    const struct ledger_entry *block = ledger_place(&incident->log, given->address, seq);
    if (!block)
        return false;
    struct parameter_name name = name_of(given);
    const struct pointer pointer = {.call = launch,
                                    .model = &model,
                                    .name = name.string,
                                    .address = given->address,
                                    .extent = 1,
                                    .seq = seq};
    if (!check_by_ledger(incident, &pointer, finding))
        return false;
    /* A bundle does not know how far into the block it pointed. */
    if (finding->cause == CAUSE_FREED_BUFFER && ledger_was_freed(block, seq))
        finding_set(finding, finding->cause, finding->confidence, "parameter-freed", "%s points into %s",
                    name.string, block_text(&incident->log, block, seq).string);
    return finding->cause == CAUSE_FREED_BUFFER || finding->cause == CAUSE_WRONG_DEVICE;
}

void kernel_pointers_check(const struct incident *incident, const struct logged_call *launch, uint64_t seq,
                           struct finding *finding)
{
    struct kernel_pointers pointers = kernel_pointers_of(incident, launch);
    *finding = (struct finding){0};
    for (size_t i = 0; i < pointers.count && finding->cause == CAUSE_UNKNOWN; i++) {
        struct finding found;
        if (!pointers.items[i].is_in_large_struct &&
            check_one(incident, launch, seq, &pointers.items[i], &found) && found.confidence >= LIKELY)
            *finding = found;
    }
    finding->seq = seq;
}

/* PyTorch keeps a freed tensor's memory mapped, so it cannot fault, but it may hold anything by now. */
static bool check_tensor(const struct log *log, const struct logged_call *launch, uint64_t seq,
                         const struct kernel_pointer *given, struct text *lead)
{
    const struct logged_call *user = launch;
    for (size_t i = 0; seq != launch->seq && i < log->call_count; i++)
        if (log->calls[i].seq == seq)
            user = &log->calls[i];
    struct place place = place_address(log, given->address, launch);
    const struct block_entry *tensor = place.tensor_was_freed ? place.tensor : NULL;
    if (!tensor && user != launch)
        tensor = tensor_freed_since_capture(log, given->address, launch, user);
    if (tensor)
        text_printf(lead, "%s points into %s", name_of(given).string, tensor_text(log, tensor, user).string);
    return tensor != NULL;
}

bool kernel_pointers_find_lead(const struct incident *incident, const struct logged_call *launch,
                               uint64_t seq, struct text *lead)
{
    struct kernel_pointers pointers = kernel_pointers_of(incident, launch);
    for (const struct kernel_pointer *each = pointers.items; each < pointers.items + pointers.count; each++) {
        struct finding found;
        if (check_one(incident, launch, seq, each, &found))
            text_add(lead, found.text);
        else if (!check_tensor(&incident->log, launch, seq, each, lead))
            continue;
        if (each->is_in_large_struct)
            text_add(lead, "; that is a large struct, so the word may be a left-over that is never used");
        return true;
    }
    return false;
}
