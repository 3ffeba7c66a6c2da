/* cuBLAS is column-major and PyTorch row-major, so PyTorch's first operand is cuBLAS's B: C' = op(B)' op(A)'.
 */
#include "probes/emit/python_script.h"

static bool is_half(int64_t type)
{
    return type == TYPE_F16 || type == TYPE_BF16;
}

static bool widens_result(const struct gemm *gemm)
{
    return is_half(gemm->a.type) && gemm->c.type == TYPE_F32;
}

const char *python_gemm_obstacle(const struct call *call)
{
    const struct gemm *gemm = &call->gemm;
    bool is_fp8 = type_is_fp8(gemm->a.type) && type_is_fp8(gemm->b.type) && python_type(gemm->c.type);
    bool is_int8 = gemm->a.type == TYPE_I8 && gemm->b.type == TYPE_I8 && gemm->c.type == TYPE_I32;
    bool is_float = is_half(gemm->a.type) || gemm->a.type == TYPE_F32 || gemm->a.type == TYPE_F64 ||
                    type_is_complex(gemm->a.type);
    if (is_fp8 || is_int8)
        return gemm->batch == 1 ? NULL : "PyTorch has no batched product of 8-bit numbers";
    if (is_float && gemm->b.type == gemm->a.type && (gemm->c.type == gemm->a.type || widens_result(gemm)))
        return NULL;
    return "PyTorch has no product of these types";
}

/* The transpose of op(matrix), which has that many columns and rows. */
static struct tensor layout_of(const struct gemm *gemm, enum operand operand, int64_t columns, int64_t rows)
{
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    int64_t column_step = matrix->ld, row_step = 1;
    if (gemm_is_vector(gemm, operand)) {
        row_step = matrix->inc;
        column_step = saturated_product(rows, matrix->inc);
    } else if ((matrix->transpose != TRANSPOSE_N) != (matrix->row_major != 0)) {
        row_step = matrix->ld;
        column_step = 1;
    }
    if (gemm->batch == 1)
        return (struct tensor){matrix->type, 2, {columns, rows}, {column_step, row_step}};
    int64_t batch_step = matrix->stride;
    if (gemm->batching == BATCHING_POINTERS)
        batch_step = gemm_span(gemm, operand);
    return (struct tensor){
        matrix->type, 3, {gemm->batch, columns, rows}, {batch_step, column_step, row_step}};
}

static void print_operand(struct python_script *script, const char *name, enum operand operand,
                          int64_t columns, int64_t rows)
{
    const struct gemm *gemm = &script->plan->call.gemm;
    struct tensor layout = layout_of(gemm, operand, columns, rows);
    python_print_tensor(script, name, operand, &layout);
    if (gemm_matrix(gemm, operand)->transpose == TRANSPOSE_C && type_is_complex(layout.type))
        fprintf(script->body, "%s = %s.conj()\n", name, name);
}

static void print_precision(struct python_script *script)
{
    const struct call *call = &script->plan->call;
    bool adds_in_half = call->compute == TYPE_F16 && call->gemm.a.type == TYPE_F16;
    if (call->gemm.a.type == TYPE_F32 || call->gemm.a.type == TYPE_C32)
        fprintf(script->body, "torch.backends.cuda.matmul.allow_tf32 = %s\n",
                call->math == MATH_TF32 ? "True" : "False");
    if (adds_in_half)
        fputs("torch.backends.cuda.matmul.allow_fp16_accumulation = True  # from PyTorch 2.7\n",
              script->body);
    python_differs(script, !adds_in_half && call->compute != type_usual_compute(call->gemm.a.type),
                   "the compute type");
    python_differs(script, call->math != MATH_DEFAULT && call->math != MATH_TF32, "the math mode");
}

/* Only addmm and its relatives have cuBLASLt add a bias, and apply an activation after that. */
static bool print_fused_product(struct python_script *script)
{
    const struct call *call = &script->plan->call;
    const struct gemm *gemm = &call->gemm;
    bool can_fuse =
        gemm->batch == 1 && !gemm->vector && gemm->a.type == gemm->c.type && !type_is_fp8(gemm->a.type);
    if (call->bias == TYPE_NONE || !can_fuse) {
        python_differs(script, call->bias != TYPE_NONE, "this bias");
        python_differs(script, call->activation != ACTIVATION_NONE, "this activation");
        return false;
    }
    python_print_bias(script, gemm->m);
    if (call->activation == ACTIVATION_NONE)
        fputs("torch.addmm(bias, b, a, out=c)\n", script->body);
    else
        fprintf(script->body, "torch._addmm_activation(bias, b, a, use_gelu=%s, out=c)\n",
                call->activation == ACTIVATION_GELU ? "True" : "False");
    return true;
}

static void print_product(struct python_script *script)
{
    const struct gemm *gemm = &script->plan->call.gemm;
    const char *function = gemm->batch == 1 ? "mm" : "bmm";
    if (script->plan->entry->library == LIBRARY_CUBLASLT)
        fputs("torch.backends.cuda.preferred_blas_library(\"cublaslt\")\n", script->body);
    if (type_is_fp8(gemm->a.type))
        fputs("one = torch.ones((), device=\"cuda\")\n"
              "torch._scaled_mm(b, a, scale_a=one, scale_b=one, out_dtype=c.dtype, out=c)\n",
              script->body);
    else if (gemm->a.type == TYPE_I8)
        fputs("torch._int_mm(b, a, out=c)\n", script->body);
    else if (widens_result(gemm))
        fprintf(script->body, "torch.%s(b, a, out_dtype=c.dtype, out=c)  # from PyTorch 2.8\n", function);
    else if (gemm->vector && gemm->batch == 1)
        fputs("torch.mv(a.t(), b[0], out=c[0])\n", script->body);
    else
        fprintf(script->body, "torch.%s(b, a, out=c)\n", function);
}

void python_print_gemm(struct python_script *script)
{
    const struct call *call = &script->plan->call;
    const struct gemm *gemm = &call->gemm;
    print_precision(script);
    fputs("# PyTorch is row-major, so it hands these to cuBLAS in the other order.\n", script->body);
    print_operand(script, "b", OPERAND_B, gemm->n, gemm->k);
    print_operand(script, "a", OPERAND_A, gemm->k, gemm->m);
    print_operand(script, "c", OPERAND_C, gemm->n, gemm->m);
    if (!print_fused_product(script))
        print_product(script);
    python_differs(script, gemm_forces_algorithm(call), "the algorithm");
    python_differs(script, gemm->batching == BATCHING_POINTERS, "a batch as arrays of pointers");
    python_differs(script, gemm->addend.type != TYPE_NONE, "an addend apart from the result");
    python_differs(script, gemm->device_scalars, "alpha and beta in the GPU's memory");
    python_differs(script, gemm->a.row_major || gemm->b.row_major || gemm->c.row_major,
                   "cuBLASLt's row-major order");
}
