/* The checker of CUTRIAGE_VERIFY, against an emulated GPU that is right or wrong in known ways. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>

#include "probes/numbers/verify.h"
#include "record/call/spec.h"
#include "test/reference/emulated_gpu.h"

/* AddressSanitizer poisons the reference's large caches on every call, so its build takes the first seeds. */
#ifdef __SANITIZE_ADDRESS__
enum { GEMMS = 800, CONVOLUTIONS = 150 };
#else
enum { GEMMS = 10000, CONVOLUTIONS = 1500 };
#endif
enum { ROOM = 1 << 14, DROPPED_TILE = 16 };
enum spread { CENTRED, POSITIVE, WIDE, WITH_OUTLIERS, TINY, SPREAD_COUNT };
enum fault { NO_FAULT, WRONG_LAST_BATCH, DROPPED_K, TRANSPOSED, LOST_BIAS, FAULT_COUNT };

static const struct precision {
    const char *keys;
    const struct format *stored, *factors, *sums;
} precisions[] = {
    {"type=f32", &F32, &F32, &F32},
    {"type=f32 math=tf32", &F32, &TF32, &F32},
    {"type=f32 math=fast-f16", &F32, &F16, &F32},
    {"type=f32 math=fast-bf16", &F32, &BF16, &F32},
    {"type=f64", &F64, &F64, &F64},
    {"type=f16 compute=f32", &F16, &F16, &F32},
    {"type=bf16 compute=f32", &BF16, &BF16, &F32},
    {"type=f16 compute=f16", &F16, &F16, &F16},
};

static struct operand_data {
    double values[ROOM];
    uint64_t stored[ROOM];
} operands[OPERAND_BETA + 1];
static uint64_t output[16 * ROOM];
static char facts[CHECK_FACTS_SIZE];

static int below(int limit)
{
    return (int)(lrand48() % limit);
}

static double draw(enum spread spread)
{
    double centred = drand48() + drand48() + drand48() - 1.5;
    if (spread == WIDE || spread == TINY)
        return ldexp(centred, spread == WIDE ? below(12) - 9 : -8 - below(12));
    return spread == POSITIVE ? drand48() : spread == WITH_OUTLIERS && !below(200) ? 100 * centred : centred;
}

static void set(enum operand operand, int index, double value, struct format format)
{
    operands[operand].values[index] = nearest(value, format);
    store(operands[operand].stored, index, operands[operand].values[index], format);
}

static void fill(enum operand operand, int count, enum spread spread, struct format format)
{
    for (int i = 0; i < count; i++)
        set(operand, i, draw(spread), format);
}

/* With a context, C is read as the call left it. */
static bool read_memory(void *context, enum memory_space space, uint64_t address, void *buffer, size_t size)
{
    uint64_t offset = address - (uintptr_t)operands[OPERAND_C].stored;
    memcpy(buffer, context && space == SPACE_DEVICE ? (char *)context + offset : (char *)address, size);
    return true;
}

static enum check verify(const char *spec)
{
    static const struct memory_reader before = {read_memory, NULL}, after = {read_memory, output};
    static struct check_order order;
    struct text text = TEXT_OVER(facts);
    if (!spec_parse(spec, &order.call, &text))
        fail_msg("%s: %s", spec, facts);
    for (enum operand operand = 0; operand <= OPERAND_BETA; operand++)
        order.addresses[operand] = (uintptr_t)operands[operand].stored;
    return verify_probe(&text, &(struct verify_request){&order, &before, &after, 600});
}

struct product {
    const struct precision *precision;
    int m, n, k, batch;
    double alpha, beta;
    bool has_bias, truncates, flushes;
    int split;
    enum fault fault;
};

static void fill_product(const struct product *p, enum spread spread)
{
    struct format stored = *p->precision->stored;
    fill(OPERAND_A, p->batch * p->m * p->k, spread, stored);
    fill(OPERAND_B, p->batch * p->n * p->k, spread, stored);
    fill(OPERAND_C, p->batch * p->m * p->n, spread, stored);
    fill(OPERAND_BIAS, p->m, spread, stored);
}

