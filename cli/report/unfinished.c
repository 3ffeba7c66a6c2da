#include "cli/report/unfinished.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "record/clock.h"
#include "verdict/analysis/progress.h"
#include "verdict/fate.h"
#include "verdict/ranks/rank.h"

/* A live process nearly always has some work queued. */
#define LONG_WORK (10 * SECOND)

/* Only a process that is running now is timed by the reader's clock. A bundle holds it as it was when that
 * was made. Release 0.1 did not store when, so there the wait is not known, and is given as 0. */
static bool note_wait(struct incident *incident, int64_t least, int64_t stalled)
{
    if (stalled > incident->call.time)
        least = 0;
    const struct process_header *header = &incident->log.header;
    if (!incident->log.live)
        return true;
    bool is_copy = header->identity.flags & PROCESS_COPIED_LIVE;
    int64_t seen_at = is_copy ? header->copied_nanoseconds : clock_read(CLOCK_REALTIME);
    int64_t waited = 0;
    if (seen_at && (__builtin_sub_overflow(seen_at, incident->call.time, &waited) || waited < least))
        return false;
    char buffer[64];
    struct text fact = TEXT_OVER(buffer);
    fact_add(&fact, FACT_WAITED, waited / SECOND);
    return facts_parse(&incident->facts, buffer);
}

static struct incident *unreturned_call(const struct log *process, int64_t stalled, struct text *error)
{
    struct incident *incident = incident_of_unreturned_call(process->folder, error);
    if (incident && note_wait(incident, NOTABLE_WAIT, stalled))
        return incident;
    incident_free(incident);
    return NULL;
}

static bool has_loud_incident(const struct log *log)
{
    struct process_state process = process_state_of(log);
    for (size_t i = 0; i < log->incident_count; i++) {
        const struct incident_entry *entry = &log->incidents[i];
        if (!(entry->flags & INCIDENT_QUIET) && fate_of(entry, &process) == FATE_UNRESOLVED)
            return true;
    }
    return false;
}

static bool choose_running_call(struct incident *incident)
{
    struct progress progress;
    progress_find(&incident->log, &progress);
    if (!progress.busy || !progress.streams[0].barrier)
        return false;
    incident->call = *progress.streams[0].running;
    incident->state.count = 1;
    shape_model(incident->call.shape, &incident->model);
    return true;
}

static struct incident *unfinished_work(const struct log *process, int64_t stalled, struct text *error)
{
    if (!process->header.has_marks || process->header.exited || has_loud_incident(process))
        return NULL;
    struct incident *incident = must(calloc(1, sizeof *incident));
    incident->path = must(strdup(process->folder));
    incident->process.live = process->live;
    if (log_open(&incident->log, process->folder, LOG_WHOLE, error) && choose_running_call(incident) &&
        note_wait(incident, LONG_WORK, stalled))
        return incident;
    incident_free(incident);
    return NULL;
}

struct incident *unfinished_find(const struct log *process, int64_t stalled, struct text *error)
{
    /* A thread that is still in a call when its process exits with 0 was simply not waited for. */
    struct process_state state = process_state_of(process);
    if (process->has_unreturned_call && !process_ended_well(&state))
        return unreturned_call(process, stalled, error);
    return unfinished_work(process, stalled, error);
}
