#include "cli/render/describe.h"

#include <inttypes.h>

#include "cli/render/short_name.h"
#include "record/log/collectives.h"

static void add_list(struct text *text, const char *label, const int64_t *values, int count)
{
    text_add(text, label);
    for (int i = 0; i < count; i++)
        text_printf(text, "%s%" PRId64, i ? "x" : "", values[i]);
}

static void add_list_unless(struct text *text, const char *label, const int64_t *values, int count,
                            int64_t usual)
{
    int same = 0;
    while (same < count && values[same] == usual)
        same++;
    if (same < count)
        add_list(text, label, values, count);
}

static void add_types(struct text *text, int64_t input, int64_t output)
{
    text_printf(text, ", %s", type_shown(input));
    if (output != input && output != TYPE_NONE)
        text_printf(text, " to %s", type_shown(output));
}

static void describe_gemm(struct text *text, const struct gemm *gemm)
{
    text_printf(text, "m=%" PRId64 " n=%" PRId64 " k=%" PRId64 ": ", gemm->m, gemm->n, gemm->k);
    if (gemm->batch != 1)
        text_printf(text, "%" PRId64 " x ", gemm->batch);
    text_printf(text, "(%" PRId64 "x%" PRId64 " * %" PRId64 "x%" PRId64 ")", gemm->m, gemm->k, gemm->k,
                gemm->n);
    add_types(text, gemm->a.type, gemm->c.type);
    if (gemm->a.transpose && gemm->b.transpose)
        text_add(text, ", A and B transposed");
    else if (gemm->a.transpose || gemm->b.transpose)
        text_printf(text, ", %s transposed", gemm->a.transpose ? "A" : "B");
}

static void describe_conv(struct text *text, const struct call *model)
{
    static const char *const names[] = {"input ", "filter ", "output "};
    const struct conv *conv = &model->conv;
    size_t start = text->length;
    for (enum operand operand = OPERAND_A; operand <= OPERAND_C; operand++) {
        const struct tensor *tensor = conv_tensor(conv, operand);
        if (!tensor_rank(tensor))
            continue;
        text_add(text, text->length > start ? ", " : "");
        add_list(text, operand == OPERAND_A && !conv->w.rank && !conv->y.rank ? "tensor " : names[operand],
                 tensor->dims, tensor_rank(tensor));
    }
    if (text->length == start)
        text_add(text, "a convolution");
    add_list_unless(text, ", padding ", conv->pad, conv_spatial_rank(conv), 0);
    add_list_unless(text, ", stride ", conv->stride, conv_spatial_rank(conv), 1);
    add_list_unless(text, ", dilation ", conv->dilation, conv_spatial_rank(conv), 1);
    add_list_unless(text, ", groups ", &conv->groups, 1, 1);
    if (conv->x.rank)
        add_types(text, conv->x.type, conv->y.type);
    if (conv->direction != CONV_FORWARD)
        text_add(text, conv->direction == CONV_BACKWARD_DATA ? ", gradient of the input"
                                                             : ", gradient of the filter");
    bool is_engine = model->kind == CALL_CONV && model->conv.backend;
    add_list_unless(text, is_engine ? ", engine " : ", algorithm ", &model->algo, 1, ALGO_DEFAULT);
}

static void describe_copy(struct text *text, const struct copy *copy)
{
    static const char *const kinds[] = {"CPU to CPU", "CPU to GPU",         "GPU to CPU",
                                        "GPU to GPU", "direction inferred", "between GPUs"};
    int64_t bytes = copy_bytes(copy);
    text_printf(text, "%" PRId64 " bytes", bytes);
    if (bytes >= 1024)
        text_printf(text, " (%s)", size_text(bytes).string);
    if (!copy_is_linear(copy))
        text_printf(text, " in rows of %" PRId64, copy->width);
    text_printf(text, ", %s",
                (uint64_t)copy->kind < COUNT_OF(kinds) ? kinds[copy->kind] : "no valid direction");
}

static void describe_kernel(struct text *text, const char *name)
{
    text_add(text, "kernel ");
    short_name_add(text, name);
}

void describe_shape(struct text *text, const struct logged_call *call)
{
    struct call model;
    shape_model(call->shape, &model);
    if (model.kind == CALL_GEMM)
        describe_gemm(text, &model.gemm);
    else if (model.kind == CALL_CONV)
        describe_conv(text, &model);
    else if (model.kind == CALL_COPY)
        describe_copy(text, &model.copy);
    else if (model.kind == CALL_LAUNCH)
        describe_kernel(text, call->shape->kernel ?: model.kernel);
    else if (model.bytes || call_class(call) == CLASS_ALLOCATE)
        text_add_size(text, model.bytes ? model.bytes : clamp_to_int64(call->record.operands[OPERAND_B]));
    else
        collective_describe(text, call);
}

void describe_status(struct text *text, const struct logged_call *call)
{
    if (call_returned(call))
        text_printf(text, "%s (%d)", call_status(call).name, call->record.status);
    else
        text_add(text, "never returned");
}

void describe_call(struct text *text, const struct logged_call *call)
{
    char buffer[DESCRIPTION_SIZE];
    struct text shape = TEXT_OVER(buffer);
    describe_shape(&shape, call);
    if (call->shape->kind == CALL_LAUNCH && !call->record.status) {
        text_add(text, buffer);
        return;
    }
    text_add(text, call->shape->api);
    if (call->record.status) {
        text_add(text, " -> ");
        describe_status(text, call);
    }
    if (shape.length)
        text_printf(text, ", %s", buffer);
}
