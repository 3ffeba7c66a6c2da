#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/colour.h"
#include "cli/render/describe.h"
#include "cli/render/json.h"
#include "cli/render/safe.h"
#include "cli/report/sources.h"
#include "record/clock.h"
#include "record/log/launch_sizes.h"
#include "record/log/trace.h"
#include "verdict/analysis/source.h"

struct choices {
    bool failed_only, as_json;
    uint64_t last;
    struct selection selection;
};

struct process_log {
    struct log log;
    char *id;
    struct trace *trace; /* a traced process is streamed, since it may not fit in memory */
    const struct logged_call *next;
};

struct line {
    const struct logged_call *call;
    size_t process;
};

struct lines {
    struct line *items;
    size_t count;
};

static bool has_failed(const struct logged_call *call)
{
    enum meaning meaning = call_status(call).meaning;
    return meaning != MEANING_SUCCESS && meaning != MEANING_PENDING;
}

static int by_seq(const void *left, const void *right)
{
    const struct logged_call *a = left, *b = right;
    return (a->seq > b->seq) - (a->seq < b->seq);
}

/* Keeps only the calls that can be shown, since thousands of logs may be open at once. The journal keeps
 * errors that the rings have lost. */
static void keep_wanted(struct log *log, const struct choices *choices)
{
    struct logged_call *wanted = NULL;
    size_t count = 0;
    for (size_t i = 0; choices->failed_only && log->lost_calls && i < log->journal_count; i++)
        if (!log_find_call(log, &log->journal[i].record))
            *APPEND(wanted, count) = log->journal[i];
    for (size_t i = 0; i < log->call_count; i++)
        if (!choices->failed_only || has_failed(&log->calls[i]))
            *APPEND(wanted, count) = log->calls[i];
    if (count && choices->failed_only)
        qsort(wanted, count, sizeof *wanted, by_seq);
    size_t kept_count = count > choices->last ? choices->last : count;
    struct logged_call *kept = must(calloc(kept_count + 1, sizeof *kept));
    if (wanted)
        memcpy(kept, wanted + count - kept_count, kept_count * sizeof *kept);
    free(wanted);
    must(log_keep_only(log, kept, kept_count) ? kept : NULL);
}

static void add_lines(struct lines *lines, struct log *log, size_t process, const struct choices *choices)
{
    keep_wanted(log, choices);
    for (size_t i = 0; i < log->call_count; i++)
        *APPEND(lines->items, lines->count) = (struct line){&log->calls[i], process};
}

static int oldest_first(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    if (a->call->time != b->call->time)
        return a->call->time < b->call->time ? -1 : 1;
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    return (a->call->seq > b->call->seq) - (a->call->seq < b->call->seq);
}

/* Columns that tell processes apart, each only where it does. */
struct columns {
    int job, host; /* widths */
    bool rank, colour;
};

static int wider(int width, const char *text)
{
    int length = (int)strlen(text);
    return length > width ? length : width;
}

static struct columns choose_columns(const struct process_log *processes, size_t count)
{
    struct columns columns = {.colour = colour_is_wanted(stdout)};
    int job_width = wider(0, "job"), host_width = wider(0, "host");
    bool jobs_differ = false, hosts_differ = false;
    const struct process_identity *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct process_identity *each = &processes[i].log.header.identity;
        if (!processes[i].id)
            continue;
        if (!first)
            first = each;
        job_width = wider(job_width, each->job);
        host_width = wider(host_width, each->host);
        jobs_differ |= strcmp(each->job, first->job) != 0;
        hosts_differ |= strcmp(each->host, first->host) != 0;
        columns.rank |= each->rank >= 0;
    }
    if (jobs_differ)
        columns.job = job_width;
    if (hosts_differ)
        columns.host = host_width;
    return columns;
}

static void add_origin(struct text *text, const struct columns *columns, const char *job, const char *host,
                       const char *rank)
{
    if (columns->job)
        text_printf(text, " %-*s", columns->job, *job ? job : "-");
    if (columns->host)
        text_printf(text, " %-*s", columns->host, host);
    if (columns->rank)
        text_printf(text, " %5s", rank);
}

static void add_launch(struct text *text, const struct logged_call *call)
{
    describe_shape(text, call);
    struct launch_sizes sizes;
    if (!launch_sizes_read(call->entries, &sizes))
        return;
    text_printf(text, " grid=%ux%ux%u block=%ux%ux%u", sizes.grid[0], sizes.grid[1], sizes.grid[2],
                sizes.block[0], sizes.block[1], sizes.block[2]);
    if (sizes.shared_bytes)
        text_printf(text, " shared=%" PRIu64, sizes.shared_bytes);
}

