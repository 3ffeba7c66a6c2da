/* Groups the findings' processes into jobs, and puts jobs and incidents in the judge's order. */
#ifndef CLI_REPORT_ARRANGE_H
#define CLI_REPORT_ARRANGE_H

#include "cli/report/findings.h"

/* Fills in `jobs` and `by_job`, and sorts `entries`. */
void arrange_findings(struct findings *findings);

/* For qsort, over pointers to the processes of one job. Those with no rank come last. */
int process_by_rank(const void *left, const void *right);

#endif
