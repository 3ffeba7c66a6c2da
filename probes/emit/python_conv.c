#include <inttypes.h>
#include <string.h>

#include "probes/emit/python_script.h"

#define MOST_AXES 3

const char *python_conv_obstacle(const struct call *call)
{
    const struct conv *conv = &call->conv;
    int64_t type = conv->x.type;
    bool is_float = type == TYPE_F16 || type == TYPE_BF16 || type == TYPE_F32 || type == TYPE_F64;
    if (!is_float || conv->w.type != type || conv->y.type != type)
        return "PyTorch has no convolution of these types";
    if (conv_spatial_rank(conv) > MOST_AXES)
        return "PyTorch has no convolution over more than three axes";
    if (memcmp(conv->pad, conv->pad_end, conv_spatial_rank(conv) * sizeof conv->pad[0]) != 0)
        return "PyTorch pads both ends of an axis alike";
    return NULL;
}

static void print_geometry(struct python_script *script)
{
    const struct conv *conv = &script->plan->call.conv;
    const struct {
        const char *name;
        const int64_t *values;
    } lists[] = {{"stride", conv->stride}, {"padding", conv->pad}, {"dilation", conv->dilation}};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        fprintf(script->body, "%s = ", lists[i].name);
        python_print_tuple(script->body, lists[i].values, conv_spatial_rank(conv));
        fputc('\n', script->body);
    }
    fprintf(script->body, "groups = %" PRId64 "\n", conv->groups);
}

static void print_forward(struct python_script *script)
{
    const struct call *call = &script->plan->call;
    const struct conv *conv = &call->conv;
    bool has_addend = conv->addend.rank > 0 && conv->addend.type == conv->y.type;
    if (call->bias == TYPE_NONE)
        fputs("bias = None\n", script->body);
    else
        python_print_bias(script, conv->y.dims[1]);
    if (call->activation == ACTIVATION_RELU && has_addend) {
        python_print_tensor(script, "z", OPERAND_ADDEND, &conv->addend);
        fputs("torch.cudnn_convolution_add_relu(x, w, z, 1, bias, stride, padding, dilation, groups)\n",
              script->body);
    } else if (call->activation == ACTIVATION_RELU) {
        fputs("torch.cudnn_convolution_relu(x, w, bias, stride, padding, dilation, groups)\n", script->body);
    } else {
        fprintf(script->body, "torch.conv%dd(x, w, bias, stride, padding, dilation, groups)\n",
                conv_spatial_rank(conv));
        python_differs(script, conv_is_fused(call),
                       "a bias, addend or activation in the same call, except with ReLU");
    }
}

static void print_backward(struct python_script *script)
{
    const struct conv *conv = &script->plan->call.conv;
    python_print_tensor(script, "dy", OPERAND_C, &conv->y);
    if (conv->direction == CONV_BACKWARD_DATA)
        fputs("wanted = (True, False, False)  # the gradient of the input\n", script->body);
    else
        fputs("wanted = (False, True, False)  # the gradient of the filter\n", script->body);
    fprintf(script->body,
            "torch.ops.aten.convolution_backward(\n"
            "    dy, x, w, None, stride, padding, dilation, False, (0,) * %d, groups, wanted\n)\n",
            conv_spatial_rank(conv));
}

static bool has_one_layout(const struct conv *conv, bool channels_last)
{
    return tensor_is_packed(&conv->x, channels_last) && tensor_is_packed(&conv->w, channels_last) &&
           tensor_is_packed(&conv->y, channels_last);
}

void python_print_conv(struct python_script *script)
{
    const struct call *call = &script->plan->call;
    const struct conv *conv = &call->conv;
    if (call->math == MATH_PEDANTIC)
        fputs("torch.backends.cudnn.allow_tf32 = False\n", script->body);
    python_print_tensor(script, "x", OPERAND_A, &conv->x);
    python_print_tensor(script, "w", OPERAND_B, &conv->w);
    print_geometry(script);
    if (conv->direction == CONV_FORWARD)
        print_forward(script);
    else
        print_backward(script);
    python_differs(script, call->algo != ALGO_DEFAULT, conv->backend ? "the engine" : "the algorithm");
    python_differs(script, conv->flip, "a flipped filter");
    python_differs(script, call->compute != type_usual_compute(conv->x.type), "the compute type");
    python_differs(script, !has_one_layout(conv, false) && !has_one_layout(conv, true),
                   "tensors with gaps or of different layouts, which it copies first");
}
