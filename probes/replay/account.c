/* An attempt in words, and as an incident. */
#include <stdlib.h>

#include "probes/replay/attempt.h"
#include "record/call/spec.h"
#include "record/clock.h"

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"no-gpu",       "not-run", "worked", "failed",
                                        "wrong-result", "crashed", "hung"};
    return names[outcome];
}

static const char *soname_of(const struct attempt *attempt, enum library_kind library)
{
    if (library != LIBRARY_DRIVER && library_identify(attempt->library.soname).kind == library)
        return attempt->library.soname;
    size_t releases = library_release_count(library);
    return releases ? library_soname(library, releases - 1) : "none";
}

const char *attempt_soname(const struct attempt *attempt)
{
    return soname_of(attempt, attempt->function_library);
}

struct status attempt_status(const struct attempt *attempt)
{
    return status_decode(library_identify(attempt_soname(attempt)), attempt->status);
}

void attempt_describe(struct text *text, const struct plan *plan, const struct attempt *attempt)
{
    if (attempt->outcome == OUTCOME_WORKED) {
        text_add(text, "works");
    } else if (attempt->outcome == OUTCOME_FAILED) {
        text_printf(text, "%s (%d)", attempt_status(attempt).name, attempt->status);
        if (strcmp(attempt->function, plan->entry->name) != 0)
            text_printf(text, " from %s", attempt->function);
    } else {
        text_add(text, outcome_is_failure(attempt->outcome) ? "" : "not run: ");
        text_add(text, attempt->detail);
    }
}

/* The status of the call under test, as against that of a step before or after it. */
static int32_t status_of_call(const struct attempt *attempt, enum library_kind library)
{
    if (!attempt->reached || attempt->outcome == OUTCOME_NOT_RUN)
        return STATUS_NEVER_RETURNED;
    /* A failure that showed only at the synchronisation leaves the call itself a success. */
    if (attempt->function_library != library)
        return 0;
    return attempt->status;
}

static bool describe_call(struct incident *incident, const struct plan *plan, const struct attempt *attempt,
                          bool is_step)
{
    char buffer[SPEC_SIZE + 256];
    struct text line = TEXT_OVER(buffer);
    int32_t status = attempt->status;
    if (is_step) {
        call_init(&incident->model, CALL_OTHER);
        text_printf(&line, "%s %s ", attempt->function, attempt_soname(attempt));
    } else {
        enum library_kind library = plan->entry ? plan->entry->library : LIBRARY_NONE;
        const char *name = plan->entry ? plan->entry->name : "none";
        incident->model = plan->call;
        status = status_of_call(attempt, library);
        text_printf(&line, "%s %s ", name, soname_of(attempt, library));
    }
    spec_format(&line, &incident->model);
    incident->call = (struct logged_call){
        .shape = &incident->shape,
        .record = {.status = status, .device = (int16_t)(attempt->pid ? attempt->device : DEVICE_UNKNOWN)},
        .time = clock_read(CLOCK_REALTIME),
        .count = 1,
    };
    return shape_parse(&incident->shape, buffer);
}

struct incident *attempt_as_incident(const struct plan *plan, const struct attempt *attempt, bool of_the_step)
{
    struct incident *incident = calloc(1, sizeof *incident);
    if (!incident)
        return NULL;
    struct log *log = &incident->log;
    incident->state.count = 1;
    incident->path = strdup("");
    log->header.identity = (struct process_identity){.pid = attempt->pid, .rank = -1};
    log->libraries = calloc(2, sizeof *log->libraries);
    if (!incident->path || !log->libraries || !facts_parse(&incident->facts, attempt->facts) ||
        !describe_call(incident, plan, attempt, of_the_step && !attempt->reached && attempt->function[0])) {
        incident_free(incident);
        return NULL;
    }
    if (attempt->driver.path[0])
        log->libraries[log->library_count++] = attempt->driver;
    if (attempt->library.path[0])
        log->libraries[log->library_count++] = attempt->library;
    for (size_t i = 0; i < log->library_count; i++)
        log->libraries[i].flags = LIBRARY_HOOKED;
    return incident;
}
