/* What the writers of each kind of call in a PyTorch script share. */
#ifndef PROBES_EMIT_PYTHON_SCRIPT_H
#define PROBES_EMIT_PYTHON_SCRIPT_H

#include "probes/emit/python.h"

#define DIFFERENCES_MAX 16

struct python_script {
    const struct plan *plan;
    FILE *body;
    const char *differences[DIFFERENCES_MAX]; /* what the call has, and the script cannot ask for */
    size_t difference_count;
};

void python_differs(struct python_script *script, bool differs, const char *what);
/* "torch.float16". Null for a type that PyTorch lacks. */
const char *python_type(int64_t type);
/* "(4, 3)" or "(4,)". */
void python_print_tuple(FILE *out, const int64_t *values, int64_t count);
/* Gives `name` a tensor with that layout, as far from an aligned address as the operand was. */
void python_print_tensor(struct python_script *script, const char *name, enum operand operand,
                         const struct tensor *layout);
void python_print_bias(struct python_script *script, int64_t length);

const char *python_gemm_obstacle(const struct call *call);
void python_print_gemm(struct python_script *script);
const char *python_conv_obstacle(const struct call *call);
void python_print_conv(struct python_script *script);

#endif
