#include "probes/numbers/bound.h"

#include <math.h>

#include "probes/reference/numbers.h"

/* Split-K may add its partial sums in the result's type, and does not say how many it makes. */
#define SHORTEST_SPLIT 64
#define MOST_SPLITS 32
#define TRANSFORM_GROWTH 256
#define FIRST_TENSOR_ALGO 99
#define LAST_TENSOR_ALGO 115
#define GELU_SLOPE 1.13
#define GELU_APPROXIMATION 0x1p-10

/* A whole unit in the last place, since tensor cores truncate. Integers are exact. */
static const struct {
    double epsilon, smallest_normal;
} formats[TYPE_COUNT] = {
    [TYPE_F16] = {0x1p-10, 0x1p-14},   [TYPE_BF16] = {0x1p-7, 0x1p-126},   [TYPE_F32] = {0x1p-23, 0x1p-126},
    [TYPE_C32] = {0x1p-23, 0x1p-126},  [TYPE_F64] = {0x1p-52, 0x1p-1022},  [TYPE_C64] = {0x1p-52, 0x1p-1022},
    [TYPE_F8_E4M3] = {0x1p-3, 0x1p-6}, [TYPE_F8_E5M2] = {0x1p-2, 0x1p-14},
};

static int64_t type_of(const struct call *call, enum operand operand)
{
    return call->kind == CALL_GEMM ? gemm_matrix(&call->gemm, operand)->type
                                   : conv_tensor(&call->conv, operand)->type;
}

static double terms_in_a_sum(const struct call *call)
{
    const struct conv *conv = &call->conv;
    if (call->kind == CALL_GEMM)
        return (double)call->gemm.k * (type_is_complex(call->gemm.c.type) ? 2 : 1);
    if (conv->direction == CONV_BACKWARD_FILTER)
        return (double)tensor_elements(&conv->y) / (double)conv->y.dims[1];
    double filter = (double)tensor_elements(&conv->w);
    return filter / (double)(conv->direction == CONV_FORWARD ? conv->w.dims[0] : conv->x.dims[1]);
}

/* cuBLAS's TENSOR_OP algorithms give the same leave as its tensor math mode. */
static bool asks_for_tensor_cores(const struct call *call)
{
    return call->kind == CALL_GEMM &&
           (call->math == MATH_TENSOR || (call->algo >= FIRST_TENSOR_ALGO && call->algo <= LAST_TENSOR_ALGO));
}

static bool may_become_f16(const struct call *call)
{
    return call->math == MATH_FAST_F16 || asks_for_tensor_cores(call);
}

static double input_epsilon(const struct call *call, int64_t input)
{
    if (call->math == MATH_EMULATED)
        return formats[input].epsilon;
    if ((input != TYPE_F32 && input != TYPE_C32) || call->math == MATH_PEDANTIC)
        return 0;
    if (call->math == MATH_FAST_BF16)
        return formats[TYPE_BF16].epsilon;
    /* cuDNN may use TF32 unless it is forbidden to. */
    bool may_narrow = call->math != MATH_DEFAULT || call->kind == CALL_CONV || asks_for_tensor_cores(call);
    return may_narrow ? formats[TYPE_F16].epsilon : 0;
}

/* FFT or Winograd. */
static bool may_transform(const struct call *call)
{
    if (call->kind != CALL_CONV)
        return false;
    int64_t direction = call->conv.direction, algo = call->algo;
    bool is_gemm = algo == 0 || algo == 1 || (algo == 2 && direction == CONV_FORWARD) ||
                   (algo == 3 && direction == CONV_BACKWARD_FILTER);
    return !is_gemm;
}

struct error_bound bound_of(const struct call *call, double alpha_magnitude)
{
    int64_t input = type_of(call, OPERAND_A), output = type_of(call, call_result_operand(call));
    int64_t accumulator = call->compute != TYPE_NONE ? call->compute : type_usual_compute(input);
    double terms = terms_in_a_sum(call), in = input_epsilon(call, input), out = formats[output].epsilon;
    double sum = type_is_fp8(input) ? 0x1p-13 : formats[accumulator].epsilon;
    /* Integer sums are exact, but they may be scaled as floats. */
    double scaling = sum ? 0 : 4 * formats[call_scalar_type(call)].epsilon;
    struct error_bound bound = {
        .of_sum = expm1(2 * log1p(in) + (2 * terms + 4) * log1p(sum)) + scaling,
        .of_result = out,
        .absolute = (terms * alpha_magnitude + 1) * formats[accumulator].smallest_normal +
                    formats[output].smallest_normal + (output == TYPE_I8 || output == TYPE_U8),
    };
    /* The reference errs as much. */
    if (accumulator == TYPE_F64)
        bound.of_sum *= 2;
    if (in && may_become_f16(call))
        bound.input_floor = formats[TYPE_F16].smallest_normal / bound.of_sum;
    /* Even one sum may be rounded to the result's type before the addend and the bias join it. */
    if (out > sum && sum) {
        bound.of_sum += fmin(ceil(terms / SHORTEST_SPLIT), MOST_SPLITS) * out;
        bound.estimated = terms > SHORTEST_SPLIT;
    }
    if (call->activation == ACTIVATION_GELU)
        bound.of_sum = bound.of_sum * GELU_SLOPE + GELU_APPROXIMATION;
    if (may_transform(call))
        bound.of_largest = TRANSFORM_GROWTH * fmax(fmax(in, formats[input].epsilon), sum);
    bound.estimated |= bound.of_largest > 0 || type_is_fp8(input);
    return bound;
}

double bound_at(const struct error_bound *bound, double result, double sum, double largest_sum)
{
    double error = (sum ? bound->of_sum * sum : 0) + bound->of_largest * largest_sum;
    return error + bound->of_result * (result + error) + bound->absolute;
}

int64_t bound_overflowing_type(const struct call *call, double factor, double sum)
{
    int64_t input = type_of(call, OPERAND_A), output = type_of(call, call_result_operand(call));
    int64_t accumulator = call->compute != TYPE_NONE ? call->compute : type_usual_compute(input);
    int64_t factors = input_epsilon(call, input) && may_become_f16(call) ? TYPE_F16 : input;
    double growth = may_transform(call) ? TRANSFORM_GROWTH : 1;
    if (factor * growth > numbers_limit(factors))
        return factors;
    /* The sums' own rounding may carry them over the limit. */
    sum *= growth * (1 + fmin(bound_of(call, 1).of_sum, 1));
    if (may_transform(call) && sum > numbers_limit(factors))
        return factors;
    if (sum > numbers_limit(accumulator))
        return accumulator;
    if (sum > numbers_limit(output))
        return output;
    return TYPE_NONE;
}

bool bound_is_vacuous(const struct error_bound *bound)
{
    return bound->of_sum + bound->of_largest >= 1;
}
