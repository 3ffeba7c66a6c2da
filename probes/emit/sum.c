#include "probes/emit/sum.h"

#include <inttypes.h>
#include <string.h>

#include "probes/replay/operands.h"
#include "probes/replay/script.h"

/* Carries on where the expression ends, after `separator` unless it is empty. */
static struct text continued(char expression[EXPRESSION_SIZE], const char *separator)
{
    size_t length = strlen(expression);
    struct text text = text_over(expression + length, EXPRESSION_SIZE - length);
    text_add(&text, length ? separator : "");
    return text;
}

static void count_through(struct written_sum *sum, bool is_summed, const char *index, int64_t count)
{
    struct counter *counter = is_summed ? &sum->terms : &sum->elements;
    struct text text = continued(counter->indices, ", ");
    text_printf(&text, "%s = %s", index, is_summed ? "j" : "i");
    if (counter->total > 1)
        text_printf(&text, " / %" PRId64, counter->total);
    /* With k = 0 the line is never reached, but it must compile. */
    text_printf(&text, " %% %" PRId64, count ? count : 1);
    counter->total = saturated_product(counter->total, count);
}

static void step_by(char place[EXPRESSION_SIZE], const char *index, int64_t step)
{
    struct text text = continued(place, " + ");
    text_add(&text, index);
    if (step != 1)
        text_printf(&text, " * %s", number(step).text);
}

int64_t sum_batch_start(const struct call *call, enum operand operand, int64_t batch)
{
    if (call->kind != CALL_GEMM)
        return 0;
    struct buffer buffer = buffer_of(call, operand);
    int64_t element = type_size(buffer.type);
    return buffer.lead / element +
           batch * (buffer.pitch ? buffer.pitch / element : gemm_matrix(&call->gemm, operand)->stride);
}

static void place_matrix(const struct call *call, enum operand operand, const char *row, const char *column,
                         struct written_sum *sum)
{
    const struct gemm *gemm = &call->gemm;
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    bool is_vector = gemm_is_vector(gemm, operand);
    bool rows_are_lines = (matrix->transpose != TRANSPOSE_N) != (matrix->row_major != 0);
    char *place = sum->places[operand];
    int64_t start = sum_batch_start(call, operand, 0);
    int64_t origin = start, row_step = 1, column_step = 1;
    if (is_vector)
        row_step = matrix->inc;
    else if (rows_are_lines)
        row_step = matrix->ld;
    else
        column_step = matrix->ld;
    /* As in BLAS, a negative increment starts from the far end. */
    if (is_vector && matrix->inc < 0)
        origin += gemm_span(gemm, operand) - 1;
    if (origin)
        step_by(place, number(origin).text, 1);
    step_by(place, row, row_step);
    step_by(place, column, column_step);
    if (gemm->batch > 1)
        step_by(place, "batch", sum_batch_start(call, operand, 1) - start);
}

static void write_gemm(const struct call *call, struct written_sum *sum)
{
    const struct gemm *gemm = &call->gemm;
    if (type_is_complex(gemm->c.type)) {
        count_through(sum, false, "part", 2);
        count_through(sum, true, "a_part", 2);
        text_copy(sum->derived, sizeof sum->derived, "b_part = part ^ a_part");
    }
    count_through(sum, false, "row", gemm->m);
    count_through(sum, false, "column", gemm->n);
    if (gemm->batch > 1)
        count_through(sum, false, "batch", gemm->batch);
    count_through(sum, true, "k", gemm->k);
    place_matrix(call, OPERAND_A, "row", "k", sum);
    place_matrix(call, OPERAND_B, "k", "column", sum);
    place_matrix(call, OPERAND_C, "row", "column", sum);
    if (gemm->addend.type != TYPE_NONE)
        place_matrix(call, OPERAND_ADDEND, "row", "column", sum);
    step_by(sum->places[OPERAND_BIAS], "row", 1);
}

static struct argument indexed(const char *stem, int axis)
{
    return spelled(0, "%s%d", stem, axis);
}

