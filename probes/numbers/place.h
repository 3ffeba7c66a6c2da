#ifndef PROBES_NUMBERS_PLACE_H
#define PROBES_NUMBERS_PLACE_H

#include "record/call/call.h"
#include "record/text.h"

/* Names an element of a call's result, from its offset: "C[row 3, column 0] of matrix 7", "y[0, 2, 5, 5]". */
void place_describe(struct text *text, const struct call *call, int64_t batch, int64_t offset);

#endif