/* A is transposed, so that both factors of a sum lie in a line. */
static enum check multiply_and_verify(const struct product *p)
{
    const struct precision *precision = p->precision;
    struct adder adder = {*precision->factors, *precision->sums, *precision->stored,
                          p->truncates,        p->flushes,       p->split};
    /* Tensor cores take subnormal halves as they are. */
    adder.flushes &= precision->stored != &F16;
    set(OPERAND_ALPHA, 0, p->alpha, adder.sums);
    set(OPERAND_BETA, 0, p->beta, adder.sums);
    for (int i = 0; i < p->batch * p->m * p->n; i++) {
        int row = i % p->m, column = i / p->m % p->n, batch = i / p->m / p->n;
        int line_of_a = (batch * p->m + row) * p->k, line_of_b = (batch * p->n + column) * p->k;
        double sum =
            add_up(&adder, operands[OPERAND_A].values + line_of_a, operands[OPERAND_B].values + line_of_b,
                   p->k - (p->fault == DROPPED_K ? DROPPED_TILE : 0));
        double value = rounded(operands[OPERAND_ALPHA].values[0] * sum, adder.sums, p->truncates, false);
        if (p->beta != 0)
            value =
                nearest(value + operands[OPERAND_BETA].values[0] * operands[OPERAND_C].values[i], adder.sums);
        if (p->has_bias && p->fault != LOST_BIAS)
            value = nearest(value + operands[OPERAND_BIAS].values[row], adder.sums);
        if (p->fault == WRONG_LAST_BATCH && batch == p->batch - 1)
            value = 0;
        store(output, p->fault == TRANSPOSED ? (batch * p->m + row) * p->n + column : i,
              nearest(value, adder.result), adder.result);
    }
    char spec[256];
    snprintf(spec, sizeof spec, "gemm m=%d n=%d k=%d batch=%d transa=t %s%s%s", p->m, p->n, p->k, p->batch,
             precision->keys, p->has_bias ? " bias=" : "",
             p->has_bias ? type_name(size_of(adder.result) == 8   ? TYPE_F64
                                     : size_of(adder.result) == 4 ? TYPE_F32
                                     : precision->stored == &F16  ? TYPE_F16
                                                                  : TYPE_BF16)
                         : "");
    return verify(spec);
}

static void correct_products_raise_no_alarm(void **state)
{
    (void)state;
    int agreed[COUNT_OF(precisions)] = {0}, total = 0;
    for (int seed = 0; seed < GEMMS; seed++) {
        srand48(seed);
        struct product p = {&precisions[seed % COUNT_OF(precisions)], .alpha = 1};
        p.k = 1 + below(2 << below(12));
        p.m = 1 + below(p.k > 256 ? 2 : 9);
        p.n = 1 + below(p.k > 256 ? 2 : 9);
        p.batch = 1 + below(2);
        p.alpha = below(2) ? 1 : draw(CENTRED);
        p.beta = below(2) ? 0 : draw(CENTRED);
        p.has_bias = !below(3);
        p.truncates = below(2);
        p.flushes = below(2);
        p.split = below(2) ? 0 : 32 << below(4);
        fill_product(&p, below(SPREAD_COUNT));
        enum check outcome = multiply_and_verify(&p);
        if (outcome != CHECK_AGREED && outcome != CHECK_TOO_LOOSE)
            fail_msg("seed %d, %s, k=%d, split %d: outcome %d\n%s", seed, p.precision->keys, p.k, p.split,
                     outcome, facts);
        agreed[seed % COUNT_OF(precisions)] += outcome == CHECK_AGREED;
        total += outcome == CHECK_AGREED;
    }
    print_message("%d of %d agreed, and the bound was too loose for the rest\n", total, GEMMS);
    /* A checker that calls everything too loose raises no alarm either. Sums in f16 often are. */
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        assert_in_range(agreed[i], GEMMS / COUNT_OF(precisions) / (precisions[i].sums == &F16 ? 3 : 2),
                        GEMMS);
}

static void correct_transforms_raise_no_alarm(void **state)
{
    (void)state;
    const struct transform fft = fourier();
    int agreed = 0;
    for (int seed = 0; seed < CONVOLUTIONS; seed++) {
        srand48(seed);
        const struct precision *precision = &precisions[(int[]){0, 1, 5}[seed % 3]];
        bool is_fft = below(2);
        int channels = 1 + below(16), filters = 1 + below(4);
        enum spread spread = below(SPREAD_COUNT);
        fill(OPERAND_A, channels * TILE * TILE, spread, *precision->stored);
        fill(OPERAND_B, filters * channels * TAPS * TAPS, spread == TINY ? CENTRED : spread,
             *precision->stored);
        set(OPERAND_ALPHA, 0, 1, F32);
        set(OPERAND_BETA, 0, 0, F32);
        for (int filter = 0, start = 0; filter < filters; filter++, start += channels * TAPS * TAPS) {
            double y[OUTPUTS * OUTPUTS];
            convolve_by(is_fft ? &fft : &winograd, precision->factors == &F32 ? F32 : TF32, channels,
                        operands[OPERAND_A].values, operands[OPERAND_B].values + start, y);
            for (int i = 0; i < OUTPUTS * OUTPUTS; i++)
                store(output, filter * OUTPUTS * OUTPUTS + i, nearest(y[i], *precision->stored),
                      *precision->stored);
        }
        /* cuDNN needs no permission for TF32. */
        const char *keys[] = {"type=f32 math=pedantic", "type=f32", "type=f16 compute=f32"};
        char spec[256];
        snprintf(spec, sizeof spec, "conv x=1x%dx6x6 w=%dx%dx3x3 %s algo=%d", channels, filters, channels,
                 keys[seed % 3], is_fft ? 4 : 7);
        enum check outcome = verify(spec);
        if (outcome != CHECK_AGREED && outcome != CHECK_TOO_LOOSE)
            fail_msg("seed %d, %s: outcome %d\n%s", seed, spec, outcome, facts);
        agreed += outcome == CHECK_AGREED;
    }
    print_message("%d of %d agreed, and the bound was too loose for the rest\n", agreed, CONVOLUTIONS);
    assert_in_range(agreed, CONVOLUTIONS / 4, CONVOLUTIONS);
}

