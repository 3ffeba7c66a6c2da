/* An ordinary CUDA program that is told its steps: `job blas + gemm m=8 a=host + sync`. */
#ifndef ACCURACY_JOB_H
#define ACCURACY_JOB_H

#include <cuda_runtime_api.h>

#include "test/scenarios/common/job.h"
#include "test/scenarios/common/options.h"

struct step {
    const char *name, *options;
    void (*prepare)(void); /* may be null */
    void (*run)(void);
};

extern const struct step runtime_steps[], blas_steps[], dnn_steps[], lifetime_steps[];
extern cudaStream_t stream;

/* A failure ends the job with status 1, unless the step has errors=ignore. */
void check(const char *what, int status);
#define CHECK(function, ...) check(#function, function(__VA_ARGS__))

/* Memory for the operand of this option, which says what is wrong with it. See operands.c. */
void *operand(const char *name, const char *usual, size_t bytes);
/* The allocation behind the last operand that was made with `kept`. */
extern void *kept_operand;

struct number_type {
    const char *name;
    size_t size;
    int cuda, cudnn;
};

const struct number_type *type_option(const char *name, const char *fallback);

#endif
