#include "verdict/analysis/progress.h"

#include <stdlib.h>
#include <string.h>

static bool same_stream(const struct record *a, const struct record *b)
{
    if (a->stream <= STREAM_LEGACY)
        return b->stream <= STREAM_LEGACY && a->device == b->device;
    return a->stream == b->stream &&
           (a->stream != STREAM_PER_THREAD || (a->thread == b->thread && a->device == b->device));
}

static size_t place_of(const struct progress *progress, const struct logged_call *call)
{
    size_t i = 0;
    while (i < progress->count && !same_stream(&progress->streams[i].any->record, &call->record))
        i++;
    return i;
}

static void finish(struct stream_progress *stream, const struct logged_call *call)
{
    *stream = (struct stream_progress){.any = call, .finished = call};
}

static void add_work(struct progress *progress, const struct logged_call *call, enum mark mark)
{
    size_t place = place_of(progress, call);
    if (place == PROGRESS_STREAMS_MAX) {
        progress->is_partial = true;
        return;
    }
    progress->count += place == progress->count;
    struct stream_progress *stream = &progress->streams[place];
    stream->any = call;
    if (mark == MARK_FINISHED || mark == MARK_SYNCED) {
        finish(stream, call);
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

/* Marks reach the log a moment late, so a synchronisation can know better. */
static void add_wait(struct progress *progress, const struct logged_call *call)
{
    bool whole_device = call_class(call) == CLASS_SYNC_DEVICE || call_does(call, ACTION_RESET_DEVICE);
    if (!whole_device && call_class(call) != CLASS_SYNC_STREAM)
        return;
    for (struct stream_progress *stream = progress->streams; stream < progress->streams + progress->count;
         stream++)
        if (whole_device ? stream->any->record.device == call->record.device
                         : same_stream(&stream->any->record, &call->record))
            finish(stream, stream->any);
}

static int longest_waiting_first(const void *left, const void *right)
{
    const struct stream_progress *a = left, *b = right;
    if (a->running && b->running)
        return (a->running > b->running) - (a->running < b->running);
    return a->running ? -1 : b->running ? 1 : (a->any < b->any) - (a->any > b->any);
}

void progress_find(const struct log *log, struct progress *progress)
{
    memset(progress, 0, sizeof *progress);
    bool has_marks = false;
    int captures = 0;
    for (const struct logged_call *call = log->calls; call < log->calls + log->call_count; call++) {
        bool is_work = call->shape->function && function_queues_work(call->shape->function);
        enum mark mark = is_work ? mark_state(call->record.mark) : MARK_NONE;
        has_marks |= mark != MARK_NONE;
        captures -= captures && call_class(call) == CLASS_CAPTURE_END;
        if (call->record.status && mark != MARK_AWAITED)
            continue;
        captures += call_class(call) == CLASS_CAPTURE_BEGIN;
        if (!is_work)
            add_wait(progress, call);
        else if (mark || !captures)
            add_work(progress, call, mark);
    }
    if (!has_marks)
        progress->count = 0;
    qsort(progress->streams, progress->count, sizeof *progress->streams, longest_waiting_first);
    for (; progress->busy < progress->count && progress->streams[progress->busy].running; progress->busy++)
        progress->is_partial |=
            !progress->streams[progress->busy].finished && log->total_calls > log->call_count;
}

bool progress_is_dormant(const struct progress *progress, const struct logged_call *call)
{
    size_t place = place_of(progress, call);
    if (place >= progress->busy || progress->streams[place].has_moved)
        return false;
    for (const struct stream_progress *other = progress->streams; other < progress->streams + progress->busy;
         other++)
        if (other->has_moved && other->finished > progress->streams[place].running)
            return true;
    return false;
}

bool progress_clears(const struct progress *progress, const struct logged_call *call)
{
    size_t place = place_of(progress, call);
    if (place == progress->count)
        return false;
    const struct stream_progress *stream = &progress->streams[place];
    return (stream->finished && call <= stream->finished) || (stream->barrier && call > stream->barrier);
}
