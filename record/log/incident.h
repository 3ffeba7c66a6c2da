/* An incident as it was stored: everything that a verdict may rest on. */
#ifndef RECORD_LOG_INCIDENT_H
#define RECORD_LOG_INCIDENT_H

#include "record/log/captured.h"
#include "record/log/facts.h"
#include "record/log/log.h"

/* How a process stood when its log was read. All is 0 for an incident that was found without its process. */
struct process_state {
    bool live, exited;
    int32_t exit_status;
    struct incident_entry *incidents; /* in order of number */
    size_t incident_count;
};

/* It points into the log. */
struct process_state process_state_of(const struct log *process);

static inline bool process_ended_well(const struct process_state *process)
{
    return process->exited && process->exit_status == 0;
}

static inline bool process_ended_badly(const struct process_state *process)
{
    return !process->live && !process_ended_well(process);
}

struct incident {
    char *path;
    struct incident_entry state; /* as the process last had it */
    struct process_state process;
    struct facts facts;
    struct log log; /* as it stood at the failure; a quiet incident has no rings */
    struct shape shape;
    struct logged_call call;
    struct call model;
    struct graph_call *graph_calls; /* in the order of their capture */
    size_t graph_call_count;
    struct incident *creation; /* in which the making of this call's handle failed */
    struct incident *ignored;  /* whose error this check returned */
};

/* These return null, with `error` set, if the files are damaged. `process` is the log that lists it.
 * An incident that is only in the log gives null, with no error, once the log has lost its call. */
struct incident *incident_open(const struct log *process, const struct incident_entry *entry,
                               struct text *error);

/* From a folder that was copied without its process's. */
struct incident *incident_open_alone(const char *folder, struct text *error);

/* A call that is still under way in a log, as an incident: the latest in a dead process, and the oldest in a
 * live one. Null, with no error, if there is none. */
struct incident *incident_of_unreturned_call(const char *process_folder, struct text *error);
/* The same, or if no call is under way, the last that was made. */
struct incident *incident_of_last_call(const char *process_folder, struct text *error);

/* A live process lists an incident a moment before it saves it, and a full disk may prevent that. */
bool incident_is_saved(const struct log *process, const struct incident_entry *entry);

/* It is saved, or else it is one that was never meant to be, and is read from its process's log. */
bool incident_can_be_opened(const struct log *process, const struct incident_entry *entry);

void incident_free(struct incident *incident);

#endif