/* x = y * stride + tap * dilation - pad, solved for whichever of x and y no counter runs through. */
static void write_window(const struct conv *conv, int axis, struct written_sum *sum)
{
    int64_t stride = conv->stride[axis], dilation = conv->dilation[axis], pad = conv->pad[axis];
    struct text derived = continued(sum->derived, ", "), padding = continued(sum->padding, " || ");
    count_through(sum, conv->direction != CONV_BACKWARD_FILTER, indexed("tap", axis).text,
                  conv->w.dims[axis + 2]);
    if (conv->direction == CONV_BACKWARD_DATA) {
        count_through(sum, false, indexed("x", axis).text, conv->x.dims[axis + 2]);
        text_printf(&derived, "s%d = x%d + %" PRId64 " - tap%d * %" PRId64 ", y%d = s%d / %" PRId64, axis,
                    axis, pad, axis, dilation, axis, axis, stride);
        text_printf(&padding, "s%d < 0 || s%d %% %" PRId64 " || y%d >= %" PRId64, axis, axis, stride, axis,
                    conv->y.dims[axis + 2]);
        return;
    }
    count_through(sum, conv->direction == CONV_BACKWARD_FILTER, indexed("y", axis).text,
                  conv->y.dims[axis + 2]);
    text_printf(&derived, "x%d = y%d * %" PRId64 " + tap%d * %" PRId64 " - %" PRId64, axis, axis, stride,
                axis, dilation, pad);
    text_printf(&padding, "x%d < 0 || x%d >= %" PRId64, axis, axis, conv->x.dims[axis + 2]);
}

static void place_tensor(const struct conv *conv, enum operand operand, const char *first, const char *second,
                         const char *stem, struct written_sum *sum)
{
    const struct tensor *tensor = conv_tensor(conv, operand);
    step_by(sum->places[operand], first, tensor->strides[0]);
    step_by(sum->places[operand], second, tensor->strides[1]);
    for (int axis = 0; axis < conv_spatial_rank(conv); axis++) {
        struct argument index =
            operand == OPERAND_B && conv->flip
                ? spelled(0, "(%" PRId64 " - %s%d)", tensor->dims[axis + 2] - 1, stem, axis)
                : indexed(stem, axis);
        step_by(sum->places[operand], index.text, tensor->strides[axis + 2]);
    }
}

static struct argument in_group(const struct conv *conv, const char *index, int64_t count)
{
    return conv->groups > 1 ? spelled(0, "(g * %" PRId64 " + %s)", count, index) : spelled(0, "%s", index);
}

static void write_conv(const struct conv *conv, struct written_sum *sum)
{
    int64_t channels = conv->w.dims[1], filters = conv->w.dims[0] / conv->groups;
    struct argument channel = in_group(conv, "c", channels), filter = in_group(conv, "k", filters);
    for (int axis = conv_spatial_rank(conv) - 1; axis >= 0; axis--)
        write_window(conv, axis, sum);
    count_through(sum, conv->direction == CONV_FORWARD, "c", channels);
    count_through(sum, conv->direction == CONV_BACKWARD_DATA, "k", filters);
    if (conv->groups > 1)
        count_through(sum, false, "g", conv->groups);
    count_through(sum, conv->direction == CONV_BACKWARD_FILTER, "n", conv->x.dims[0]);
    place_tensor(conv, OPERAND_A, "n", channel.text, "x", sum);
    place_tensor(conv, OPERAND_B, filter.text, "c", "tap", sum);
    place_tensor(conv, OPERAND_C, "n", filter.text, "y", sum);
    if (conv->addend.rank)
        place_tensor(conv, OPERAND_ADDEND, "n", filter.text, "y", sum);
    step_by(sum->places[OPERAND_BIAS], filter.text, 1);
}

void sum_write(const struct call *call, struct written_sum *sum)
{
    enum operand result = call_result_operand(call);
    /* A backward pass multiplies by dy in place of the operand that it writes. */
    enum operand left = result == OPERAND_A ? OPERAND_C : OPERAND_A;
    enum operand right = result == OPERAND_B ? OPERAND_C : OPERAND_B;
    *sum = (struct written_sum){
        .elements.total = 1,
        .terms.total = 1,
        .factors = {left, right},
    };
    if (call->kind == CALL_GEMM)
        write_gemm(call, sum);
    else
        write_conv(&call->conv, sum);
}
