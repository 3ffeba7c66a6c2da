#include "cli/report/unfinished.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "record/clock.h"
#include "verdict/analysis/progress.h"

#define LONG_WAIT (10 * SECOND)

static bool has_loud_incident(const struct log *process)
{
    for (size_t i = 0; i < process->incident_count; i++)
        if (!(process->incidents[i].flags & (INCIDENT_QUIET | INCIDENT_RECOVERED)))
            return true;
    return false;
}

static bool choose_call(struct incident *incident)
{
    struct progress progress;
    progress_find(&incident->log, &progress);
    if (!progress.busy || !progress.streams[0].barrier)
        return false;
    incident->call = *progress.streams[0].running;
    incident->state.count = 1;
    shape_model(incident->call.shape, &incident->model);
    if (!incident->log.live)
        return true;
    int64_t waited = clock_read(CLOCK_REALTIME) - incident->call.time;
    char buffer[64];
    struct text fact = TEXT_OVER(buffer);
    fact_add(&fact, FACT_WAITED, waited / SECOND);
    return waited >= LONG_WAIT && facts_parse(&incident->facts, buffer);
}

struct incident *unfinished_work(const struct log *process, struct text *error)
{
    if (!process->header.has_marks || process->header.exited || has_loud_incident(process))
        return NULL;
    struct incident *incident = must(calloc(1, sizeof *incident));
    incident->path = must(strdup(process->folder));
    if (log_open(&incident->log, process->folder, LOG_WHOLE, error) && choose_call(incident))
        return incident;
    incident_free(incident);
    return NULL;
}
