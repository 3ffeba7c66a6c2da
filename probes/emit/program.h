/* A plan as a C program that needs only the CUDA toolkit. */
#ifndef PROBES_EMIT_PROGRAM_H
#define PROBES_EMIT_PROGRAM_H

#include <stdio.h>

#include "probes/emit/numbers.h"
#include "probes/emit/origin.h"

/* The plan has no obstacle, and `checks_numbers` needs emit_can_check_numbers. `known` is a number that a
 * replay found wrong, or null. */
void emit_program(FILE *out, const struct plan *original, const struct origin *origin, bool checks_numbers,
                  const struct mismatch *known);

#endif
