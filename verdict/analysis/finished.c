#include "verdict/analysis/finished.h"

#include "verdict/analysis/placement.h"
#include "verdict/analysis/progress.h"

static struct stream_proof *stream_of(struct finished *finished, const struct record *record)
{
    for (size_t i = 0; i < finished->stream_count; i++)
        if (same_stream(finished->streams[i].any, record))
            return &finished->streams[i];
    /* With no room, the last place is used over again, which can only lose a proof. */
    if (finished->stream_count < FINISHED_STREAMS_MAX)
        finished->stream_count++;
    struct stream_proof *stream = &finished->streams[finished->stream_count - 1];
    *stream = (struct stream_proof){.any = record};
    return stream;
}

static uint64_t device_bit(const struct record *record)
{
    if (record->device < 0 || record->device >= 64)
        return 0;
    return UINT64_C(1) << record->device;
}

static bool is_proven(const struct finished *finished, const struct stream_proof *stream,
                      const struct record *work)
{
    if (stream->found_idle_by && stream->found_idle_by == work->thread)
        return true;
    return stream->is_awaited || finished->awaited_devices & device_bit(work);
}

static bool is_pinned(const struct log *log, const struct logged_call *call, enum operand operand)
{
    const struct ledger_entry *block = ledger_place(log, call->record.operands[operand], call->seq);
    return block && (block->kind == MEMORY_PINNED || block->kind == MEMORY_REGISTERED);
}

/* A blocking copy may return early if it stays on the GPU, or if it comes from pageable memory. */
static bool copy_waits(const struct log *log, const struct logged_call *call)
{
    struct call model;
    shape_model(call->shape, &model);
    if (model.kind != CALL_COPY || copy_bytes(&model.copy) <= 0)
        return false;
    if (model.copy.kind == COPY_D2H)
        return true;
    bool has_pinned_source = is_pinned(log, call, OPERAND_A);
    if (model.copy.kind == COPY_INFERRED)
        return has_pinned_source != is_pinned(log, call, OPERAND_B);
    return model.copy.kind == COPY_H2D && has_pinned_source;
}

static struct event_proof *find_event(struct finished *finished, const struct logged_call *call)
{
    for (size_t i = 0; i < finished->event_count; i++)
        if (finished->events[i].handle == call->record.operands[OPERAND_A])
            return &finished->events[i];
    return NULL;
}

static void expect_record(struct finished *finished, const struct logged_call *wait,
                          const struct logged_call *capture_end)
{
    if (!find_event(finished, wait) && finished->event_count < FINISHED_EVENTS_MAX)
        finished->events[finished->event_count++] =
            (struct event_proof){wait->record.operands[OPERAND_A], capture_end};
}

/* Only an event's latest record counts for a wait. */
static void note_record(struct finished *finished, struct stream_proof *stream,
                        const struct logged_call *call)
{
    struct event_proof *event = find_event(finished, call);
    if (!event)
        return;
    if (event->capture_end)
        stream->capture_end = event->capture_end;
    else if (!stream->capture_end)
        stream->is_awaited = true;
    *event = finished->events[--finished->event_count];
}

/* A stream that has joined a capture must be waited for before that ends, which is how it is found here. */
static void note_stream_wait(struct finished *finished, const struct stream_proof *stream,
                             const struct logged_call *call)
{
    if (stream->capture_end || is_proven(finished, stream, &call->record))
        expect_record(finished, call, stream->capture_end);
}

static void leave_capture(struct finished *finished, const struct logged_call *capture_end)
{
    for (size_t i = 0; i < finished->stream_count; i++)
        if (finished->streams[i].capture_end == capture_end)
            finished->streams[i].capture_end = NULL;
    for (size_t i = finished->event_count; i-- > 0;)
        if (finished->events[i].capture_end == capture_end)
            finished->events[i] = finished->events[--finished->event_count];
}

void finished_note(struct finished *finished, const struct logged_call *call)
{
    enum function_class class = call_class(call);
    struct stream_proof *stream = stream_of(finished, &call->record);
    /* A capture ends even if the call that ends it fails. */
    if (class == CLASS_CAPTURE_END)
        stream->capture_end = call;
    if (class == CLASS_CAPTURE_BEGIN && stream->capture_end)
        leave_capture(finished, stream->capture_end);
    if (call->record.status)
        return;
    if (class == CLASS_SYNC_DEVICE || call_ended_all_work(call))
        finished->awaited_devices |= device_bit(&call->record);
    else if (class == CLASS_SYNC_STREAM || (class == CLASS_COPY_BLOCKING && copy_waits(finished->log, call)))
        stream->is_awaited = true;
    else if (call_does(call, ACTION_QUERY_STREAM))
        stream->found_idle_by = call->record.thread;
    else if (call_does(call, ACTION_CONFIRM_EVENT))
        expect_record(finished, call, NULL);
    else if (call_does(call, ACTION_QUEUE_EVENT_WAIT))
        note_stream_wait(finished, stream, call);
    else if (call_does(call, ACTION_RECORD_EVENT))
        note_record(finished, stream, call);
}

bool finished_leaves_open(struct finished *finished, const struct logged_call *call)
{
    if (call->record.status || !queues_work(call))
        return false;
    struct stream_proof *stream = stream_of(finished, &call->record);
    /* Captured work runs only if its graph is launched, which is then work of its own. */
    if (stream->capture_end || is_proven(finished, stream, &call->record))
        return false;
    stream->has_unfinished_work = true;
    return true;
}

const struct logged_call *finished_capture_of(struct finished *finished, const struct logged_call *call)
{
    return stream_of(finished, &call->record)->capture_end;
}

bool finished_lacks_a_wait(const struct finished *finished)
{
    for (size_t i = 0; i < finished->stream_count; i++) {
        const struct stream_proof *stream = &finished->streams[i];
        if (stream->has_unfinished_work && !is_proven(finished, stream, stream->any))
            return true;
    }
    return false;
}
