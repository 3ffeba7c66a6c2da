/* Checks the numbers of a call that succeeded, for CUTRIAGE_VERIFY. */
#ifndef PROBES_NUMBERS_VERIFY_H
#define PROBES_NUMBERS_VERIFY_H

#include "probes/reference/reference.h"
#include "record/log/checks.h"
#include "record/text.h"

struct verify_request {
    const struct check_order *order;
    const struct memory_reader *before, *after; /* the job's memory, on either side of the call */
    double seconds;                             /* in all; most checks take far less */
};

/* Adds facts for CHECK_WRONG and CHECK_OVERFLOWED. */
enum check verify_probe(struct text *facts, const struct verify_request *request);

#endif
