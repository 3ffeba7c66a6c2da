/* GPU work that the marks show as unfinished, in a process that has no failed or stuck call to tell of it. */
#ifndef CLI_REPORT_UNFINISHED_H
#define CLI_REPORT_UNFINISHED_H

#include "record/log/incident.h"

/* Null, with no error, if there is none, or if it is too early to wonder. */
struct incident *unfinished_work(const struct log *process, struct text *error);

#endif
