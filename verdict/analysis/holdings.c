#include "verdict/analysis/holdings.h"

#include <stdlib.h>
#include <sys/param.h>

#include "verdict/analysis/growth.h"
#include "verdict/analysis/memory.h"
#include "verdict/analysis/source.h"

static const struct hidden_pool hidden_pools[] = {
    {"tensorflow", "TensorFlow", true},    {"jax", "JAX", true},    {"paddle", "Paddle", false},
    {"onnxruntime", "ONNX Runtime", true}, {"cupy", "CuPy", false},
};

const struct hidden_pool *hidden_pool_of(const struct facts *facts)
{
    const char *loaded;
    for (int i = 0; (loaded = fact_text_at(facts, FACT_FRAMEWORK, i)); i++)
        for (size_t row = 0; row < COUNT_OF(hidden_pools); row++)
            if (strcmp(loaded, hidden_pools[row].framework) == 0)
                return &hidden_pools[row];
    return NULL;
}

int64_t pool_request(const struct incident *incident)
{
    return MAX(fact_value(&incident->facts, FACT_POOL_REQUESTED), -1);
}

bool is_attempt_for_request(const struct incident *incident, const struct logged_call *error)
{
    if (pool_request(incident) < 0 || call_status(error).meaning != MEANING_NO_MEMORY)
        return false;
    if (call_class(error) == CLASS_OBSERVER)
        return true;
    uint64_t since = (uint64_t)fact_value(&incident->facts, FACT_POOL_SINCE);
    return error->record.thread == incident->call.record.thread && error->record.tick > since;
}

static bool stack_has_module(const struct facts *facts, const char *name)
{
    const char *module;
    for (int i = 0; (module = fact_text_at(facts, FACT_FRAME_MODULE, i)); i++)
        if (strstr(module, name))
            return true;
    return false;
}

bool call_came_from_pool(const struct incident *incident)
{
    return stack_has_module(&incident->facts, "libc10_cuda");
}

static size_t gather_tensors(const struct log *log, int device, struct held_block *held)
{
    size_t count = 0;
    for (size_t i = 0; i < log->blocks.count; i++) {
        const struct block_entry *block = &log->blocks.items[i];
        if (block->device == device && !block->freed_tick)
            held[count++] = (struct held_block){.python = block->allocated_python,
                                                .bytes = (int64_t)block->size,
                                                .tick = block->allocated_tick,
                                                .frees = block->frees,
                                                .thread_changes = block->thread_changes};
    }
    return count;
}

/* A framework that allocates in stream order makes a call for each tensor. */
static size_t gather_allocations(const struct log *log, int device, bool only_in_stream_order,
                                 struct held_block *held)
{
    size_t count = 0;
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++) {
        if (!ledger_is_live_on(block, device) || (only_in_stream_order && block->kind != MEMORY_POOL))
            continue;
        held[count++] = (struct held_block){
            .python = block->python, .bytes = clamp_to_int64(block->size), .tick = block->allocated_tick};
    }
    return count;
}

static int by_stack_and_time(const void *left, const void *right)
{
    const struct held_block *a = left, *b = right;
    if (a->python != b->python)
        return (a->python > b->python) - (a->python < b->python);
    return (a->tick > b->tick) - (a->tick < b->tick);
}

static int by_line(const void *left, const void *right)
{
    const struct python_frame *a = ((const struct holder *)left)->source;
    const struct python_frame *b = ((const struct holder *)right)->source;
    return strcmp(a->file, b->file) ?: (a->line > b->line) - (a->line < b->line);
}

static int largest_first(const void *left, const void *right)
{
    const struct holder *a = left, *b = right;
    if (a->bytes != b->bytes)
        return (a->bytes < b->bytes) - (a->bytes > b->bytes);
    return by_line(left, right);
}

