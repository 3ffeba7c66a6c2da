/* Each group is one matrix of the batch, and within a group:
 *
 *                     rows                 depth                columns
 *   forward           (image, y position)  (channel, tap)       filter
 *   backward data     (image, x position)  (filter, tap)        channel
 *   backward filter   (channel, tap)       (image, y position)  filter
 */
#include "probes/reference/product.h"

static void place(const struct reference_run *run, enum operand operand, int64_t type, struct view *view)
{
    int64_t span = type == TYPE_NONE ? 0 : call_extent(run->call, operand) / type_size(type);
    view->placement = (struct placement){.operand = operand, .type = type, .span = span};
}

/* A lone group may have any stride, since it never takes a step. */
static int64_t group_step(const struct conv *conv, const struct tensor *tensor, int dimension)
{
    return conv->groups > 1 ? tensor->dims[dimension] / conv->groups * tensor->strides[dimension] : 0;
}

/* Rows are (image, position), and columns the group's channels. */
static void view_image(const struct conv *conv, const struct tensor *image, struct view *view)
{
    axis_add(&view->rows, image->dims[0], image->strides[0], NOT_SPATIAL);
    for (int i = 2; i < image->rank; i++)
        axis_add(&view->rows, image->dims[i], image->strides[i], NOT_SPATIAL);
    axis_add(&view->columns, image->dims[1] / conv->groups, image->strides[1], NOT_SPATIAL);
    view->batch_step = group_step(conv, image, 1);
    view_choose_order(view);
}

/* Rows are (channel, tap) and columns the group's filters; for backward data, filters and channels swap. */
static void view_filter(const struct conv *conv, const struct tensor *filter, struct view *view)
{
    bool swapped = conv->direction == CONV_BACKWARD_DATA;
    axis_add(swapped ? &view->rows : &view->columns, filter->dims[0] / conv->groups, filter->strides[0],
             NOT_SPATIAL);
    axis_add(swapped ? &view->columns : &view->rows, filter->dims[1], filter->strides[1], NOT_SPATIAL);
    for (int i = 2; i < filter->rank; i++) {
        axis_add(&view->rows, filter->dims[i], conv->flip ? -filter->strides[i] : filter->strides[i],
                 NOT_SPATIAL);
        view->origin += conv->flip ? (filter->dims[i] - 1) * filter->strides[i] : 0;
    }
    view->batch_step = group_step(conv, filter, 0);
    view_choose_order(view);
}

/* Along one axis an element is at (origin + position * position_step + tap * tap_step) / divisor. */
struct sliding {
    int64_t origin, position_step, tap_step, divisor;
};

static struct sliding sliding_along(const struct conv *conv, int axis)
{
    /* dy[(position + pad - tap * dilation) / stride] */
    if (conv->direction == CONV_BACKWARD_DATA)
        return (struct sliding){conv->pad[axis], 1, -conv->dilation[axis], conv->stride[axis]};
    /* x[position * stride + tap * dilation - pad] */
    return (struct sliding){-conv->pad[axis], conv->stride[axis], conv->dilation[axis], 1};
}

/* The elements of x, or of dy, that each tap of the filter meets at each position. */
static void view_patches(const struct conv *conv, struct view *view)
{
    bool from_y = conv->direction == CONV_BACKWARD_DATA;
    const struct tensor *image = from_y ? &conv->y : &conv->x;
    const struct tensor *other = from_y ? &conv->x : &conv->y;
    view->loads_along_columns = conv->direction == CONV_BACKWARD_FILTER;
    struct axis *positions = view->loads_along_columns ? &view->columns : &view->rows;
    struct axis *taps = view->loads_along_columns ? &view->rows : &view->columns;

    axis_add(positions, image->dims[0], image->strides[0], NOT_SPATIAL);
    axis_add(taps, image->dims[1] / conv->groups, image->strides[1], NOT_SPATIAL);
    view->batch_step = group_step(conv, image, 1);
    view->window_count = conv_spatial_rank(conv);
    for (int axis = 0; axis < view->window_count; axis++) {
        struct sliding sliding = sliding_along(conv, axis);
        axis_add(positions, other->dims[axis + 2], sliding.position_step, axis);
        axis_add(taps, conv->w.dims[axis + 2], sliding.tap_step, axis);
        view->windows[axis] = (struct window){
            .origin = sliding.origin,
            .divisor = sliding.divisor,
            .size = image->dims[axis + 2],
            .stride = image->strides[axis + 2],
        };
    }
}

static void view_tensor(const struct reference_run *run, enum operand operand, const struct tensor *tensor,
                        bool is_filter, struct view *view)
{
    place(run, operand, tensor->type, view);
    if (is_filter)
        view_filter(&run->call->conv, tensor, view);
    else
        view_image(&run->call->conv, tensor, view);
}

static struct tensor broadcast_addend(const struct tensor *addend, const struct tensor *result)
{
    struct tensor broadcast = *result;
    broadcast.type = addend->type;
    for (int i = 0; i < result->rank; i++)
        broadcast.strides[i] = addend->dims[i] > 1 ? addend->strides[i] : 0;
    return broadcast;
}

static struct tensor broadcast_bias(int64_t type, const struct tensor *result)
{
    struct tensor broadcast = *result;
    broadcast.type = type;
    for (int i = 0; i < result->rank; i++)
        broadcast.strides[i] = i == 1;
    return broadcast;
}

static bool check_padded_sizes(struct reference_run *run)
{
    const struct conv *conv = &run->call->conv;
    for (int axis = 0; axis < conv_spatial_rank(conv); axis++)
        if (saturated_sum(conv->x.dims[axis + 2], saturated_sum(conv->pad[axis], conv->pad_end[axis])) ==
            INT64_MAX)
            return reference_conclude(run, REFERENCE_NOT_RUN, NO_OPERAND,
                                      "the padded input is over 2^63 wide");
    return true;
}

bool product_from_conv(struct reference_run *run, struct product *product)
{
    if (!check_padded_sizes(run))
        return false;
    const struct conv *conv = &run->call->conv;
    enum operand output = call_result_operand(run->call);
    enum operand left = output == OPERAND_A ? OPERAND_C : OPERAND_A;
    enum operand right = output == OPERAND_B ? OPERAND_C : OPERAND_B;
    const struct tensor *result = conv_tensor(conv, output);
    bool writes_filter = output == OPERAND_B;

    product->batch = conv->groups;
    place(run, left, conv_tensor(conv, left)->type, &product->terms[TERM_LEFT]);
    view_patches(conv, &product->terms[TERM_LEFT]);
    view_tensor(run, right, conv_tensor(conv, right), !writes_filter, &product->terms[TERM_RIGHT]);
    view_tensor(run, output, result, writes_filter, &product->result);

    product->terms[TERM_ADDEND] = product->result;
    if (conv->addend.rank) {
        struct tensor addend = broadcast_addend(&conv->addend, result);
        product->terms[TERM_ADDEND] = (struct view){0};
        view_tensor(run, OPERAND_ADDEND, &addend, writes_filter, &product->terms[TERM_ADDEND]);
    }
    if (run->call->bias != TYPE_NONE) {
        struct tensor bias = broadcast_bias(run->call->bias, result);
        view_tensor(run, OPERAND_BIAS, &bias, false, &product->terms[TERM_BIAS]);
    }
    return true;
}
