#include "verdict/analysis/graph_frees.h"

#include <inttypes.h>

#include "verdict/analysis/tensor_place.h"

/* The numbers of a graph's first and last captured call. */
struct capture {
    uint64_t first, last;
    uint64_t first_tick;
};

static struct capture capture_of(const struct incident *incident, const struct logged_call *launch)
{
    struct capture capture = {0};
    for (size_t i = 0; i < incident->graph_call_count; i++) {
        const struct graph_call *captured = &incident->graph_calls[i];
        if (captured->executable != launch->record.operands[OPERAND_A])
            continue;
        if (!capture.first)
            capture = (struct capture){.first = captured->call.seq, .first_tick = captured->call.record.tick};
        capture.last = captured->call.seq;
    }
    return capture;
}

static bool has_suspect(const struct verdict *verdict, const struct logged_call *launch,
                        struct capture capture)
{
    for (size_t i = 0; i < verdict->suspect_count; i++) {
        const struct logged_call *suspect = verdict->suspects[i];
        if (suspect->seq == launch->seq || (suspect->seq >= capture.first && suspect->seq <= capture.last))
            return true;
    }
    return false;
}

/* A graph's own blocks come back at each launch. */
static bool went_between(const struct ledger_entry *block, struct capture capture, uint64_t launch)
{
    return block->kind != MEMORY_GRAPH && block->allocated_seq <= capture.last &&
           block->freed_seq >= capture.first && ledger_was_freed(block, launch);
}

static void add_frees(struct text *text, const struct logged_call *launch, size_t count, const char *largest)
{
    text_printf(text, "between the graph's capture and its launch (call %" PRIu64 "), the job freed ",
                launch->seq);
    if (count > 1)
        text_printf(text, "%zu blocks that the graph may use; the largest is %s", count, largest);
    else
        text_printf(text, "memory that the graph may use: %s", largest);
}

static bool describe_blocks(const struct log *log, const struct logged_call *launch, struct capture capture,
                            struct text *text)
{
    const struct ledger_entry *largest = NULL;
    size_t count = 0;
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++) {
        if (!went_between(block, capture, launch->seq))
            continue;
        count++;
        if (!largest || block->size > largest->size)
            largest = block;
    }
    if (largest)
        add_frees(text, launch, count, block_text(log, largest, launch->seq).string);
    return largest != NULL;
}

/* The tensors that the capture made stay in the graph's own pool. */
static bool describe_tensors(const struct log *log, const struct logged_call *launch, struct capture capture,
                             struct text *text)
{
    const struct block_entry *largest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < log->blocks.count; i++) {
        const struct block_entry *tensor = &log->blocks.items[i];
        bool was_there =
            tensor->allocated_tick < capture.first_tick && !block_was_freed(tensor, capture.first_tick);
        if (!was_there || tensor->flags & BLOCK_MADE_IN_CAPTURE ||
            !block_was_freed(tensor, launch->record.tick))
            continue;
        count++;
        if (!largest || tensor->size > largest->size)
            largest = tensor;
    }
    if (largest)
        add_frees(text, launch, count, tensor_text(log, largest, launch).string);
    return largest != NULL;
}

bool graph_frees_describe(const struct incident *incident, const struct verdict *verdict, struct text *text)
{
    const struct log *log = &incident->log;
    for (size_t i = log->call_count; i-- > 0;) {
        const struct logged_call *launch = &log->calls[i];
        if (!call_does(launch, ACTION_LAUNCH_GRAPH) || launch->record.status)
            continue;
        struct capture capture = capture_of(incident, launch);
        if (capture.first && has_suspect(verdict, launch, capture))
            return describe_tensors(log, launch, capture, text) ||
                   describe_blocks(log, launch, capture, text);
    }
    return false;
}