/* One holder for each stack that has a line. Returns how many there are. */
static size_t tally_stacks(const struct log *log, struct block_run all, struct holder *holders)
{
    struct rounds rounds = rounds_find(log, all);
    size_t count = 0;
    for (struct block_run run; block_run_next(&all, &run);) {
        uint32_t stack = run.blocks[0].python;
        struct holder holder = {.source = source_of_id(log, stack), .blocks = (int64_t)run.count};
        if (!holder.source)
            continue;
        for (size_t i = 0; i < run.count; i++)
            holder.bytes = saturated_sum(holder.bytes, run.blocks[i].bytes);
        holder.is_backward = source_is_backward(log, stack);
        holder.is_growing = run_is_growing(log, &rounds, run);
        holders[count++] = holder;
    }
    return count;
}

/* `holders` are in the order of their lines. A line is growing if most of its memory is. */
static size_t merge_by_line(struct holder *holders, size_t count)
{
    size_t merged = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct holder line = {.source = holders[first].source, .is_backward = true};
        int64_t growing = 0;
        for (; end < count && source_equal(holders[end].source, line.source); end++) {
            line.bytes = saturated_sum(line.bytes, holders[end].bytes);
            line.blocks += holders[end].blocks;
            line.is_backward &= holders[end].is_backward;
            if (holders[end].is_growing)
                growing = saturated_sum(growing, holders[end].bytes);
        }
        line.is_growing = growing > line.bytes / 2;
        holders[merged++] = line;
    }
    return merged;
}

static void list_holders(const struct log *log, struct held_block *held, size_t held_count,
                         struct holdings *holdings)
{
    struct holder *holders = calloc(held_count + 1, sizeof *holders);
    if (!holders)
        return;
    qsort(held, held_count, sizeof *held, by_stack_and_time);
    size_t count = tally_stacks(log, (struct block_run){held, held_count}, holders);
    qsort(holders, count, sizeof *holders, by_line);
    count = merge_by_line(holders, count);
    qsort(holders, count, sizeof *holders, largest_first);
    holdings->count = MIN(count, HOLDERS_MAX);
    memcpy(holdings->holders, holders, holdings->count * sizeof *holders);
    free(holders);
}

static enum pytorch_share pytorch_share(const struct incident *incident, int64_t in_ledger)
{
    struct pool_entry pool;
    if (blocks_pool_of(&incident->log.blocks, incident->call.record.device, &pool))
        return (int64_t)pool.reserved >= in_ledger / 2 ? PYTORCH_HOLDS_MOST : PYTORCH_HOLDS_LITTLE;
    /* It may be running without its caching allocator. */
    if (call_came_from_pool(incident) || stack_has_module(&incident->facts, "libtorch"))
        return PYTORCH_HOLDS_MOST;
    return hidden_pool_of(&incident->facts) ? PYTORCH_HOLDS_LITTLE : PYTORCH_SHARE_UNKNOWN;
}

void holdings_find(const struct incident *incident, struct holdings *holdings)
{
    const struct log *log = &incident->log;
    int device = incident->call.record.device;
    int64_t in_ledger = ledger_total_on(log, device);
    *holdings = (struct holdings){.requested = -1, .pytorch = pytorch_share(incident, in_ledger)};
    struct held_block *held = calloc(log->blocks.count + log->ledger_count + 1, sizeof *held);
    if (!held)
        return;

    struct pool_entry pool;
    if (blocks_pool_of(&log->blocks, device, &pool)) {
        holdings->view = pool.flags & POOL_MISSED_EVENTS ? VIEW_TOTALS : VIEW_TENSORS;
        holdings->allocated = (int64_t)pool.allocated;
        holdings->reserved = (int64_t)MAX(pool.reserved, pool.allocated);
        list_holders(log, held, gather_tensors(log, device, held), holdings);
    } else {
        const struct hidden_pool *hidden = hidden_pool_of(&incident->facts);
        bool lines_mislead = hidden && hidden->takes_it_early && holdings->pytorch != PYTORCH_HOLDS_MOST;
        holdings->allocated = holdings->reserved = in_ledger;
        list_holders(log, held, gather_allocations(log, device, lines_mislead, held), holdings);
        holdings->view = holdings->count ? VIEW_ALLOCATIONS : VIEW_NONE;
    }
    free(held);

    holdings->without_line = holdings->allocated;
    for (size_t i = 0; i < holdings->count; i++)
        holdings->without_line -= MIN(holdings->holders[i].bytes, holdings->without_line);
}
