/* Convolutions as XLA, CuPy, cuDNN's frontend and the frameworks' own checks print them. */
#include "cli/import/formats.h"

#define FIELD_REACH 400
#define GRAPH_REACH ((size_t)WINDOW_AHEAD / 3)

/* XLA's "f32[8,3,32,32]{3,2,1,0}". The braces list the axes from the fastest to the slowest. */
#define ARRAY NAME " \\[" LIST "\\] (?: \\{" LIST "\\} )?"

struct array {
    int64_t type;
    struct numbers dims, layout;
};

static bool array_follows(struct match *match, struct array *array)
{
    if (!follows(match, ARRAY))
        return false;
    *array = (struct array){field_type(match, 1), field_list(match, 2), field_list(match, 3)};
    return array->type;
}

/* Each stored axis's stride, or false if the layout names an axis that the array lacks. */
static bool find_strides(const struct array *array, int64_t strides[TENSOR_MAX_RANK])
{
    int64_t stride = 1;
    for (int i = 0; i < array->layout.count; i++) {
        uint64_t axis = (uint64_t)array->layout.items[i];
        if (axis >= (uint64_t)array->dims.count)
            return false;
        strides[axis] = stride;
        stride = saturated_product(stride, array->dims.items[axis]);
    }
    return true;
}

/* `labels` names the array's stored axes, and `order` has the same letters and digits in a SPEC's order. */
static bool add_array(struct text *spec, char key, const struct array *array, const char *labels,
                      const char *order)
{
    struct numbers dims = {array->dims.count, {0}}, strides = {array->layout.count, {0}};
    int64_t stored_strides[TENSOR_MAX_RANK] = {0};
    if ((int)strlen(labels) != dims.count || (strides.count && strides.count != dims.count) ||
        !find_strides(array, stored_strides))
        return false;
    for (int i = 0; i < dims.count; i++) {
        const char *label = strchr(labels, order[i]);
        if (!label)
            return false;
        dims.items[i] = array->dims.items[label - labels];
        strides.items[i] = stored_strides[label - labels];
    }
    text_printf(spec, " %c=%s type%c=%s", key, numbers_text(&dims).text, key, type_name(array->type));
    if (strides.count)
        text_printf(spec, " %cstrides=%s", key, numbers_text(&strides).text);
    return true;
}

/* "window={size=3x3 stride=2x2 pad=1_1x0_2 rhs_dilate=2x2}", within `length` characters. */
static void add_window(struct text *spec, struct match window, size_t length)
{
    if (ahead(&window, length, "stride=" LIST))
        text_printf(spec, " stride=%s", field_dims(&window, 1).text);
    if (ahead(&window, length, "rhs_dilate=" LIST))
        text_printf(spec, " dilation=%s", field_dims(&window, 1).text);
    if (!seek(&window, length, "pad="))
        return;
    struct numbers before = {0}, after = {0};
    while (before.count < CONV_MAX_SPATIAL && follows(&window, INNER " _ " NUMBER " x?")) {
        before.items[before.count++] = field_number(&window, 1);
        after.items[after.count++] = field_number(&window, 2);
    }
    if (before.count)
        text_printf(spec, " pad=%s padend=%s", numbers_text(&before).text, numbers_text(&after).text);
}

/* Which of the result and the two operands is each tensor. */
static const struct xla_target {
    const char *direction;
    int x, w, y;
} xla_forward = {"forward", 1, 2, 0}, xla_backward_filter = {"backward-filter", 1, 0, 2},
  xla_backward_data = {"backward-data", 0, 2, 1};

