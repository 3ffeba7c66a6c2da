/* The calls in a library's own log. Any of them may be the one that failed, and the latest is the likeliest.
 */
#include "cli/import/logbook.h"

#include <stdlib.h>

#include "record/call/spec.h"
#include "record/call/validate.h"

/* A combination of types that we do not know may be a later release's. */
static bool was_surely_refused(const struct failure *logged)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct call call;
    struct violation violation;
    return spec_parse(logged->spec, &call, &error) && !call_validate(&call, &violation) &&
           violation.kind != VIOLATION_TYPES;
}

/* Returns whether it is new. In a full list it takes the place of the one that was made longest ago. */
static bool list(struct logbook *logbook, const struct failure *call)
{
    struct failure *oldest = logbook->calls;
    for (struct failure *listed = logbook->calls; listed < logbook->calls + logbook->count; listed++) {
        if (strcmp(listed->spec, call->spec) == 0 && strcmp(listed->api.text, call->api.text) == 0) {
            listed->order = call->order;
            return false;
        }
        if (listed->order < oldest->order)
            oldest = listed;
    }
    if (logbook->count < LOGGED_MAX)
        logbook->calls[logbook->count++] = *call;
    else
        *oldest = *call;
    return true;
}

void logbook_add(struct reading *reading, enum library_kind writer, const struct failure *call)
{
    struct failure *latest = &reading->logbook.latest[writer];
    *latest = *call;
    latest->standing = STANDING_LOGGED;
    latest->order = ++reading->told;
    if (call->spec[0] && list(&reading->logbook, latest) && was_surely_refused(call))
        reading_tell(reading, call);
}

void logbook_complete(const struct logbook *logbook, struct failure *failure)
{
    if (failure->spec[0] || failure->standing > STANDING_RETRIED)
        return;
    for (const struct failure *call = logbook->latest; call < logbook->latest + LIBRARY_KIND_COUNT; call++) {
        if (!call->spec[0] || call->library != failure->library || !apis_agree(&call->api, &failure->api) ||
            (failure->kind && failure->kind != call->kind))
            continue;
        memcpy(failure->spec, call->spec, sizeof failure->spec);
        failure->kind = call->kind;
        failure->assumed = 0;
        if (!failure->api.text[0])
            failure->api = call->api;
        return;
    }
}

static int latest_first(const void *left, const void *right)
{
    const struct failure *a = left, *b = right;
    return (a->order < b->order) - (a->order > b->order);
}

static bool has_failed(const struct reading *reading, const struct failure *call)
{
    for (size_t i = 0; i < reading->failure_count; i++)
        if (strcmp(reading->failures[i].spec, call->spec) == 0)
            return true;
    return false;
}

void logbook_settle(struct reading *reading)
{
    struct logbook *logbook = &reading->logbook;
    size_t kept = 0;
    for (size_t i = 0; i < logbook->count; i++)
        if (!has_failed(reading, &logbook->calls[i]))
            logbook->calls[kept++] = logbook->calls[i];
    logbook->count = kept;
    qsort(logbook->calls, kept, sizeof *logbook->calls, latest_first);
}
