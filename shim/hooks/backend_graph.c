/* Lowers a backend graph to the model's one convolution, with the pointwise operations that fit after it. */
#include <float.h>
#include <string.h>

#include "record/hash.h"
#include "shim/hooks/backend.h"

/* The graph so far computes `result` = activation(alpha (x * w) + beta addend + bias). */
struct chain {
    struct backend_graph *graph;
    const struct backend_tensor *result;
    double alpha, beta;
};

static bool is_convolution(const struct backend_part *part)
{
    return part && part->kind == PART_OPERATION && part->type != CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR;
}

static bool has_group_axis(const struct tensor *tensor, const struct conv *conv)
{
    return conv->spatial_rank && tensor->rank == conv->spatial_rank + 3;
}

/* N,G,C becomes N,GC, and a filter's G,K,C becomes GK,C. False if one stride cannot describe both axes. */
static bool merge_groups(struct tensor *tensor, const struct conv *conv, int axis)
{
    if (!has_group_axis(tensor, conv))
        return true;
    int64_t groups = tensor->dims[axis], members = tensor->dims[axis + 1];
    bool is_even = groups == 1 || members == 1 ||
                   tensor->strides[axis] == saturated_product(members, tensor->strides[axis + 1]);
    tensor->strides[axis + 1] = tensor->strides[members == 1 ? axis : axis + 1];
    tensor->dims[axis + 1] = saturated_product(groups, members);
    for (int i = axis; i < TENSOR_MAX_RANK; i++) {
        tensor->dims[i] = i + 1 < TENSOR_MAX_RANK ? tensor->dims[i + 1] : 0;
        tensor->strides[i] = i + 1 < TENSOR_MAX_RANK ? tensor->strides[i + 1] : 0;
    }
    tensor->rank--;
    return is_even;
}

/* Channels that do not divide are left for the argument rules to report. */
static int64_t count_groups(const struct conv *conv)
{
    int64_t channels = conv->x.dims[1], in_group = conv->w.dims[1];
    return channels > 0 && in_group > 0 && channels % in_group == 0 ? channels / in_group : 1;
}

static enum conv_direction direction_of(int32_t type)
{
    if (type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
        return CONV_FORWARD;
    return type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR ? CONV_BACKWARD_DATA
                                                                                : CONV_BACKWARD_FILTER;
}

void backend_lower_settings(struct conv *conv, const struct backend_convolution *convolution)
{
    conv->flip = convolution->flip;
    conv->spatial_rank = convolution->rank;
    for (int axis = 0; axis < CONV_MAX_SPATIAL; axis++) {
        bool is_used = axis < convolution->rank;
        conv->pad[axis] = is_used ? convolution->pad[axis] : 0;
        conv->pad_end[axis] = is_used ? convolution->pad_end[axis] : 0;
        conv->stride[axis] = is_used ? convolution->stride[axis] : 1;
        conv->dilation[axis] = is_used ? convolution->dilation[axis] : 1;
    }
}

enum gap backend_lower_operation(struct graph_shape *shape, const struct backend_part *operation)
{
    memset(shape, 0, sizeof *shape);
    if (!is_convolution(operation))
        return GAP_POINTWISE;
    const struct backend_convolution *convolution = &operation->operation.convolution;
    struct conv *conv = &shape->conv;
    shape->kind = CALL_CONV;
    shape->compute = convolution->compute;
    conv->direction = direction_of(operation->type);
    backend_lower_settings(conv, convolution);
    conv->x = operation->operation.tensors[OPERAND_A].shape;
    conv->w = operation->operation.tensors[OPERAND_B].shape;
    conv->y = operation->operation.tensors[OPERAND_C].shape;