/* The result comes first. The labels are always the forward convolution's: input_filter->output. */
static bool read_xla(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {.framework = "XLA", .library = LIBRARY_CUDNN, .kind = CALL_CONV};
    struct array arrays[3];
    if (!array_follows(match, &arrays[0]) || !seek(match, FIELD_REACH, "custom-call\\("))
        return false;
    bool has_operands =
        array_follows(match, &arrays[1]) && seek(match, FIELD_REACH, ",") && array_follows(match, &arrays[2]);
    const struct match window = *match;
    if (!seek(match, FIELD_REACH,
              "dim_labels=" NAME "_" NAME "->" NAME ", (?: feature_group_count=" NUMBER " )?"
              " .{0,400}? __cudnn\\$ (?: (convBackwardFilter) | (convBackwardInput) )?"))
        return false;
    const struct xla_target *target = &xla_forward;
    if (has_field(match, 5))
        target = &xla_backward_filter;
    if (has_field(match, 6))
        target = &xla_backward_data;

    char buffer[2048];
    struct text spec = TEXT_OVER(buffer);
    add_window(&spec, window, (size_t)(match->fields[0].start - window.at));
    if (has_operands && add_array(&spec, 'x', &arrays[target->x], field_name(match, 1).text, "bf012345") &&
        add_array(&spec, 'w', &arrays[target->w], field_name(match, 2).text, "oi012345") &&
        add_array(&spec, 'y', &arrays[target->y], field_name(match, 3).text, "bf012345"))
        failure_set_spec(&failure, "conv dir=%s groups=%" PRId64 "%s", target->direction,
                         field_number(match, 4) ?: 1, buffer);
    else
        snprintf(failure.place.text, sizeof failure.place.text, "a convolution whose result is %.32s",
                 numbers_text(&arrays[0].dims).text);
    failure.type = arrays[0].type;
    reading_tell(reading, &failure);
    return true;
}

#define SKIP_TO(pattern) " (?> .{0,400}? " pattern " ) "
/* clang-format off */
#define CUPY_DUMP                                                                                  \
    SKIP_TO("x: shape=" SHAPE ", dtype=" WORD) SKIP_TO("W: shape=" SHAPE) SKIP_TO("y: shape=" SHAPE) \
    SKIP_TO("pad=" SHAPE ", stride=" SHAPE ", dilation=" SHAPE ", groups=" NUMBER)                   \
    SKIP_TO("d_layout=" INNER ", w_layout=" NUMBER) "?"
/* clang-format on */

static bool read_cupy(struct reading *reading, const struct format *format, struct match *match)
{
    enum { X = 1, TYPE, W, Y, PAD, STRIDE, DILATION, GROUPS, DATA_LAYOUT, FILTER_LAYOUT };
    struct failure failure = {.framework = "CuPy", .type = field_type(match, TYPE)};
    if (!failure.type)
        return false;
    failure_set_api(&failure, format->text);
    if (!has_field(match, DATA_LAYOUT))
        failure.assumed |= ASSUMED_LAYOUT;
    struct numbers x = field_list(match, X), w = field_list(match, W), y = field_list(match, Y);
    bool channels_last = field_number(match, DATA_LAYOUT);
    if (channels_last) {
        numbers_channels_first(&x);
        numbers_channels_first(&y);
    }
    if (field_number(match, FILTER_LAYOUT))
        numbers_channels_first(&w);
    failure_set_spec(
        &failure, "conv x=%s w=%s y=%s pad=%s stride=%s dilation=%s groups=%" PRId64 " type=%s layout=%s",
        numbers_text(&x).text, numbers_text(&w).text, numbers_text(&y).text, field_dims(match, PAD).text,
        field_dims(match, STRIDE).text, field_dims(match, DILATION).text, field_number(match, GROUPS),
        type_name(failure.type), layout_name(channels_last));
    reading_tell(reading, &failure);
    return true;
}

/* The graph's node refers to its tensors by name or by number. `input` finds that in its list of inputs. */
static bool find_graph_tensor(struct match *graph, const char *input)
{
    if (!seek(graph, GRAPH_REACH, input))
        return false;
    struct word wanted = field_name(graph, 1);
    if (!seek(graph, GRAPH_REACH, "tensors: (?=\\{)"))
        return false;
    while (graph->at < graph->start + 2 * GRAPH_REACH &&
           seek(graph, FIELD_REACH, "[{,] ([^{},]{1,63}?) :\\{"))
        if (strcmp(field_name(graph, 1).text, wanted.text) == 0)
            return follows(graph,
                           SKIP_TO("data_type:" WORD) SKIP_TO("dim:" SHAPE) SKIP_TO("stride:" SHAPE)) &&
                   field_type(graph, 1) && field_list(graph, 2).count >= 3;
    return false;
}

