#include "record/log/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/call/spec.h"
#include "record/log/rings.h"

struct cursor {
    FILE *file;
    struct traced_thread thread; /* `count` goes down to 0 */
    bool is_loaded;
    struct logged_call call;
    struct shape spilled;
};

struct trace {
    const struct log *log;
    size_t next_in_rings;
    struct logged_call current;
    struct cursor cursors[];
};

struct trace *trace_open(const struct log *log)
{
    struct trace *trace = calloc(1, sizeof *trace + log->trace_count * sizeof *trace->cursors);
    if (!trace)
        return NULL;
    trace->log = log;
    for (size_t i = 0; i < log->trace_count; i++)
        trace->cursors[i].thread = log->traces[i];
    return trace;
}

static bool open_file(struct cursor *cursor, const struct log *log, struct text *error)
{
    char name[32];
    snprintf(name, sizeof name, TRACE_FILE_PREFIX "%u", cursor->thread.number);
    struct stored file;
    if (stored_open(&file, log->folder, name, error) && (cursor->file = fdopen(file.descriptor, "r")))
        file.descriptor = -1;
    stored_close(&file);
    return cursor->file != NULL;
}

static const struct shape *read_spilled_shape(struct cursor *cursor)
{
    char line[2 * SPEC_SIZE];
    size_t length = 0;
    for (int character; length < sizeof line && (character = getc_unlocked(cursor->file)) != EOF;) {
        line[length++] = (char)character;
        if (character)
            continue;
        free(cursor->spilled.api);
        cursor->spilled.api = NULL;
        return shape_parse(&cursor->spilled, line) ? &cursor->spilled : NULL;
    }
    return NULL;
}

static void load(struct cursor *cursor, const struct log *log, struct text *error)
{
    if (cursor->is_loaded || !cursor->thread.count)
        return;
    struct logged_call *call = &cursor->call;
    call->shape = NULL;
    bool is_open = cursor->file || open_file(cursor, log, error);
    if (is_open && fread_unlocked(&call->record, sizeof call->record, 1, cursor->file) == 1)
        call->shape = call->record.shape & SHAPE_SPILLED ? read_spilled_shape(cursor)
                                                         : log_shape(log, call->record.shape);
    if (is_open && !call->shape && !error->length)
        text_printf(error, "%s/" TRACE_FILE_PREFIX "%u is damaged: its later calls are left out", log->folder,
                    cursor->thread.number);
    cursor->is_loaded = call->shape != NULL;
    cursor->thread.count = cursor->is_loaded ? cursor->thread.count - 1 : 0;
}

const struct logged_call *trace_next(struct trace *trace, struct text *error)
{
    const struct log *log = trace->log;
    const struct logged_call *earliest =
        trace->next_in_rings < log->call_count ? &log->calls[trace->next_in_rings] : NULL;
    struct cursor *source = NULL;
    for (struct cursor *cursor = trace->cursors; cursor < trace->cursors + log->trace_count; cursor++) {
        load(cursor, log, error);
        if (cursor->is_loaded && (!earliest || cursor->call.record.tick < earliest->record.tick + !source)) {
            earliest = &cursor->call;
            source = cursor;
        }
    }
    if (!earliest)
        return NULL;
    if (source)
        source->is_loaded = false;
    else
        trace->next_in_rings++;
    /* With every call at hand, the numbers need no estimate. */
    uint64_t seq =
        log->lost_calls && earliest->seq > trace->current.seq ? earliest->seq : trace->current.seq + 1;
    trace->current = (struct logged_call){
        earliest->shape, earliest->record, seq, log_time_of(log, earliest->record.tick), 1, false};
    return &trace->current;
}

void trace_close(struct trace *trace)
{
    for (size_t i = 0; trace && i < trace->log->trace_count; i++) {
        if (trace->cursors[i].file)
            fclose(trace->cursors[i].file);
        free(trace->cursors[i].spilled.api);
    }
    free(trace);
}
