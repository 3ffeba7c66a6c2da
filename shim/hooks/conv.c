/* cuDNN's legacy convolutions, and the queries about them. */
#include "record/text.h"
#include "shim/hooks/descriptor.h"

static const struct descriptor never_set;

static uint64_t identify(struct event *event)
{
    uint64_t key = 0;
    for (enum role role = ROLE_X_DESCRIPTOR; role <= ROLE_ACTIVATION_DESCRIPTOR; role++) {
        uint64_t address = event_word(event, role);
        const struct descriptor *descriptor = shadow_find(&descriptors, address);
        key = hash_mix(key, descriptor ? descriptor->key : address != 0);
    }
    return key;
}

/* A null descriptor is as bad as one that was never set. One that we did not see made may be fine. */
static const struct descriptor *find(const struct event *event, enum role role, bool *unknown)
{
    const struct descriptor *descriptor = shadow_find(&descriptors, event_word(event, role));
    *unknown |= !descriptor && event_word(event, role);
    return descriptor ? descriptor : &never_set;
}

static void derive_output(struct conv *conv)
{
    struct tensor *y = &conv->y;
    *y = (struct tensor){
        .type = conv->x.type, .rank = conv->x.rank, .dims = {conv->x.dims[0], conv->w.dims[0]}};
    for (int axis = 0; axis + 2 < y->rank; axis++) {
        int64_t size = conv_output_size(conv, axis);
        y->dims[axis + 2] = size > 0 ? size : 1;
    }
    tensor_pack(y, false);
}

static int64_t activation_from_mode(int32_t mode)
{
    if (mode == CUDNN_ACTIVATION_RELU)
        return ACTIVATION_RELU;
    if (mode == CUDNN_ACTIVATION_IDENTITY)
        return ACTIVATION_NONE;
    return FOREIGN(mode);
}

static void describe_epilogue(const struct event *event, struct call *call, bool *unknown)
{
    struct tensor bias = {0};
    describe_tensor(&find(event, ROLE_ADDEND_DESCRIPTOR, unknown)->tensor, &call->conv.addend, call);
    describe_tensor(&find(event, ROLE_BIAS_DESCRIPTOR, unknown)->tensor, &bias, call);
    call->bias = bias.type;
    if (bias.rank > 1 && call->conv.y.rank > 1 && bias.dims[1] != call->conv.y.dims[1])
        mark_unmodelled(call, "mismatched-bias");
    else if (bias.rank > 1 && tensor_elements(&bias) != bias.dims[1])
        mark_unmodelled(call, "bias-not-per-channel");
    call->activation = activation_from_mode(find(event, ROLE_ACTIVATION_DESCRIPTOR, unknown)->activation);
}

static void describe(const struct event *event, struct call *call)
{
    bool unknown = false;
    call_init(call, CALL_CONV);
    struct conv *conv = &call->conv;
    conv->direction = event->site->function->variant;
    describe_tensor(&find(event, ROLE_X_DESCRIPTOR, &unknown)->tensor, &conv->x, call);
    describe_tensor(&find(event, ROLE_W_DESCRIPTOR, &unknown)->tensor, &conv->w, call);
    describe_convolution(&find(event, ROLE_CONV_DESCRIPTOR, &unknown)->convolution, call);
    if (event_has(event, ROLE_Y_DESCRIPTOR))
        describe_tensor(&find(event, ROLE_Y_DESCRIPTOR, &unknown)->tensor, &conv->y, call);
    else
        derive_output(conv);
    if (event_has(event, ROLE_BIAS))
        describe_epilogue(event, call, &unknown);
    if (event_has(event, ROLE_ALGO))
        call->algo = event_number(event, ROLE_ALGO);
    call->workspace = event_number(event, ROLE_WORKSPACE_BYTES);
    if (unknown)
        text_copy(call->unmodelled, sizeof call->unmodelled, "unknown-descriptor");
}

const struct handler conv_handler = {.identify = identify, .describe = describe};
