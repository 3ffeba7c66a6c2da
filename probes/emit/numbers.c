#include "probes/emit/numbers.h"

#include <inttypes.h>
#include <math.h>

#include "probes/emit/sum.h"
#include "probes/numbers/bound.h"
#include "probes/numbers/overlap.h"
#include "probes/reference/product.h"
#include "probes/replay/operands.h"

/* Some seconds, in a program that was built without optimisation. */
#define TERMS_MAX ((int64_t)1 << 27)
#define BUFFER_MAX ((int64_t)2 << 30)
#define CONV_ALGORITHMS 8

static const enum operand arrays[] = {OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_ADDEND, OPERAND_BIAS};

/* numbers_generate, which a test holds this to. */
static const char level_source[] =
    "/* Each element is one of %d small numbers, picked by its position. */\n"
    "static int level(uint64_t seed, long long element, long long part)\n"
    "{\n"
    "    uint64_t hash = element %% %d;\n"
    "    for (int round = 0; round < 2; round++) {\n"
    "        __uint128_t product = (__uint128_t)(hash ^ seed ^ 0x6a09e667f3bcc909) * 0x9e3779b97f4a7c15;\n"
    "        hash = (uint64_t)product ^ (uint64_t)(product >> 64);\n"
    "    }\n"
    "    return (int)((hash >> 16 * part & 0xffff) * %d >> 16);\n"
    "}\n\n"
    "static char *fill(char *memory, size_t bytes, int seed, const uint64_t *levels, int width, int parts)\n"
    "{\n"
    "    char *data = on_host(bytes);\n"
    "    for (size_t i = 0; i < bytes / width; i++)\n"
    "        memcpy(data + i * width, &levels[level(seed, i / parts, i %% parts)], width);\n"
    "    CHECK(cudaMemcpy, memory, data, bytes, cudaMemcpyHostToDevice);\n"
    "    free(data);\n"
    "    return memory;\n"
    "}\n\n";

/* Its largest exponent decodes as a large number, which is as wrong as NaN or Inf. */
static const char widen_source[] = "static double widen(int bits) /* from %s */\n"
                                   "{\n"
                                   "    int exponent = bits >> %d & %d;\n"
                                   "    double value = ((bits & %d) + (exponent ? %d : 0)) * %.17g;\n"
                                   "    while (exponent-- > 1)\n"
                                   "        value *= 2;\n"
                                   "    return bits >> %d ? -value : value;\n"
                                   "}\n\n";

static const char gelu_source[] =
    "static double gelu(double x) /* with exp by squaring, to need no libm */\n"
    "{\n"
    "    if (fabs(x) > 8)\n"
    "        return x > 0 ? x : 0;\n"
    "    double power = 1 - 1.5957691216 * (x + 0.044715 * x * x * x) / (1 << 24);\n"
    "    for (int i = 0; i < 24; i++)\n"
    "        power *= power;\n"
    "    return x / (1 + power);\n"
    "}\n\n";

static const char verdict_source[] =
    "        largest = size > largest ? size : largest;\n"
    "        if (excess > worst) {\n"
    "            worst = excess;\n"
    "            snprintf(message, sizeof message, \"number %lld is %.9g, not %.9g\", at, found, sum);\n"
    "        }\n"
    "    }\n"
    "    if (worst > of_largest * largest) {\n"
    "        printf(\"wrong result: %s\\n\", message);\n"
    "        exit(1);\n"
    "    }\n"
    "    free(data);\n"
    "}\n\n";

/* How the program holds one part of a result. Those that C lacks have their fields' widths. */
static const struct storage {
    const char *type;
    int exponent_bits, mantissa_bits;
} storages[TYPE_COUNT] = {
    [TYPE_F16] = {"uint16_t", 5, 10},   [TYPE_BF16] = {"uint16_t", 8, 7},   [TYPE_F32] = {"float", 0, 0},
    [TYPE_F64] = {"double", 0, 0},      [TYPE_I8] = {"int8_t", 0, 0},       [TYPE_U8] = {"uint8_t", 0, 0},
    [TYPE_I32] = {"int32_t", 0, 0},     [TYPE_C32] = {"float", 0, 0},       [TYPE_C64] = {"double", 0, 0},
    [TYPE_F8_E4M3] = {"uint8_t", 4, 3}, [TYPE_F8_E5M2] = {"uint8_t", 5, 2},
};

static int parts_of(int64_t type)
{
    return type_is_complex(type) ? 2 : 1;
}

static int64_t type_of(const struct call *call, enum operand operand)
{
    return buffer_of(call, operand).type;
}

static bool refuse(struct text *why, const char *reason)
{
    text_add(why, reason);
    return false;
}

/* The program has no rule for an overflow, so none may be possible. */
static bool may_overflow(const struct call *call)
{
    struct written_sum sum;
    sum_write(call, &sum);
    double largest = (double)sum.terms.total;
    for (size_t i = 0; i < COUNT_OF(sum.factors); i++)
        largest *= numbers_level(type_of(call, sum.factors[i]), NUMBERS_LEVELS - 1);
    return largest + 2 > numbers_limit(type_of(call, call_result_operand(call))) ||
           (call->compute != TYPE_NONE && largest + 2 > numbers_limit(call->compute));
}