static void each_fault_is_caught_in_each_precision(void **state)
{
    (void)state;
    for (int seed = 0; seed < 400; seed++) {
        srand48(seed);
        struct product p = {
            &precisions[seed % COUNT_OF(precisions)], 12, 10, 48, 3, 1, 0.5, .has_bias = true};
        p.fault = 1 + seed / COUNT_OF(precisions) % (FAULT_COUNT - 1);
        p.k = p.precision->sums == &F16 ? 24 : p.k;
        fill_product(&p, CENTRED);
        if (multiply_and_verify(&p) != CHECK_WRONG)
            fail_msg("seed %d: fault %d passed in %s", seed, p.fault, p.precision->keys);
    }
}

static void a_loose_bound_is_not_called_agreement(void **state)
{
    (void)state;
    srand48(1);
    struct product half_sums = {&precisions[7], 4, 4, 512, 1, .alpha = 1};
    struct product long_sums = {&precisions[6], 4, 4, 4096, 1, .alpha = 1};
    fill_product(&half_sums, POSITIVE);
    assert_int_equal(multiply_and_verify(&half_sums), CHECK_TOO_LOOSE);
    fill_product(&long_sums, CENTRED);
    assert_int_equal(multiply_and_verify(&long_sums), CHECK_TOO_LOOSE);
}

static enum check verify_halves(struct product p, double a, double first_b, double last_b)
{
    for (int i = 0; i < p.k; i++) {
        set(OPERAND_A, i, a, *p.precision->stored);
        set(OPERAND_B, i, i < p.k / 2 ? first_b : last_b, *p.precision->stored);
    }
    p.m = p.n = p.batch = 1;
    return multiply_and_verify(&p);
}

static void an_overflow_is_not_a_wrong_result(void **state)
{
    (void)state;
    struct product half = {&precisions[5], .k = 128, .alpha = 1}, split = half;
    struct product scaled = {&precisions[7], .k = 16, .alpha = 0x1p-8};
    struct product converted = {&precisions[2], .k = 2, .alpha = 1};
    split.split = 64;
    assert_int_equal(verify_halves(half, 100, 100, 100), CHECK_OVERFLOWED);
    assert_non_null(strstr(facts, "verify.outcome overflow"));
    assert_int_equal(verify_halves(split, 100, 100, -100), CHECK_OVERFLOWED);
    assert_non_null(strstr(facts, "verify.outcome partial-overflow"));
    assert_int_equal(verify_halves(scaled, 100, 100, 100), CHECK_OVERFLOWED);
    assert_int_equal(verify_halves(converted, 1e5, 1e-3, 1e-3), CHECK_OVERFLOWED);
    assert_int_equal(verify_halves(half, 1, NAN, 1), CHECK_NOT_FINITE);
}

static void a_mask_of_infinities_hides_no_fault(void **state)
{
    (void)state;
    srand48(1);
    struct product p = {&precisions[0], 4, 4, 32, 2, 1, .beta = 1};
    fill_product(&p, CENTRED);
    set(OPERAND_C, 5, -INFINITY, F32);
    assert_int_equal(multiply_and_verify(&p), CHECK_SAMPLE_AGREED);
    p.fault = DROPPED_K;
    assert_int_equal(multiply_and_verify(&p), CHECK_WRONG);
}

static void one_wrong_number_shows_among_many_rounded_ones(void **state)
{
    (void)state;
    for (int i = 0; i < 2048; i++) {
        set(OPERAND_A, i, 1, F32);
        set(OPERAND_B, i, i % 2 ? -1 : 1, F32);
    }
    set(OPERAND_ALPHA, 0, 1, F32);
    set(OPERAND_BETA, 0, 0, F32);
    for (int i = 0; i < 1024 * 512; i++)
        store(output, i, i == 500 * 1024 + 7 ? 5 : 0x1p-12, F32);
    assert_int_equal(verify("gemm m=1024 n=512 k=2 type=f32 math=tf32"), CHECK_WRONG);
    assert_non_null(strstr(facts, "C[row 7, column 500] is 5,"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(correct_products_raise_no_alarm),
        cmocka_unit_test(correct_transforms_raise_no_alarm),
        cmocka_unit_test(each_fault_is_caught_in_each_precision),
        cmocka_unit_test(a_loose_bound_is_not_called_agreement),
        cmocka_unit_test(an_overflow_is_not_a_wrong_result),
        cmocka_unit_test(a_mask_of_infinities_hides_no_fault),
        cmocka_unit_test(one_wrong_number_shows_among_many_rounded_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
