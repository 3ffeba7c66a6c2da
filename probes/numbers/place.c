#include "probes/numbers/place.h"

#include <inttypes.h>

static void describe_in_matrix(struct text *text, const struct gemm *gemm, int64_t batch, int64_t offset)
{
    if (gemm->vector) {
        int64_t index = gemm->c.inc ? offset / saturated_abs(gemm->c.inc) : 0;
        text_printf(text, "[%" PRId64 "]", gemm->c.inc < 0 ? gemm->m - 1 - index : index);
    } else {
        int64_t line = gemm->c.ld > 0 ? offset / gemm->c.ld : 0, along = offset - line * gemm->c.ld;
        text_printf(text, "[row %" PRId64 ", column %" PRId64 "]", gemm->c.row_major ? line : along,
                    gemm->c.row_major ? along : line);
    }
    if (gemm->batch > 1)
        text_printf(text, " of matrix %" PRId64, batch);
}

static void describe_in_tensor(struct text *text, const struct tensor *tensor, int64_t offset)
{
    int rank = tensor_rank(tensor);
    for (int axis = 0; axis < rank; axis++) {
        /* Axes with longer strides take their share of the offset first. */
        int64_t rest = offset, stride = tensor->strides[axis];
        for (int64_t limit = INT64_MAX, next; limit > stride; limit = next) {
            next = stride;
            for (int other = 0; other < rank; other++)
                if (tensor->dims[other] > 1 && tensor->strides[other] < limit &&
                    tensor->strides[other] > next)
                    next = tensor->strides[other];
            rest = next > stride && next > 0 ? rest % next : rest;
        }
        text_printf(text, "%s%" PRId64, axis ? ", " : "[",
                    tensor->dims[axis] > 1 && stride > 0 ? rest / stride : 0);
    }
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