static bool read_frontend_graph(struct reading *reading, const struct format *format, struct match *match)
{
    static const struct {
        const char *pattern, *key;
    } lists[] = {{"dilation:" SHAPE, "dilation"},
                 {"post_padding:" SHAPE, "padend"},
                 {"pre_padding:" SHAPE, "pad"},
                 {"stride:" SHAPE, "stride"}};
    (void)format;
    struct match node_end = *match, x = *match, w = *match;
    if (!seek(&node_end, GRAPH_REACH, "CONV_FPROP") ||
        !find_graph_tensor(&x, "inputs: (?: \\{ | \\{ [^}]{1,200}? , ) X: ([^{},]{1,63})") ||
        !find_graph_tensor(&w, "inputs: (?: \\{ | \\{ [^}]{1,200}? , ) W: ([^{},]{1,63})"))
        return false;
    char buffer[1024];
    struct text geometry = TEXT_OVER(buffer);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (ahead(match, (size_t)(node_end.at - match->at), lists[i].pattern))
            text_printf(&geometry, " %s=%s", lists[i].key, field_dims(match, 1).text);

    struct numbers x_dims = field_list(&x, 2), x_strides = field_list(&x, 3), w_dims = field_list(&w, 2);
    bool channels_last = x_strides.count > 2 && x_strides.items[1] < x_strides.items[2];
    struct failure failure = {.library = LIBRARY_CUDNN, .kind = CALL_CONV};
    failure_set_spec(&failure,
                     "conv groups=%" PRId64 " x=%s xstrides=%s type=%s w=%s wstrides=%s typew=%s layout=%s%s",
                     groups_that_fit(&x_dims, &w_dims), field_dims(&x, 2).text, field_dims(&x, 3).text,
                     type_name(field_type(&x, 1)), field_dims(&w, 2).text, field_dims(&w, 3).text,
                     type_name(field_type(&w, 1)), layout_name(channels_last), buffer);
    reading_tell(reading, &failure);
    return true;
}

/* The framework saw for itself that the channels do not fit. */
static bool tell_channel_check(struct reading *reading, const char *framework, struct numbers x,
                               struct numbers w, int64_t groups, bool channels_last)
{
    struct failure failure = {.framework = framework,
                              .library = LIBRARY_CUDNN,
                              .standing = STANDING_NOT_CALLED,
                              .assumed = ASSUMED_GEOMETRY | ASSUMED_TYPE};
    if (channels_last)
        numbers_channels_first(&x);
    /* An input may come without the batch's axis. */
    if (x.count + 1 == w.count) {
        memmove(x.items + 1, x.items, (size_t)x.count * sizeof *x.items);
        x.items[0] = 1;
        x.count++;
    }
    failure_set_spec(&failure, "conv x=%s w=%s groups=%" PRId64 " layout=%s", numbers_text(&x).text,
                     numbers_text(&w).text, groups, layout_name(channels_last));
    reading_tell(reading, &failure);
    return true;
}

static bool read_pytorch_check(struct reading *reading, const struct format *format, struct match *match)
{
    return tell_channel_check(reading, format->text, field_list(match, 3), field_list(match, 2),
                              field_number(match, 1), false);
}

static bool read_paddle_check(struct reading *reading, const struct format *format, struct match *match)
{
    return tell_channel_check(reading, format->text, field_list(match, 1), field_list(match, 2),
                              field_number(match, 3), has_field(match, 4));
}

/* clang-format off */
const struct format convolution_formats[] = {
    {"cudnn-conv .{0,40}? = \\(", read_xla, 0, NULL},
    {"custom-call\\. .{0,40}? = \\(", read_xla, 0, NULL},
    {"func: cudnnConvolutionForward" CUPY_DUMP, read_cupy, 0, "cudnnConvolutionForward"},
    {"cudnn frontend json", read_frontend_graph, 0, NULL},
    {"Given groups=" INNER ", weight of size " SHAPE ", expected input " SHAPE, read_pytorch_check, 0, "PyTorch"},
    {"for Op\\(Conv\\)\\. But received" SKIP_TO("inputs shape is " SHAPE) SKIP_TO("filters shape is " SHAPE)
        SKIP_TO("groups is " NUMBER) "( , the data_format is ND?HWC )?", read_paddle_check, 0, "PaddlePaddle"},
    {0},
};
/* clang-format on */
