/* Incidents that no failed call tells of: a call that has not returned, and GPU work that has not finished.
 */
#ifndef CLI_REPORT_UNFINISHED_H
#define CLI_REPORT_UNFINISHED_H

#include "record/log/incident.h"

/* Null, with no error, if there is none, or if it is too early to wonder. */
struct incident *unfinished_find(const struct log *process, struct text *error);

#endif
