/* A plan as a PyTorch script. PyTorch chooses much of a call for itself, so the script lists what it cannot
 * ask for. Its operands are zeros, and it checks only that the call raises no error. */
#ifndef PROBES_EMIT_PYTHON_H
#define PROBES_EMIT_PYTHON_H

#include "probes/emit/origin.h"
#include "probes/replay/plan.h"

/* Why PyTorch cannot make such a call at all; null if it can. */
const char *python_obstacle(const struct plan *plan);

/* For a plan that has no obstacle of either kind. */
void emit_python(FILE *out, const struct plan *plan, const struct origin *origin);

#endif
