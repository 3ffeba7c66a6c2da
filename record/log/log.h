/* Reads a process's log, live or dead, or an incident's copy of it. The files may be damaged or not ours. */
#ifndef RECORD_LOG_LOG_H
#define RECORD_LOG_LOG_H

#include "record/call/spec.h"
#include "record/log/blocks.h"
#include "record/log/entries.h"
#include "record/log/format.h"
#include "record/text.h"
#include "record/vendor/function.h"

struct shape {
    char *api; /* owns the memory of the next three */
    const char *soname, *spec;
    const char *kernel;              /* a launch's whole name, of which the call model has only the start */
    const struct function *function; /* null if this release does not hook it */
    struct library_id library;
    enum call_kind kind;
    uint64_t succeeded, failed;
};

/* Room for a shape line whose kernel's name is no longer than the call model's. */
#define SHAPE_LINE_SIZE (SPEC_SIZE + 256)
#define LAUNCH_SPEC_START "launch kernel="

/* All of a shape line but its SPEC. */
static inline void shape_line_begin(struct text *line, const char *api, const char *soname)
{
    text_add(line, api);
    text_add_char(line, ' ');
    text_add_escaped(line, soname, false);
    text_add_char(line, ' ');
}

/* False if the line is no shape line. */
bool shape_parse(struct shape *shape, const char *line);
void shape_model(const struct shape *shape, struct call *call);

struct logged_call {
    const struct shape *shape;
    struct record record;
    struct entries entries; /* they may be overwritten sooner than the record */
    uint64_t seq;
    int64_t time;    /* nanoseconds since 1970 */
    uint64_t count;  /* above 1 only in the journal */
    uint32_t python; /* the id of its Python stack, or 0: see python_stacks.h */
    bool inner;
    bool is_probe; /* only in the journal */
};

static inline bool call_returned(const struct logged_call *call)
{
    return call->record.status != STATUS_NEVER_RETURNED;
}

struct status call_status(const struct logged_call *call);

/* No call to CUDA: PyTorch's allocator refused a request by itself. */
bool call_is_pool_refusal(const struct logged_call *call);

/* CLASS_CONTEXT for a function that this release does not hook. */
enum function_class call_class(const struct logged_call *call);

static inline bool call_does(const struct logged_call *call, enum function_action action)
{
    return call->shape->function && call->shape->function->action == action;
}

/* Whether no earlier work of the job is left on the call's device. The release of a context says so in its
 * record's second operand. */
static inline bool call_ended_all_work(const struct logged_call *call)
{
    if (call_does(call, ACTION_RELEASE_CONTEXT))
        return call->record.operands[OPERAND_B] != 0;
    return call_does(call, ACTION_RESET_DEVICE);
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

/* Blocks of memory that are freed with the log. */
struct owned {
    void **blocks;
    size_t count;
};

struct log {
    char *folder;
    struct process_header header;
    bool live;
    uint64_t total_calls;
    uint64_t lost_calls;      /* that neither the rings nor a trace holds */
    uint64_t uncounted_calls; /* whose shapes did not fit the dictionary */
    bool has_unreturned_call;
    uint64_t unreturned_tick; /* of the oldest of those */
    struct anchor latest;

    struct library_entry *libraries;
    size_t library_count;
    struct incident_entry *incidents;
    size_t incident_count;

    struct ledger_entry *ledger;
    size_t ledger_count;
    struct blocks blocks;
    struct shape *shapes; /* the dictionary; `api` is null in an unfinished entry */
    size_t shape_count;
    struct logged_call *calls; /* oldest first */
    size_t call_count;
    struct logged_call *journal; /* oldest first */
    size_t journal_count;
    struct traced_thread *traces; /* see trace.h */
    size_t trace_count;
    struct owned loose_shapes; /* of spilled calls and journal entries */
    struct owned entries;      /* the calls point into these */
    struct python_reader *python;
};

/* On failure `error` says what is wrong with which file, and nothing needs closing. */
bool log_open(struct log *log, const char *folder, enum log_depth depth, struct text *error);
void log_close(struct log *log);

/* From the dictionary; null if it has no such shape. */
const struct shape *log_shape(const struct log *log, uint32_t number);
/* The same, for a launch whose line may have been cut. Null if that shape is not the line's. */
const struct shape *log_whole_launch(const struct log *log, uint32_t number, const char *cut_line);
/* The call in the rings that a record was copied from; null if it has left them. */
const struct logged_call *log_find_call(const struct log *log, const struct record *record);
int64_t log_time_of(const struct log *log, uint64_t tick);

/* For a reader of thousands of logs that shows only a few calls of each. Frees all else that belongs to the
 * calls, the journal and the ledger, and takes over the array. False if memory runs out. */
bool log_keep_only(struct log *log, struct logged_call *calls, size_t count);

/* The folder that holds the files while they are in memory, to be freed; null if they are not. */
char *log_elsewhere(const char *folder);

#endif
