#include "record/log/format1.h"

#include <stdlib.h>
#include <string.h>

#include "record/log/sides.h"

/* The words of a FACT_CAPTURED. */
enum { EXECUTABLE, GRAPH_SIZE, SEQ, TICK, STREAM, SHAPE, THREAD, DEVICE, OPERANDS, CAPTURED_WORDS = 12 };

/* A FACT_SIDES has a call's tick and seven addresses. With a trailer, the addresses are an entry. */
#define STORED_SIDES 7
struct stored_sides {
    uint64_t tick;
    uint64_t entry[STORED_SIDES + 1];
};

/* A record has only the low 31 bits of the line's position. */
const char *format1_spilled_line(const struct ring *ring, uint32_t shape)
{
    const struct section *spill = &ring->header.entries;
    uint64_t age = (spill->used - shape) & (SHAPE_SPILLED - 1);
    if (!age || age > section_count(spill) || spill->used - age < ring->header.oldest_entry)
        return NULL;
    return ring->spilled_lines + (spill->used - age) % spill->capacity;
}

static bool read_words(const struct fact_line *line, uint64_t *words, int count)
{
    const char *at = line->value;
    for (int i = 0; i < count; i++) {
        char *end;
        words[i] = strtoull(at, &end, 16);
        if (end == at)
            return false;
        at = end;
    }
    return true;
}

/* One whose shape is not in the dictionary is left out, and its graph then counts as incomplete. */
static bool read_captured(const struct log *log, const struct fact_line *line, struct graph_call *captured)
{
    uint64_t words[CAPTURED_WORDS];
    if (line->fact != FACT_CAPTURED || !read_words(line, words, CAPTURED_WORDS))
        return false;
    struct record record = {.tick = words[TICK],
                            .stream = words[STREAM],
                            .shape = (uint32_t)words[SHAPE],
                            .thread = (uint32_t)words[THREAD],
                            .device = (int16_t)words[DEVICE]};
    memcpy(record.operands, &words[OPERANDS], sizeof record.operands);
    *captured = (struct graph_call){.executable = words[EXECUTABLE],
                                    .graph_size = words[GRAPH_SIZE],
                                    .call = {.shape = log_shape(log, record.shape),
                                             .record = record,
                                             .seq = words[SEQ],
                                             .time = log_time_of(log, record.tick),
                                             .count = 1}};
    return captured->call.shape != NULL;
}

struct graph_call *format1_read_captured(const struct log *log, const struct facts *facts, size_t *count)
{
    struct graph_call *calls = calloc(facts->count + 1, sizeof *calls);
    *count = 0;
    for (size_t i = 0; calls && i < facts->count; i++)
        *count += read_captured(log, &facts->lines[i], &calls[*count]);
    return calls;
}

static bool read_sides(const struct fact_line *line, struct stored_sides *sides)
{
    uint64_t words[1 + STORED_SIDES];
    if (line->fact != FACT_SIDES || !read_words(line, words, 1 + STORED_SIDES))
        return false;
    sides->tick = words[0];
    memcpy(sides->entry, words + 1, STORED_SIDES * sizeof *words);
    sides->entry[STORED_SIDES] = entry_trailer(ENTRY_SIDES, STORED_SIDES, 0);
    return true;
}

static int by_tick(const void *left, const void *right)
{
    const struct stored_sides *a = left, *b = right;
    return (a->tick > b->tick) - (a->tick < b->tick);
}

static void give_sides(struct logged_call *call, const struct stored_sides *all, size_t count)
{
    const struct stored_sides wanted = {.tick = call->record.tick};
    const struct stored_sides *found = bsearch(&wanted, all, count, sizeof *all, by_tick);
    if (found)
        call->entries = (struct entries){found->entry, COUNT_OF(found->entry)};
}

void format1_read_sides(struct log *log, const struct facts *facts, struct graph_call *captured,
                        size_t captured_count)
{
    struct stored_sides *all = owned_add(&log->entries, calloc(facts->count + 1, sizeof *all));
    if (!all)
        return;
    size_t count = 0;
    for (size_t i = 0; i < facts->count; i++)
        count += read_sides(&facts->lines[i], &all[count]);
    qsort(all, count, sizeof *all, by_tick);
    for (size_t i = 0; i < log->call_count; i++)
        give_sides(&log->calls[i], all, count);
    for (size_t i = 0; i < captured_count; i++)
        give_sides(&captured[i].call, all, count);
}
