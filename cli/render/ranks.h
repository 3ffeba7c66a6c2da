/* The verdict across a job's ranks, for a person and as JSON. */
#ifndef CLI_RENDER_RANKS_H
#define CLI_RENDER_RANKS_H

#include "cli/report/findings.h"

/* The group's verdict must have a headline. */
void ranks_put_verdict(FILE *out, const struct group *group);

/* One row that names the first rank, if the verdict has one. */
void ranks_put_first(FILE *out, const struct group *group);

/* The items of the report's "jobs": those that have a first rank come first, the latest launch in front. */
void ranks_put_json(FILE *out, const struct findings *findings, bool on_one_line);

#endif
