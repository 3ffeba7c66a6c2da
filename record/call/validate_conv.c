#include <inttypes.h>
#include <string.h>

#include "record/call/validate_rules.h"
#include "record/text.h"

static const char *axis_name(const struct conv *conv, int axis)
{
    static const char *const names[] = {"depth", "height", "width"};
    static const char *const numbered[CONV_MAX_SPATIAL] = {"axis 1", "axis 2", "axis 3",
                                                           "axis 4", "axis 5", "axis 6"};
    int rank = conv_spatial_rank(conv);
    return rank <= 3 ? names[3 - rank + axis] : numbered[axis];
}

static bool check_descriptor(const struct conv *conv, struct violation *violation)
{
    const struct {
        const char *name, *rule;
        const int64_t *values;
        int least;
    } lists[] = {
        {"padding", "padding-negative", conv->pad, 0},
        {"padding at the end", "padding-negative", conv->pad_end, 0},
        {"stride", "stride-not-positive", conv->stride, 1},
        {"dilation", "dilation-not-positive", conv->dilation, 1},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (int axis = 0; axis < conv_spatial_rank(conv); axis++)
            if (lists[i].values[axis] < lists[i].least)
                return violate(violation, VIOLATION_ARGUMENT, lists[i].rule,
                               "the %s is %" PRId64 " along the %s, but it must be at least %d",
                               lists[i].name, lists[i].values[axis], axis_name(conv, axis), lists[i].least);
    if (IS_FOREIGN(conv->flip))
        return violate(violation, VIOLATION_ARGUMENT, "mode-unknown",
                       "the mode is %d, but it must be CUDNN_CONVOLUTION (0) or CUDNN_CROSS_CORRELATION (1)",
                       FOREIGN_VALUE(conv->flip));
    return true;
}

static bool check_tensor(const struct call *call, enum operand operand, struct violation *violation)
{
    const struct tensor *tensor = conv_tensor(&call->conv, operand);
    const char *name = call_operand_name(call, operand);
    if (!tensor_rank(tensor))
        return violate(violation, VIOLATION_ARGUMENT, "descriptor-not-set",
                       "the descriptor of %s has no dimensions: it was never set, or setting it failed",
                       name);
    for (int axis = 0; axis < tensor_rank(tensor); axis++) {
        if (tensor->dims[axis] < 1)
            return violate(violation, VIOLATION_ARGUMENT, "dimension-not-positive",
                           "dimension %d of %s is %" PRId64 ", but every dimension must be at least 1", axis,
                           name, tensor->dims[axis]);
        if (tensor->strides[axis] < 0)
            return violate(violation, VIOLATION_ARGUMENT, "tensor-stride-negative",
                           "stride %d of %s is %" PRId64 ", but cuDNN takes no negative strides", axis, name,
                           tensor->strides[axis]);
    }
    return true;
}

static bool check_rank(const struct call *call, enum operand operand, struct violation *violation)
{
    int spatial = conv_spatial_rank(&call->conv);
    int rank = tensor_rank(conv_tensor(&call->conv, operand));
    if (!spatial)
        return violate(
            violation, VIOLATION_ARGUMENT, "descriptor-not-set",
            "the convolution descriptor has no spatial axes: it was never set, or setting it failed");
    return rank == spatial + 2 || violate(violation, VIOLATION_CONV_SHAPE, "rank-mismatch",
                                          "%s has %d dimensions, but a %d-D convolution needs %d",
                                          call_operand_name(call, operand), rank, spatial, spatial + 2);
}

static bool check_channels(const struct call *call, struct violation *violation)
{
    const struct conv *conv = &call->conv;
    if (conv->groups < 1)
        return violate(violation, VIOLATION_ARGUMENT, "groups-not-positive",
                       "the group count is %" PRId64 ", but it must be at least 1", conv->groups);
    if ((__int128)conv->w.dims[1] * conv->groups != conv->x.dims[1])
        return violate(violation, VIOLATION_CONV_SHAPE, "input-channels",
                       "%s has %" PRId64 " channels, but the filter expects %" PRId64 " (%" PRId64
                       " in each group, and the group count is %" PRId64 ")",
                       call_operand_name(call, OPERAND_A), conv->x.dims[1],
                       saturated_product(conv->w.dims[1], conv->groups), conv->w.dims[1], conv->groups);
    if (conv->w.dims[0] % conv->groups)
        return violate(violation, VIOLATION_CONV_SHAPE, "filters-per-group",
                       "there are %" PRId64 " filters, but they must divide evenly among the %" PRId64
                       " groups",
                       conv->w.dims[0], conv->groups);
    return true;
}

static bool check_filter_fits(const struct conv *conv, struct violation *violation)
{
    for (int axis = 0; axis < conv_spatial_rank(conv); axis++) {
        if (conv_output_size(conv, axis))
            continue;
        int64_t window =
            saturated_sum(saturated_product(conv->w.dims[axis + 2] - 1, conv->dilation[axis]), 1);
        int64_t padded =
            saturated_sum(conv->x.dims[axis + 2], saturated_sum(conv->pad[axis], conv->pad_end[axis]));
        return violate(violation, VIOLATION_CONV_SHAPE, "filter-too-large",
                       "the filter spans %" PRId64
                       " along the %s, but the input with its padding spans only %" PRId64
                       "; the filter must fit inside it",
                       window, axis_name(conv, axis), padded);
    }
    return true;
}

static bool check_output(const struct call *call, struct violation *violation)
{
    const struct conv *conv = &call->conv;
    const char *y = call_operand_name(call, OPERAND_C);
    if (conv->y.dims[0] != conv->x.dims[0])
        return violate(violation, VIOLATION_CONV_SHAPE, "batch-mismatch",
                       "%s has a batch of %" PRId64 ", but %s has one of %" PRId64 "; they must be equal", y,
                       conv->y.dims[0], call_operand_name(call, OPERAND_A), conv->x.dims[0]);
    if (conv->y.dims[1] != conv->w.dims[0])
        return violate(violation, VIOLATION_CONV_SHAPE, "output-channels",
                       "%s has %" PRId64 " channels, but there are %" PRId64
                       " filters, and each makes one channel",
                       y, conv->y.dims[1], conv->w.dims[0]);
    for (int axis = 0; axis < conv_spatial_rank(conv); axis++)
        if (conv->y.dims[axis + 2] != conv_output_size(conv, axis))
            return violate(violation, VIOLATION_CONV_SHAPE, "output-size",
                           "the %s of %s is %" PRId64 ", but it must be %" PRId64 " for an input of %" PRId64
                           ", a filter of %" PRId64 ", padding %" PRId64 " and %" PRId64 ", stride %" PRId64
                           " and dilation %" PRId64,
                           axis_name(conv, axis), y, conv->y.dims[axis + 2], conv_output_size(conv, axis),
                           conv->x.dims[axis + 2], conv->w.dims[axis + 2], conv->pad[axis],
                           conv->pad_end[axis], conv->stride[axis], conv->dilation[axis]);
    return true;
}

/* A backend graph may broadcast the addend, so a dimension of 1 fits any. */
static bool check_addend(const struct call *call, struct violation *violation)
{
    const struct tensor *addend = &call->conv.addend;
    enum operand operand = call_result_operand(call);
    const struct tensor *result = conv_tensor(&call->conv, operand);
    if (addend->rank != result->rank)
        return true;
    for (int axis = 0; axis < tensor_rank(addend); axis++)
        if (addend->dims[axis] != result->dims[axis] && addend->dims[axis] != 1)
            return violate(violation, VIOLATION_CONV_SHAPE, "addend-shape",
                           "dimension %d of z is %" PRId64 ", but z is added to %s, where it is %" PRId64,
                           axis, addend->dims[axis], call_operand_name(call, operand), result->dims[axis]);
    return true;
}

static int64_t type_family(int64_t type)
{
    if (type == TYPE_U8)
        return TYPE_I8;
    if (type == TYPE_F8_E5M2)
        return TYPE_F8_E4M3;
    return type;
}

/* A backend graph may convert the result to any type, so only the two inputs must agree. */
static bool check_types(const struct call *call, struct violation *violation)
{
    enum operand result = call_result_operand(call);
    enum operand first = result == OPERAND_A ? OPERAND_B : OPERAND_A;
    enum operand second = result == OPERAND_C ? OPERAND_B : OPERAND_C;
    int64_t first_type = conv_tensor(&call->conv, first)->type;
    int64_t second_type = conv_tensor(&call->conv, second)->type;
    if (!type_size(first_type) || !type_size(second_type) ||
        type_family(first_type) == type_family(second_type))
        return true;
    return violate(violation, VIOLATION_TYPES, "conv-types",
                   "%s is %s and %s is %s, but a convolution's two inputs must have the same type",
                   call_operand_name(call, first), type_shown(first_type), call_operand_name(call, second),
                   type_shown(second_type));
}

bool validate_conv(const struct call *call, struct violation *violation)
{
    if (strcmp(call->unmodelled, "mismatched-bias") == 0)
        return violate(violation, VIOLATION_CONV_SHAPE, "bias-shape",
                       "the bias must have one value for each of y's %" PRId64 " channels, and it does not",
                       call->conv.y.dims[1]);
    /* Vectorised layouts and fused graphs count channels in other ways, and may leave a tensor out. */
    if (call->unmodelled[0])
        return check_descriptor(&call->conv, violation);
    /* y comes last: a derived y is empty when the filter does not fit, and that is the better message. */
    return check_tensor(call, OPERAND_A, violation) && check_tensor(call, OPERAND_B, violation) &&
           check_descriptor(&call->conv, violation) && check_rank(call, OPERAND_A, violation) &&
           check_rank(call, OPERAND_B, violation) && check_channels(call, violation) &&
           check_filter_fits(&call->conv, violation) && check_tensor(call, OPERAND_C, violation) &&
           check_rank(call, OPERAND_C, violation) && check_output(call, violation) &&
           check_addend(call, violation) && check_types(call, violation);
}
