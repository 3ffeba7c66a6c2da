/* From CUDA 12.9 the driver keeps a log of its errors, for the whole process. Reading it consumes nothing. */
#ifndef SHIM_EVIDENCE_DRIVER_LOG_H
#define SHIM_EVIDENCE_DRIVER_LOG_H

#include <stdint.h>

#include "record/text.h"

/* The most that the driver keeps. */
#define DRIVER_LOG_SIZE 25600

/* Which lines are about a failing call. */
struct driver_log_filter {
    uint64_t thread; /* its pthread_t */
    int64_t since;   /* nanoseconds since 1970 */
    int status;
    bool last_call_only; /* the driver and the runtime stop at the first refusal that matters */
};

/* Adds the last few of those lines as facts, without their prefixes. It overwrites `log`. */
void driver_log_quote(struct text *facts, char *log, const struct driver_log_filter *filter);

#endif
