/* The vendor's enums in the call model's terms. A value that has no name there stays FOREIGN. */
#ifndef SHIM_HOOKS_VENDOR_ENUMS_H
#define SHIM_HOOKS_VENDOR_ENUMS_H

#include "record/call/call.h"

int64_t type_from_cuda(int64_t cuda_data_type);
int64_t type_from_cudnn(int64_t cudnn_data_type);
int64_t transpose_from_cublas(int64_t operation);
int64_t math_from_cublas(int64_t math_mode);
int64_t math_from_cudnn(int64_t math_type);
int64_t flip_from_cudnn(int64_t convolution_mode);
int64_t copy_kind_from_cuda(int64_t memcpy_kind);

/* Sets the accumulator, and the math mode where the compute type implies one. Takes a cublasComputeType_t,
 * or the cudaDataType that stood in its place before CUDA 11. */
void compute_from_cublas(int64_t compute_type, struct call *call);

#endif
