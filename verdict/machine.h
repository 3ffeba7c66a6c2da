/* The judge, for a machine on which no job has failed. */
#ifndef VERDICT_MACHINE_H
#define VERDICT_MACHINE_H

#include "verdict/analysis/support.h"

/* A small call of cutriage's own has failed in a fresh process. The facts have its outcome, as a replay's. */
void judge_control_call(const struct incident *incident, struct verdict *verdict);

/* These two return whether something is wrong, and only then give a verdict. */

/* The facts come from a process that holds next to nothing on the GPU. */
bool judge_free_memory(const struct facts *facts, struct verdict *verdict);
bool judge_support(const struct support *support, struct verdict *verdict);

#endif