static void add_details(struct text *text, const struct logged_call *call, bool is_live)
{
    if (call->shape->kind == CALL_OTHER)
        describe_shape(text, call);
    else if (call->shape->kind == CALL_LAUNCH)
        add_launch(text, call);
    else
        text_add(text, call->shape->spec);
    if (call->record.stream)
        text_printf(text, "%son stream 0x%" PRIx64, text->length ? " " : "", call->record.stream);
    if (!call->record.status)
        return;
    text_add(text, text->length ? " -> " : "-> ");
    if (!call_returned(call) && is_live)
        text_add(text, "still running");
    else
        describe_status(text, call);
}

static void add_source(struct text *text, const struct log *log, const struct logged_call *call)
{
    const struct python_frame *source = source_of_call(log, call);
    if (!source)
        return;
    const char *slash = strrchr(source->file, '/');
    text_add(text, text->length ? "  " : " ");
    text_add(text, source_is_backward(log, call->python) ? "in backward() at " : "at ");
    text_printf(text, "%s:%d", slash ? slash + 1 : source->file, source->line);
}

static void print_text(const struct logged_call *call, const struct log *log, const struct columns *columns)
{
    const struct process_identity *identity = &log->header.identity;
    char rank[16] = "-", origin[256];
    if (identity->rank >= 0)
        snprintf(rank, sizeof rank, "%d", identity->rank);
    struct text text = TEXT_OVER(origin);
    add_origin(&text, columns, identity->job, identity->host, rank);

    char clock[32] = "?", buffer[SPEC_SIZE];
    struct tm local;
    if (localtime_r(&(time_t){call->time / SECOND}, &local))
        strftime(clock, sizeof clock, "%F %T", &local);
    struct text rest = TEXT_OVER(buffer);
    add_details(&rest, call, log->live);
    add_source(&rest, log, call);
    char *line = format_text("%s.%06d%s %7d %7u %8" PRIu64 "  %s%s%s", clock,
                             (int)(call->time % SECOND / 1000), origin, identity->pid, call->record.thread,
                             call->seq, call->shape->api, rest.length ? " " : "", buffer);
    bool is_red = columns->colour && has_failed(call);
    fputs(is_red ? COLOUR_FAILURE : "", stdout);
    put_safely(stdout, line, false);
    puts(is_red ? COLOUR_END : "");
    free(line);
}

static void print_header(const struct columns *columns)
{
    char origin[256];
    struct text text = TEXT_OVER(origin);
    add_origin(&text, columns, "job", "host", "rank");
    printf("%-26s%s %7s %7s %8s  %s\n", "time", origin, "pid", "thread", "call", "function");
}

static void print_call(const struct logged_call *call, const struct process_log *process,
                       const struct columns *columns, bool as_json)
{
    if (!as_json) {
        print_text(call, &process->log, columns);
        return;
    }
    json_t *json = json_call(&process->log, call);
    json_object_set_new(json, "process", json_text(process->id));
    int32_t rank = process->log.header.identity.rank;
    json_object_set_new(json, "rank", rank < 0 ? json_null() : json_integer(rank));
    json_print(stdout, json, true);
}

struct listing {
    const struct choices *choices;
    struct process_log *processes;
    size_t process_count;
    struct lines lines;
    struct text error;
    struct columns columns;
};

static void advance(struct listing *listing, struct process_log *process)
{
    do
        process->next = trace_next(process->trace, &listing->error);
    while (process->next && listing->choices->failed_only && !has_failed(process->next));
}

/* Opens the traces, and returns how many there are. `traced` gets their processes. */
static size_t open_traces(struct listing *listing, size_t *traced)
{
    size_t count = 0;
    for (size_t i = 0; i < listing->process_count; i++) {
        struct process_log *process = &listing->processes[i];
        if (!process->log.trace_count)
            continue;
        process->trace = must(trace_open(&process->log));
        advance(listing, process);
        traced[count++] = i;
    }
    return count;
}

/* The earlier of a sorted line and the traces' next calls. Its call is null when there is none. */
static struct line earliest(const struct listing *listing, size_t line, const size_t *traced,
                            size_t traced_count)
{
    struct line found = {0};
    if (line < listing->lines.count)
        found = listing->lines.items[line];
    for (size_t i = 0; i < traced_count; i++) {
        const struct logged_call *next = listing->processes[traced[i]].next;
        if (next && (!found.call || next->time < found.call->time))
            found = (struct line){next, traced[i]};
    }
    return found;
}

/* Merges the traces with the sorted lines. Prints all but the first `skipped`, and returns how many it met.
 */
