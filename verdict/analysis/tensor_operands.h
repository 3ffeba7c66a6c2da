/* A library call's pointers, checked against PyTorch's tensors. What this finds is a mistake, but it lies in
 * memory that is still mapped. So it need not be why the call failed, and is never more than `possible`. */
#ifndef VERDICT_ANALYSIS_TENSOR_OPERANDS_H
#define VERDICT_ANALYSIS_TENSOR_OPERANDS_H

#include "verdict/analysis/pointer.h"

/* As the checks of pointer.h. A call in a graph is judged as of its capture. */
bool check_against_tensors(const struct log *log, const struct pointer *pointer, struct finding *finding);

#endif