static struct error_bound bound_with(const struct call *call, int64_t algo)
{
    struct call chosen = *call;
    chosen.algo = algo;
    return bound_of(&chosen, 1);
}

bool emit_can_check_numbers(const struct plan *plan, struct text *why)
{
    const struct call *call = &plan->call;
    struct reference_request request = {.call = call};
    struct reference_result admission = {.outcome = REFERENCE_OK};
    struct reference_run run = {.request = &request, .call = call, .result = &admission};
    if (!product_lower(&run, &(struct product){0}))
        return refuse(why, admission.detail[0] ? admission.detail : "it does not compare a copy's bytes");
    if (overlap_find(&request, why) != OVERLAP_NONE)
        return false;
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        if (buffer_of(call, arrays[i]).size > BUFFER_MAX)
            return refuse(why, "an operand is larger than 2 GiB");
    struct error_bound tightest = bound_with(call, call->kind == CALL_CONV ? 0 : call->algo);
    if (bound_is_vacuous(&tightest))
        return refuse(why, "rounding in this type could explain any result");
    return !may_overflow(call) || refuse(why, "its sums could overflow this type");
}

static void print_levels(FILE *out, int64_t type)
{
    int column = fprintf(out, "static const uint64_t %s_levels[] = {", type_name(type));
    for (int level = 0; level < NUMBERS_LEVELS; level++) {
        uint64_t bits[2] = {0, 0};
        encode_number(type, (const double[]){numbers_level(type, level), 0}, (unsigned char *)bits);
        script_list_item(out, &column, level ? "," : "", spelled(0, "%#" PRIx64, bits[0]).text, 4);
    }
    fputs("};\n", out);
}

struct argument emit_fill_arguments(const struct call *call, enum operand operand)
{
    struct buffer buffer = buffer_of(call, operand);
    int parts = parts_of(buffer.type);
    return spelled(0, "%" PRId64 ", %d, %s_levels, %d, %d", buffer.size, GENERATED_SEED + operand,
                   type_name(buffer.type), (int)type_size(buffer.type) / parts, parts);
}

static void print_operand(FILE *out, const char *indent, const struct call *call,
                          const struct written_sum *sum, enum operand operand, const char *part)
{
    int64_t type = type_of(call, operand);
    double lowest = numbers_level(type, 0);
    fprintf(out, "%sdouble %s = %g + %g * level(%d, %s, %s);\n", indent, operand_label(call, operand), lowest,
            numbers_level(type, 1) - lowest, GENERATED_SEED + operand, sum->places[operand],
            type_is_complex(type) ? part : "0");
}

/* i * i is -1, and conjugation negates an imaginary part. */
static struct argument sign_of_term(const struct call *call)
{
    if (call->kind != CALL_GEMM || !type_is_complex(call->gemm.c.type))
        return spelled(0, "%s", "");
    const char *conjugate_a = call->gemm.a.transpose == TRANSPOSE_C ? " ^ a_part" : "";
    const char *conjugate_b = call->gemm.b.transpose == TRANSPOSE_C ? " ^ b_part" : "";
    return spelled(0, "((a_part & b_part)%s%s ? -1 : 1) * ", conjugate_a, conjugate_b);
}

static void print_terms(FILE *out, const struct call *call, const struct written_sum *sum)
{
    const char *left = operand_label(call, sum->factors[0]), *right = operand_label(call, sum->factors[1]);
    fprintf(out,
            "        double sum = 0, size = 0;\n"
            "        for (long long j = 0; j < %" PRId64 "; j++) {\n"
            "            long long %s;\n",
            sum->terms.total, sum->terms.indices);
    if (sum->derived[0])
        fprintf(out, "            long long %s;\n", sum->derived);
    if (sum->padding[0])
        fprintf(out, "            if (%s)\n                continue;\n", sum->padding);
    print_operand(out, "            ", call, sum, sum->factors[0], "a_part");
    print_operand(out, "            ", call, sum, sum->factors[1], "b_part");
    fprintf(out, "            sum += %s%s * %s, size += fabs(%s * %s);\n        }\n", sign_of_term(call).text,
            left, right, left, right);
}

static void print_epilogue(FILE *out, const struct call *call, const struct written_sum *sum)
{
    int64_t type = type_of(call, call_result_operand(call));
    for (enum operand operand = OPERAND_ADDEND; operand <= OPERAND_BIAS; operand++) {
        if (type_of(call, operand) == TYPE_NONE)
            continue;
        print_operand(out, "        ", call, sum, operand, "part");
        fprintf(out, "        sum += %s, size += fabs(%s);\n", operand_label(call, operand),
                operand_label(call, operand));
    }
    if (call->activation != ACTIVATION_NONE)
        fprintf(out, "        sum = %s;\n",
                call->activation == ACTIVATION_GELU ? "gelu(sum)" : "sum > 0 ? sum : 0");
    if (type == TYPE_I8 || type == TYPE_U8) {
        int least = type == TYPE_I8 ? INT8_MIN : 0, most = least + UINT8_MAX;
        fprintf(out, "        sum = sum < %d ? %d : sum > %d ? %d : sum;\n", least, least, most, most);
    }
}

