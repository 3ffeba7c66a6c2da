/* The life of cuDNN's backend descriptors. */
#include "shim/hooks/backend.h"

#include <float.h>

#include "record/log/facts.h"
#include "shim/hooks/shadow.h"

static const struct shadow_map parts = SHADOW_MAP(struct backend_part, 12);
static const struct shadow_map packs = SHADOW_MAP(struct backend_pack, 8);

struct backend_part *backend_find(uint64_t address, enum part_kind kind)
{
    struct backend_part *part = shadow_find(&parts, address);
    return part && (part->kind == kind || kind == PART_ANY) ? part : NULL;
}

const struct backend_pack *backend_find_pack(uint64_t address)
{
    return shadow_find(&packs, address);
}

static enum part_kind kind_of(int32_t type)
{
    switch (type) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR:
        return PART_TENSOR;
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR:
        return PART_CONVOLUTION;
    case CUDNN_BACKEND_POINTWISE_DESCRIPTOR:
        return PART_POINTWISE;
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR ... CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
        return PART_OPERATION;
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR ... CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
        return PART_CHOICE;
    default:
        return PART_OTHER;
    }
}

static void begin(uint64_t address, int32_t type)
{
    if (type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR) {
        shadow_create(&packs, address);
        return;
    }
    /* Knobs and notes come by the hundred, and say nothing about the shape. */
    if (type >= CUDNN_BACKEND_INTERMEDIATE_INFO_DESCRIPTOR && type <= CUDNN_BACKEND_LAYOUT_INFO_DESCRIPTOR)
        return;
    struct backend_part *part = shadow_create(&parts, address);
    if (!part)
        return;
    part->type = type;
    part->kind = kind_of(type);
    if (part->kind == PART_POINTWISE) {
        part->pointwise.upper_clip = DBL_MAX;
    } else if (part->kind == PART_OPERATION) {
        part->operation.alpha = 1;
        part->operation.beta = type == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR;
    } else if (part->kind == PART_CHOICE) {
        part->choice.engine = ALGO_DEFAULT;
        part->gap = GAP_UNKNOWN_DESCRIPTOR;
    }
}

static void create(const struct event *event)
{
    begin(event_output(event), (int32_t)event_word(event, ROLE_TYPE));
}

static void initialise(const struct event *event)
{
    uint64_t address = event->status ? 0 : event_word(event, ROLE_OBJECT);
    const struct backend_part *part = backend_find(address, PART_ANY);
    if (part || backend_find_pack(address))
        begin(address, part ? part->type : CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
}

static void destroy(const struct event *event)
{
    uint64_t address = event->status ? 0 : event_word(event, ROLE_OBJECT);
    shadow_forget(backend_find_pack(address) ? &packs : &parts, address);
}

static struct attribute attribute_of(const struct event *event)
{
    const void *values = event_pointer(event, ROLE_VALUES);
    return (struct attribute){
        .name = (int32_t)event_word(event, ROLE_ATTRIBUTE),
        .type = (int32_t)event_word(event, ROLE_TYPE),
        .count = values ? event_number(event, ROLE_COUNT_IN) : 0,
        .values = values,
    };
}

static void set_attribute(const struct event *event)
{
    uint64_t address = event->status ? 0 : event_word(event, ROLE_OBJECT);
    struct attribute attribute = attribute_of(event);
    struct backend_pack *pack = shadow_find(&packs, address);
    struct backend_part *part = pack ? NULL : shadow_find(&parts, address);
    if (pack)
        backend_set_pack(pack, &attribute);
    else if (part && part->kind == PART_CHOICE)
        backend_set_choice(part, address, &attribute);
    else if (part)
        backend_set_part(part, &attribute);
}

/* A list that fills the room given for it may have been cut short. */
static bool is_whole_list(const struct event *event, const int64_t *count)
{
    return count && *count >= 0 && *count < event_number(event, ROLE_COUNT_IN) &&
           (!*count || event_word(event, ROLE_VALUES));
}

static void get_attribute(const struct event *event)
{
    uint64_t address = event->status ? 0 : event_word(event, ROLE_OBJECT);
    struct backend_part *part = backend_find(address, PART_CHOICE);
    if (!part)
        return;
    struct attribute attribute = attribute_of(event);
    const int64_t *available = event_pointer(event, ROLE_COUNT_OUT);
    /* Only a list's count is sure to have been written. */
    if (attribute.name == CUDNN_ATTR_ENGINEHEUR_RESULTS && available && *available < attribute.count)
        attribute.count = *available;
    if (attribute.name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE && is_whole_list(event, available))
        backend_learn_notes(&part->choice, attribute.values, *available);
    backend_get_choice(part, address, &attribute);
}

static bool finds_no_engine(const struct event *event)
{
    const int64_t *count = event_pointer(event, ROLE_COUNT_OUT);
    return (int32_t)event_word(event, ROLE_ATTRIBUTE) == CUDNN_ATTR_ENGINEHEUR_RESULTS && count && !*count;
}

/* That an engine lacks some attribute says nothing about the computation. */
static void describe_getter(const struct event *event, struct call *call)
{
    bool lacks_attribute =
        status_decode(event->site->library_id, event->status).meaning == MEANING_NOT_SUPPORTED &&
        (int32_t)event_word(event, ROLE_ATTRIBUTE) != CUDNN_ATTR_ENGINEHEUR_RESULTS;
    if (lacks_attribute)
        call_init(call, CALL_OTHER);
    else
        backend_describe_query(event, call);
}

static void tell_plan(const struct event *event, struct text *facts)
{
    const struct backend_part *part = backend_find(event_word(event, ROLE_OBJECT), PART_CHOICE);
    if (part && part->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
        fact_add_text(facts, FACT_DESCRIPTOR, "plan");
}

const struct handler backend_create_handler = {.after = create};
const struct handler backend_initialise_handler = {.after = initialise};
const struct handler backend_destroy_handler = {.after = destroy};
const struct handler backend_set_handler = {.after = set_attribute, .describe = backend_describe_setter};
const struct handler backend_get_handler = {
    .after = get_attribute, .describe = describe_getter, .finds_nothing = finds_no_engine};
const struct handler backend_finalise_handler = {.describe = backend_describe_finalise,
                                                 .add_facts = tell_plan};
