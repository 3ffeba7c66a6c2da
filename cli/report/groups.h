/* Brings each process's facts to the judge across ranks, and its verdicts back to the findings. */
#ifndef CLI_REPORT_GROUPS_H
#define CLI_REPORT_GROUPS_H

#include "cli/report/findings.h"

/* `log` is whole. A part that cannot be read is complained of, and makes the rank unseen. */
struct rank *groups_gather(struct findings *findings, struct sources *sources, const struct log *log);

/* Groups the processes, judges each group, and arranges the findings. */
void groups_judge(struct findings *findings);

/* The one whose trouble to tell first: the latest that has a first rank or a headline. `counts` may be null.
 * Null if there is none. */
const struct group *groups_find_troubled(const struct findings *findings,
                                         bool (*counts)(const struct group *group, const void *context),
                                         const void *context);

#endif
