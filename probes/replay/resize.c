#include "probes/replay/resize.h"

#include <sys/param.h>

#include "probes/replay/plan.h"

enum { BATCH, GEMM_M, GEMM_N, GEMM_K, GEMM_SIZES };
enum { CHANNELS = 1, FILTERS, FIRST_SPATIAL };
enum { DEPTH, HEIGHT, WIDTH, COPY_SIZES };

static const enum operand matrices[] = {OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_ADDEND};
#define MATRIX_COUNT 4

int size_count(const struct call *call)
{
    if (call->kind == CALL_CONV)
        return FIRST_SPATIAL + conv_spatial_rank(&call->conv);
    return call->kind == CALL_GEMM ? GEMM_SIZES : COPY_SIZES;
}

const char *size_name(const struct call *call, int size)
{
    static const char *const gemm[] = {"batch", "m", "n", "k"};
    static const char *const conv[] = {"batch", "channels", "filters"};
    static const char *const spatial[] = {"width", "height", "depth"};
    if (call->kind == CALL_GEMM)
        return gemm[size];
    if (call->kind == CALL_COPY && size == WIDTH && copy_is_linear(&call->copy))
        return "bytes";
    if (call->kind == CALL_CONV && size < FIRST_SPATIAL)
        return conv[size];
    int from_last = size_count(call) - 1 - size;
    return from_last < 3 ? spatial[from_last] : "length";
}

static int64_t *field(struct call *call, int size)
{
    struct gemm *gemm = &call->gemm;
    struct conv *conv = &call->conv;
    if (call->kind == CALL_GEMM)
        return (int64_t *[]){&gemm->batch, &gemm->m, &gemm->n, &gemm->k}[size];
    if (call->kind == CALL_COPY)
        return (int64_t *[]){&call->copy.depth, &call->copy.height, &call->copy.width}[size];
    if (size == FILTERS)
        return &conv->w.dims[0];
    if (size >= FIRST_SPATIAL)
        return &conv->x.dims[2 + size - FIRST_SPATIAL];
    return &conv->x.dims[size];
}

int64_t size_of(const struct call *call, int size)
{
    return *field((struct call *)call, size);
}

int64_t size_step(const struct call *call, int size)
{
    if (call->kind == CALL_COPY || size == BATCH || (call->kind == CALL_CONV && size >= FIRST_SPATIAL))
        return 1;
    int64_t input = call->kind == CALL_GEMM ? call->gemm.a.type : call->conv.x.type;
    int64_t groups = call->kind == CALL_CONV ? call->conv.groups : 1;
    int64_t step = saturated_product(groups, type_ld_multiple(input));
    return size_of(call, size) % step == 0 ? step : groups;
}

int64_t size_least(const struct call *call, int size)
{
    const struct conv *conv = &call->conv;
    int axis = size - FIRST_SPATIAL;
    /* A copy that lost an axis would need another entry point. */
    if (call->kind == CALL_COPY)
        return size == DEPTH && call->copy.depth > 1 ? 2 : 1;
    if (call->kind == CALL_GEMM || axis < 0)
        return size_step(call, size);
    int64_t least =
        (conv->w.dims[axis + 2] - 1) * conv->dilation[axis] + 1 - conv->pad[axis] - conv->pad_end[axis];
    return MAX(least, 1);
}

static int64_t packed_stride(const struct gemm *gemm, enum operand operand)
{
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    struct matrix_lines lines = gemm_lines(gemm, operand);
    return gemm_is_vector(gemm, operand) ? saturated_product(lines.length, saturated_abs(matrix->inc))
                                         : saturated_product(lines.count, matrix->ld);
}

static void follow_gemm(const struct gemm *old, struct gemm *gemm)
{
    for (int i = 0; i < MATRIX_COUNT; i++) {
        struct matrix *matrix = (struct matrix *)gemm_matrix(gemm, matrices[i]);
        int64_t old_length = gemm_lines(old, matrices[i]).length,
                length = gemm_lines(gemm, matrices[i]).length;
        if (matrix->ld && !gemm_is_vector(gemm, matrices[i]))
            matrix->ld = saturated_sum(length, matrix->ld > old_length ? matrix->ld - old_length : 0);
        int64_t old_packed = packed_stride(old, matrices[i]);
        if (matrix->stride >= old_packed && matrix->stride > 0)
            matrix->stride = saturated_sum(packed_stride(gemm, matrices[i]), matrix->stride - old_packed);
    }
}

