/* Many processes in a few lines. */
#ifndef CLI_RENDER_JOBS_H
#define CLI_RENDER_JOBS_H

#include "cli/report/findings.h"

/* "ranks 0-2, 5 on node1, node2", or pids where there are no ranks. The processes come in order of rank. */
void jobs_add_who(struct text *text, struct seen_process *const *processes, size_t count);

/* "job 4711: 8 processes on 2 hosts" */
void jobs_add_title(struct text *text, const struct seen_job *job);

/* Rows that say how each of a job's processes ended. `entries` are its incidents, first cause first. */
void jobs_put_outcomes(FILE *out, const struct findings *findings, const struct seen_job *job,
                       const struct finding_entry *entries, size_t entry_count);

#endif
