/* Incidents that no failed call tells of: a call that has not returned, and GPU work that has not finished.
 */
#ifndef CLI_REPORT_UNFINISHED_H
#define CLI_REPORT_UNFINISHED_H

#include "record/log/incident.h"

/* Null, with no error, if there is none, or if it is too early to wonder. That is never so for one that began
 * before `stalled`, the time at which `run --hang-after` found the process standing still. */
struct incident *unfinished_find(const struct log *process, int64_t stalled, struct text *error);

#endif
