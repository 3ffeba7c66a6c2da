/* Seeded calls, from sound to absurd, for property tests. */
#ifndef TEST_REFERENCE_RANDOM_CALL_H
#define TEST_REFERENCE_RANDOM_CALL_H

#include "record/call/call.h"
#include "record/hash.h"
#include "record/text.h"

struct dice {
    uint64_t state;
    int absurd_percent; /* how often a field gets a value that no sound call has */
};

static inline int64_t roll(struct dice *dice, int64_t sides)
{
    dice->state += 0x9e3779b97f4a7c15;
    return (int64_t)(hash_mix(hash_mix(0, dice->state), 1) % (uint64_t)sides);
}

static inline bool is_absurd(struct dice *dice)
{
    return roll(dice, 100) < dice->absurd_percent;
}

static inline int64_t roll_number(struct dice *dice, int64_t usual)
{
    static const int64_t absurd[] = {0,
                                     -1,
                                     1,
                                     7,
                                     INT32_MAX,
                                     INT32_MIN,
                                     INT64_C(1) << 32,
                                     INT64_C(1) << 58,
                                     INT64_C(1) << 62,
                                     INT64_MAX - 1,
                                     INT64_MAX,
                                     INT64_MIN};
    return is_absurd(dice) ? absurd[roll(dice, COUNT_OF(absurd))] : usual;
}

static inline int64_t roll_enum(struct dice *dice, int64_t count, int64_t usual)
{
    if (!is_absurd(dice))
        return usual;
    return roll(dice, 2) ? roll(dice, count)
                         : FOREIGN(roll(dice, 2) ? roll(dice, 40) : -roll(dice, INT32_MAX));
}

static inline int64_t roll_any(struct dice *dice, int64_t count)
{
    return roll_enum(dice, count, roll(dice, count));
}

static inline void roll_string(struct dice *dice, char *string, size_t size)
{
    int64_t length = roll(dice, 2) ? (int64_t)size - 1 : roll(dice, (int64_t)size);
    for (int64_t i = 0; i < length; i++)
        string[i] = (char)(1 + roll(dice, 255));
}

static inline void roll_matrix(struct dice *dice, struct gemm *gemm, enum operand operand, int64_t type)
{
    struct matrix *matrix = (struct matrix *)gemm_matrix(gemm, operand);
    matrix->type = roll_enum(dice, TYPE_COUNT, type);
    matrix->transpose = roll_enum(dice, 3, operand <= OPERAND_B ? roll(dice, 3) : TRANSPOSE_N);
    matrix->row_major = roll_any(dice, 2);
    matrix->ld = roll_number(dice, saturated_sum(gemm_lines(gemm, operand).length, roll(dice, 2)));
    matrix->inc = roll_number(dice, 1);
    matrix->stride = roll_number(dice, gemm->batching == BATCHING_STRIDED ? gemm_span(gemm, operand) : 0);
}

static inline void roll_gemm(struct dice *dice, struct gemm *gemm, int64_t type)
{
    gemm->vector = roll(dice, 4) == 0;
    gemm->m = roll_number(dice, 1 + roll(dice, 20));
    gemm->n = roll_number(dice, gemm->vector ? 1 : 1 + roll(dice, 20));
    gemm->k = roll_number(dice, 1 + roll(dice, 20));
    gemm->batch = roll_number(dice, 1 + roll(dice, 3));
    gemm->batching = roll_any(dice, 3);
    gemm->scale_type = roll_enum(dice, TYPE_COUNT, roll(dice, 2) ? TYPE_NONE : type);
    gemm->device_scalars = roll(dice, 2);
    for (enum operand operand = OPERAND_A; operand <= OPERAND_C; operand++)
        roll_matrix(dice, gemm, operand, type);
    if (roll(dice, 2))
        roll_matrix(dice, gemm, OPERAND_ADDEND, type);
}

static inline void roll_tensor(struct dice *dice, struct tensor *tensor, const int64_t *dims, int64_t rank,
                               int64_t type)
{
    tensor->type = roll_enum(dice, TYPE_COUNT, type);
    tensor->rank = is_absurd(dice) ? roll(dice, TENSOR_MAX_RANK + 1) : rank;
    for (int i = 0; i < tensor->rank; i++)
        tensor->dims[i] = roll_number(dice, dims[i]);
    tensor_pack(tensor, roll(dice, 2));
    bool is_broadcast = is_absurd(dice);
    for (int i = 0; i < tensor->rank; i++)
        tensor->strides[i] = is_broadcast ? 0 : roll_number(dice, tensor->strides[i]);
}

