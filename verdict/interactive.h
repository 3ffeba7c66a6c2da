/* Verdicts for a process that outlives its failures: a notebook's kernel, or a test runner. There each cell
 * or test is a step, whose end stands in for the end of a job. */
#ifndef VERDICT_INTERACTIVE_H
#define VERDICT_INTERACTIVE_H

#include "verdict/verdict.h"

enum step_kind { STEP_CELL, STEP_TEST };

struct step {
    enum step_kind kind;
    bool failed;
    const char *rerun; /* a shell command that runs it again */
};

/* For an incident that was opened or repeated during the step. `flags` are its entry's. */
bool step_shows(const struct step *step, enum fate fate, unsigned flags);

/* Whether the step only met a context that an earlier one had killed, whose verdict has been shown. */
bool step_met_earlier_fault(unsigned flags);
const char *step_earlier_fault_headline(const struct step *step);
/* What to do about a dead context. */
const char *step_restart_advice(const struct step *step);

/* Rewrites the advice for someone who did not start the job with a command. */
void step_fit_advice(const struct step *step, struct verdict *verdict, unsigned flags);

#endif
