/* cudnnBackendExecute, and the failures on the way to it, in the call model's terms. */
#include "record/hash.h"
#include "record/log/facts.h"
#include "shim/hooks/backend.h"
#include "shim/hooks/descriptor.h"
#include "shim/host/io.h"

static const char *const gap_names[GAP_COUNT] = {
    [GAP_NONE] = "",
    [GAP_VECTORISED] = "vectorised-layout",
    [GAP_REORDERED] = "reordered-tensor",
    [GAP_SCATTERED_GROUPS] = "scattered-groups",
    [GAP_FUSION] = "fused-graph",
    [GAP_DYNAMIC_SHAPES] = "dynamic-shapes",
    [GAP_POINTWISE] = "pointwise-graph",
    [GAP_REDUCTION] = "reduction-graph",
    [GAP_POOLING] = "pooling-graph",
    [GAP_NORMALISATION] = "normalisation-graph",
    [GAP_MATMUL] = "matmul-graph",
    [GAP_ATTENTION] = "attention-graph",
    [GAP_SERIALISED_PLAN] = "serialised-plan",
    [GAP_UNKNOWN_POINTERS] = "unknown-variant-pack",
    [GAP_UNKNOWN_TYPE] = "unknown-type",
    [GAP_UNKNOWN_ATTRIBUTE] = "unknown-attribute",
    [GAP_UNKNOWN_OPERATION] = "unknown-operation",
    [GAP_UNKNOWN_DESCRIPTOR] = "unknown-descriptor",
};

static void describe_shape(const struct graph_shape *shape, enum gap gap, struct call *call)
{
    call_init(call, shape->kind == CALL_CONV ? CALL_CONV : CALL_OTHER);
    mark_unmodelled(call, gap_names[gap]);
    if (call->kind != CALL_CONV)
        return;
    call->compute = shape->compute;
    call->bias = shape->bias;
    call->activation = shape->activation;
    call->conv = shape->conv;
    call->conv.backend = true;
}

static void describe_choice(const struct backend_part *part, enum gap gap, struct call *call)
{
    describe_shape(&part->choice.graph.shape, gap, call);
    if (call->kind != CALL_CONV)
        return;
    call->algo = part->choice.engine;
    call->workspace = part->choice.workspace;
}

static void describe_part(const struct backend_part *part, struct call *call)
{
    call_init(call, CALL_OTHER);
    if (part && part->kind == PART_CHOICE && part->gap != GAP_UNKNOWN_DESCRIPTOR) {
        describe_choice(part, part->gap, call);
    } else if (part && part->kind == PART_OPERATION) {
        struct graph_shape shape;
        enum gap gap = backend_lower_operation(&shape, part);
        describe_shape(&shape, gap, call);
    }
}

/* A tensor or a convolution's settings, in no operation yet. False for any other descriptor. */
static bool describe_alone(const struct backend_part *part, struct call *call)
{
    if (part->kind == PART_TENSOR && part->tensor.shape.rank) {
        describe_one_descriptor(call);
        call->conv.x = part->tensor.shape;
        return true;
    }
    if (part->kind == PART_CONVOLUTION && part->convolution.rank) {
        describe_one_descriptor(call);
        call->compute = part->convolution.compute;
        backend_lower_settings(&call->conv, &part->convolution);
        return true;
    }
    return false;
}

void backend_describe_finalise(const struct event *event, struct call *call)
{
    const struct backend_part *part = backend_find(event_word(event, ROLE_OBJECT), PART_ANY);
    if (!part || !describe_alone(part, call))
        describe_part(part, call);
}

/* A descriptor of the same kind with the list that was refused, and sound values for all else, since the job
 * may not have set that yet. False if the call was not given a list of sizes. */
static bool describe_refused_list(const struct event *event, struct call *call)
{
    const struct backend_part *target = backend_find(event_word(event, ROLE_OBJECT), PART_ANY);
    int64_t values[TENSOR_MAX_RANK];
    struct attribute list = {.name = (int32_t)event_word(event, ROLE_ATTRIBUTE),
                             .type = (int32_t)event_word(event, ROLE_TYPE),
                             .count = event_number(event, ROLE_COUNT_IN),
                             .values = values};
    if (!target || list.type != CUDNN_TYPE_INT64 || list.count < 1 || list.count > TENSOR_MAX_RANK ||
        !memory_read(values, event_word(event, ROLE_VALUES), (size_t)list.count * sizeof *values))
        return false;
    struct backend_part part = {.kind = target->kind};
    if (part.kind == PART_CONVOLUTION && list.name != CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS) {
        part.convolution.rank = list.count;
        for (int axis = 0; axis < CONV_MAX_SPATIAL; axis++)
            part.convolution.stride[axis] = part.convolution.dilation[axis] = 1;
    } else if (part.kind == PART_TENSOR && list.name == CUDNN_ATTR_TENSOR_STRIDES) {
        part.tensor = target->tensor;
    } else if (part.kind != PART_TENSOR) {
        return false;
    }
    backend_set_part(&part, &list);
    return !part.gap && describe_alone(&part, call);
}

