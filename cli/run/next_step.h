/* The commands that only `run` can give in full, since the log does not hold the job's arguments. */
#ifndef CLI_RUN_NEXT_STEP_H
#define CLI_RUN_NEXT_STEP_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Has the driver write a core dump into the log folder when a kernel faults. Returns the pattern that this
 * run's dumps will match, to be freed; null, with a complaint made, if they could not be written there. */
char *coredump_enable(uint64_t run);

/* Says how to open each dump that was written. False if there is none. */
bool coredump_tell(FILE *out, const char *pattern);

void next_step_tell(FILE *out, const char *command, char *const *job);

#endif
