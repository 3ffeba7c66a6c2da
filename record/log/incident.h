/* An incident as it was stored: everything that a verdict may rest on. */
#ifndef RECORD_LOG_INCIDENT_H
#define RECORD_LOG_INCIDENT_H

#include "record/log/captured.h"
#include "record/log/facts.h"
#include "record/log/log.h"

struct incident {
    char *path;
    struct incident_entry state; /* as the process last had it */
    struct facts facts;
    struct log log; /* as it stood at the failure; a quiet incident has no rings */
    struct shape shape;
    struct logged_call call;
    struct call model;
    struct graph_call *graph_calls; /* in the order of their capture */
    size_t graph_call_count;
    struct incident *creation; /* in which the making of this call's handle failed */
};

/* These return null, with `error` set, if the files are damaged. `process` is the log that lists it. */
struct incident *incident_open(const struct log *process, const struct incident_entry *entry,
                               struct text *error);

/* From a folder that was copied without its process's. */
struct incident *incident_open_alone(const char *folder, struct text *error);

/* A call that is still under way in a log, as an incident: the latest in a dead process, and the oldest in a
 * live one. Null, with no error, if there is none. */
struct incident *incident_of_unreturned_call(const char *process_folder, struct text *error);

/* A live process lists an incident a moment before it saves it, and a full disk may prevent that. */
bool incident_is_saved(const struct log *process, const struct incident_entry *entry);

void incident_free(struct incident *incident);

#endif