void backend_describe_query(const struct event *event, struct call *call)
{
    describe_part(backend_find(event_word(event, ROLE_OBJECT), PART_ANY), call);
}

/* An operation is half made while it is being set, so its shape would only mislead. Any other parent
 * that has no graph yet is described by the child that it refused. */
void backend_describe_setter(const struct event *event, struct call *call)
{
    uint64_t child;
    if (describe_refused_list(event, call))
        return;
    describe_part(backend_find(event_word(event, ROLE_OBJECT), PART_CHOICE), call);
    if (call->kind == CALL_OTHER && event_number(event, ROLE_TYPE) == CUDNN_TYPE_BACKEND_DESCRIPTOR &&
        event_number(event, ROLE_COUNT_IN) == 1 &&
        memory_read(&child, event_word(event, ROLE_VALUES), sizeof child))
        describe_part(backend_find(child, PART_ANY), call);
}

struct execution {
    const struct backend_part *plan;
    const struct backend_pack *pack;
    uint8_t gap;
};

static struct execution find_execution(const struct event *event)
{
    struct execution found = {
        .plan = backend_find(event_word(event, ROLE_OBJECT), PART_CHOICE),
        .pack = backend_find_pack(event_word(event, ROLE_VARIANT_PACK)),
    };
    found.gap = found.plan ? found.plan->gap : GAP_UNKNOWN_DESCRIPTOR;
    if (found.plan && found.plan->choice.graph.shape.kind == CALL_CONV)
        widen_gap(&found.gap, found.pack ? found.pack->gap : GAP_UNKNOWN_POINTERS);
    return found;
}

bool backend_sums_directly(const struct event *execution)
{
    const struct backend_part *plan = find_execution(execution).plan;
    return plan && plan->choice.sums_directly;
}

static uint64_t packed_address(const struct execution *found, enum operand operand)
{
    const struct backend_pack *pack = found->pack;
    if (!found->plan || !pack || !graph_is_packed(&found->plan->choice.graph, operand))
        return 0;
    for (int i = 0; i < pack->uid_count && i < pack->pointer_count; i++)
        if (pack->uids[i] == found->plan->choice.graph.uids[operand])
            return (uint64_t)pack->pointers[i];
    return 0;
}

static uint64_t identify(struct event *event)
{
    struct execution found = find_execution(event);
    for (enum operand operand = OPERAND_A; operand <= OPERAND_C; operand++)
        event->operands[operand] = packed_address(&found, operand);
    event->operands[OPERAND_WORKSPACE] = found.pack ? found.pack->workspace : 0;
    if (!found.plan)
        return 0;
    const struct backend_choice *choice = &found.plan->choice;
    return hash_mix(hash_mix(hash_mix(choice->graph.key, found.gap), choice->engine), choice->workspace);
}

static void describe(const struct event *event, struct call *call)
{
    static const struct backend_part no_plan;
    struct execution found = find_execution(event);
    describe_choice(found.plan ? found.plan : &no_plan, found.gap, call);
}

static void locate(const struct event *event, uint64_t addresses[OPERAND_COUNT])
{
    struct execution found = find_execution(event);
    if (!found.plan || found.plan->choice.graph.shape.kind != CALL_CONV)
        return;
    const struct backend_graph *graph = &found.plan->choice.graph;
    addresses[OPERAND_ADDEND] = packed_address(&found, OPERAND_ADDEND);
    addresses[OPERAND_BIAS] = packed_address(&found, OPERAND_BIAS);
    addresses[OPERAND_ALPHA] = graph_is_packed(graph, OPERAND_ALPHA) ? packed_address(&found, OPERAND_ALPHA)
                                                                     : (uint64_t)&graph->alpha;
    addresses[OPERAND_BETA] = (uint64_t)&graph->beta;
}

static bool has_uid(const struct backend_pack *pack, int64_t uid)
{
    for (int i = 0; i < pack->uid_count && i < pack->pointer_count; i++)
        if (pack->uids[i] == uid)
            return true;
    return false;
}

static void add_facts(const struct event *event, struct text *facts)
{
    struct execution found = find_execution(event);
    if (!found.plan)
        return;
    const struct backend_graph *graph = &found.plan->choice.graph;
    fact_add_text(facts, FACT_DESCRIPTOR, found.plan->gap == GAP_UNKNOWN_DESCRIPTOR ? "empty-plan" : "plan");
    for (enum operand operand = 0; found.pack && !found.gap && operand <= OPERAND_ALPHA; operand++)
        if (graph_is_packed(graph, operand) && !has_uid(found.pack, graph->uids[operand]))
            fact_add_at(facts, FACT_UNPACKED, operand, true);
}

const struct handler backend_execute_handler = {
    .identify = identify, .describe = describe, .locate = locate, .add_facts = add_facts};
