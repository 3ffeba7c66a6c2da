/* One element of a GEMM's or convolution's result, as C expressions in the indices that lead to it. */
#ifndef PROBES_EMIT_SUM_H
#define PROBES_EMIT_SUM_H

#include "record/call/call.h"

#define EXPRESSION_SIZE 512

/* Indices that one counter runs through, the first fastest. */
struct counter {
    int64_t total;
    char indices[EXPRESSION_SIZE]; /* "row = i % 20, column = i / 20 % 9" */
};

struct written_sum {
    struct counter elements, terms; /* by i, and by j */
    char derived[EXPRESSION_SIZE];  /* more indices, which follow from both; may be empty */
    char padding[EXPRESSION_SIZE];  /* true where there is no term; may be empty */
    enum operand factors[2];
    char places[OPERAND_BIAS + 1][EXPRESSION_SIZE]; /* in elements from the start of each operand's buffer */
};

/* The reference admits the call, and its buffers fit in memory. */
void sum_write(const struct call *call, struct written_sum *sum);
/* A batch's first element, from the start of the operand's buffer. */
int64_t sum_batch_start(const struct call *call, enum operand operand, int64_t batch);

#endif
