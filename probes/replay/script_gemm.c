/* cuBLAS's GEMMs and GEMVs. */
#include "probes/replay/script.h"

struct argument cuda_type(int64_t type)
{
    static const struct argument types[] = {
        [TYPE_F16] = NAMED(CUDA_R_16F),         [TYPE_BF16] = NAMED(CUDA_R_16BF),
        [TYPE_F32] = NAMED(CUDA_R_32F),         [TYPE_F64] = NAMED(CUDA_R_64F),
        [TYPE_I8] = NAMED(CUDA_R_8I),           [TYPE_U8] = NAMED(CUDA_R_8U),
        [TYPE_I32] = NAMED(CUDA_R_32I),         [TYPE_C32] = NAMED(CUDA_C_32F),
        [TYPE_C64] = NAMED(CUDA_C_64F),         [TYPE_F8_E4M3] = NAMED(CUDA_R_8F_E4M3),
        [TYPE_F8_E5M2] = NAMED(CUDA_R_8F_E5M2),
    };
    return TRANSLATED(types, type, "cudaDataType");
}

struct argument cublas_operation(int64_t transpose)
{
    static const struct argument operations[] = {NAMED(CUBLAS_OP_N), NAMED(CUBLAS_OP_T), NAMED(CUBLAS_OP_C)};
    return TRANSLATED(operations, transpose, "cublasOperation_t");
}

static struct argument compute_type(int64_t type, int64_t math)
{
    static const struct {
        int64_t type, math;
        struct argument argument;
    } computes[] = {
        {TYPE_F16, MATH_PEDANTIC, NAMED(CUBLAS_COMPUTE_16F_PEDANTIC)},
        {TYPE_F32, MATH_PEDANTIC, NAMED(CUBLAS_COMPUTE_32F_PEDANTIC)},
        {TYPE_F64, MATH_PEDANTIC, NAMED(CUBLAS_COMPUTE_64F_PEDANTIC)},
        {TYPE_I32, MATH_PEDANTIC, NAMED(CUBLAS_COMPUTE_32I_PEDANTIC)},
        {TYPE_F32, MATH_FAST_F16, NAMED(CUBLAS_COMPUTE_32F_FAST_16F)},
        {TYPE_F32, MATH_FAST_BF16, NAMED(CUBLAS_COMPUTE_32F_FAST_16BF)},
        {TYPE_F32, MATH_TF32, NAMED(CUBLAS_COMPUTE_32F_FAST_TF32)},
        {TYPE_F32, MATH_EMULATED, NAMED(CUBLAS_COMPUTE_32F_EMULATED_16BFX9)},
        {TYPE_F64, MATH_EMULATED, NAMED(CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT)},
    };
    static const struct argument plain[] = {
        [TYPE_F16] = NAMED(CUBLAS_COMPUTE_16F), [TYPE_F32] = NAMED(CUBLAS_COMPUTE_32F),
        [TYPE_C32] = NAMED(CUBLAS_COMPUTE_32F), [TYPE_F64] = NAMED(CUBLAS_COMPUTE_64F),
        [TYPE_C64] = NAMED(CUBLAS_COMPUTE_64F), [TYPE_I32] = NAMED(CUBLAS_COMPUTE_32I),
    };
    for (size_t i = 0; i < COUNT_OF(computes); i++)
        if (computes[i].type == type && computes[i].math == math)
            return computes[i].argument;
    return TRANSLATED(plain, type, "cublasComputeType_t");
}

/* Before cuBLAS 11 the same parameter took a cudaDataType. */
struct argument cublas_compute(struct script *script, bool with_math)
{
    const struct call *call = &script->plan->call;
    with_math |= call->math == MATH_FAST_F16 || call->math == MATH_FAST_BF16;
    struct argument new = compute_type(call->compute, with_math ? call->math : MATH_DEFAULT);
    struct argument old =
        cuda_type(call->gemm.scale_type != TYPE_NONE ? call->compute : call_scalar_type(call));
    if (!script->source)
        return script->major < 11 ? old : new;
    if (new.text[0] != '(')
        script_line(script, "#if CUBLAS_VER_MAJOR < 11\n#define %s %s\n#endif", new.text, old.text);
    return new;
}