static bool share_a_factor(int64_t a, int64_t b)
{
    for (int64_t rest; b; a = b, b = rest)
        rest = a % b;
    return a > 1;
}

static void print_sampling(FILE *out, const struct call *call, const struct written_sum *sum,
                           const struct mismatch *known)
{
    enum operand result = call_result_operand(call);
    int64_t step = saturated_product(sum->elements.total, sum->terms.total) / TERMS_MAX + 1;
    if (step == 1)
        return;
    /* So that the sample visits every row and column. */
    while (share_a_factor(step, sum->elements.total))
        step++;
    fprintf(out, "        if (i %% %" PRId64 " && i != %" PRId64, step, sum->elements.total - 1);
    if (known)
        fprintf(out, " && at%s != %" PRId64, type_is_complex(type_of(call, result)) ? " / 2" : "",
                sum_batch_start(call, result, known->batch) + known->offset);
    fputs(") /* a sample, to save time */\n            continue;\n", out);
}

static void print_check(FILE *out, const struct call *call, const struct mismatch *known)
{
    enum operand result = call_result_operand(call);
    struct buffer buffer = buffer_of(call, result);
    const struct storage *storage = &storages[buffer.type];
    struct error_bound bound = bound_of(call, 1);
    struct written_sum sum;
    sum_write(call, &sum);
    fprintf(
        out,
        "/* Rounding may move a number by a share of its terms' size, and in an FFT or Winograd algorithm by\n"
        " * a share of the largest such size. */\n"
        "static void check_result(const char *result, double of_largest)\n{\n"
        "    %s *data = (%s *)on_host(%" PRId64 ");\n"
        "    double worst = 0, largest = 0;\n"
        "    char message[100] = \"\";\n"
        "    CHECK(cudaMemcpy, data, result, %" PRId64 ", cudaMemcpyDeviceToHost);\n"
        "    for (long long i = 0; i < %" PRId64 "; i++) {\n"
        "        long long %s;\n",
        storage->type, storage->type, buffer.size, buffer.size, sum.elements.total, sum.elements.indices);
    fprintf(out,
            type_is_complex(buffer.type) ? "        long long at = (%s) * 2 + part;\n"
                                         : "        long long at = %s;\n",
            sum.places[result]);
    print_sampling(out, call, &sum, known);
    print_terms(out, call, &sum);
    print_epilogue(out, call, &sum);
    fprintf(out,
            "        double found = %s, rounding = %.9g * size + %.9g * fabs(sum) + %.9g;\n"
            "        double excess = found != found ? HUGE_VAL : fabs(found - sum) - rounding;\n%s",
            storage->exponent_bits ? "widen(data[at])" : "data[at]", bound.of_sum * (1 + bound.of_result),
            bound.of_result, bound.absolute, verdict_source);
}

static void print_widening(FILE *out, int64_t type)
{
    int exponent = storages[type].exponent_bits, mantissa = storages[type].mantissa_bits;
    if (exponent)
        fprintf(out, widen_source, type_name(type), mantissa, (1 << exponent) - 1, (1 << mantissa) - 1,
                1 << mantissa, ldexp(1, 2 - (1 << (exponent - 1)) - mantissa), exponent + mantissa);
}

void emit_number_helpers(FILE *out, const struct call *call, const struct mismatch *known)
{
    bool is_printed[TYPE_COUNT] = {[TYPE_NONE] = true};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        int64_t type = arrays[i] == call_result_operand(call) ? TYPE_NONE : type_of(call, arrays[i]);
        if (!is_printed[type])
            print_levels(out, type);
        is_printed[type] = true;
    }
    fputc('\n', out);
    fprintf(out, level_source, NUMBERS_LEVELS, GENERATED_PERIOD, NUMBERS_LEVELS);
    print_widening(out, type_of(call, call_result_operand(call)));
    fputs(call->activation == ACTIVATION_GELU ? gelu_source : "", out);
    print_check(out, call, known);
}

static double share_of_largest(const struct call *call, int64_t algo)
{
    struct error_bound bound = bound_with(call, algo);
    return bound.of_largest * (1 + bound.of_result);
}

void emit_number_check(struct script *script)
{
    const struct call *call = &script->plan->call;
    char buffer[256];
    struct text direct = TEXT_OVER(buffer);
    /* cuDNN chooses when the program runs. */
    for (int algo = 0; script->algo.variable && algo < CONV_ALGORITHMS; algo++)
        if (share_of_largest(call, algo) == 0)
            text_printf(&direct, "%s%s == %d", direct.length ? " || " : "", script->algo.text, algo);
    if (direct.length)
        text_add(&direct, " ? 0 : ");
    int64_t algo = script->algo.variable ? ALGO_DEFAULT : (int64_t)script->algo.value;
    script_line(script, "check_result(result, %s%.9g);", buffer, share_of_largest(call, algo));
}
