#include "verdict/analysis/fragments.h"

#include <stdlib.h>
#include <sys/param.h>

#include "verdict/analysis/memory.h"
#include "verdict/analysis/source.h"

#define LINES_MAX 64

struct segment {
    uint64_t start, end;
    bool is_mapped;
};

struct survey {
    const struct log *log;
    int device;
    size_t next_block;
    uint64_t placed; /* the bytes of the tensors that were found in a segment */
    struct fragments *fragments;
    struct {
        const struct python_frame *source;
        int64_t free;
    } lines[LINES_MAX];
    size_t line_count;
};

static int by_start(const void *left, const void *right)
{
    const struct segment *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Mapped pages that follow each other are one segment. Returns how many there are. */
static size_t list_segments(const struct log *log, int device, struct segment *segments)
{
    size_t count = 0, merged = 0;
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++)
        if (ledger_is_live_on(block, device) && block->address + block->size > block->address)
            segments[count++] =
                (struct segment){block->address, block->address + block->size, block->kind == MEMORY_MAPPED};
    qsort(segments, count, sizeof *segments, by_start);
    for (size_t i = 0; i < count; i++) {
        struct segment *last = merged ? &segments[merged - 1] : NULL;
        if (last && last->is_mapped && segments[i].is_mapped && last->end == segments[i].start)
            last->end = segments[i].end;
        else
            segments[merged++] = segments[i];
    }
    return merged;
}

/* Segments are visited in the order of their addresses. Null after a segment's last. */
static const struct block_entry *next_tensor_in(struct survey *survey, const struct segment *segment)
{
    const struct blocks *blocks = &survey->log->blocks;
    while (survey->next_block < blocks->count && blocks->items[survey->next_block].address < segment->end) {
        const struct block_entry *block = &blocks->items[survey->next_block++];
        bool is_inside = block->address >= segment->start && block->size <= segment->end - block->address;
        if (is_inside && block->device == survey->device && !block->freed_tick)
            return block;
    }
    return NULL;
}

static int64_t add_piece(struct fragments *fragments, uint64_t start, uint64_t end)
{
    if (end <= start)
        return 0;
    int64_t size = clamp_to_int64(end - start);
    fragments->free = saturated_sum(fragments->free, size);
    fragments->largest = MAX(fragments->largest, size);
    fragments->pieces++;
    return size;
}

static void credit_line(struct survey *survey, const struct block_entry *tensor, int64_t free_bytes)
{
    const struct python_frame *source = source_of_id(survey->log, tensor->allocated_python);
    size_t line = 0;
    while (line < survey->line_count && !source_equal(survey->lines[line].source, source))
        line++;
    if (!source || !free_bytes || line == LINES_MAX)
        return;
    survey->line_count = MAX(survey->line_count, line + 1);
    survey->lines[line].source = source;
    survey->lines[line].free = saturated_sum(survey->lines[line].free, free_bytes);
    if (survey->lines[line].free > survey->fragments->pinned) {
        survey->fragments->pinned = survey->lines[line].free;
        survey->fragments->pinning_line = source;
    }
}

/* Of a segment's tensors, the oldest has kept it for longest. */
static void survey_segment(struct survey *survey, const struct segment *segment)
{
    const struct block_entry *oldest = NULL;
    uint64_t position = segment->start;
    int64_t free_bytes = 0;
    for (const struct block_entry *tensor; (tensor = next_tensor_in(survey, segment));) {
        free_bytes = saturated_sum(free_bytes, add_piece(survey->fragments, position, tensor->address));
        position = tensor->address + tensor->size;
        survey->placed += tensor->size;
        if (!oldest || tensor->allocated_tick < oldest->allocated_tick)
            oldest = tensor;
    }
    if (!oldest)
        return;
    free_bytes = saturated_sum(free_bytes, add_piece(survey->fragments, position, segment->end));
    survey->fragments->is_expandable |= segment->is_mapped;
    credit_line(survey, oldest, free_bytes);
}

bool fragments_find(const struct log *log, int device, struct fragments *fragments)
{
    *fragments = (struct fragments){0};
    struct pool_entry pool;
    if (!blocks_pool_of(&log->blocks, device, &pool) || pool.flags & (POOL_MISSED_EVENTS | POOL_OVERFLOWED))
        return false;
    struct segment *segments = calloc(log->ledger_count + 1, sizeof *segments);
    if (!segments)
        return false;
    struct survey survey = {.log = log, .device = device, .fragments = fragments};
    size_t count = list_segments(log, device, segments);
    for (size_t i = 0; i < count; i++)
        survey_segment(&survey, &segments[i]);
    free(segments);
    return survey.placed == pool.allocated && (uint64_t)fragments->free + pool.allocated <= pool.reserved;
}
