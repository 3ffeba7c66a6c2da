/* A whole report for a person: job by job, with the processes that failed alike folded together. */
#ifndef CLI_RENDER_REPORT_H
#define CLI_RENDER_REPORT_H

#include "cli/report/findings.h"

enum passage_kind { PASSAGE_JOB, PASSAGE_INCIDENT, PASSAGE_RANKS, PASSAGE_SUMMARY };

/* Lines in the screen's layout, already safe for a terminal. */
struct passage {
    enum passage_kind kind;
    const char *lines;
    enum cause cause; /* of an incident, or of the ranks */
};

void report_passages(const struct findings *findings, void (*put)(const struct passage *passage));

/* For a terminal or a plain file. */
void report_print(const struct findings *findings);

#endif
