/* Groups processes into jobs, and puts each job's first cause before its consequences. */
#ifndef CLI_REPORT_ORDER_H
#define CLI_REPORT_ORDER_H

#include "cli/report/findings.h"

/* Fills in `jobs` and `by_job`, and sorts `entries`: for a person job by job, and for JSON with every job's
 * loud incidents before any quiet one. */
void order_findings(struct findings *findings);

#endif
