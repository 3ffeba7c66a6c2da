/* A process that was killed had no chance to retry its quiet failures on the CPU, so the reader does. The
 * outcome depends only on the call's SPEC: never on the clock, nor on what else is being read. */
#ifndef CLI_REPORT_RETRIES_H
#define CLI_REPORT_RETRIES_H

#include "record/log/incident.h"

struct retry;

/* Adds the reference's facts to a quiet incident that has none. The log itself is left as it is. `known`
 * holds the outcome of each SPEC so far, and starts as null. */
void retry_if_never_retried(struct retry **known, struct incident *incident);

void retries_free(struct retry *known);

#endif
