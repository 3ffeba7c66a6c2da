/* Convolutions, through cuDNN's legacy API. */
#include <inttypes.h>

#include "probes/replay/script.h"

/* The only algorithm that takes the identity as its activation. */
#define FUSED_ALGO CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM

static const struct direction {
    const char *choose, *measure, *type_stem;
    enum operand first, second, result;
} directions[] = {
    [CONV_FORWARD] = {"cudnnGetConvolutionForwardAlgorithm_v7", "cudnnGetConvolutionForwardWorkspaceSize",
                      "cudnnConvolutionFwdAlgo", OPERAND_A, OPERAND_B, OPERAND_C},
    [CONV_BACKWARD_DATA] = {"cudnnGetConvolutionBackwardDataAlgorithm_v7",
                            "cudnnGetConvolutionBackwardDataWorkspaceSize", "cudnnConvolutionBwdDataAlgo",
                            OPERAND_B, OPERAND_C, OPERAND_A},
    [CONV_BACKWARD_FILTER] = {"cudnnGetConvolutionBackwardFilterAlgorithm_v7",
                              "cudnnGetConvolutionBackwardFilterWorkspaceSize",
                              "cudnnConvolutionBwdFilterAlgo", OPERAND_A, OPERAND_C, OPERAND_B},
};

struct argument cudnn_type(int64_t type)
{
    static const struct argument types[] = {
        [TYPE_F16] = NAMED(CUDNN_DATA_HALF),         [TYPE_BF16] = NAMED(CUDNN_DATA_BFLOAT16),
        [TYPE_F32] = NAMED(CUDNN_DATA_FLOAT),        [TYPE_F64] = NAMED(CUDNN_DATA_DOUBLE),
        [TYPE_I8] = NAMED(CUDNN_DATA_INT8),          [TYPE_U8] = NAMED(CUDNN_DATA_UINT8),
        [TYPE_I32] = NAMED(CUDNN_DATA_INT32),        [TYPE_F8_E4M3] = NAMED(CUDNN_DATA_FP8_E4M3),
        [TYPE_F8_E5M2] = NAMED(CUDNN_DATA_FP8_E5M2),
    };
    return TRANSLATED(types, type, "cudnnDataType_t");
}

static struct argument ints(struct script *script, const char *owner, const char *what, const int64_t *values,
                            int count)
{
    char buffer[256];
    struct text list = TEXT_OVER(buffer);
    int *stored = script_store(script, TENSOR_MAX_RANK * sizeof *stored);
    for (int i = 0; i < count; i++) {
        stored[i] = (int)values[i];
        text_printf(&list, "%s%d", i ? ", " : "", stored[i]);
    }
    script_line(script, "const int %s_%s[] = {%s};", owner, what, count ? buffer : "0");
    return spelled((uintptr_t)stored, "%s_%s", owner, what);
}

static struct argument make_tensor(struct script *script, const char *name, const struct tensor *tensor)
{
    struct argument dims = ints(script, name, "dims", tensor->dims, tensor_rank(tensor));
    struct argument strides = ints(script, name, "strides", tensor->strides, tensor_rank(tensor));
    struct argument made =
        script_variable(script, "cudnnTensorDescriptor_t", spelled(0, "%s_tensor", name).text);
    CALL(script, "cudnnCreateTensorDescriptor", address_of(made));
    CALL(script, "cudnnSetTensorNdDescriptor", made, cudnn_type(tensor->type), number(tensor->rank), dims,
         strides);
    return made;
}

static bool has_channels_last(const struct tensor *tensor)
{
    return tensor_is_packed(tensor, true) && !tensor_is_packed(tensor, false);
}