static uint64_t walk(struct listing *listing, uint64_t skipped)
{
    size_t *traced = must(calloc(listing->process_count + 1, sizeof *traced));
    size_t traced_count = open_traces(listing, traced), line = 0;
    uint64_t count = 0;
    for (;; count++) {
        struct line next = earliest(listing, line, traced, traced_count);
        if (!next.call)
            break;
        struct process_log *process = &listing->processes[next.process];
        if (count == skipped && !listing->choices->as_json)
            print_header(&listing->columns);
        if (count >= skipped)
            print_call(next.call, process, &listing->columns, listing->choices->as_json);
        if (process->trace)
            advance(listing, process);
        else
            line++;
    }
    for (size_t i = 0; i < traced_count; i++)
        trace_close(listing->processes[traced[i]].trace);
    free(traced);
    return count;
}

static void print_listing(struct listing *listing, uint64_t lost)
{
    const struct choices *choices = listing->choices;
    if (listing->lines.count)
        qsort(listing->lines.items, listing->lines.count, sizeof *listing->lines.items, oldest_first);
    uint64_t count = choices->last == UINT64_MAX ? 0 : walk(listing, UINT64_MAX);
    if (lost && !choices->as_json && !choices->failed_only && choices->last > count)
        printf("(%" PRIu64 " earlier calls are no longer in the log; --trace keeps them all)\n", lost);
    walk(listing, count > choices->last ? count - choices->last : 0);
}

static void show(struct sources *sources, struct choices *choices)
{
    struct process_log *processes = must(calloc(sources->count + 1, sizeof *processes));
    char error[ERROR_SIZE];
    struct listing listing = {choices, processes, sources->count, .error = TEXT_OVER(error)};
    uint64_t lost = 0;
    for (size_t i = 0; i < sources->count; i++) {
        struct source source = sources->items[i];
        uint32_t latest = 0;
        for (size_t j = 0; j < source.incident_count; j++)
            latest = source.incidents[j] > latest ? source.incidents[j] : latest;
        /* An incident has the rings as they stood at its failure. */
        source.folder = latest ? format_text("%s/%u", source.folder, latest) : must(strdup(source.folder));
        if (sources_open_selected(sources, &source, &choices->selection, &processes[i].log)) {
            processes[i].id = process_id(&processes[i].log);
            if (!processes[i].log.trace_count)
                add_lines(&listing.lines, &processes[i].log, i, choices);
            lost += processes[i].log.lost_calls;
        }
        free(source.folder);
    }
    listing.columns = choose_columns(processes, sources->count);
    print_listing(&listing, lost);
    if (listing.error.length)
        sources->incomplete = complain("%s", error);
    for (size_t i = 0; i < sources->count; i++) {
        log_close(&processes[i].log);
        free(processes[i].id);
    }
    free(processes);
    free(listing.lines.items);
}

static bool parse_count(const char *text, uint64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && !*end && !errno;
}

static int list_calls(int count, char **arguments)
{
    static const struct option options[] = {
        {"failed", no_argument, NULL, 'f'},
        {"last", required_argument, NULL, 'l'},
        {"json", no_argument, NULL, 'j'},
        {"job", required_argument, NULL, OPTION_JOB},
        {"rank", required_argument, NULL, OPTION_RANK},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct choices choices = {.last = UINT64_MAX};
    for (int option; (option = next_option(&log_command, count, arguments, options, false)) != -1;) {
        choices.failed_only |= option == 'f';
        choices.as_json |= option == 'j';
        if (!selection_take(&choices.selection, option, optarg))
            return EXIT_BAD_INPUT;
        if (option == 'l' && !parse_count(optarg, &choices.last))
            return complain("--last takes a number of calls, not \"%s\"", optarg);
    }
    struct sources sources = sources_find(count - optind, arguments + optind);
    show(&sources, &choices);
    sources_free(&sources);
    return selection_exit_status(&choices.selection, &sources);
}

const struct command log_command = {
    .name = "log",
    .summary = "list the recorded calls",
    .help = "Usage: cutriage log [PATH...] [--failed] [--last N] [--job ID] [--rank N] [--json]\n\n"
            "Lists the recorded calls, oldest first. A log keeps about the last 4,000 calls of each\n"
            "thread, or all of them if the job ran with --trace. PATH is as for `cutriage report`.\n\n"
            "  --failed   only the calls that failed or never returned, older ones included\n"
            "  --last N   only the last N\n"
            "  --job ID   only the processes of this job\n"
            "  --rank N   only the processes of this rank\n"
            "  --json     one JSON object a line\n",
    .run = list_calls,
};
