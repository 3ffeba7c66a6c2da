/* Convolutions through cuDNN's backend API: a graph, an engine for it, a plan, and the plan's execution. */
#include "probes/replay/operands.h"
#include "probes/replay/script.h"

/* The most that any engine asks of a pointer. */
#define WIDEST_ALIGNMENT 16
/* A convolution, an addend, a bias and an activation. */
#define OPERATIONS_MAX 4

/* A tensor's id is its operand's number. The results between operations, which have no memory, follow. */
#define FIRST_VIRTUAL_ID OPERAND_COUNT

/* What an attribute's values are, to cuDNN and to C. */
struct value_type {
    struct argument tag;
    const char *in_c;
    size_t size;
};

static const struct value_type numbers = {NAMED(CUDNN_TYPE_INT64), "int64_t", sizeof(int64_t)};
static const struct value_type flags = {NAMED(CUDNN_TYPE_BOOLEAN), "unsigned char", sizeof(bool)};
static const struct value_type pointers = {NAMED(CUDNN_TYPE_VOID_PTR), "const void *", sizeof(void *)};
static const struct value_type handles = {NAMED(CUDNN_TYPE_HANDLE), "cudnnHandle_t", sizeof(void *)};
static const struct value_type data_types = {NAMED(CUDNN_TYPE_DATA_TYPE), "cudnnDataType_t", sizeof(int)};
static const struct value_type children = {NAMED(CUDNN_TYPE_BACKEND_DESCRIPTOR), "cudnnBackendDescriptor_t",
                                           sizeof(void *)};
static const struct value_type conv_modes = {NAMED(CUDNN_TYPE_CONVOLUTION_MODE), "cudnnConvolutionMode_t",
                                             sizeof(int)};
static const struct value_type pointwise_modes = {NAMED(CUDNN_TYPE_POINTWISE_MODE), "cudnnPointwiseMode_t",
                                                  sizeof(int)};
static const struct value_type heuristic_modes = {NAMED(CUDNN_TYPE_HEUR_MODE), "cudnnBackendHeurMode_t",
                                                  sizeof(int)};

