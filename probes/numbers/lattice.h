/* Sets of bytes that repeat along strided axes, and whether they meet. Exact, so that operands which
 * interleave without touching are told from those that overlap. */
#ifndef PROBES_NUMBERS_LATTICE_H
#define PROBES_NUMBERS_LATTICE_H

#include "record/call/call.h"

/* A tensor's axes, and the bytes of an element. */
#define LATTICE_AXES (TENSOR_MAX_RANK + 1)

struct lattice {
    uint64_t start;
    int axis_count;
    struct lattice_axis {
        int64_t count, step; /* above 1, and in bytes that are not negative */
    } axes[LATTICE_AXES];
};

enum meeting { APART, MEET, UNDECIDED };

void lattice_add(struct lattice *lattice, int64_t count, int64_t step);
/* Bytes from its start to its last one. Saturates. */
int64_t lattice_reach(const struct lattice *lattice);
bool lattice_equals(const struct lattice *a, const struct lattice *b);

/* The general problem is a knapsack, so each step of the search is taken from `budget`. */
enum meeting lattice_meets(const struct lattice *a, const struct lattice *b, int64_t *budget);
enum meeting lattice_meets_itself(const struct lattice *lattice, int64_t *budget);

#endif
