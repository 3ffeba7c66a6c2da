/* Finds the logs of the processes that a job started, among those of other jobs. */
#ifndef CLI_RUN_OWN_LOGS_H
#define CLI_RUN_OWN_LOGS_H

#include "cli/run/summary.h"

/* `last`, which may be null, gets the place of the process that most likely ended the job: the last to be
 * active of those that failed. It also stores the signal that killed the job, where it is clear whose that
 * was. */
struct sources own_logs_find(const struct ended_job *job, size_t *last);

#endif
