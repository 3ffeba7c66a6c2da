#include "verdict/analysis/progress.h"

#include <stdlib.h>
#include <string.h>

/* Each GPU has its own default stream, and each thread on it a per-thread one, all under the same handles. */
bool same_stream(const struct record *a, const struct record *b)
{
    if (a->stream <= STREAM_LEGACY)
        return b->stream <= STREAM_LEGACY && a->device == b->device;
    if (a->stream != b->stream)
        return false;
    return a->stream != STREAM_PER_THREAD || (a->thread == b->thread && a->device == b->device);
}

bool queues_work(const struct logged_call *call)
{
    return call->shape->function && function_queues_work(call->shape->function);
}

/* `progress->count` if the call's stream is not listed. */
static size_t stream_index(const struct progress *progress, const struct logged_call *call)
{
    size_t i = 0;
    while (i < progress->count && !same_stream(&progress->streams[i].any->record, &call->record))
        i++;
    return i;
}

static void finish_up_to(struct stream_progress *stream, const struct logged_call *call)
{
    *stream = (struct stream_progress){.any = call, .finished = call};
}

static void add_work(struct progress *progress, const struct logged_call *call, enum mark mark)
{
    size_t index = stream_index(progress, call);
    if (index == PROGRESS_STREAMS_MAX) {
        progress->is_partial = true;
        return;
    }
    if (index == progress->count)
        progress->count++;
    struct stream_progress *stream = &progress->streams[index];
    stream->any = call;
    if (mark == MARK_FINISHED || mark == MARK_SYNCED) {
        finish_up_to(stream, call);
        stream->has_moved = true;
        return;
    }
    if (stream->running)
        stream->waiting++;
    else
        stream->running = call;
    /* Without a mark of its own, a call may have finished unnoticed, and the next may be the running one. */
    if (!stream->barrier && mark == MARK_QUEUED)
        stream->barrier = call;
}

static bool waits_for(const struct logged_call *call, const struct record *work)
{
    if (call_class(call) == CLASS_SYNC_DEVICE || call_ended_all_work(call))
        return work->device == call->record.device;
    return call_class(call) == CLASS_SYNC_STREAM && same_stream(work, &call->record);
}

/* Marks reach the log a moment late, so a synchronisation can show that more had finished than they do. */
static void add_wait(struct progress *progress, const struct logged_call *call)
{
    for (size_t i = 0; i < progress->count; i++) {
        struct stream_progress *stream = &progress->streams[i];
        if (waits_for(call, &stream->any->record))
            finish_up_to(stream, stream->any);
    }
}

/* Returns whether any call has a mark. */
static bool follow_streams(const struct log *log, struct progress *progress)
{
    bool has_marks = false;
    int open_captures = 0;
    for (size_t i = 0; i < log->call_count; i++) {
        const struct logged_call *call = &log->calls[i];
        enum mark mark = queues_work(call) ? mark_state(call->record.mark) : MARK_NONE;
        if (mark != MARK_NONE)
            has_marks = true;
        /* A capture ends even if the call that ends it fails. */
        if (call_class(call) == CLASS_CAPTURE_END && open_captures > 0)
            open_captures--;
        if (call->record.status && mark != MARK_AWAITED)
            continue;
        if (call_class(call) == CLASS_CAPTURE_BEGIN)
            open_captures++;
        /* Work that is being captured gets no mark, and does not run. */
        if (!queues_work(call))
            add_wait(progress, call);
        else if (mark != MARK_NONE || !open_captures)
            add_work(progress, call, mark);
    }
    return has_marks;
}

/* Busy streams, from the one that has waited longest; then idle ones, from the one used last. */
static int compare_streams(const void *left, const void *right)
{
    const struct stream_progress *a = left, *b = right;
    if (a->running && b->running)
        return ASCENDING(a->running, b->running);
    if (a->running || b->running)
        return DESCENDING(a->running != NULL, b->running != NULL);
    return DESCENDING(a->any, b->any);
}

void progress_find(const struct log *log, struct progress *progress)
{
    memset(progress, 0, sizeof *progress);
    if (!follow_streams(log, progress))
        progress->count = 0;
    qsort(progress->streams, progress->count, sizeof *progress->streams, compare_streams);

    bool ring_has_wrapped = log->total_calls > log->call_count;
    for (size_t i = 0; i < progress->count && progress->streams[i].running; i++) {
        progress->busy++;
        if (ring_has_wrapped && !progress->streams[i].finished)
            progress->is_partial = true;
    }
}

bool progress_is_single_call(const struct progress *progress)
{
    return progress->busy <= 1 && !progress->streams[0].waiting && !progress->is_partial;
}

bool progress_is_dormant(const struct progress *progress, const struct logged_call *call)
{
    size_t index = stream_index(progress, call);
    if (index >= progress->busy || progress->streams[index].has_moved)
        return false;
    for (size_t i = 0; i < progress->busy; i++) {
        const struct stream_progress *other = &progress->streams[i];
        if (other->has_moved && other->finished > progress->streams[index].running)
            return true;
    }
    return false;
}

bool progress_had_finished(const struct progress *progress, const struct logged_call *call)
{
    size_t index = stream_index(progress, call);
    return index < progress->count && progress->streams[index].finished &&
           call <= progress->streams[index].finished;
}

bool progress_had_not_begun(const struct progress *progress, const struct logged_call *call)
{
    size_t index = stream_index(progress, call);
    return index < progress->count && progress->streams[index].barrier &&
           call > progress->streams[index].barrier;
}
