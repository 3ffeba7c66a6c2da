#include "probes/numbers/place.h"

#include <inttypes.h>

static void describe_in_matrix(struct text *text, const struct gemm *gemm, int64_t batch, int64_t offset)
{
    if (gemm->vector) {
        int64_t index = gemm->c.inc ? offset / saturated_abs(gemm->c.inc) : 0;
        text_printf(text, "[%" PRId64 "]", gemm->c.inc < 0 ? gemm->m - 1 - index : index);
    } else {
        int64_t line = gemm->c.ld > 0 ? offset / gemm->c.ld : 0;
        int64_t along = offset - line * gemm->c.ld;
        int64_t row = gemm->c.row_major ? line : along;
        int64_t column = gemm->c.row_major ? along : line;
        text_printf(text, "[row %" PRId64 ", column %" PRId64 "]", row, column);
    }
    if (gemm->batch > 1)
        text_printf(text, " of matrix %" PRId64, batch);
}

/* The longest stride under `limit` of an axis that takes steps, or 0. */
static int64_t longest_stride_under(const struct tensor *tensor, int64_t limit)
{
    int64_t longest = 0;
    for (int axis = 0; axis < tensor_rank(tensor); axis++)
        if (tensor->dims[axis] > 1 && tensor->strides[axis] < limit && tensor->strides[axis] > longest)
            longest = tensor->strides[axis];
    return longest;
}

static int64_t index_along(const struct tensor *tensor, int axis, int64_t offset)
{
    int64_t stride = tensor->strides[axis];
    if (tensor->dims[axis] <= 1 || stride <= 0)
        return 0;
    /* Axes with longer strides take their share of the offset first. */
    int64_t longer = longest_stride_under(tensor, INT64_MAX);
    while (longer > stride) {
        offset %= longer;
        longer = longest_stride_under(tensor, longer);
    }
    return offset / stride;
}

static void describe_in_tensor(struct text *text, const struct tensor *tensor, int64_t offset)
{
    for (int axis = 0; axis < tensor_rank(tensor); axis++)
        text_printf(text, "%s%" PRId64, axis ? ", " : "[", index_along(tensor, axis, offset));
    text_add(text, "]");
}

void place_describe(struct text *text, const struct call *call, int64_t batch, int64_t offset)
{
    enum operand result = call_result_operand(call);
    text_add(text, call_operand_name(call, result));
    if (call->kind == CALL_GEMM)
        describe_in_matrix(text, &call->gemm, batch, offset);
    else
        describe_in_tensor(text, conv_tensor(&call->conv, result), offset);
}
