/* Which failures count as repeats of each other. */
#ifndef SHIM_FAILURE_REPEATS_H
#define SHIM_FAILURE_REPEATS_H

#include "shim/failure/incidents.h"

/* Equal for failures of one function with one status, whose operands were sound or unsound in the same way.
 * Their sizes may differ. Call it under the process's lock. */
uint64_t failure_kind(const struct process *process, const struct failure *failure);

/* Equal for repeats. `problem` is the call's function_problem(). */
uint64_t failure_key(const struct failure *failure, uint64_t kind, uint64_t problem);

/* Whether the same call could fail like this again for another reason, such as a GPU that has filled up. */
bool failure_depends_on_circumstances(const struct failure *failure);

#endif
