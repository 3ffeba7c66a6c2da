/* What `run` says once its job has ended. */
#ifndef CLI_RUN_SUMMARY_H
#define CLI_RUN_SUMMARY_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/report/sources.h"

struct ended_job {
    uint64_t run;
    int64_t started; /* nanoseconds since 1970 */
    char **command;
    char *core_dumps; /* a pattern; null unless they were asked for */
    int wait_status;
    bool quiet, as_json;
};

/* The processes that it started. */
struct sources summary_sources(const struct ended_job *job);

void summary_print(const struct ended_job *job);

#endif