static struct argument math_mode(const struct call *call)
{
    static const struct argument modes[] = {
        [MATH_PEDANTIC] = NAMED(CUBLAS_PEDANTIC_MATH),
        [MATH_TENSOR] = NAMED(CUBLAS_TENSOR_OP_MATH),
        [MATH_TF32] = NAMED(CUBLAS_TF32_TENSOR_OP_MATH),
        [MATH_EMULATED] = NAMED(CUBLAS_FP32_EMULATED_BF16X9_MATH),
    };
    if (call->math == MATH_EMULATED && call->compute == TYPE_F64)
        return CONSTANT(CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH);
    return TRANSLATED(modes, call->math, "cublasMath_t");
}

static struct argument make_handle(struct script *script)
{
    const struct call *call = &script->plan->call;
    struct argument handle = script_variable(script, "cublasHandle_t", "handle");
    CALL(script, "cublasCreate_v2", address_of(handle));
    if (call->math != MATH_DEFAULT && call->math != MATH_FAST_F16 && call->math != MATH_FAST_BF16)
        CALL(script, "cublasSetMathMode", handle, math_mode(call));
    if (call->gemm.device_scalars)
        CALL(script, "cublasSetPointerMode_v2", handle, CONSTANT(CUBLAS_POINTER_MODE_DEVICE));
    if (call->workspace && script->major >= 11) {
        struct argument workspace = script_workspace(script, number(call->workspace));
        CALL(script, "cublasSetWorkspace_v2", handle, workspace, number(call->workspace));
    }
    return handle;
}

void script_gemm(struct script *script)
{
    const struct call *call = &script->plan->call;
    const struct gemm *gemm = &call->gemm;
    struct argument handle = make_handle(script);
    int64_t m = gemm->m, n = gemm->n;
    /* GEMV's m and n are A's rows and columns as stored. */
    if (gemm->vector) {
        struct matrix_lines stored = gemm_lines(gemm, OPERAND_A);
        m = stored.length;
        n = stored.count;
    }
    struct argument compute = NO_POINTER, algo = CONSTANT(CUBLAS_GEMM_DEFAULT);
    if (function_takes(script->plan->entry, "compute"))
        compute = cublas_compute(script, false);
    if (call->algo != ALGO_DEFAULT)
        algo = spelled(call->algo, "(cublasGemmAlgo_t)%d", (int)call->algo);
    const struct role roles[] = {
        {"handle", handle},
        {"transa", cublas_operation(gemm->a.transpose)},
        {"transb", cublas_operation(gemm->b.transpose)},
        {"m", number(m)},
        {"n", number(n)},
        {"k", number(gemm->k)},
        {"batch", number(gemm->batch)},
        {"alpha", script->operands[OPERAND_ALPHA]},
        {"beta", script->operands[OPERAND_BETA]},
        {"a", script->operands[OPERAND_A]},
        {"b", script->operands[OPERAND_B]},
        {"c", script->operands[OPERAND_C]},
        {"typea", cuda_type(gemm->a.type)},
        {"typeb", cuda_type(gemm->b.type)},
        {"typec", cuda_type(gemm->c.type)},
        {"lda", number(gemm->a.ld)},
        {"ldb", number(gemm->b.ld)},
        {"ldc", number(gemm->c.ld)},
        {"stridea", number(gemm->a.stride)},
        {"strideb", number(gemm->b.stride)},
        {"stridec", number(gemm->c.stride)},
        {"incx", number(gemm->b.inc)},
        {"incy", number(gemm->c.inc)},
        {"compute", compute},
        {"algo", algo},
    };
    script_call_entry(script, roles, COUNT_OF(roles));
}
