#include "record/call/spec_keys.h"

#include <string.h>
#include <sys/param.h>

#include "record/text.h"

#define NAMES(variable, foreign, ...)                           \
    static const char *const variable##_list[] = {__VA_ARGS__}; \
    static const struct spec_names variable = {variable##_list, COUNT_OF(variable##_list), foreign}

/* Each list is in the order of its enum. */
static const struct spec_names types = {data_type_names, TYPE_COUNT, true};
NAMES(maths, true, "default", "pedantic", "tensor", "tf32", "fast-f16", "fast-bf16", "emulated");
NAMES(activations, true, "none", "relu", "gelu");
NAMES(transposes, true, "n", "t", "c");
NAMES(orders, true, "col", "row");
NAMES(batchings, true, "none", "strided", "pointers");
NAMES(directions, true, "forward", "backward-data", "backward-filter");
NAMES(modes, true, "correlation", "convolution");
NAMES(copy_kinds, true, "h2h", "h2d", "d2h", "d2d", "inferred", "peer");
NAMES(answers, false, "no", "yes");
NAMES(places, false, "host", "device");
NAMES(cudnn_apis, false, "legacy", "backend");
NAMES(layouts, false, "nchw", "nhwc");

static bool always(const struct call *call)
{
    (void)call;
    return true;
}

static bool is_linear_copy(const struct call *call)
{
    return copy_is_linear(&call->copy);
}

static bool is_pitched_copy(const struct call *call)
{
    return !copy_is_linear(&call->copy);
}

static int64_t common_type(const struct spec_context *context, enum operand operand)
{
    if (operand == OPERAND_ADDEND && !context->call->conv.addend.rank)
        return TYPE_NONE;
    return context->shorthands.type;
}

static int64_t usual_compute(const struct spec_context *context, enum operand operand)
{
    (void)operand;
    const struct call *call = context->call;
    return type_usual_compute(call->kind == CALL_GEMM ? call->gemm.a.type : call->conv.x.type);
}

static int64_t usual_batching(const struct spec_context *context, enum operand operand)
{
    (void)operand;
    return context->call->gemm.batch == 1 ? BATCHING_NONE : BATCHING_STRIDED;
}

static bool is_absent(const struct gemm *gemm, enum operand operand)
{
    return operand == OPERAND_ADDEND && gemm->addend.type == TYPE_NONE;
}

static int64_t packed_ld(const struct spec_context *context, enum operand operand)
{
    const struct gemm *gemm = &context->call->gemm;
    if (is_absent(gemm, operand) || gemm_is_vector(gemm, operand))
        return 0;
    int64_t length = gemm_lines(gemm, operand).length;
    return MAX(length, 1);
}

static int64_t packed_batch_stride(const struct spec_context *context, enum operand operand)
{
    const struct gemm *gemm = &context->call->gemm;
    if (is_absent(gemm, operand) || gemm->batching != BATCHING_STRIDED)
        return 0;
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    struct matrix_lines lines = gemm_lines(gemm, operand);
    if (gemm_is_vector(gemm, operand))
        return saturated_product(lines.length, saturated_abs(matrix->inc));
    return saturated_product(lines.count, matrix->ld);
}

static int64_t spatial_rank_of_x(const struct spec_context *context, enum operand operand)
{
    (void)operand;
    int rank = tensor_rank(&context->call->conv.x);
    return rank > 2 ? rank - 2 : 0;
}

static void same_as_pad(const struct spec_context *context, enum operand operand, struct spec_value *value)
{
    (void)operand;
    memcpy(value->numbers, context->call->conv.pad, sizeof context->call->conv.pad);
}

static void derived_output(const struct spec_context *context, enum operand operand, struct spec_value *value)
{
    (void)operand;
    const struct conv *conv = &context->call->conv;
    value->count = tensor_rank(&conv->x);
    value->numbers[0] = conv->x.dims[0];
    value->numbers[1] = tensor_rank(&conv->w) ? conv->w.dims[0] : 0;
    for (int axis = 0; axis + 2 < value->count; axis++) {
        bool is_defined = axis < conv_spatial_rank(conv) && axis + 2 < tensor_rank(&conv->w);
        value->numbers[axis + 2] = is_defined ? conv_output_size(conv, axis) : 1;
    }
}

static void packed_strides(const struct spec_context *context, enum operand operand, struct spec_value *value)
{
    struct tensor packed = *conv_tensor(&context->call->conv, operand);
    tensor_pack(&packed, context->shorthands.channels_last);
    memcpy(value->numbers, packed.strides, sizeof packed.strides);
}

static int64_t packed_pitch(const struct spec_context *context, enum operand operand)
{
    (void)operand;
    return is_linear_copy(context->call) ? 0 : context->call->copy.width;
}

static int64_t packed_rows(const struct spec_context *context, enum operand operand)
{
    (void)operand;
    return context->call->copy.depth == 1 ? 0 : context->call->copy.height;
}

/* clang-format off */
#define FIELD(member) .offset = offsetof(struct call, member)
#define SHORTHAND(member) .shorthand = true, .offset = offsetof(struct spec_shorthands, member)
#define ONE_OF(list) .syntax = SYNTAX_NAME, .names = &(list)
#define STRING(member) FIELD(member), .syntax = SYNTAX_STRING, .string_size = sizeof((struct call *)0)->member
#define SIZE .required = true, .is_written = always
#define DEFAULT(function, of) .default_number = (function), .operand = (of)
#define DERIVED(function) .default_number = (function)

#define TYPE_KEY {"type", SHORTHAND(type), ONE_OF(types), .constant = TYPE_F32, .is_written = always}
#define UNMODELLED_KEY {"unmodelled", STRING(unmodelled)}

#define MATRIX_KEYS(member, of) \
    {"trans" #member, FIELD(gemm.member.transpose), ONE_OF(transposes)}, \
    {"order" #member, FIELD(gemm.member.row_major), ONE_OF(orders)}, \
    {"ld" #member, FIELD(gemm.member.ld), DEFAULT(packed_ld, of)}, \
    {"inc" #member, FIELD(gemm.member.inc), .constant = 1}, \
    {"stride" #member, FIELD(gemm.member.stride), DEFAULT(packed_batch_stride, of)}

#define STRIDES_KEY(name, member, of) \
    {name, FIELD(conv.member.strides), .syntax = SYNTAX_STRIDES, .default_list = packed_strides, .operand = (of)}

#define COMPUTATION_KEYS \
    {"bias", FIELD(bias), ONE_OF(types)}, \
    {"activation", FIELD(activation), ONE_OF(activations)}, \
    {"math", FIELD(math), ONE_OF(maths)}, \
    {"algo", FIELD(algo), .constant = ALGO_DEFAULT}, \
    {"workspace", FIELD(workspace)}, \
    UNMODELLED_KEY

static const struct spec_key gemm_keys[] = {
    {"m", FIELD(gemm.m), SIZE},
    {"n", FIELD(gemm.n), SIZE},
    {"k", FIELD(gemm.k), SIZE},
    {"batch", FIELD(gemm.batch), .constant = 1},
    TYPE_KEY,
    {"typea", FIELD(gemm.a.type), ONE_OF(types), DEFAULT(common_type, OPERAND_A)},
    {"typeb", FIELD(gemm.b.type), ONE_OF(types), DEFAULT(common_type, OPERAND_B)},
    {"typec", FIELD(gemm.c.type), ONE_OF(types), DEFAULT(common_type, OPERAND_C)},
    {"compute", FIELD(compute), ONE_OF(types), DERIVED(usual_compute)},
    {"scale", FIELD(gemm.scale_type), ONE_OF(types)},
    {"batching", FIELD(gemm.batching), ONE_OF(batchings), DERIVED(usual_batching)},
    {"vector", FIELD(gemm.vector), ONE_OF(answers)},
    MATRIX_KEYS(a, OPERAND_A),
    MATRIX_KEYS(b, OPERAND_B),
    MATRIX_KEYS(c, OPERAND_C),
    {"addend", FIELD(gemm.addend.type), ONE_OF(types)},
    MATRIX_KEYS(addend, OPERAND_ADDEND),
    {"scalars", FIELD(gemm.device_scalars), ONE_OF(places)},
    COMPUTATION_KEYS,
};

static const struct spec_key conv_keys[] = {
    {"x", FIELD(conv.x.dims), .syntax = SYNTAX_DIMS, .operand = OPERAND_A, SIZE},
    {"w", FIELD(conv.w.dims), .syntax = SYNTAX_DIMS, .operand = OPERAND_B, SIZE},
    {"spatial", FIELD(conv.spatial_rank), DERIVED(spatial_rank_of_x)},
    {"pad", FIELD(conv.pad), .syntax = SYNTAX_SPATIAL},
    {"padend", FIELD(conv.pad_end), .syntax = SYNTAX_SPATIAL, .default_list = same_as_pad},
    {"stride", FIELD(conv.stride), .syntax = SYNTAX_SPATIAL, .constant = 1},
    {"dilation", FIELD(conv.dilation), .syntax = SYNTAX_SPATIAL, .constant = 1},
    {"groups", FIELD(conv.groups), .constant = 1},
    {"y", FIELD(conv.y.dims), .syntax = SYNTAX_DIMS, .operand = OPERAND_C, .default_list = derived_output},
    {"z", FIELD(conv.addend.dims), .syntax = SYNTAX_DIMS, .operand = OPERAND_ADDEND},
    TYPE_KEY,
    {"typex", FIELD(conv.x.type), ONE_OF(types), DEFAULT(common_type, OPERAND_A)},
    {"typew", FIELD(conv.w.type), ONE_OF(types), DEFAULT(common_type, OPERAND_B)},
    {"typey", FIELD(conv.y.type), ONE_OF(types), DEFAULT(common_type, OPERAND_C)},
    {"typez", FIELD(conv.addend.type), ONE_OF(types), DEFAULT(common_type, OPERAND_ADDEND)},
    {"compute", FIELD(compute), ONE_OF(types), DERIVED(usual_compute)},
    {"api", FIELD(conv.backend), ONE_OF(cudnn_apis)},
    {"dir", FIELD(conv.direction), ONE_OF(directions)},
    {"mode", FIELD(conv.flip), ONE_OF(modes)},
    {"layout", SHORTHAND(channels_last), ONE_OF(layouts)},
    STRIDES_KEY("xstrides", x, OPERAND_A),
    STRIDES_KEY("wstrides", w, OPERAND_B),
    STRIDES_KEY("ystrides", y, OPERAND_C),
    STRIDES_KEY("zstrides", addend, OPERAND_ADDEND),
    COMPUTATION_KEYS,
};

static const struct spec_key copy_keys[] = {
    {"bytes", FIELD(copy.width), .required = true, .is_written = is_linear_copy},
    {"width", FIELD(copy.width), .required = true, .is_written = is_pitched_copy},
    {"height", FIELD(copy.height), .constant = 1},
    {"depth", FIELD(copy.depth), .constant = 1},
    {"kind", FIELD(copy.kind), ONE_OF(copy_kinds), .constant = COPY_H2D, .is_written = always},
    {"srcpitch", FIELD(copy.source_pitch), DERIVED(packed_pitch)},
    {"dstpitch", FIELD(copy.destination_pitch), DERIVED(packed_pitch)},
    {"srcrows", FIELD(copy.source_rows), DERIVED(packed_rows)},
    {"dstrows", FIELD(copy.destination_rows), DERIVED(packed_rows)},
    {"count", FIELD(copy.count), .constant = 1},
    UNMODELLED_KEY,
};

static const struct spec_key launch_keys[] = {{"kernel", STRING(kernel)}, UNMODELLED_KEY};
static const struct spec_key other_keys[] = {{"bytes", FIELD(bytes)}, UNMODELLED_KEY};
/* clang-format on */

_Static_assert(COUNT_OF(gemm_keys) <= SPEC_MAX_KEYS && COUNT_OF(conv_keys) <= SPEC_MAX_KEYS, "too many keys");

const struct spec_kind spec_kinds[SPEC_KIND_COUNT] = {
    [CALL_OTHER] = {"other", other_keys, COUNT_OF(other_keys)},
    [CALL_GEMM] = {"gemm", gemm_keys, COUNT_OF(gemm_keys)},
    [CALL_CONV] = {"conv", conv_keys, COUNT_OF(conv_keys)},
    [CALL_COPY] = {"copy", copy_keys, COUNT_OF(copy_keys)},
    [CALL_LAUNCH] = {"launch", launch_keys, COUNT_OF(launch_keys)},
};

int spec_key_length(const struct spec_key *key, const struct call *call)
{
    if (key->syntax == SYNTAX_DIMS || key->syntax == SYNTAX_STRIDES)
        return tensor_rank(conv_tensor(&call->conv, key->operand));
    return key->syntax == SYNTAX_SPATIAL ? conv_spatial_rank(&call->conv) : 1;
}

void spec_key_default(const struct spec_key *key, const struct spec_context *context,
                      struct spec_value *value)
{
    value->count = key->syntax == SYNTAX_DIMS ? 0 : spec_key_length(key, context->call);
    for (int i = 0; i < TENSOR_MAX_RANK; i++)
        value->numbers[i] = key->constant;
    if (key->default_number)
        value->numbers[0] = key->default_number(context, key->operand);
    if (key->default_list)
        key->default_list(context, key->operand, value);
}
