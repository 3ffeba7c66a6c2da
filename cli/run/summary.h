/* What `run` says once its job has ended. */
#ifndef CLI_RUN_SUMMARY_H
#define CLI_RUN_SUMMARY_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/report/sources.h"
#include "cli/run/nested.h"
#include "cli/run/relay.h"

struct ended_job {
    struct runs runs;
    int64_t started; /* nanoseconds since 1970 */
    char **command;
    char *core_dumps; /* a pattern; null unless they were asked for */
    int wait_status;
    struct stop_request stop;
    bool quiet, as_json;
};

/* Whoever ended it so does not want to wait for more. */
bool job_was_told_to_stop(const struct ended_job *job);

void summary_print(const struct ended_job *job);

#endif
