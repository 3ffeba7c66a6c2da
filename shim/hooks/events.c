/* A query that finds an event or a stream complete proves that work has finished, so it belongs in the log.
 * But jobs repeat their queries without end, which would empty the ring, so only news is logged. */
#include "shim/frameworks/python_entry.h"
#include "shim/recorder/ring.h"
#include "shim/recorder/shapes.h"

#define EVENT_SLOTS 512

/* The events that were recorded, and not yet found complete. A collision only loses a proof. */
static uint64_t pending_events[EVENT_SLOTS];

static uint64_t *slot_of_event(uint64_t handle)
{
    return &pending_events[hash_mix(0, handle) % EVENT_SLOTS];
}

static void note_record(const struct event *event)
{
    uint64_t handle = event_word(event, ROLE_A);
    __atomic_store_n(slot_of_event(handle), handle, __ATOMIC_RELAXED);
}

static void log_proof(const struct event *query, uint64_t stream)
{
    struct event event = *query;
    event.stream = stream;
    event.operands[OPERAND_A] = event_word(query, ROLE_A);
    uint64_t key = hash_mix(event.site->seed, 0);
    uint32_t shape = shape_find(this_thread.process, key);
    if (shape == SHAPE_NOT_FOUND)
        shape = shape_add(&event, key);
    python_note_call();
    __atomic_store_n(&ring_append(&event, shape)->status, 0, __ATOMIC_RELAXED);
    if (!(shape & SHAPE_SPILLED))
        ring_count_success(shape);
}

static void note_event_query(const struct event *event)
{
    uint64_t handle = event_word(event, ROLE_A);
    uint64_t *slot = slot_of_event(handle);
    if (event->status || !handle || __atomic_load_n(slot, __ATOMIC_RELAXED) != handle)
        return;
    __atomic_store_n(slot, 0, __ATOMIC_RELAXED);
    if (ring_is_attached() || ring_attach())
        log_proof(event, 0);
}

static bool is_listed(const struct idle_streams *idle, uint64_t stream)
{
    for (size_t i = 0; i < idle->count; i++)
        if (idle->streams[i] == stream)
            return true;
    return false;
}

/* It is logged after the fact, so it proves nothing about the work of other threads. A thread that has logged
 * no call has none of its own. */
static void note_stream_query(const struct event *event)
{
    if (event->status || !ring_is_attached())
        return;
    struct idle_streams *idle = &this_thread.slot->idle_streams;
    uint64_t stream = event_word(event, ROLE_STREAM) ?: event->site->default_stream;
    if (idle->calls != this_thread.file->ring.used)
        idle->count = 0;
    if (idle->count == COUNT_OF(idle->streams) || is_listed(idle, stream))
        return;
    log_proof(event, stream);
    idle->streams[idle->count++] = stream;
    idle->calls = this_thread.file->ring.used;
}

const struct handler event_record_handler = {.after = note_record};
const struct handler event_query_handler = {.after = note_event_query};
const struct handler stream_query_handler = {.after = note_stream_query};
