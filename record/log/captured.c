#include "record/log/captured.h"

#include <stdlib.h>

#include "record/log/python_stacks.h"
#include "record/log/rings.h"

#define LAUNCHED_LIMIT 64
/* Of all those graphs. It is above what is written, so that a forged file cannot exhaust memory. */
#define CALLS_LIMIT (1 << 20)
#define NOT_FOUND UINT64_MAX

struct reading {
    struct log *log;
    struct ring ring;
    struct graph_call *calls;
    size_t count;
};

/* The distinct executables that were launched, the latest first. */
static size_t find_launched(const struct log *log, uint64_t launched[LAUNCHED_LIMIT])
{
    size_t count = 0;
    for (size_t i = log->call_count; i-- > 0 && count < LAUNCHED_LIMIT;) {
        if (!call_does(&log->calls[i], ACTION_LAUNCH_GRAPH))
            continue;
        uint64_t executable = log->calls[i].record.operands[OPERAND_A];
        size_t place = 0;
        while (place < count && launched[place] != executable)
            place++;
        if (place == count)
            launched[count++] = executable;
    }
    return count;
}

/* The index of the latest call before `end` that has an entry of this type about this handle. */
static uint64_t find_maker(const struct ring *ring, enum entry_type type, uint64_t handle, uint64_t end)
{
    for (uint64_t index = end; index-- > ring->header.oldest;) {
        uint64_t made;
        if (entries_read(ring_entries(ring, index), type, &made, sizeof made) && made == handle)
            return index;
    }
    return NOT_FOUND;
}

static bool read_call(struct reading *reading, uint64_t index, struct logged_call *call)
{
    const struct record *record = ring_record(&reading->ring, index);
    *call = (struct logged_call){.record = *record,
                                 .entries = ring_entries(&reading->ring, index),
                                 .time = log_time_of(reading->log, record->tick),
                                 .count = 1};
    call->python = python_stack_id(call->entries);
    call->shape = ring_shape(reading->log, &reading->ring, index);
    return call->shape && entries_read(call->entries, ENTRY_CAPTURED, &call->seq, sizeof call->seq);
}

static void add_graph(struct reading *reading, uint64_t executable)
{
    const struct ring *ring = &reading->ring;
    uint64_t instantiation = find_maker(ring, ENTRY_EXECUTABLE, executable, ring->header.ring.used);
    if (instantiation == NOT_FOUND)
        return;
    struct executable_entry made;
    entries_read(ring_entries(ring, instantiation), ENTRY_EXECUTABLE, &made, sizeof made);
    uint64_t end = find_maker(ring, ENTRY_GRAPH, made.graph, instantiation);
    if (end == NOT_FOUND)
        return;
    struct graph_entry graph;
    entries_read(ring_entries(ring, end), ENTRY_GRAPH, &graph, sizeof graph);

    uint64_t held = end - ring->header.oldest;
    if (held > graph.call_count)
        held = graph.call_count;
    if (reading->count + held > CALLS_LIMIT)
        return;
    struct graph_call *grown = realloc(reading->calls, (reading->count + held + 1) * sizeof *grown);
    if (!grown)
        return;
    reading->calls = grown;
    for (uint64_t index = end - held; index < end; index++) {
        struct graph_call call = {.executable = executable, .graph_size = graph.call_count};
        if (read_call(reading, index, &call.call))
            reading->calls[reading->count++] = call;
    }
}

static bool load_ring(struct reading *reading)
{
    char ignored[8], *elsewhere = log_elsewhere(reading->log->folder);
    struct text error = TEXT_OVER(ignored);
    struct stored file;
    bool loaded =
        stored_open(&file, elsewhere ?: reading->log->folder, extra_files[EXTRA_GRAPHS].name, &error) &&
        ring_load(&reading->ring, &file, LOG_WHOLE) && ring_give_entries(&reading->ring, reading->log);
    stored_close(&file);
    free(elsewhere);
    return loaded;
}

struct graph_call *captured_read(struct log *log, size_t *count)
{
    struct reading reading = {.log = log};
    uint64_t launched[LAUNCHED_LIMIT];
    size_t launched_count = has_extra_file(&log->header, EXTRA_GRAPHS) ? find_launched(log, launched) : 0;
    if (launched_count && load_ring(&reading))
        for (size_t i = 0; i < launched_count; i++)
            add_graph(&reading, launched[i]);
    ring_free(&reading.ring);
    *count = reading.count;
    return reading.calls;
}
