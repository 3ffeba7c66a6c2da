/* The stored number formats, widened to fp64. A complex number is two doubles. */
#ifndef PROBES_REFERENCE_NUMBERS_H
#define PROBES_REFERENCE_NUMBERS_H

#include <stddef.h>

#include "record/call/call.h"

/* `count` numbers, written `step` numbers apart. */
struct destination {
    double *values;
    int64_t count;
    int64_t step;
};

/* The bytes need no alignment. */
void numbers_decode(int64_t type, const unsigned char *bytes, int64_t byte_step, struct destination to);

#define NUMBERS_LEVELS 15

/* The numbers that are generated, in ascending order and evenly spaced. */
double numbers_level(int64_t type, int level);

/* Small numbers that the type holds exactly. Each depends only on the seed and its address. */
void numbers_generate(int64_t type, uint64_t seed, uint64_t address, uint64_t byte_step,
                      struct destination to);

/* The largest magnitude that does not overflow when it is stored in the type. */
double numbers_limit(int64_t type);

/* False if any is NaN, too. */
bool numbers_within(const double *values, int64_t count, double limit);

#endif