static struct argument make_filter(struct script *script, const struct conv *conv)
{
    /* A 1x1 filter is both, and follows its input. */
    bool channels_last =
        tensor_is_packed(&conv->w, true) && (has_channels_last(&conv->w) || has_channels_last(&conv->x));
    struct argument dims = ints(script, "w", "dims", conv->w.dims, tensor_rank(&conv->w));
    struct argument made = script_variable(script, "cudnnFilterDescriptor_t", "w_filter");
    CALL(script, "cudnnCreateFilterDescriptor", address_of(made));
    CALL(script, "cudnnSetFilterNdDescriptor", made, cudnn_type(conv->w.type),
         channels_last ? CONSTANT(CUDNN_TENSOR_NHWC) : CONSTANT(CUDNN_TENSOR_NCHW), number(conv->w.rank),
         dims);
    return made;
}

static struct argument make_convolution(struct script *script, const struct call *call)
{
    static const struct argument modes[] = {NAMED(CUDNN_CROSS_CORRELATION), NAMED(CUDNN_CONVOLUTION)};
    static const struct argument maths[] = {
        [MATH_PEDANTIC] = NAMED(CUDNN_FMA_MATH),
        [MATH_TENSOR] = NAMED(CUDNN_TENSOR_OP_MATH),
        [MATH_FAST_F16] = NAMED(CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION),
    };
    const struct conv *conv = &call->conv;
    int axes = conv_spatial_rank(conv);
    struct argument pads = ints(script, "conv", "pads", conv->pad, axes);
    struct argument strides = ints(script, "conv", "strides", conv->stride, axes);
    struct argument dilations = ints(script, "conv", "dilations", conv->dilation, axes);
    struct argument made = script_variable(script, "cudnnConvolutionDescriptor_t", "conv");
    CALL(script, "cudnnCreateConvolutionDescriptor", address_of(made));
    CALL(script, "cudnnSetConvolutionNdDescriptor", made, number(axes), pads, strides, dilations,
         TRANSLATED(modes, conv->flip, "cudnnConvolutionMode_t"), cudnn_type(call->compute));
    if (conv->groups != 1)
        CALL(script, "cudnnSetConvolutionGroupCount", made, number(conv->groups));
    /* TF32 is cuDNN's default. */
    if (call->math != MATH_DEFAULT && call->math != MATH_TF32)
        CALL(script, "cudnnSetConvolutionMathType", made, TRANSLATED(maths, call->math, "cudnnMathType_t"));
    return made;
}

struct descriptors {
    struct argument handle, convolution, of[OPERAND_COUNT], activation;
};

static struct argument choose_algorithm(struct script *script, const struct descriptors *made)
{
    const struct call *call = &script->plan->call;
    const struct direction *way = &directions[call->conv.direction];
    if (call->algo != ALGO_DEFAULT || conv_is_fused(call)) {
        int64_t algo = call->algo != ALGO_DEFAULT ? call->algo : FUSED_ALGO;
        return spelled(algo, "(%s_t)%" PRId64, way->type_stem, algo);
    }
    struct argument count = script_variable(script, "int", "count");
    struct argument best = script_variable(script, spelled(0, "%sPerf_t", way->type_stem).text, "best");
    CALL(script, way->choose, made->handle, made->of[way->first], made->of[way->second], made->convolution,
         made->of[way->result], number(1), address_of(count), address_of(best));
    /* The struct's first member. */
    text_copy(best.text, sizeof best.text, "best.algo");
    return best;
}

static struct argument measure_workspace(struct script *script, const struct descriptors *made)
{
    const struct direction *way = &directions[script->plan->call.conv.direction];
    if (!script->plan->asks_for_workspace)
        return number(script->plan->call.workspace);
    struct argument bytes = script_variable(script, "size_t", "workspace_bytes");
    CALL(script, way->measure, made->handle, made->of[way->first], made->of[way->second], made->convolution,
         made->of[way->result], script->algo, address_of(bytes));
    return bytes;
}

struct tensor conv_bias_tensor(const struct call *call)
{
    const struct tensor *y = &call->conv.y;
    struct tensor bias = {.type = call->bias != TYPE_NONE ? call->bias : y->type, .rank = y->rank};
    for (int axis = 0; axis < tensor_rank(&bias); axis++)
        bias.dims[axis] = axis == 1 ? y->dims[1] : 1;
    tensor_pack(&bias, call->conv.backend && has_channels_last(y));
    return bias;
}

