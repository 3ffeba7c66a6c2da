/* Runs the command of --on-incident: one at a time, in a process group of its own, and never waited for. */
#ifndef CLI_RUN_ALERTS_H
#define CLI_RUN_ALERTS_H

#include <sys/types.h>

#include "cli/run/watched.h"

struct alerts {
    const char *command; /* null for none */
    const struct ended_job *job;
    char **queue; /* incidents' folders, and null for a hang */
    size_t count, started;
    pid_t running; /* 0 for none */
    int64_t deadline;
};

void alerts_add_hang(struct alerts *alerts);
/* Adds those of the process's incidents that are loud, or were printed, once their verdict is stored. */
void alerts_add_incidents(struct alerts *alerts, struct watched *process, const struct log *log,
                          bool job_has_ended);

/* Reaps the command if it has ended, kills it if its time is up, and starts the next. */
void alerts_advance(struct alerts *alerts);
bool alerts_are_pending(const struct alerts *alerts);
/* Kills the command, and says how many were never started. */
void alerts_give_up(struct alerts *alerts);

#endif
