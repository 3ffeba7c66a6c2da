#include "record/log/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/log/python_stacks.h"
#include "record/log/rings.h"

/* Of one call. It is far above what is written, so that a forged count cannot exhaust memory. */
#define CALL_WORDS_LIMIT (1 << 16)

struct cursor {
    FILE *file;
    struct traced_thread thread; /* `count` goes down to 0 */
    bool is_loaded;
    struct logged_call call;
    struct shape spilled;
    uint64_t *entry_words;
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

static bool read_format1_line(struct cursor *cursor, struct text *line)
{
    for (int character; !line->truncated && (character = getc_unlocked(cursor->file)) != EOF;) {
        if (!character)
            return true;
        text_add_char(line, (char)character);
    }
    return false;
}

static bool read_entries(struct cursor *cursor)
{
    uint64_t count;
    if (fread_unlocked(&count, sizeof count, 1, cursor->file) != 1 || count > CALL_WORDS_LIMIT)
        return false;
    uint64_t *words = realloc(cursor->entry_words, (count + 1) * sizeof *words);
    if (!words)
        return false;
    cursor->entry_words = words;
    cursor->call.entries = (struct entries){words, count};
    return fread_unlocked(words, sizeof *words, count, cursor->file) == count;
}

static const struct shape *read_spilled_shape(struct cursor *cursor, const struct log *log)
{
    char buffer[SHAPE_LINE_SIZE];
    struct text line = TEXT_OVER(buffer);
    bool has_line;
    if (log->header.version == 1)
        has_line = read_format1_line(cursor, &line);
    else
        has_line = log_spilled_line(log, &cursor->call.record, cursor->call.entries, &line);
    free(cursor->spilled.api);
    cursor->spilled.api = NULL;
    return has_line && shape_parse(&cursor->spilled, buffer) ? &cursor->spilled : NULL;
}

static bool read_call(struct cursor *cursor, const struct log *log)
{
    struct logged_call *call = &cursor->call;
    if (fread_unlocked(&call->record, sizeof call->record, 1, cursor->file) != 1)
        return false;
    if (log->header.version > 1 && !read_entries(cursor))
        return false;
    call->python = python_stack_id(call->entries);
    if (call->record.shape & SHAPE_SPILLED)
        call->shape = read_spilled_shape(cursor, log);
    else
        call->shape = log_shape(log, call->record.shape);
    return call->shape != NULL;
}

static void load(struct cursor *cursor, const struct log *log, struct text *error)
{
    if (cursor->is_loaded || !cursor->thread.count)
        return;
    bool is_open = cursor->file || open_file(cursor, log, error);
    cursor->is_loaded = is_open && read_call(cursor, log);
    if (cursor->is_loaded) {
        cursor->thread.count--;
        return;
    }
    cursor->thread.count = 0;
    if (is_open && !error->length)
        text_printf(error, "%s/" TRACE_FILE_PREFIX "%u is damaged: its later calls are left out", log->folder,
                    cursor->thread.number);
}

/* Of those that have a call left, the one whose call is the earliest. */
static struct cursor *earliest_cursor(struct trace *trace, struct text *error)
{
    struct cursor *earliest = NULL;
    for (struct cursor *cursor = trace->cursors; cursor < trace->cursors + trace->log->trace_count;
         cursor++) {
        load(cursor, trace->log, error);
        if (cursor->is_loaded && (!earliest || cursor->call.record.tick < earliest->call.record.tick))
            earliest = cursor;
    }
    return earliest;
}

/* At equal ticks a file goes first, since it holds the calls from before its ring's. */
static const struct logged_call *take_earliest(struct trace *trace, struct text *error)
{
    const struct log *log = trace->log;
    struct cursor *cursor = earliest_cursor(trace, error);
    bool rings_have_more = trace->next_in_rings < log->call_count;
    if (rings_have_more &&
        (!cursor || log->calls[trace->next_in_rings].record.tick < cursor->call.record.tick))
        return &log->calls[trace->next_in_rings++];
    if (!cursor)
        return NULL;
    cursor->is_loaded = false;
    return &cursor->call;
}

const struct logged_call *trace_next(struct trace *trace, struct text *error)
{
    const struct log *log = trace->log;
    const struct logged_call *earliest = take_earliest(trace, error);
    if (!earliest)
        return NULL;
    /* With every call at hand, the numbers need no estimate. */
    uint64_t seq = trace->current.seq + 1;
    if (log->lost_calls && earliest->seq > seq)
        seq = earliest->seq;
    trace->current = *earliest;
    trace->current.seq = seq;
    trace->current.time = log_time_of(log, earliest->record.tick);
    trace->current.count = 1;
    return &trace->current;
}

void trace_close(struct trace *trace)
{
    for (size_t i = 0; trace && i < trace->log->trace_count; i++) {
        if (trace->cursors[i].file)
            fclose(trace->cursors[i].file);
        free(trace->cursors[i].spilled.api);
        free(trace->cursors[i].entry_words);
    }
    free(trace);
}
