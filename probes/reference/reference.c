/* Decides whether a call is one that the reference can judge, and hands it on. */
#include "probes/reference/copy.h"
#include "probes/reference/product.h"
#include "record/call/validate.h"
#include "record/text.h"

static bool is_empty(const struct call *call)
{
    const struct gemm *gemm = &call->gemm;
    if (call->kind == CALL_GEMM)
        return !gemm->m || !gemm->n || !gemm->batch || (gemm->vector && !gemm->k);
    return call->kind == CALL_COPY ? !copy_bytes(&call->copy) : call->kind != CALL_CONV;
}

static int64_t operand_type(const struct call *call, enum operand operand)
{
    if (operand == OPERAND_BIAS)
        return call->bias;
    return call->kind == CALL_GEMM ? gemm_matrix(&call->gemm, operand)->type
                                   : conv_tensor(&call->conv, operand)->type;
}

static bool has_operand(const struct call *call, enum operand operand)
{
    if (operand == OPERAND_ADDEND && call->kind == CALL_CONV)
        return call->conv.addend.rank > 0;
    return operand <= OPERAND_C || operand_type(call, operand) != TYPE_NONE;
}

/* These return the feature that the reference lacks, or NULL. */
static const char *missing_type_feature(const struct call *call)
{
    static const enum operand operands[] = {OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_ADDEND, OPERAND_BIAS};
    bool is_complex = call->kind == CALL_GEMM && type_is_complex(call->gemm.c.type);
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (!has_operand(call, operands[i]))
            continue;
        if (!type_size(operand_type(call, operands[i])))
            return "an operand of unknown type";
        if (type_is_complex(operand_type(call, operands[i])) != is_complex)
            return "this use of complex numbers";
    }
    if (IS_FOREIGN(call->compute) || !type_size(call_scalar_type(call)))
        return "an unknown compute or scale type";
    if (is_complex ? call->activation != ACTIVATION_NONE : type_is_complex(call_scalar_type(call)))
        return "this use of complex numbers";
    return IS_FOREIGN(call->activation) ? "an unknown activation" : NULL;
}

static const char *missing_gemm_feature(const struct gemm *gemm)
{
    if (IS_FOREIGN(gemm->a.row_major) || IS_FOREIGN(gemm->b.row_major) || IS_FOREIGN(gemm->c.row_major) ||
        IS_FOREIGN(gemm->addend.row_major) || IS_FOREIGN(gemm->batching))
        return "an unknown layout";
    if (gemm->c.transpose != TRANSPOSE_N || gemm->addend.transpose != TRANSPOSE_N)
        return "a transposed C";
    return gemm->vector && gemm->n != 1 ? "a vector with several columns" : NULL;
}

static const char *missing_conv_feature(const struct call *call)
{
    const struct conv *conv = &call->conv;
    if (IS_FOREIGN(conv->direction))
        return "an unknown direction";
    if (conv->direction != CONV_FORWARD && call->bias != TYPE_NONE)
        return "a bias in a backward convolution";
    return conv->addend.rank && conv->addend.rank != conv->y.rank ? "an addend of another rank" : NULL;
}

static const char *missing_feature(const struct call *call)
{
    if (call->kind == CALL_COPY)
        return call->copy.count != 1 ? "a batch of copies" : NULL;
    const char *missing =
        call->kind == CALL_GEMM ? missing_gemm_feature(&call->gemm) : missing_conv_feature(call);
    return missing ? missing : missing_type_feature(call);
}

/* Past this check every offset into an operand fits in 64 bits. */
static bool check_extents(struct reference_run *run)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t extent = operand == OPERAND_WORKSPACE ? 0 : call_extent(run->call, operand);
        if (extent < 0 || extent == INT64_MAX)
            return reference_conclude(
                run, REFERENCE_NOT_RUN, NO_OPERAND, "%s %s", call_operand_name(run->call, operand),
                extent < 0 ? "has a layout that is not modelled" : "spans more than 2^63 bytes");
    }
    return true;
}

static bool admit(struct reference_run *run)
{
    const struct call *call = run->call;
    struct violation violation;
    if (!call_validate(call, &violation))
        return reference_conclude(run, REFERENCE_INVALID, NO_OPERAND, "%s", violation.text);
    if (call->unmodelled[0] && call->kind != CALL_OTHER && call->kind != CALL_LAUNCH)
        return reference_conclude(run, REFERENCE_NOT_RUN, NO_OPERAND, "not modelled: %s", call->unmodelled);
    if (is_empty(call))
        return reference_conclude(run, REFERENCE_NOT_RUN, NO_OPERAND, "nothing to compute");
    const char *missing = missing_feature(call);
    if (missing)
        return reference_conclude(run, REFERENCE_NOT_RUN, NO_OPERAND, "not modelled: %s", missing);
    return check_extents(run);
}

static bool lower(struct reference_run *run, struct product *product)
{
    if (!(run->call->kind == CALL_GEMM ? product_from_gemm : product_from_conv)(run, product))
        return false;
    product->rows = axis_size(&product->result.rows);
    product->columns = axis_size(&product->result.columns);
    product->depth = axis_size(&product->terms[TERM_LEFT].columns);
    if (product->rows == INT64_MAX || product->columns == INT64_MAX || product->depth == INT64_MAX)
        return reference_conclude(run, REFERENCE_NOT_RUN, NO_OPERAND, "it has more than 2^63 elements");
    return product_read_scalars(run, product);
}

bool product_lower(struct reference_run *run, struct product *product)
{
    return admit(run) && run->call->kind != CALL_COPY && lower(run, product);
}

void reference_run(const struct reference_request *request, struct reference_result *result)
{
    *result = (struct reference_result){.outcome = REFERENCE_OK, .operand = NO_OPERAND};
    struct reference_run run = {
        .request = request, .call = request->call, .result = result, .start = reference_clock()};
    struct product product = {0};
    if (!admit(&run))
        return;
    if (run.call->kind == CALL_COPY)
        reference_check_copy(&run);
    else if (lower(&run, &product))
        product_compute(&run, &product);
}
