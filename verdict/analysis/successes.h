/* What had succeeded before the failure. The dictionary remembers calls that have left the rings, and the
 * rings have shapes that did not fit the dictionary, so a long job needs both. */
#ifndef VERDICT_ANALYSIS_SUCCESSES_H
#define VERDICT_ANALYSIS_SUCCESSES_H

#include "record/log/log.h"

/* Gives each shape that has succeeded at least once, and then null. `position` starts at 0. */
const struct shape *successes_next(const struct log *log, size_t *position);

/* How often this function had succeeded with this SPEC, at the least. */
uint64_t successes_of(const struct log *log, const struct shape *shape);

#endif
