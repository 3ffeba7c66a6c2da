/* How far a GPU's result may lie from the exact one. The order and the rounding of a GPU's sums are not
 * specified, so the bound scales with the sum of the terms' magnitudes, never with the result. */
#ifndef PROBES_NUMBERS_BOUND_H
#define PROBES_NUMBERS_BOUND_H

#include "record/call/call.h"

struct error_bound {
    double of_sum;     /* times the element's sum of magnitudes */
    double of_largest; /* times the largest such sum, where an algorithm spreads its error over a tile */
    double of_result;
    double absolute;
    double input_floor; /* to add to each input's magnitude, where small inputs may be flushed to zero */
    bool estimated;     /* a part of it is a rule of thumb, not rounding analysis */
};

/* A convolution's `algo` is the legacy API's; with ALGO_DEFAULT it may be any. */
struct error_bound bound_of(const struct call *call, double alpha_magnitude);
double bound_at(const struct error_bound *bound, double result, double sum, double largest_sum);

/* A type that the library may use on the way, and that a factor or a sum of magnitudes of this size could
 * overflow; else TYPE_NONE. */
int64_t bound_overflowing_type(const struct call *call, double factor, double sum);

/* Even a result of zero would pass. */
bool bound_is_vacuous(const struct error_bound *bound);

#endif