    uint8_t gap = operation->gap;
    widen_gap(&gap, merge_groups(&conv->x, conv, 1) ? GAP_NONE : GAP_SCATTERED_GROUPS);
    widen_gap(&gap, merge_groups(&conv->w, conv, 0) ? GAP_NONE : GAP_SCATTERED_GROUPS);
    widen_gap(&gap, merge_groups(&conv->y, conv, 1) ? GAP_NONE : GAP_SCATTERED_GROUPS);
    conv->groups = count_groups(conv);
    return gap;
}

static bool bind_operand(struct backend_graph *graph, enum operand operand,
                         const struct backend_tensor *tensor)
{
    graph->uids[operand] = tensor->uid;
    graph->packed_operands |= 1U << operand;
    return !tensor->is_virtual && tensor->is_by_value == (operand == OPERAND_ALPHA);
}

/* As call_scalar_type has it. */
static int64_t scalar_type(const struct backend_graph *graph)
{
    return graph->shape.conv.x.type == TYPE_F64 ? TYPE_F64 : TYPE_F32;
}

static bool scale(struct chain *chain, double factor)
{
    const struct backend_graph *graph = chain->graph;
    chain->alpha *= factor;
    chain->beta *= factor;
    return factor == 1 || !(graph->shape.activation || graph_is_packed(graph, OPERAND_BIAS) ||
                            graph_is_packed(graph, OPERAND_ALPHA));
}

static bool is_channel_vector(const struct tensor *tensor, const struct tensor *y)
{
    return tensor->rank == y->rank && tensor->dims[1] == y->dims[1] &&
           tensor_elements(tensor) == y->dims[1] && (tensor->strides[1] == 1 || y->dims[1] == 1);
}

static bool add(struct chain *chain, const struct backend_tensor *term, double factor)
{
    struct backend_graph *graph = chain->graph;
    struct conv *conv = &graph->shape.conv;
    struct tensor tensor = term->shape;
    if (graph->shape.activation || !merge_groups(&tensor, conv, 1))
        return false;
    if (factor == 1 && !graph_is_packed(graph, OPERAND_BIAS) && is_channel_vector(&tensor, &conv->y)) {
        graph->shape.bias = tensor.type;
        return bind_operand(graph, OPERAND_BIAS, term);
    }
    if (graph_is_packed(graph, OPERAND_ADDEND) || tensor.rank != conv->y.rank)
        return false;
    conv->addend = tensor;
    chain->beta = factor;
    return bind_operand(graph, OPERAND_ADDEND, term);
}

/* A scalar that is passed by value lies in host memory, so it can stand as alpha. */
static bool multiply(struct chain *chain, const struct backend_tensor *factor)
{
    struct backend_graph *graph = chain->graph;
    unsigned later_terms = 1U << OPERAND_ADDEND | 1U << OPERAND_BIAS | 1U << OPERAND_ALPHA;
    return chain->alpha == 1 && !graph->shape.activation && !(graph->packed_operands & later_terms) &&
           tensor_elements(&factor->shape) == 1 && factor->shape.type == scalar_type(graph) &&
           bind_operand(graph, OPERAND_ALPHA, factor);
}

static bool activate(struct chain *chain, enum activation activation)
{
    if (chain->graph->shape.activation)
        return false;
    chain->graph->shape.activation = activation;
    return true;
}

static bool reads(const struct backend_operation *operation, enum operand input, const struct chain *chain)
{
    return operation->tensors[input].shape.rank && operation->tensors[input].uid == chain->result->uid;
}

static bool extend(struct chain *chain, const struct backend_operation *operation)
{
    const struct backend_pointwise *pointwise = &operation->pointwise;
    bool is_first = reads(operation, OPERAND_A, chain);
    const struct backend_tensor *other = &operation->tensors[is_first ? OPERAND_B : OPERAND_A];
    double other_factor = is_first ? operation->beta : operation->alpha;
    if (!chain->result->is_virtual || !scale(chain, is_first ? operation->alpha : operation->beta))
        return false;
    chain->result = &operation->tensors[OPERAND_C];
    switch (pointwise->mode) {
    case CUDNN_POINTWISE_ADD:
        return add(chain, other, other_factor);
    case CUDNN_POINTWISE_MUL:
        return other_factor == 1 && multiply(chain, other);
    case CUDNN_POINTWISE_RELU_FWD:
        return pointwise->lower_clip == 0 && pointwise->lower_slope == 0 &&
               pointwise->upper_clip >= FLT_MAX && activate(chain, ACTIVATION_RELU);
    case CUDNN_POINTWISE_GELU_APPROX_TANH_FWD:
        return activate(chain, ACTIVATION_GELU);
    default:
        return pointwise->mode == CUDNN_POINTWISE_IDENTITY;
    }
}

static const struct backend_part *operation_at(const struct attribute *operations, int64_t index)
{
    return backend_find((uint64_t)attribute_integer(operations, index), PART_ANY);
}

/* The operations may be listed in any order. */
static const struct backend_part *find_reader(const struct attribute *operations, const struct chain *chain)
{
    for (int64_t i = 0; i < operations->count; i++) {
        const struct backend_part *part = operation_at(operations, i);
        if (part && part->type == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR &&
            (reads(&part->operation, OPERAND_A, chain) || reads(&part->operation, OPERAND_B, chain)))
            return part;
    }
    return NULL;
}

static enum gap fuse(struct chain *chain, const struct attribute *operations)
{
    struct conv *conv = &chain->graph->shape.conv;
    uint8_t gap = GAP_NONE;
    if (conv->direction != CONV_FORWARD || chain->beta != 0)
        return GAP_FUSION;
    for (int64_t fused = 1; fused < operations->count; fused++) {
        const struct backend_part *next = find_reader(operations, chain);
        if (!next || !extend(chain, &next->operation))
            return GAP_FUSION;
        widen_gap(&gap, next->gap);
    }
    struct tensor y = chain->result->shape;
    if (!merge_groups(&y, conv, 1) || memcmp(y.dims, conv->y.dims, sizeof y.dims) != 0)
        return GAP_FUSION;
    conv->y = y;
    return gap;
}

static union host_scalar host_scalar(const struct backend_graph *graph, double value)
{
    return scalar_type(graph) == TYPE_F64 ? (union host_scalar){.wide = value}
                                          : (union host_scalar){.narrow = (float)value};
}

static enum gap lower_convolution(struct backend_graph *graph, const struct backend_part *part,
                                  const struct attribute *operations)
{
    const struct backend_operation *convolution = &part->operation;
    uint8_t gap = backend_lower_operation(&graph->shape, part);
    struct chain chain = {graph, &convolution->tensors[OPERAND_C], convolution->alpha, convolution->beta};
    if (operations->count > 1)
        widen_gap(&gap, fuse(&chain, operations));
    const struct backend_tensor *const ends[] = {convolution->tensors, convolution->tensors + 1,
                                                 chain.result};
    for (enum operand operand = OPERAND_A; operand <= OPERAND_C; operand++)
        widen_gap(&gap, bind_operand(graph, operand, ends[operand]) ? GAP_NONE : GAP_FUSION);
    graph->alpha = host_scalar(graph, chain.alpha);
    graph->beta = host_scalar(graph, chain.beta);
    return gap;
}

static enum gap name_operation(const struct backend_part *part)
{
    static const uint8_t names[] = {
        [CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR] = GAP_POINTWISE,
        [CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR] = GAP_REDUCTION,
        [CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR] = GAP_POOLING,
        [CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR] = GAP_POOLING,
        [CUDNN_BACKEND_OPERATION_GEN_STATS_DESCRIPTOR] = GAP_NORMALISATION,
        [CUDNN_BACKEND_OPERATION_BN_FINALIZE_STATISTICS_DESCRIPTOR] = GAP_NORMALISATION,
        [CUDNN_BACKEND_OPERATION_BN_BWD_WEIGHTS_DESCRIPTOR] = GAP_NORMALISATION,
        [CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR] = GAP_NORMALISATION,
        [CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR] = GAP_NORMALISATION,
        [CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR] = GAP_MATMUL,
        [CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR] = GAP_ATTENTION,
        [CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR] = GAP_ATTENTION,
    };
    return part && (uint32_t)part->type < COUNT_OF(names) ? names[part->type] : GAP_NONE;
}

enum gap backend_lower_graph(struct backend_graph *graph, const struct attribute *operations)
{
    const struct backend_part *convolution = NULL;
    uint8_t subject = GAP_NONE;
    for (int64_t i = 0; i < operations->count && !convolution; i++) {
        const struct backend_part *part = operation_at(operations, i);
        convolution = is_convolution(part) ? part : NULL;
        widen_gap(&subject, name_operation(part));
    }
    memset(graph, 0, sizeof *graph);
    if (!convolution)
        return subject ? subject : GAP_UNKNOWN_OPERATION;
    enum gap gap = lower_convolution(graph, convolution, operations);
    graph->key = hash_bytes(0, &graph->shape, sizeof graph->shape);
    return gap;
}
