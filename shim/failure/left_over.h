/* The runtime keeps each thread's last error until cudaGetLastError takes it. So a job that ignores a failed
 * call may get its error later, from the check after a sound one. */
#ifndef SHIM_FAILURE_LEFT_OVER_H
#define SHIM_FAILURE_LEFT_OVER_H

#include "shim/failure/incidents.h"

/* For every failure, before it is admitted. If it is a check that returned the error of an earlier call, with
 * sound work in between, this fills in `failure->ignored` and returns true. */
bool left_over_find(struct failure *failure);

/* For every call that does not succeed, also an inner or a routine one. */
void left_over_note(const struct site *site, int32_t value);

/* Whether it is a check that returned an error with which no call of this thread was seen to fail. */
bool left_over_has_unseen_origin(const struct failure *failure);

/* For every failure, with its incident's number, or 0 if it got none. */
void left_over_remember(struct process *process, const struct failure *failure, uint32_t incident);

void left_over_add_facts(struct text *facts, const struct failure *failure);

#endif
