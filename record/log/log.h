/* Reads a process's log, live or dead, or an incident's copy of it. The files may be damaged or not ours. */
#ifndef RECORD_LOG_LOG_H
#define RECORD_LOG_LOG_H

#include "record/log/format.h"
#include "record/text.h"
#include "record/vendor/function.h"

struct shape {
    char *api; /* owns the memory of the next two */
    const char *soname, *spec;
    const struct function *function; /* null if this release does not hook it */
    struct library_id library;
    enum call_kind kind;
    uint64_t succeeded, failed;
};

/* False if the line is no shape line. */
bool shape_parse(struct shape *shape, const char *line);
void shape_model(const struct shape *shape, struct call *call);

struct logged_call {
    const struct shape *shape;
    struct record record;
    uint64_t seq;
    int64_t time;   /* nanoseconds since 1970 */
    uint64_t count; /* above 1 only in the journal */
    bool inner;
};

static inline bool call_returned(const struct logged_call *call)
{
    return call->record.status != STATUS_NEVER_RETURNED;
}

static inline struct status call_status(const struct logged_call *call)
{
    return status_decode(call->shape->library, call->record.status);
}

/* CLASS_CONTEXT for a function that this release does not hook. */
enum function_class call_class(const struct logged_call *call);

static inline bool call_does(const struct logged_call *call, enum function_action action)
{
    return call->shape->function && call->shape->function->action == action;
}

enum log_depth {
    LOG_SUMMARY, /* the header, the libraries, the incident table and how many calls there were */
    LOG_WHOLE,
};

/* A thread's calls from before its ring, in a trace file. */
struct traced_thread {
    uint32_t number;
    uint64_t count;
};

struct log {
    char *folder;
    struct process_header header;
    bool live;
    uint64_t total_calls;
    uint64_t lost_calls;      /* that neither the rings nor a trace holds */
    uint64_t uncounted_calls; /* whose shapes did not fit the dictionary */
    bool has_unreturned_call;
    struct anchor latest;

    struct library_entry *libraries;
    size_t library_count;
    struct incident_entry *incidents;
    size_t incident_count;

    struct ledger_entry *ledger;
    size_t ledger_count;
    struct shape *shapes; /* the dictionary; `api` is null in an unfinished entry */
    size_t shape_count;
    struct logged_call *calls; /* oldest first */
    size_t call_count;
    struct logged_call *journal; /* oldest first */
    size_t journal_count;
    struct shape **loose_shapes; /* of spilled calls and journal entries */
    size_t loose_count;
    struct traced_thread *traces; /* see trace.h */
    size_t trace_count;
};

/* On failure `error` says what is wrong with which file, and nothing needs closing. */
bool log_open(struct log *log, const char *folder, enum log_depth depth, struct text *error);
void log_close(struct log *log);

/* The folder that holds the files while they are in memory, to be freed; null if they are not. */
char *log_elsewhere(const char *folder);

#endif
