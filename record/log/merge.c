/* Makes one list of calls from the threads' rings, and numbers them. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/log/python_stacks.h"
#include "record/log/rings.h"

/* Far above what is written, so that a forged file cannot exhaust memory. */
#define RINGS_LIMIT 65536

/* An incident's copy of a ring, or a bundle's, has no trace beside it. */
static bool has_trace_file(const struct log *log, const struct thread_header *header)
{
    char *path;
    if (!header->traced ||
        asprintf(&path, "%s/" TRACE_FILE_PREFIX "%u", log->folder, header->trace_number) < 0)
        return false;
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

static uint64_t lost_before(const struct thread_header *header, uint64_t first)
{
    return first > header->traced ? first - header->traced : 0;
}

static bool note_last_call(struct log *log, const struct stored *file, const struct thread_header *header)
{
    const struct section *ring = &header->ring;
    if (ring->used == header->oldest)
        return true;
    struct record last;
    if (!stored_read(file, &last, sizeof last,
                     ring->offset + (ring->used - 1) % ring->capacity * sizeof last))
        return false;
    if (last.status != STATUS_NEVER_RETURNED || (log->header.is_copy && !log->header.exited))
        return true;
    if (!log->has_unreturned_call || last.tick < log->unreturned_tick)
        log->unreturned_tick = last.tick;
    log->has_unreturned_call = true;
    return true;
}

static void add_totals(struct log *log, struct thread_header *header)
{
    if (!has_trace_file(log, header))
        header->traced = 0;
    log->total_calls += header->ring.used;
    log->lost_calls += lost_before(header, header->oldest);
    log->uncounted_calls += header->spilled_calls;
    if (header->anchor.tick > log->latest.tick)
        log->latest = header->anchor;
}

static struct ring *append_ring(struct rings *rings)
{
    if (rings->count == RINGS_LIMIT)
        return NULL;
    struct ring *grown = realloc(rings->items, (rings->count + 1) * sizeof *grown);
    if (!grown)
        return NULL;
    rings->items = grown;
    return &grown[rings->count++];
}

bool rings_read(struct rings *rings, struct log *log, struct stored *file, enum log_depth depth)
{
    for (;;) {
        struct ring *ring = append_ring(rings);
        if (!ring)
            return stored_damaged(file, "it has too many threads");
        if (!ring_load(ring, file, depth) || !note_last_call(log, file, &ring->header))
            return false;
        add_totals(log, &ring->header);
        if (!ring->header.has_next)
            return true;
        stored_skip(file, ring->header.file_size);
    }
}

void rings_free(struct rings *rings)
{
    for (size_t i = 0; i < rings->count; i++)
        ring_free(&rings->items[i]);
    free(rings->items);
}

/* Fills `calls` backwards from the ring's newest. It stops at one whose spilled shape is gone, so that the
 * list has no gaps. Sets `first` to the oldest that it took, whose place in `calls` is as in the ring. */
static bool read_calls(struct log *log, const struct ring *ring, struct logged_call *calls, uint64_t *first)
{
    uint64_t oldest = ring->header.oldest;
    for (*first = ring->header.ring.used; *first > oldest; --*first) {
        uint64_t index = *first - 1;
        const struct record *record = ring_record(ring, index);
        const struct shape *shape = ring_shape(log, ring, index);
        if (!shape)
            return record->shape & SHAPE_SPILLED;
        calls[index - oldest] =
            (struct logged_call){.shape = shape, .record = *record, .entries = ring_entries(ring, index)};
    }
    return true;
}

/* Until the calls are numbered, `seq` orders those of one tick and `count` is how many each stands for. */
static void append_calls(struct log *log, const struct logged_call *calls, size_t count, uint64_t earlier)
{
    uint64_t latest_tick = 0;
    for (size_t i = 0; i < count; i++) {
        struct logged_call call = calls[i];
        /* A thread's own order holds even if it moved to a processor whose tick is behind. */
        if (call.record.tick < latest_tick)
            call.record.tick = latest_tick;
        latest_tick = call.record.tick;
        call.python = python_stack_id(call.entries);
        call.seq = log->call_count;
        call.count = i == 0 ? earlier + 1 : 1;
        log->calls[log->call_count++] = call;
    }
}

/* `unplaced` counts the calls of rings that hold none. */
static bool add_ring(struct log *log, const struct ring *ring, uint64_t *unplaced)
{
    const struct thread_header *header = &ring->header;
    struct logged_call *room = log->calls + log->call_count;
    uint64_t first;
    if (!read_calls(log, ring, room, &first))
        return false;
    append_calls(log, room + (first - header->oldest), header->ring.used - first, first);
    if (first == header->ring.used)
        *unplaced += first;

    log->lost_calls += lost_before(header, first) - lost_before(header, header->oldest);
    uint64_t traced = first - lost_before(header, first);
    if (traced)
        log->traces[log->trace_count++] = (struct traced_thread){header->trace_number, traced};
    for (size_t i = 0; i < section_count(&header->counts) && i < log->shape_count; i++)
        log->shapes[i].succeeded += ring->counts[i];
    return true;
}

static int by_tick(const void *left, const void *right)
{
    const struct logged_call *a = left, *b = right;
    if (a->record.tick != b->record.tick)
        return a->record.tick < b->record.tick ? -1 : 1;
    return (a->seq > b->seq) - (a->seq < b->seq);
}

/* A shared counter would make the threads contend, so calls are numbered here. A ring's lost calls are
 * taken to come just before its oldest one, or before all others if it holds none. */
bool rings_merge(struct log *log, struct rings *rings)
{
    size_t held = 0;
    for (size_t i = 0; i < rings->count; i++)
        held += rings->items[i].header.ring.used - rings->items[i].header.oldest;
    log->calls = calloc(held + 1, sizeof *log->calls);
    log->traces = calloc(rings->count + 1, sizeof *log->traces);
    if (!log->calls || !log->traces)
        return false;
    uint64_t seq = 0;
    for (size_t i = 0; i < rings->count; i++)
        if (!ring_give_entries(&rings->items[i], log) || !add_ring(log, &rings->items[i], &seq))
            return false;
    /* One thread's calls are in order already, and a report may open thousands of logs. */
    if (rings->count > 1)
        qsort(log->calls, log->call_count, sizeof *log->calls, by_tick);
    for (struct logged_call *call = log->calls; call < log->calls + log->call_count; call++) {
        seq += call->count;
        call->seq = seq;
        call->count = 1;
        call->time = log_time_of(log, call->record.tick);
    }
    return true;
}
