#include <inttypes.h>
#include <string.h>

#include "record/call/validate_rules.h"
#include "record/text.h"

#define BIT(type) (1U << (type))
#define FP8 (BIT(TYPE_F8_E4M3) | BIT(TYPE_F8_E5M2))
#define FP8_RESULTS (FP8 | BIT(TYPE_F16) | BIT(TYPE_BF16) | BIT(TYPE_F32))

/* The union of cublasGemmEx's and cublasLtMatmul's tables. Before CUDA 11 a compute type could be complex. */
static const struct {
    unsigned a, b, c, compute;
} documented_types[] = {
    {BIT(TYPE_F16), BIT(TYPE_F16), BIT(TYPE_F16), BIT(TYPE_F16) | BIT(TYPE_F32)},
    {BIT(TYPE_F16), BIT(TYPE_F16), BIT(TYPE_F32), BIT(TYPE_F32)},
    {BIT(TYPE_BF16), BIT(TYPE_BF16), BIT(TYPE_BF16) | BIT(TYPE_F32), BIT(TYPE_F32)},
    {BIT(TYPE_F32), BIT(TYPE_F32), BIT(TYPE_F32), BIT(TYPE_F32)},
    {BIT(TYPE_F64), BIT(TYPE_F64), BIT(TYPE_F64), BIT(TYPE_F64)},
    {BIT(TYPE_C32), BIT(TYPE_C32), BIT(TYPE_C32), BIT(TYPE_F32) | BIT(TYPE_C32)},
    {BIT(TYPE_C64), BIT(TYPE_C64), BIT(TYPE_C64), BIT(TYPE_F64) | BIT(TYPE_C64)},
    {BIT(TYPE_I8), BIT(TYPE_I8), BIT(TYPE_I32) | BIT(TYPE_I8), BIT(TYPE_I32)},
    {BIT(TYPE_I8), BIT(TYPE_I8), BIT(TYPE_F32), BIT(TYPE_F32)},
    {BIT(TYPE_F8_E4M3), FP8, FP8_RESULTS, BIT(TYPE_F32)},
    {BIT(TYPE_F8_E5M2), BIT(TYPE_F8_E4M3), FP8_RESULTS, BIT(TYPE_F32)},
};

static const struct {
    const char *ld, *ld_rule, *transpose, *inc;
} parameters[] = {
    [OPERAND_A] = {"lda", "lda-too-small", "transa", NULL},
    [OPERAND_B] = {"ldb", "ldb-too-small", "transb", "incx"},
    [OPERAND_C] = {"ldc", "ldc-too-small", NULL, "incy"},
    [OPERAND_ADDEND] = {"ldc", "ldc-too-small", NULL, "incy"},
};

static bool check_size(const char *name, int64_t size, struct violation *violation)
{
    return size >= 0 || violate(violation, VIOLATION_ARGUMENT, "size-negative",
                                "%s is %" PRId64 ", but it must not be negative", name, size);
}

static bool check_sizes(const struct gemm *gemm, struct violation *violation)
{
    const char *m = "m", *k = "k";
    /* GEMV's m and n are A's rows and columns before the transpose. */
    if (gemm->vector && gemm->a.transpose == TRANSPOSE_N) {
        k = "n";
    } else if (gemm->vector) {
        m = "n";
        k = "m";
    }
    return check_size(m, gemm->m, violation) && check_size("n", gemm->n, violation) &&
           check_size(k, gemm->k, violation) && check_size("the batch count", gemm->batch, violation);
}

static bool check_transpose(const struct gemm *gemm, enum operand operand, struct violation *violation)
{
    int64_t transpose = gemm_matrix(gemm, operand)->transpose;
    return !IS_FOREIGN(transpose) ||
           violate(violation, VIOLATION_ARGUMENT, "transpose-unknown",
                   "%s is %d, but it must be CUBLAS_OP_N (0), CUBLAS_OP_T (1) or CUBLAS_OP_C (2)",
                   parameters[operand].transpose, FOREIGN_VALUE(transpose));
}

/* Only cuBLASLt states a scale type. It asks only that lines do not overlap, and lets the addend repeat. */
static bool lt_allows_ld(const struct gemm *gemm, enum operand operand)
{
    struct matrix_lines lines = gemm_lines(gemm, operand);
    if (operand == OPERAND_ADDEND && gemm->addend.ld == 0)
        return true;
    return gemm->scale_type != TYPE_NONE && (lines.length == 0 || lines.count <= 1);
}

