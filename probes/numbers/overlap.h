/* Whether a GEMM or convolution writes one place twice, or a place that it reads. Its result is then
 * undefined, so no number in it is wrong. */
#ifndef PROBES_NUMBERS_OVERLAP_H
#define PROBES_NUMBERS_OVERLAP_H

#include "probes/reference/reference.h"
#include "record/text.h"

enum overlap { OVERLAP_NONE, OVERLAP_FOUND, OVERLAP_UNDECIDED, OVERLAP_UNREADABLE };

/* Adds the reason to `why` unless there is none. A call that the reference does not admit has none.
 * An operand whose address is 0, or that lies behind pointers with no reader, is taken to lie apart. */
enum overlap overlap_find(const struct reference_request *request, struct text *why);

#endif
