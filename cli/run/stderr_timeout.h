/* What `run` says after its job must not keep it from passing on the exit status. */
#ifndef CLI_RUN_STDERR_TIMEOUT_H
#define CLI_RUN_STDERR_TIMEOUT_H

#include <stdint.h>

/* Replaces stderr by a buffered stream that gives up for good once its reader has taken nothing for
 * `patience` nanoseconds. */
void stderr_timeout_begin(int64_t patience);

#endif
