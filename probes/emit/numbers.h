/* The part of an emitted program that checks the numbers. It has a replay's generated operands and its error
 * bound, so it shows what a replay shows. */
#ifndef PROBES_EMIT_NUMBERS_H
#define PROBES_EMIT_NUMBERS_H

#include "probes/numbers/compare.h"
#include "probes/replay/script.h"

/* False, with the reason, if no program can check this call's numbers. */
bool emit_can_check_numbers(const struct plan *plan, struct text *why);

/* Defines fill() and check_result(). Where they check a sample, it includes `known`, which may be null. */
void emit_number_helpers(FILE *out, const struct call *call, const struct mismatch *known);
/* The arguments that fill() takes for an input, after its memory. */
struct argument emit_fill_arguments(const struct call *call, enum operand operand);
/* Calls check_result(), once the script has been performed. */
void emit_number_check(struct script *script);

#endif
