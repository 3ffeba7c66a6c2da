/* cublasLtMatmul. The job's algorithm is not recorded, so the library chooses one. */
#include "probes/replay/script.h"

struct descriptor {
    struct argument object;
    const char *setter;
};

static void set(struct script *script, const struct descriptor *descriptor, struct argument attribute,
                const char *type, size_t size, struct argument value)
{
    uint64_t *stored = script_store(script, sizeof *stored);
    *stored = value.value;
    struct argument name = spelled(0, "value%zu", script->stored);
    script_line(script, "%s %s = %s;", type, name.text, value.text);
    CALL(script, descriptor->setter, descriptor->object, attribute,
         spelled((uintptr_t)stored, "&%s", name.text), spelled(size, "sizeof %s", name.text));
}

#define SET(script, descriptor, attribute, type, value) \
    set(script, descriptor, (struct argument){attribute, NULL, #attribute}, #type, sizeof(type), value)

static struct argument make_layout(struct script *script, enum operand operand, const char *name)
{
    const struct gemm *gemm = &script->plan->call.gemm;
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    struct matrix_lines lines = gemm_lines(gemm, operand);
    int64_t rows = matrix->row_major ? lines.count : lines.length;
    int64_t columns = matrix->row_major ? lines.length : lines.count;
    struct descriptor layout = {script_variable(script, "cublasLtMatrixLayout_t", name),
                                "cublasLtMatrixLayoutSetAttribute"};
    CALL(script, "cublasLtMatrixLayoutCreate", address_of(layout.object), cuda_type(matrix->type),
         number(rows), number(columns), number(matrix->ld));
    if (matrix->row_major)
        SET(script, &layout, CUBLASLT_MATRIX_LAYOUT_ORDER, int32_t, CONSTANT(CUBLASLT_ORDER_ROW));
    if (gemm->batching != BATCHING_NONE)
        SET(script, &layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t, number(gemm->batch));
    if (gemm->batching == BATCHING_STRIDED)
        SET(script, &layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, number(matrix->stride));
    if (gemm->batching == BATCHING_POINTERS)
        SET(script, &layout, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, int32_t,
            CONSTANT(CUBLASLT_BATCH_MODE_POINTER_ARRAY));
    return layout.object;
}

static void set_epilogue(struct script *script, const struct descriptor *operation)
{
    static const struct argument epilogues[][2] = {
        [ACTIVATION_NONE] = {NAMED(CUBLASLT_EPILOGUE_DEFAULT), NAMED(CUBLASLT_EPILOGUE_BIAS)},
        [ACTIVATION_RELU] = {NAMED(CUBLASLT_EPILOGUE_RELU), NAMED(CUBLASLT_EPILOGUE_RELU_BIAS)},
        [ACTIVATION_GELU] = {NAMED(CUBLASLT_EPILOGUE_GELU), NAMED(CUBLASLT_EPILOGUE_GELU_BIAS)},
    };
    const struct call *call = &script->plan->call;
    bool has_bias = call->bias != TYPE_NONE;
    if (has_bias || call->activation != ACTIVATION_NONE)
        SET(script, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, int32_t, epilogues[call->activation][has_bias]);
    if (!has_bias)
        return;
    SET(script, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, const void *, script->operands[OPERAND_BIAS]);
    /* Old releases lack this attribute, and take the type from the result or the scale. */
    int64_t implied = call->gemm.c.type == TYPE_I8 ? call_scalar_type(call) : call->gemm.c.type;
    if (call->bias != implied || type_is_fp8(call->gemm.a.type))
        SET(script, operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, int32_t, cuda_type(call->bias));
}

static void set_scales(struct script *script, const struct descriptor *operation)
{
    static const struct argument attributes[OPERAND_COUNT] = {
        [OPERAND_SCALE_A] = NAMED(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER),
        [OPERAND_SCALE_B] = NAMED(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER),
        [OPERAND_SCALE_C] = NAMED(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER),
        [OPERAND_SCALE_ADDEND] = NAMED(CUBLASLT_MATMUL_DESC_C_SCALE_POINTER),
    };
    for (enum operand scale = OPERAND_SCALE_A; scale < OPERAND_COUNT; scale++)
        if (script->operands[scale].value)
            set(script, operation, attributes[scale], "const void *", sizeof(void *),
                script->operands[scale]);
}

static struct argument make_operation(struct script *script)
{
    const struct call *call = &script->plan->call;
    struct argument compute = cublas_compute(script, true), scale = cuda_type(call_scalar_type(call));
    struct descriptor operation = {script_variable(script, "cublasLtMatmulDesc_t", "operation"),
                                   "cublasLtMatmulDescSetAttribute"};
    /* Release 10 has no third parameter, and ignores the register. */
    script_line(script, "#if CUBLAS_VER_MAJOR < 11\n#define cublasLtMatmulDescCreate(out, compute, scale) "
                        "cublasLtMatmulDescCreate(out, compute)\n#endif");
    CALL(script, "cublasLtMatmulDescCreate", address_of(operation.object), compute, scale);
    if (call_scalar_type(call) != call->compute)
        SET(script, &operation, CUBLASLT_MATMUL_DESC_SCALE_TYPE, int32_t, scale);
    if (call->gemm.a.transpose)
        SET(script, &operation, CUBLASLT_MATMUL_DESC_TRANSA, int32_t,
            cublas_operation(call->gemm.a.transpose));
    if (call->gemm.b.transpose)
        SET(script, &operation, CUBLASLT_MATMUL_DESC_TRANSB, int32_t,
            cublas_operation(call->gemm.b.transpose));
    if (call->gemm.device_scalars)
        SET(script, &operation, CUBLASLT_MATMUL_DESC_POINTER_MODE, int32_t,
            CONSTANT(CUBLASLT_POINTER_MODE_DEVICE));
    set_epilogue(script, &operation);
    set_scales(script, &operation);
    return operation.object;
}

void script_lt(struct script *script)
{
    const struct call *call = &script->plan->call;
    const struct argument *operands = script->operands;
    bool has_addend = call->gemm.addend.type != TYPE_NONE;
    struct argument handle = script_variable(script, "cublasLtHandle_t", "handle");
    CALL(script, "cublasLtCreate", address_of(handle));
    struct argument operation = make_operation(script);
    struct argument a = make_layout(script, OPERAND_A, "a_layout");
    struct argument b = make_layout(script, OPERAND_B, "b_layout");
    struct argument result = make_layout(script, OPERAND_C, "result_layout");
    struct argument addend = has_addend ? make_layout(script, OPERAND_ADDEND, "addend_layout") : result;
    struct argument workspace = script_workspace(script, number(call->workspace));
    CALL(script, "cublasLtMatmul", handle, operation, operands[OPERAND_ALPHA], operands[OPERAND_A], a,
         operands[OPERAND_B], b, operands[OPERAND_BETA], operands[has_addend ? OPERAND_ADDEND : OPERAND_C],
         addend, operands[OPERAND_C], result, NO_POINTER, workspace, number(call->workspace), NO_POINTER);
}
