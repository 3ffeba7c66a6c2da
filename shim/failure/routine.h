/* Failures that healthy jobs provoke, though the same function's other failures are worth an alarm. */
#ifndef SHIM_FAILURE_ROUTINE_H
#define SHIM_FAILURE_ROUTINE_H

#include "shim/failure/incidents.h"

/* Makes such a failure quiet, and says in it which sort it is. Its call must have been described. */
void routine_classify(const struct process *process, struct failure *failure);

#endif
