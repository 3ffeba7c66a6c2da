/* Holds the numbers that a GPU wrote against the CPU reference's, within probes/numbers/bound.h. */
#ifndef PROBES_NUMBERS_COMPARE_H
#define PROBES_NUMBERS_COMPARE_H

#include "probes/numbers/overlap.h"

enum agreement { NOT_COMPARED, AGREES, DIFFERS, INCONCLUSIVE };

struct mismatch {
    int64_t batch, offset;
    double gpu, cpu, allowed;
    double sum; /* of its terms' magnitudes */
};

struct comparison {
    enum agreement agreement;
    enum overlap overlap; /* any but none leaves it not compared */
    bool estimated;       /* the bound was */
    int64_t compared, wrong;
    double share; /* of the result that was compared */
    char detail[256];
    struct mismatch first;
    struct reference_result reference;
    bool would_pass_zeros; /* with these operands, the bound exceeds a typical element. Set by compare_part */
};

/* `before` reads the operands of a GEMM or convolution as they were before the call, and its `result` is
 * unused. `after` reads the result, at the same addresses. This takes up to twice `before->seconds`. */
void compare_result(const struct reference_request *before, const struct memory_reader *after,
                    struct comparison *comparison);

/* The elements whose addresses `includes` accepts; all of them if it is null. */
struct part {
    bool (*includes)(const void *context, uint64_t address);
    const void *context;
};

void compare_part(const struct reference_request *before, const struct memory_reader *after,
                  const struct part *part, struct comparison *comparison);

const char *agreement_name(enum agreement agreement);

#endif