/* The fused call always takes z and a bias. With beta = 0, y stands in for z. */
static void describe_epilogue(struct script *script, const struct call *call, struct descriptors *made)
{
    static const struct argument modes[] = {NAMED(CUDNN_ACTIVATION_IDENTITY), NAMED(CUDNN_ACTIVATION_RELU)};
    const struct conv *conv = &call->conv;
    struct tensor bias = conv_bias_tensor(call);
    made->of[OPERAND_BIAS] = make_tensor(script, "bias", &bias);
    if (call->bias == TYPE_NONE)
        script->operands[OPERAND_BIAS] =
            script->allocate(script, "bias", number(tensor_elements(&bias) * type_size(TYPE_F64)), 0);
    made->of[OPERAND_ADDEND] =
        conv->addend.rank ? make_tensor(script, "z", &conv->addend) : made->of[OPERAND_C];
    if (!conv->addend.rank)
        script->operands[OPERAND_ADDEND] = script->operands[OPERAND_C];
    made->activation = script_variable(script, "cudnnActivationDescriptor_t", "activation");
    CALL(script, "cudnnCreateActivationDescriptor", address_of(made->activation));
    CALL(script, "cudnnSetActivationDescriptor", made->activation,
         TRANSLATED(modes, call->activation, "cudnnActivationMode_t"), CONSTANT(CUDNN_NOT_PROPAGATE_NAN),
         number(0));
}

/* The legacy API has no 1-D convolution, so frameworks add an axis of length 1. */
static void add_second_axis(struct conv *conv)
{
    struct tensor *const tensors[] = {&conv->x, &conv->w, &conv->y, &conv->addend};
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        struct tensor *tensor = tensors[i];
        if (tensor->rank != 3)
            continue;
        tensor->dims[tensor->rank++] = 1;
        tensor->strides[3] = tensor->strides[2];
    }
    conv->spatial_rank = 2;
    conv->pad[1] = 0;
    conv->stride[1] = conv->dilation[1] = 1;
}

void script_conv(struct script *script)
{
    struct call call = script->plan->call;
    if (call.conv.spatial_rank == 1 && call.algo == ALGO_DEFAULT)
        add_second_axis(&call.conv);
    struct descriptors made = {.handle = script_variable(script, "cudnnHandle_t", "handle")};
    CALL(script, "cudnnCreate", address_of(made.handle));
    made.of[OPERAND_A] = make_tensor(script, "x", &call.conv.x);
    made.of[OPERAND_B] = make_filter(script, &call.conv);
    made.of[OPERAND_C] = make_tensor(script, "y", &call.conv.y);
    made.convolution = make_convolution(script, &call);
    if (conv_is_fused(&call))
        describe_epilogue(script, &call, &made);
    script->algo = choose_algorithm(script, &made);
    struct argument bytes = measure_workspace(script, &made), workspace = script_workspace(script, bytes);
    const struct role roles[] = {
        {"handle", made.handle},
        {"alpha", script->operands[OPERAND_ALPHA]},
        {"beta", script->operands[OPERAND_BETA]},
        {"xdesc", made.of[OPERAND_A]},
        {"wdesc", made.of[OPERAND_B]},
        {"ydesc", made.of[OPERAND_C]},
        {"zdesc", made.of[OPERAND_ADDEND]},
        {"biasdesc", made.of[OPERAND_BIAS]},
        {"convdesc", made.convolution},
        {"activationdesc", made.activation},
        {"a", script->operands[OPERAND_A]},
        {"b", script->operands[OPERAND_B]},
        {"c", script->operands[OPERAND_C]},
        {"addend", script->operands[OPERAND_ADDEND]},
        {"bias", script->operands[OPERAND_BIAS]},
        {"algo", script->algo},
        {"workspace", workspace},
        {"workspace_bytes", bytes},
    };
    script_call_entry(script, roles, COUNT_OF(roles));
}