static inline void roll_conv(struct dice *dice, struct conv *conv, int64_t type)
{
    conv->direction = roll_any(dice, 3);
    conv->flip = roll_any(dice, 2);
    conv->groups = roll_number(dice, 1 + roll(dice, 2));
    conv->spatial_rank = is_absurd(dice) ? roll(dice, CONV_MAX_SPATIAL + 1) : 1 + roll(dice, 3);
    int64_t channels = roll_number(dice, 1 + roll(dice, 3));
    int64_t x[TENSOR_MAX_RANK] = {roll_number(dice, 2), saturated_product(channels, conv->groups)};
    int64_t w[TENSOR_MAX_RANK] = {saturated_product(roll_number(dice, 2), conv->groups), channels};
    int64_t y[TENSOR_MAX_RANK] = {x[0], w[0]};
    for (int axis = 0; axis < conv->spatial_rank; axis++) {
        conv->pad[axis] = roll_number(dice, roll(dice, 2));
        conv->pad_end[axis] = roll_number(dice, conv->pad[axis]);
        conv->stride[axis] = roll_number(dice, 1 + roll(dice, 2));
        conv->dilation[axis] = roll_number(dice, 1 + roll(dice, 2));
        x[axis + 2] = 3 + roll(dice, 3);
        w[axis + 2] = 1 + roll(dice, 2);
    }
    roll_tensor(dice, &conv->x, x, conv->spatial_rank + 2, type);
    roll_tensor(dice, &conv->w, w, conv->spatial_rank + 2, type);
    for (int axis = 0; axis < conv->spatial_rank; axis++)
        y[axis + 2] = conv_output_size(conv, axis);
    roll_tensor(dice, &conv->y, y, conv->spatial_rank + 2, type);
    if (roll(dice, 4) == 0)
        roll_tensor(dice, &conv->addend, y, conv->spatial_rank + 2, type);
}

static inline void roll_copy(struct dice *dice, struct copy *copy)
{
    copy->kind = roll_any(dice, COPY_PEER + 1);
    copy->width = roll_number(dice, 1 + roll(dice, 100));
    copy->height = roll_number(dice, 1 + roll(dice, 3));
    copy->depth = roll_number(dice, 1 + roll(dice, 2));
    copy->source_pitch = roll_number(dice, copy->width);
    copy->destination_pitch = roll_number(dice, saturated_sum(copy->width, roll(dice, 2)));
    copy->source_rows = roll_number(dice, copy->height);
    copy->destination_rows = roll_number(dice, saturated_sum(copy->height, roll(dice, 2)));
    copy->count = roll_number(dice, 1);
}

static inline void roll_computation(struct dice *dice, struct call *call)
{
    int64_t type = 1 + roll(dice, TYPE_COUNT - 1);
    call->compute = roll_enum(dice, TYPE_COUNT, type_usual_compute(type));
    call->math = roll_any(dice, MATH_EMULATED + 1);
    call->algo = roll_number(dice, ALGO_DEFAULT);
    call->workspace = roll_number(dice, 0);
    call->bias = roll_enum(dice, TYPE_COUNT, roll(dice, 4) ? TYPE_NONE : type);
    call->activation = roll_any(dice, ACTIVATION_GELU + 1);
    if (call->kind == CALL_GEMM)
        roll_gemm(dice, &call->gemm, type);
    else
        roll_conv(dice, &call->conv, type);
}

static inline void roll_call(uint64_t seed, struct call *call)
{
    static const int absurdities[] = {0, 2, 5, 10, 40, 100};
    static const enum call_kind kinds[] = {CALL_GEMM, CALL_GEMM, CALL_CONV,   CALL_CONV,
                                           CALL_CONV, CALL_COPY, CALL_LAUNCH, CALL_OTHER};
    struct dice dice = {hash_mix(seed, 0), absurdities[seed % COUNT_OF(absurdities)]};
    call_init(call, kinds[roll(&dice, COUNT_OF(kinds))]);
    if (call->kind == CALL_GEMM || call->kind == CALL_CONV)
        roll_computation(&dice, call);
    else if (call->kind == CALL_COPY)
        roll_copy(&dice, &call->copy);
    else if (call->kind == CALL_LAUNCH)
        roll_string(&dice, call->kernel, sizeof call->kernel);
    else
        call->bytes = roll_number(&dice, 0);
    if (is_absurd(&dice) && roll(&dice, 2))
        roll_string(&dice, call->unmodelled, sizeof call->unmodelled);
}

#endif
