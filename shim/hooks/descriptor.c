#include "shim/hooks/descriptor.h"

#include <string.h>

#include "record/text.h"
#include "shim/hooks/vendor_enums.h"
#include "shim/host/io.h"

const struct shadow_map descriptors = SHADOW_MAP(struct descriptor, 10);

static int bounded(int32_t rank, int limit)
{
    if (rank < 0)
        return 0;
    return rank > limit ? limit : rank;
}

bool tensor_from_settings(const struct tensor_settings *settings, struct tensor *tensor)
{
    tensor->rank = bounded(settings->rank, TENSOR_MAX_RANK);
    if (!tensor->rank)
        return false;
    tensor->type = type_from_cudnn(settings->type);
    for (int axis = 0; axis < tensor->rank; axis++) {
        tensor->dims[axis] = settings->dims[axis];
        tensor->strides[axis] = settings->strides[axis];
    }
    if (settings->format != FORMAT_STRIDED)
        tensor_pack(tensor, settings->format == FORMAT_NHWC);
    return true;
}

void describe_tensor(const struct tensor_settings *settings, struct tensor *tensor, struct call *call)
{
    if (tensor_from_settings(settings, tensor) && settings->format > FORMAT_NHWC)
        text_copy(call->unmodelled, sizeof call->unmodelled, "vectorised-layout");
}

void describe_convolution(const struct convolution_settings *settings, struct call *call)
{
    struct conv *conv = &call->conv;
    conv->spatial_rank = bounded(settings->rank, CONV_MAX_SPATIAL);
    for (int axis = 0; axis < conv->spatial_rank; axis++) {
        conv->pad[axis] = conv->pad_end[axis] = settings->pads[axis];
        conv->stride[axis] = settings->strides[axis];
        conv->dilation[axis] = settings->dilations[axis];
    }
    conv->groups = settings->groups ? settings->groups : 1;
    conv->flip = flip_from_cudnn(settings->mode);
    call->compute = type_from_cudnn(settings->type);
    call->math = math_from_cudnn(settings->math);
}

/* A list comes as a pointer or as a run of arguments. Only a success shows that the pointer is good. */
static bool read_list(const struct event *event, enum role pointer, enum role first, int count, int32_t *list)
{
    if (event_has(event, first)) {
        for (int i = 0; i < count; i++)
            list[i] = event_int_after(event, first, i);
        return true;
    }
    uint64_t address = event_word(event, pointer);
    size_t size = (size_t)count * sizeof *list;
    if (!address || event->status)
        return address && memory_read(list, address, size);
    memcpy(list, (const void *)address, size);
    return true;
}

static bool read_tensor(const struct event *event, struct tensor_settings *tensor)
{
    /* The setters without a rank are for four dimensions, and those without a format take strides. */
    *tensor = (struct tensor_settings){
        .type = (int32_t)event_word(event, ROLE_TYPE), .rank = 4, .format = FORMAT_STRIDED};
    if (event_has(event, ROLE_RANK))
        tensor->rank = (int32_t)event_word(event, ROLE_RANK);
    if (event_has(event, ROLE_FORMAT))
        tensor->format = (int32_t)event_word(event, ROLE_FORMAT);
    int count = bounded(tensor->rank, TENSOR_MAX_RANK);
    return read_list(event, ROLE_DIMS, ROLE_DIM0, count, tensor->dims) &&
           (event_has(event, ROLE_FORMAT) ||
            read_list(event, ROLE_STRIDES, ROLE_STRIDE0, count, tensor->strides));
}

static bool read_convolution(const struct event *event, struct convolution_settings *convolution)
{
    *convolution = (struct convolution_settings){
        .type = (int32_t)event_word(event, ROLE_TYPE),
        .rank = event_has(event, ROLE_RANK) ? (int32_t)event_word(event, ROLE_RANK) : 2,
        .mode = (int32_t)event_word(event, ROLE_SETTING),
        .groups = convolution->groups,
        .math = convolution->math,
    };
    int count = bounded(convolution->rank, CONV_MAX_SPATIAL);
    return read_list(event, ROLE_PADS, ROLE_PAD0, count, convolution->pads) &&
           read_list(event, ROLE_STRIDES, ROLE_STRIDE0, count, convolution->strides) &&
           read_list(event, ROLE_DILATIONS, ROLE_DILATION0, count, convolution->dilations);
}