#define DIRECTION(stem, descriptor, x, w, y)                                                 \
    {                                                                                        \
        NAMED(descriptor), NAMED(stem##_CONV_DESC), NAMED(stem##_ALPHA), NAMED(stem##_BETA), \
            {NAMED(stem##_##x), NAMED(stem##_##w), NAMED(stem##_##y)},                       \
    }

static const struct direction {
    struct argument descriptor, convolution, alpha, beta, tensors[OPERAND_C + 1];
} directions[] = {
    [CONV_FORWARD] = DIRECTION(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD,
                               CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, X, W, Y),
    [CONV_BACKWARD_DATA] = DIRECTION(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA,
                                     CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, DX, W, DY),
    [CONV_BACKWARD_FILTER] =
        DIRECTION(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER,
                  CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, X, DW, DY),
};

/* The graph so far. */
struct builder {
    struct script *script;
    const struct call *call;
    struct argument handle;
    struct argument operations[OPERATIONS_MAX];
    int operation_count;
    struct argument result; /* the tensor that the last operation writes */
    struct argument ids[OPERAND_COUNT], addresses[OPERAND_COUNT];
    int packed_count;
};

static struct argument create(struct script *script, struct argument type, const char *name)
{
    struct argument made = script_variable(script, children.in_c, name);
    CALL(script, "cudnnBackendCreateDescriptor", type, address_of(made));
    return made;
}

static struct argument finalize(struct script *script, struct argument descriptor)
{
    CALL(script, "cudnnBackendFinalize", descriptor);
    return descriptor;
}

static void set_list(struct script *script, struct argument descriptor, struct argument attribute,
                     const struct value_type *type, const struct argument *values, int count)
{
    struct argument array = script_array(script, type->in_c, type->size, values, count);
    CALL(script, "cudnnBackendSetAttribute", descriptor, attribute, type->tag, number(count), array);
}

static void set(struct script *script, struct argument descriptor, struct argument attribute,
                const struct value_type *type, struct argument value)
{
    set_list(script, descriptor, attribute, type, &value, 1);
}

static void set_numbers(struct script *script, struct argument descriptor, struct argument attribute,
                        const int64_t *values, int count)
{
    struct argument list[TENSOR_MAX_RANK];
    for (int i = 0; i < count; i++)
        list[i] = number(values[i]);
    set_list(script, descriptor, attribute, &numbers, list, count);
}

/* alpha and beta already lie in the host's memory. */
static void set_scalar(const struct builder *builder, struct argument descriptor, struct argument attribute,
                       enum operand scalar)
{
    bool is_double = call_scalar_type(builder->call) == TYPE_F64;
    struct argument type = is_double ? CONSTANT(CUDNN_TYPE_DOUBLE) : CONSTANT(CUDNN_TYPE_FLOAT);
    CALL(builder->script, "cudnnBackendSetAttribute", descriptor, attribute, type, number(1),
         builder->script->operands[scalar]);
}

static struct argument make_tensor(struct script *script, const char *name, const struct tensor *tensor,
                                   int64_t id, int64_t alignment)
{
    struct argument made = create(script, CONSTANT(CUDNN_BACKEND_TENSOR_DESCRIPTOR), name);
    set(script, made, CONSTANT(CUDNN_ATTR_TENSOR_DATA_TYPE), &data_types, cudnn_type(tensor->type));
    set_numbers(script, made, CONSTANT(CUDNN_ATTR_TENSOR_DIMENSIONS), tensor->dims, tensor_rank(tensor));
    set_numbers(script, made, CONSTANT(CUDNN_ATTR_TENSOR_STRIDES), tensor->strides, tensor_rank(tensor));
    set(script, made, CONSTANT(CUDNN_ATTR_TENSOR_UNIQUE_ID), &numbers, number(id));
    set(script, made, CONSTANT(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT), &numbers, number(alignment));
    if (id >= FIRST_VIRTUAL_ID)
        set(script, made, CONSTANT(CUDNN_ATTR_TENSOR_IS_VIRTUAL), &flags, number(true));
    return finalize(script, made);
}

/* A framework tells cuDNN how each pointer really is aligned. */
static int64_t alignment_of(const struct plan *plan, enum operand operand)
{
    int64_t alignment = WIDEST_ALIGNMENT;
    while (plan->misalignment[operand] % alignment)
        alignment /= 2;
    return alignment;
}

static struct argument make_operand(struct builder *builder, enum operand operand,
                                    const struct tensor *tensor)
{
    struct script *script = builder->script;
    struct argument name = spelled(0, "%s_tensor", operand_label(builder->call, operand));
    builder->ids[builder->packed_count] = number(operand);
    builder->addresses[builder->packed_count++] = script->operands[operand];
    return make_tensor(script, name.text, tensor, operand, alignment_of(script->plan, operand));
}

static int count_operations(const struct call *call)
{
    return 1 + (call->conv.addend.rank > 0) + (call->bias != TYPE_NONE) +
           (call->activation != ACTIVATION_NONE);
}

/* What the operation that is being added writes: y if it is the last. */
static struct argument make_output(struct builder *builder)
{
    struct tensor y = builder->call->conv.y;
    int step = builder->operation_count;
    if (step == count_operations(builder->call) - 1)
        return make_operand(builder, OPERAND_C, &y);
    y.type = builder->call->compute;
    return make_tensor(builder->script, spelled(0, "partial%d", step).text, &y, FIRST_VIRTUAL_ID + step,
                       WIDEST_ALIGNMENT);
}

static struct argument make_geometry(struct script *script, const struct call *call)
{
    static const struct argument modes[] = {NAMED(CUDNN_CROSS_CORRELATION), NAMED(CUDNN_CONVOLUTION)};
    const struct conv *conv = &call->conv;
    int axes = conv_spatial_rank(conv);
    struct argument made = create(script, CONSTANT(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR), "geometry");
    set(script, made, CONSTANT(CUDNN_ATTR_CONVOLUTION_COMP_TYPE), &data_types, cudnn_type(call->compute));
    set(script, made, CONSTANT(CUDNN_ATTR_CONVOLUTION_CONV_MODE), &conv_modes,
        TRANSLATED(modes, conv->flip, "cudnnConvolutionMode_t"));
    set(script, made, CONSTANT(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS), &numbers, number(axes));
    set_numbers(script, made, CONSTANT(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS), conv->pad, axes);
    set_numbers(script, made, CONSTANT(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS), conv->pad_end, axes);
    set_numbers(script, made, CONSTANT(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES), conv->stride, axes);
    set_numbers(script, made, CONSTANT(CUDNN_ATTR_CONVOLUTION_DILATIONS), conv->dilation, axes);
    return finalize(script, made);
}

static void add_convolution(struct builder *builder)
{
    struct script *script = builder->script;
    const struct conv *conv = &builder->call->conv;
    const struct direction *way = &directions[conv->direction];
    struct argument geometry = make_geometry(script, builder->call);
    struct argument x = make_operand(builder, OPERAND_A, &conv->x);
    struct argument w = make_operand(builder, OPERAND_B, &conv->w);
    builder->result = make_output(builder);
    struct argument made = create(script, way->descriptor, "convolution");
    set(script, made, way->convolution, &children, geometry);
    set(script, made, way->tensors[OPERAND_A], &children, x);
    set(script, made, way->tensors[OPERAND_B], &children, w);
    set(script, made, way->tensors[OPERAND_C], &children, builder->result);
    set_scalar(builder, made, way->alpha, OPERAND_ALPHA);
    /* With an addend, beta scales that instead. */
    if (!conv->addend.rank)
        set_scalar(builder, made, way->beta, OPERAND_BETA);
    builder->operations[builder->operation_count++] = finalize(script, made);
}

/* Applies `mode` to the result so far, and to the tensor of `operand` if there is one. */
static void add_pointwise(struct builder *builder, struct argument mode, enum operand operand,
                          const struct tensor *tensor)
{
    struct script *script = builder->script;
    int step = builder->operation_count;
    struct argument how =
        create(script, CONSTANT(CUDNN_BACKEND_POINTWISE_DESCRIPTOR), spelled(0, "pointwise%d", step).text);
    set(script, how, CONSTANT(CUDNN_ATTR_POINTWISE_MODE), &pointwise_modes, mode);
    set(script, how, CONSTANT(CUDNN_ATTR_POINTWISE_MATH_PREC), &data_types,
        cudnn_type(builder->call->compute));
    struct argument made = create(script, CONSTANT(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR),
                                  spelled(0, "operation%d", step).text);
    set(script, made, CONSTANT(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR), &children,
        finalize(script, how));
    set(script, made, CONSTANT(CUDNN_ATTR_OPERATION_POINTWISE_XDESC), &children, builder->result);
    if (tensor)
        set(script, made, CONSTANT(CUDNN_ATTR_OPERATION_POINTWISE_BDESC), &children,
            make_operand(builder, operand, tensor));
    if (operand == OPERAND_ADDEND)
        set_scalar(builder, made, CONSTANT(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2), OPERAND_BETA);
    builder->result = make_output(builder);
    set(script, made, CONSTANT(CUDNN_ATTR_OPERATION_POINTWISE_YDESC), &children, builder->result);
    builder->operations[builder->operation_count++] = finalize(script, made);
}

static struct argument make_graph(struct builder *builder)
{
    static const struct argument activations[] = {
        [ACTIVATION_RELU] = NAMED(CUDNN_POINTWISE_RELU_FWD),
        [ACTIVATION_GELU] = NAMED(CUDNN_POINTWISE_GELU_APPROX_TANH_FWD),
    };
    struct script *script = builder->script;
    const struct call *call = builder->call;
    struct tensor bias = conv_bias_tensor(call);
    add_convolution(builder);
    if (call->conv.addend.rank)
        add_pointwise(builder, CONSTANT(CUDNN_POINTWISE_ADD), OPERAND_ADDEND, &call->conv.addend);
    if (call->bias != TYPE_NONE)
        add_pointwise(builder, CONSTANT(CUDNN_POINTWISE_ADD), OPERAND_BIAS, &bias);
    if (call->activation != ACTIVATION_NONE)
        add_pointwise(builder, TRANSLATED(activations, call->activation, "cudnnPointwiseMode_t"), OPERAND_C,
                      NULL);
    struct argument graph = create(script, CONSTANT(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR), "graph");
    set(script, graph, CONSTANT(CUDNN_ATTR_OPERATIONGRAPH_HANDLE), &handles, builder->handle);
    set_list(script, graph, CONSTANT(CUDNN_ATTR_OPERATIONGRAPH_OPS), &children, builder->operations,
             builder->operation_count);
    return finalize(script, graph);
}

/* The job's choices of the engine's knobs are not recorded, so they are left to cuDNN. */
static void configure_engine(struct script *script, struct argument config, struct argument graph,
                             int64_t index)
{
    struct argument engine = create(script, CONSTANT(CUDNN_BACKEND_ENGINE_DESCRIPTOR), "engine");
    set(script, engine, CONSTANT(CUDNN_ATTR_ENGINE_OPERATION_GRAPH), &children, graph);
    set(script, engine, CONSTANT(CUDNN_ATTR_ENGINE_GLOBAL_INDEX), &numbers, number(index));
    set(script, config, CONSTANT(CUDNN_ATTR_ENGINECFG_ENGINE), &children, finalize(script, engine));
    finalize(script, config);
}

static void take_first_suggestion(struct script *script, struct argument config, struct argument graph)
{
    struct argument heuristic = create(script, CONSTANT(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR), "heuristic");
    struct argument count = script_variable(script, "int64_t", "suggestions");
    set(script, heuristic, CONSTANT(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH), &children, graph);
    set(script, heuristic, CONSTANT(CUDNN_ATTR_ENGINEHEUR_MODE), &heuristic_modes,
        CONSTANT(CUDNN_HEUR_MODE_INSTANT));
    finalize(script, heuristic);
    CALL(script, "cudnnBackendGetAttribute", heuristic, CONSTANT(CUDNN_ATTR_ENGINEHEUR_RESULTS), children.tag,
         number(1), address_of(count), address_of(config));
}

static struct argument make_plan(const struct builder *builder, struct argument graph)
{
    struct script *script = builder->script;
    struct argument config = create(script, CONSTANT(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR), "config");
    if (builder->call->algo == ALGO_DEFAULT)
        take_first_suggestion(script, config, graph);
    else
        configure_engine(script, config, graph, builder->call->algo);
    struct argument plan = create(script, CONSTANT(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR), "plan");
    set(script, plan, CONSTANT(CUDNN_ATTR_EXECUTION_PLAN_HANDLE), &handles, builder->handle);
    set(script, plan, CONSTANT(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG), &children, config);
    return finalize(script, plan);
}

/* The backend takes no size for its workspace, so it always gets what the plan asks for. */
static struct argument make_pack(const struct builder *builder, struct argument plan)
{
    struct script *script = builder->script;
    struct argument count = script_variable(script, "int64_t", "count");
    struct argument bytes = script_variable(script, "int64_t", "workspace_bytes");
    CALL(script, "cudnnBackendGetAttribute", plan, CONSTANT(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE),
         numbers.tag, number(1), address_of(count), address_of(bytes));
    struct argument workspace = script_workspace(script, bytes);
    struct argument pack = create(script, CONSTANT(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR), "pack");
    set_list(script, pack, CONSTANT(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS), &numbers, builder->ids,
             builder->packed_count);
    set_list(script, pack, CONSTANT(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS), &pointers, builder->addresses,
             builder->packed_count);
    set(script, pack, CONSTANT(CUDNN_ATTR_VARIANT_PACK_WORKSPACE), &pointers, workspace);
    return finalize(script, pack);
}

void script_backend(struct script *script)
{
    struct builder builder = {.script = script, .call = &script->plan->call};
    /* An engine's index does not say how it sums, so its result is held to the widest bound. */
    script->algo = number(ALGO_DEFAULT);
    builder.handle = script_variable(script, "cudnnHandle_t", "handle");
    CALL(script, "cudnnCreate", address_of(builder.handle));
    struct argument plan = make_plan(&builder, make_graph(&builder));
    struct argument pack = make_pack(&builder, plan);
    CALL(script, "cudnnBackendExecute", builder.handle, plan, pack);
}
