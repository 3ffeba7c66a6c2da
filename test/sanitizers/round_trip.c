/* round_trip SEED THREADS CALLS FAILURES-PER-THOUSAND, with the shim preloaded and CUTRIAGE_DIR empty.
 * Threads make seeded calls at once, and then others take over their rings. After each wave, the reader
 * must give back exactly what was called. It prints what the log went through. */
#include <glob.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/call/spec.h"
#include "record/log/log.h"
#include "test/sanitizers/calls.h"

#define WAVES 2
/* A ring holds more, even if every call spills its shape. */
#define CALLS_ALWAYS_KEPT 1000

#define REQUIRE(condition) require(condition, #condition)

static size_t calls_each;
static pthread_barrier_t all_started;

static void require(bool holds, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "round_trip: not so: %s\n", condition);
    exit(1);
}

static void *make_calls(void *context)
{
    calls_begin(context);
    /* No thread may end, and hand its ring on, before all have one. */
    pthread_barrier_wait(&all_started);
    for (size_t i = 0; i < calls_each; i++)
        calls_make_one(context);
    return NULL;
}

static void run_wave(struct caller *callers, size_t thread_count)
{
    pthread_t *threads = calloc(thread_count, sizeof *threads);
    for (size_t i = 0; i < thread_count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, make_calls, &callers[i]) == 0);
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void open_own_log(struct log *log)
{
    char pattern[4096], message[4096];
    struct text error = TEXT_OVER(message);
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*/", getenv("CUTRIAGE_DIR"));
    REQUIRE(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1);
    require(log_open(log, found.gl_pathv[0], LOG_WHOLE, &error), message);
    globfree(&found);
}

static void compare_call(const struct logged_call *logged, const struct expected *call)
{
    const struct record *got = &logged->record, *wanted = &call->record;
    REQUIRE(strcmp(logged->shape->api, call->api) == 0);
    REQUIRE(got->status == wanted->status && got->device == wanted->device);
    REQUIRE(!wanted->stream || got->stream == wanted->stream);
    for (int i = 0; i < RECORD_OPERANDS; i++)
        REQUIRE(!wanted->operands[i] || got->operands[i] == wanted->operands[i]);
    if (!call->spec[0])
        return;
    char buffer[SPEC_SIZE];
    struct text spec = TEXT_OVER(buffer);
    struct call model;
    REQUIRE(spec_parse(call->spec, &model, &spec));
    spec_format(&spec, &model);
    require(strcmp(logged->shape->spec, buffer) == 0, call->spec);
}

/* The log has a thread's latest calls, in order and with no gap. */
static void compare_calls(const struct log *log, const struct caller *caller)
{
    size_t left = caller->call_count;
    for (size_t i = log->call_count; i-- > 0 && left;)
        if (log->calls[i].record.thread == caller->thread)
            compare_call(&log->calls[i], &caller->calls[--left]);
    REQUIRE(!left || caller->call_count - left >= CALLS_ALWAYS_KEPT);
}

/* A freed allocation may have given up its entry. */
static void compare_allocations(const struct log *log, const struct caller *caller)
{
    for (size_t i = 0; i < caller->allocation_count; i++) {
        const struct allocation *made = &caller->allocations[i];
        const struct ledger_entry *entry = log->ledger, *end = entry + log->ledger_count;
        while (entry < end && entry->address != made->address)
            entry++;
        REQUIRE(entry < end ? entry->size == made->size && !entry->freed_seq == !made->freed : made->freed);
    }
}

/* Every call is counted once: under its shape, or as one that had no room. */
static void compare_counts(const struct log *log, uint64_t made)
{
    uint64_t counted = log->uncounted_calls;
    for (size_t i = 0; i < log->shape_count; i++)
        counted += log->shapes[i].succeeded + log->shapes[i].failed;
    uint64_t placed = log->lost_calls + log->call_count;
    for (size_t i = 0; i < log->trace_count; i++)
        placed += log->traces[i].count;
    REQUIRE(log->total_calls == made && placed == made);
    REQUIRE(counted == made);
}

int main(int count, char **arguments)
{
    REQUIRE(count == 5);
    struct dice seeds = {.state = strtoull(arguments[1], NULL, 10)};
    const size_t thread_count = strtoull(arguments[2], NULL, 10);
    REQUIRE(thread_count > 0);
    calls_each = strtoull(arguments[3], NULL, 10);
    pthread_barrier_init(&all_started, NULL, (unsigned)thread_count);
    struct caller *callers = calloc(thread_count, sizeof *callers);
    struct log log = {0};
    uint64_t made = 0;
    for (int wave = 0; wave < WAVES; wave++) {
        for (size_t i = 0; i < thread_count; i++)
            callers[i] = (struct caller){.dice = {.state = (uint64_t)roll(&seeds, INT64_MAX)},
                                         .failures_per_thousand = (int)strtol(arguments[4], NULL, 10),
                                         .calls = calloc(calls_each + 1, sizeof(struct expected)),
                                         .allocations = calloc(calls_each + 1, sizeof(struct allocation))};
        run_wave(callers, thread_count);
        log_close(&log);
        open_own_log(&log);
        for (size_t i = 0; i < thread_count; i++) {
            compare_calls(&log, &callers[i]);
            compare_allocations(&log, &callers[i]);
            made += callers[i].call_count;
            free(callers[i].calls);
            free(callers[i].allocations);
        }
        compare_counts(&log, made);
        REQUIRE(log.header.thread_count == thread_count);
    }
    printf("{\"calls\": %" PRIu64 ", \"lost\": %" PRIu64 ", \"spilled\": %" PRIu64 ", \"incidents\": %zu}\n",
           made, log.lost_calls, log.uncounted_calls, log.incident_count);
    log_close(&log);
    free(callers);
    return 0;
}
