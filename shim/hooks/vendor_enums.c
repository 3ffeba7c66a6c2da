#include "shim/hooks/vendor_enums.h"

#include "record/text.h"
#include "record/vendor/abi/cublas.h"
#include "record/vendor/abi/cudnn.h"

struct translation {
    uint8_t vendor, ours;
};

#define TRANSLATE(table, value) translate(table, COUNT_OF(table), value)

static int64_t translate(const struct translation *table, size_t count, int64_t value)
{
    for (size_t i = 0; i < count; i++)
        if (table[i].vendor == value)
            return table[i].ours;
    return FOREIGN(value);
}

int64_t type_from_cuda(int64_t cuda_data_type)
{
    static const struct translation types[] = {
        {CUDA_R_32F, TYPE_F32},         {CUDA_R_64F, TYPE_F64},         {CUDA_R_16F, TYPE_F16},
        {CUDA_R_8I, TYPE_I8},           {CUDA_C_32F, TYPE_C32},         {CUDA_C_64F, TYPE_C64},
        {CUDA_R_8U, TYPE_U8},           {CUDA_R_32I, TYPE_I32},         {CUDA_R_16BF, TYPE_BF16},
        {CUDA_R_8F_E4M3, TYPE_F8_E4M3}, {CUDA_R_8F_E5M2, TYPE_F8_E5M2},
    };
    return TRANSLATE(types, cuda_data_type);
}

int64_t type_from_cudnn(int64_t cudnn_data_type)
{
    static const struct translation types[] = {
        {CUDNN_DATA_FLOAT, TYPE_F32},        {CUDNN_DATA_DOUBLE, TYPE_F64},
        {CUDNN_DATA_HALF, TYPE_F16},         {CUDNN_DATA_INT8, TYPE_I8},
        {CUDNN_DATA_INT32, TYPE_I32},        {CUDNN_DATA_UINT8, TYPE_U8},
        {CUDNN_DATA_BFLOAT16, TYPE_BF16},    {CUDNN_DATA_FP8_E4M3, TYPE_F8_E4M3},
        {CUDNN_DATA_FP8_E5M2, TYPE_F8_E5M2},
    };
    return TRANSLATE(types, cudnn_data_type);
}

int64_t transpose_from_cublas(int64_t operation)
{
    static const struct translation operations[] = {
        {CUBLAS_OP_N, TRANSPOSE_N}, {CUBLAS_OP_T, TRANSPOSE_T}, {CUBLAS_OP_C, TRANSPOSE_C}};
    return TRANSLATE(operations, operation);
}

int64_t math_from_cublas(int64_t math_mode)
{
    static const struct translation modes[] = {
        {CUBLAS_DEFAULT_MATH, MATH_DEFAULT},
        {CUBLAS_TENSOR_OP_MATH, MATH_TENSOR},
        {CUBLAS_PEDANTIC_MATH, MATH_PEDANTIC},
        {CUBLAS_TF32_TENSOR_OP_MATH, MATH_TF32},
        {CUBLAS_FP32_EMULATED_BF16X9_MATH, MATH_EMULATED},
        {CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH, MATH_EMULATED},
    };
    /* The bits above these are flags. */
    return TRANSLATE(modes, math_mode & (CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION - 1));
}

int64_t math_from_cudnn(int64_t math_type)
{
    static const struct translation types[] = {{CUDNN_DEFAULT_MATH, MATH_DEFAULT},
                                               {CUDNN_TENSOR_OP_MATH, MATH_TENSOR},
                                               {CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION, MATH_FAST_F16},
                                               {CUDNN_FMA_MATH, MATH_PEDANTIC}};
    return TRANSLATE(types, math_type);
}

int64_t flip_from_cudnn(int64_t convolution_mode)
{
    static const struct translation modes[] = {{CUDNN_CONVOLUTION, true}, {CUDNN_CROSS_CORRELATION, false}};
    return TRANSLATE(modes, convolution_mode);
}

int64_t copy_kind_from_cuda(int64_t memcpy_kind)
{
    return memcpy_kind >= COPY_H2H && memcpy_kind <= COPY_INFERRED ? memcpy_kind : FOREIGN(memcpy_kind);
}

void compute_from_cublas(int64_t compute_type, struct call *call)
{
    static const struct {
        uint8_t vendor, type, math;
    } types[] = {
        {CUBLAS_COMPUTE_16F, TYPE_F16, MATH_DEFAULT},
        {CUBLAS_COMPUTE_16F_PEDANTIC, TYPE_F16, MATH_PEDANTIC},
        {CUBLAS_COMPUTE_32F, TYPE_F32, MATH_DEFAULT},
        {CUBLAS_COMPUTE_32F_PEDANTIC, TYPE_F32, MATH_PEDANTIC},
        {CUBLAS_COMPUTE_64F, TYPE_F64, MATH_DEFAULT},
        {CUBLAS_COMPUTE_64F_PEDANTIC, TYPE_F64, MATH_PEDANTIC},
        {CUBLAS_COMPUTE_32I, TYPE_I32, MATH_DEFAULT},
        {CUBLAS_COMPUTE_32I_PEDANTIC, TYPE_I32, MATH_PEDANTIC},
        {CUBLAS_COMPUTE_32F_FAST_16F, TYPE_F32, MATH_FAST_F16},
        {CUBLAS_COMPUTE_32F_FAST_16BF, TYPE_F32, MATH_FAST_BF16},
        {CUBLAS_COMPUTE_32F_FAST_TF32, TYPE_F32, MATH_TF32},
        {CUBLAS_COMPUTE_32F_EMULATED_16BFX9, TYPE_F32, MATH_EMULATED},
        {CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT, TYPE_F64, MATH_EMULATED},
    };
    call->compute = compute_type < CUBLAS_COMPUTE_16F ? type_from_cuda(compute_type) : FOREIGN(compute_type);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].vendor != compute_type)
            continue;
        call->compute = types[i].type;
        if (types[i].math != MATH_DEFAULT)
            call->math = types[i].math;
    }
}
