#include "record/log/rings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALL_COUNT_LIMIT (UINT64_C(1) << 50)

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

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

static bool note_last_call(struct log *log, const struct stored *file, const struct section *ring)
{
    struct record last;
    if (!ring->used)
        return true;
    if (!stored_read(file, &last, sizeof last,
                     ring->offset + (ring->used - 1) % ring->capacity * sizeof last))
        return false;
    log->has_unreturned_call |=
        last.status == STATUS_NEVER_RETURNED && (!log->header.is_copy || log->header.exited);
    return true;
}

/* A live thread writes on while we read, so what it may have reached by the end is left out. */
static bool read_contents(struct ring *ring, const struct stored *file)
{
    struct thread_header *header = &ring->header, later;
    if (!(ring->records = stored_read_section(file, &header->ring, sizeof(struct record))) ||
        !(ring->spill = stored_read_section(file, &header->spill, 1)) ||
        !(ring->counts = stored_read_section(file, &header->counts, sizeof(uint64_t))) ||
        !stored_read(file, &later, sizeof later, 0))
        return false;
    header->oldest = larger(header->oldest, oldest_intact(later.ring.used, later.ring.capacity));
    header->oldest_spilled =
        larger(header->oldest_spilled, oldest_intact(later.spill.used, later.spill.capacity));
    return true;
}

bool ring_read(struct ring *ring, struct log *log, const struct stored *file, enum log_depth depth)
{
    struct thread_header *header = &ring->header;
    if (!stored_read_header(file, header, sizeof *header, THREAD_MAGIC) ||
        !stored_holds(file, &header->ring, sizeof(struct record)))
        return false;
    if ((header->ring.used && !header->ring.capacity) || (header->spill.used && !header->spill.capacity) ||
        header->ring.used > CALL_COUNT_LIMIT)
        return stored_damaged(file, "its counts are impossible");
    /* The oldest record of a full ring is the one that a kill may have caught half overwritten. */
    header->oldest = larger(header->oldest, oldest_intact(header->ring.used, header->ring.capacity));
    if (depth == LOG_WHOLE && !read_contents(ring, file))
        return false;
    if (header->oldest > header->ring.used)
        header->oldest = header->ring.used;

    log->total_calls += header->ring.used;
    if (!has_trace_file(log, header))
        header->traced = 0;
    log->lost_calls += lost_before(header, header->oldest);
    log->uncounted_calls += header->spilled_calls;
    if (header->anchor.tick > log->latest.tick)
        log->latest = header->anchor;
    return note_last_call(log, file, &header->ring);
}

void ring_free(struct ring *ring)
{
    free(ring->records);
    free(ring->spill);
    free(ring->counts);
}

int64_t log_time_of(const struct log *log, uint64_t tick)
{
    const struct process_identity *identity = &log->header.identity;
    double ticks = (double)(int64_t)(log->latest.tick - identity->start.tick);
    double nanoseconds = (double)log->latest.nanoseconds - (double)identity->start.nanoseconds;
    double elapsed = ticks > 0 ? (double)(int64_t)(tick - identity->start.tick) * nanoseconds / ticks : 0;
    return saturated_sum(identity->start_nanoseconds,
                         elapsed > -1e18 && elapsed < 1e18 ? (int64_t)elapsed : 0);
}

const struct shape *log_add_loose_shape(struct log *log, const char *line)
{
    struct shape **list = realloc(log->loose_shapes, (log->loose_count + 1) * sizeof(void *));
    if (!list)
        return NULL;
    log->loose_shapes = list;
    struct shape *shape = malloc(sizeof *shape);
    if (!shape || !shape_parse(shape, line)) {
        free(shape);
        return NULL;
    }
    return list[log->loose_count++] = shape;
}

/* A record has only the low 31 bits of the position. Null if the line has been overwritten. */
static const char *spilled_line(const struct ring *ring, uint32_t shape)
{
    const struct section *spill = &ring->header.spill;
    uint64_t age = (spill->used - shape) & (SHAPE_SPILLED - 1);
    if (!age || age > section_count(spill) || spill->used - age < ring->header.oldest_spilled)
        return NULL;
    return ring->spill + (spill->used - age) % spill->capacity;
}

static const struct record *record_at(const struct ring *ring, uint64_t index)
{
    return &ring->records[index % ring->header.ring.capacity];
}

/* Calls from before one whose shape is gone count as lost, so that the list has no gaps. */
static uint64_t first_usable(const struct ring *ring)
{
    uint64_t first = ring->header.ring.used;
    while (first > ring->header.oldest) {
        uint32_t shape = record_at(ring, first - 1)->shape;
        if (shape & SHAPE_SPILLED && !spilled_line(ring, shape))
            break;
        first--;
    }
    return first;
}

const struct shape *log_shape(const struct log *log, uint32_t number)
{
    return number < log->shape_count && log->shapes[number].api ? &log->shapes[number] : NULL;
}

static const struct shape *shape_of(struct log *log, const struct ring *ring, uint32_t shape)
{
    return shape & SHAPE_SPILLED ? log_add_loose_shape(log, spilled_line(ring, shape))
                                 : log_shape(log, shape);
}

/* Until the calls are numbered, `seq` orders those of one tick and `count` is how many each stands for. */
static bool add_ring(struct log *log, const struct ring *ring)
{
    uint64_t first = first_usable(ring), floor = 0;
    log->lost_calls += lost_before(&ring->header, first) - lost_before(&ring->header, ring->header.oldest);
    uint64_t traced = first - lost_before(&ring->header, first);
    if (traced)
        log->traces[log->trace_count++] = (struct traced_thread){ring->header.trace_number, traced};
    for (uint64_t index = first; index < ring->header.ring.used; index++) {
        struct logged_call *call = &log->calls[log->call_count];
        *call = (struct logged_call){.record = *record_at(ring, index),
                                     .seq = log->call_count,
                                     .count = index == first ? first + 1 : 1};
        /* A thread's own order holds even if it moved to a processor whose tick is behind. */
        call->record.tick = floor = larger(floor, call->record.tick);
        if (!(call->shape = shape_of(log, ring, call->record.shape)))
            return false;
        log->call_count++;
    }
    for (size_t i = 0; i < section_count(&ring->header.counts) && i < log->shape_count; i++)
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
 * taken to come just before its oldest one. */
bool rings_merge(struct log *log, const struct ring *rings, size_t count)
{
    size_t held = 0;
    for (size_t i = 0; i < count; i++)
        held += rings[i].header.ring.used - rings[i].header.oldest;
    log->calls = calloc(held + 1, sizeof *log->calls);
    log->traces = calloc(count + 1, sizeof *log->traces);
    if (!log->calls || !log->traces)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!add_ring(log, &rings[i]))
            return false;
    /* One thread's calls are in order already, and a report may open thousands of logs. */
    if (count > 1)
        qsort(log->calls, log->call_count, sizeof *log->calls, by_tick);
    uint64_t seq = 0;
    for (struct logged_call *call = log->calls; call < log->calls + log->call_count; call++) {
        call->seq = seq += call->count;
        call->count = 1;
        call->time = log_time_of(log, call->record.tick);
    }
    return true;
}