static bool check_layout(const struct call *call, enum operand operand, struct violation *violation)
{
    const struct gemm *gemm = &call->gemm;
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    if (gemm_is_vector(gemm, operand))
        return matrix->inc || violate(violation, VIOLATION_ARGUMENT, "increment-zero",
                                      "%s is 0, but the step between a vector's elements must not be 0",
                                      parameters[operand].inc);
    int64_t length = gemm_lines(gemm, operand).length;
    if ((matrix->ld >= length && matrix->ld >= 1) || IS_FOREIGN(matrix->row_major) ||
        lt_allows_ld(gemm, operand))
        return true;
    const char *ld = operand == OPERAND_C && gemm->addend.type != TYPE_NONE ? "ldd" : parameters[operand].ld;
    if (length == 0)
        return violate(violation, VIOLATION_ARGUMENT, parameters[operand].ld_rule,
                       "%s is %" PRId64
                       ", but a leading dimension must be at least 1, even for an empty matrix",
                       ld, matrix->ld);
    const char *line = matrix->row_major ? "row" : "column";
    const char *across = matrix->row_major ? "columns" : "rows";
    return violate(violation, VIOLATION_ARGUMENT, parameters[operand].ld_rule,
                   "%s is %" PRId64 ", but %s has %" PRId64
                   " %s as it is stored; the leading dimension is the "
                   "distance from one %s to the next, so it must be at least %" PRId64,
                   ld, matrix->ld, call_operand_name(call, operand), length, across, line, length);
}

static bool check_types(const struct call *call, struct violation *violation)
{
    const struct gemm *gemm = &call->gemm;
    if (!type_size(gemm->a.type) || !type_size(gemm->b.type) || !type_size(gemm->c.type) ||
        !type_size(call->compute))
        return true;
    for (size_t i = 0; i < COUNT_OF(documented_types); i++)
        if (documented_types[i].a & BIT(gemm->a.type) && documented_types[i].b & BIT(gemm->b.type) &&
            documented_types[i].c & BIT(gemm->c.type) && documented_types[i].compute & BIT(call->compute))
            return true;
    return violate(
        violation, VIOLATION_TYPES, "gemm-types",
        "A is %s, B is %s, the result is %s and the compute type is %s, but cuBLAS does not list that "
        "combination",
        type_shown(gemm->a.type), type_shown(gemm->b.type), type_shown(gemm->c.type),
        type_shown(call->compute));
}

static bool check_multiple(const struct call *call, enum operand operand, struct violation *violation)
{
    const struct matrix *matrix = gemm_matrix(&call->gemm, operand);
    if (call->gemm.vector || IS_FOREIGN(matrix->row_major))
        return true;
    /* Bytes that are summed as floats may lie anywhere. */
    if (matrix->type == TYPE_I8 && call->compute != TYPE_I32)
        return true;
    int multiple = type_ld_multiple(matrix->type);
    if (matrix->ld % multiple)
        return violate(violation, VIOLATION_ALIGNMENT, "ld-misaligned",
                       "%s is %" PRId64 ", but with %s inputs it must be a multiple of %d",
                       parameters[operand].ld, matrix->ld, type_shown(matrix->type), multiple);
    int64_t length = gemm_lines(&call->gemm, operand).length;
    if (type_is_fp8(matrix->type) && length % multiple)
        return violate(violation, VIOLATION_ALIGNMENT, "size-misaligned",
                       "%s has %" PRId64
                       " %s as it is stored, but with %s inputs that must be a multiple of %d",
                       call_operand_name(call, operand), length, matrix->row_major ? "columns" : "rows",
                       type_shown(matrix->type), multiple);
    return true;
}

bool validate_gemm(const struct call *call, struct violation *violation)
{
    const struct gemm *gemm = &call->gemm;
    if (!check_sizes(gemm, violation) || !check_transpose(gemm, OPERAND_A, violation) ||
        !check_transpose(gemm, OPERAND_B, violation))
        return false;
    if (strcmp(call->unmodelled, "mismatched-layouts") == 0)
        return violate(violation, VIOLATION_ARGUMENT, "layouts-disagree",
                       "the layouts contradict each other: op(A) must be %" PRId64 " x %" PRId64
                       ", op(B) %" PRId64 " x %" PRId64 " and C the size of D, all with a batch of %" PRId64,
                       gemm->m, gemm->k, gemm->k, gemm->n, gemm->batch);
    /* Tiled layouts and scale modes bring rules of their own for the rest. */
    if (call->unmodelled[0])
        return true;
    return check_layout(call, OPERAND_A, violation) && check_layout(call, OPERAND_B, violation) &&
           check_layout(call, OPERAND_C, violation) &&
           (gemm->addend.type == TYPE_NONE || check_layout(call, OPERAND_ADDEND, violation)) &&
           check_types(call, violation) && check_multiple(call, OPERAND_A, violation) &&
           check_multiple(call, OPERAND_B, violation);
}