/* One that was made where we could not see it is shadowed from its first setter on. */
static struct descriptor *changed_descriptor(const struct event *event)
{
    if (event->status)
        return NULL;
    struct descriptor *descriptor = shadow_find(&descriptors, event_word(event, ROLE_OBJECT));
    return descriptor ? descriptor : shadow_create(&descriptors, event_word(event, ROLE_OBJECT));
}

static void set_tensor(const struct event *event)
{
    struct descriptor *descriptor = changed_descriptor(event);
    if (!descriptor)
        return;
    read_tensor(event, &descriptor->tensor);
    descriptor->key = hash_bytes(0, &descriptor->tensor, sizeof descriptor->tensor);
}

static void rekey_convolution(struct descriptor *descriptor)
{
    descriptor->key = hash_bytes(0, &descriptor->convolution, sizeof descriptor->convolution);
}

static void set_convolution(const struct event *event)
{
    struct descriptor *descriptor = changed_descriptor(event);
    if (!descriptor)
        return;
    read_convolution(event, &descriptor->convolution);
    rekey_convolution(descriptor);
}

static void set_groups(const struct event *event)
{
    struct descriptor *descriptor = changed_descriptor(event);
    if (!descriptor)
        return;
    descriptor->convolution.groups = (int32_t)event_word(event, ROLE_SETTING);
    rekey_convolution(descriptor);
}

static void set_math(const struct event *event)
{
    struct descriptor *descriptor = changed_descriptor(event);
    if (!descriptor)
        return;
    descriptor->convolution.math = (int32_t)event_word(event, ROLE_SETTING);
    rekey_convolution(descriptor);
}

static void set_activation(const struct event *event)
{
    struct descriptor *descriptor = changed_descriptor(event);
    if (!descriptor)
        return;
    descriptor->activation = (int32_t)event_word(event, ROLE_SETTING);
    descriptor->key = hash_mix(1, (uint32_t)descriptor->activation);
}

void describe_one_descriptor(struct call *call)
{
    call_init(call, CALL_CONV);
    text_copy(call->unmodelled, sizeof call->unmodelled, ONE_DESCRIPTOR);
}

static void describe_setter(const struct event *event, struct call *call, struct tensor *tensor)
{
    struct tensor_settings settings;
    call_init(call, CALL_OTHER);
    if (!read_tensor(event, &settings) || settings.rank < 1 || settings.rank > TENSOR_MAX_RANK)
        return;
    describe_one_descriptor(call);
    settings.format = settings.format > FORMAT_NHWC ? FORMAT_NCHW : settings.format;
    describe_tensor(&settings, tensor, call);
}

static void describe_tensor_setter(const struct event *event, struct call *call)
{
    describe_setter(event, call, &call->conv.x);
}

static void describe_filter_setter(const struct event *event, struct call *call)
{
    describe_setter(event, call, &call->conv.w);
}

static void describe_convolution_setter(const struct event *event, struct call *call)
{
    struct convolution_settings settings = {0};
    call_init(call, CALL_OTHER);
    if (!read_convolution(event, &settings) || settings.rank < 1 || settings.rank > CONV_MAX_SPATIAL)
        return;
    describe_one_descriptor(call);
    describe_convolution(&settings, call);
}

static void create(const struct event *event)
{
    shadow_create(&descriptors, event_output(event));
}

static void destroy(const struct event *event)
{
    if (!event->status)
        shadow_forget(&descriptors, event_word(event, ROLE_OBJECT));
}

const struct handler descriptor_create_handler = {.after = create};
const struct handler descriptor_destroy_handler = {.after = destroy};
const struct handler tensor_set_handler = {.after = set_tensor, .describe = describe_tensor_setter};
const struct handler filter_set_handler = {.after = set_tensor, .describe = describe_filter_setter};
const struct handler convolution_set_handler = {.after = set_convolution,
                                                .describe = describe_convolution_setter};
const struct handler convolution_groups_handler = {.after = set_groups};
const struct handler convolution_math_handler = {.after = set_math};
const struct handler activation_set_handler = {.after = set_activation};
