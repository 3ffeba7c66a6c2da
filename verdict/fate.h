/* What became of a failure, judged from what the job did after it. */
#ifndef VERDICT_FATE_H
#define VERDICT_FATE_H

#include "record/log/incident.h"

enum fate {
    FATE_UNRESOLVED, /* nothing shows that the job got past it, so it may be why the job ended */
    FATE_OUTLIVED,   /* the job went on to other work, and left this undone */
    FATE_RECOVERED,  /* the job got it done after all, or did without the memory */
    FATE_ABSORBED,   /* a later check returned its error, and that incident tells of both */
};

enum fate fate_of(const struct incident_entry *entry, const struct process_state *process);

/* A failure that frameworks provoke on purpose, and that came to nothing. `flags` are its entry's. */
bool fate_is_routine(enum fate fate, unsigned flags);

/* Whether an incident that has not been printed should be, now that the job has ended. */
bool fate_is_due_at_end(enum fate fate, unsigned flags, bool job_failed);

/* From 0, for the likeliest to have ended a job, to FATE_GRAVITIES - 1, for a routine one. */
#define FATE_GRAVITIES 6
int fate_gravity(enum fate fate, unsigned flags);

/* One line on what followed the failure. Null if nothing did. */
const char *fate_describe(enum fate fate, const struct incident *incident);

#endif