static bool fits_within(const struct tensor *tensor, const struct tensor *old)
{
    for (int axis = 0; axis < tensor_rank(tensor); axis++)
        if (tensor->dims[axis] > old->dims[axis])
            return false;
    return true;
}

static void follow_conv(const struct conv *old, struct conv *conv)
{
    bool channels_last = false;
    conv->w.dims[1] = conv->x.dims[1] / conv->groups;
    conv->y.dims[0] = conv->x.dims[0];
    conv->y.dims[1] = conv->w.dims[0];
    for (int axis = 0; axis < conv_spatial_rank(conv); axis++)
        conv->y.dims[axis + 2] = conv_output_size(conv, axis);
    for (int axis = 0; axis < tensor_rank(&conv->addend); axis++)
        conv->addend.dims[axis] = conv->y.dims[axis];
    for (int i = 0; i < MATRIX_COUNT; i++) {
        const struct tensor *before = conv_tensor(old, matrices[i]);
        struct tensor *tensor = (struct tensor *)conv_tensor(conv, matrices[i]);
        bool was_first = tensor_is_packed(before, false), was_last = tensor_is_packed(before, true);
        /* With one channel a tensor is both, and its strides or the tensor before it tell which was meant. */
        if (was_first != was_last)
            channels_last = was_last;
        else if (before->dims[1] == 1 && before->strides[1] == 1 && before->strides[0] > 1)
            channels_last = true;
        if (was_first || was_last || !fits_within(tensor, before))
            tensor_pack(tensor, channels_last);
    }
}

static void follow_copy(const struct copy *old, struct copy *copy)
{
    int64_t *const pitches[] = {&copy->source_pitch, &copy->destination_pitch};
    int64_t *const rows[] = {&copy->source_rows, &copy->destination_rows};
    for (int side = 0; side < 2; side++) {
        if (*pitches[side])
            *pitches[side] += copy->width - old->width;
        if (*rows[side])
            *rows[side] += copy->height - old->height;
    }
}

struct call resized(const struct call *call, int size, int64_t value)
{
    struct call changed = *call;
    *field(&changed, size) = value;
    if (call->kind == CALL_GEMM)
        follow_gemm(&call->gemm, &changed.gemm);
    else if (call->kind == CALL_CONV)
        follow_conv(&call->conv, &changed.conv);
    else
        follow_copy(&call->copy, &changed.copy);
    return changed;
}

static void pack_matrix(struct gemm *gemm, enum operand operand)
{
    struct matrix *matrix = (struct matrix *)gemm_matrix(gemm, operand);
    if (matrix->type == TYPE_NONE)
        return;
    matrix->row_major = false;
    matrix->inc = 1;
    if (!gemm_is_vector(gemm, operand))
        matrix->ld = MAX(gemm_lines(gemm, operand).length, 1);
    matrix->stride = gemm->batching == BATCHING_STRIDED ? packed_stride(gemm, operand) : 0;
}

void call_pack(struct call *call)
{
    struct copy *copy = &call->copy;
    for (int i = 0; i < MATRIX_COUNT; i++)
        if (call->kind == CALL_GEMM)
            pack_matrix(&call->gemm, matrices[i]);
        else if (call->kind == CALL_CONV && !tensor_is_packed(conv_tensor(&call->conv, matrices[i]), false))
            tensor_pack((struct tensor *)conv_tensor(&call->conv, matrices[i]), false);
    if (call->kind == CALL_COPY && !copy_is_linear(copy)) {
        copy->source_pitch = copy->destination_pitch = copy->width;
        copy->source_rows = copy->destination_rows = copy->depth > 1 ? copy->height : 0;
    }
}
