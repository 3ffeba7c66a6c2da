/* The call describes a computation, but in types, a layout or at addresses that the library does not take. */
#include <string.h>

#include "verdict/rules/rules.h"
#include "verdict/tables/tables.h"

#define WORKSPACE_ALIGNMENT 256
#define VECTOR_ALIGNMENT 16

static int64_t input_type(const struct call *model)
{
    return model->kind == CALL_GEMM ? model->gemm.a.type : model->conv.x.type;
}

static bool is_refused_computation(const struct triage *triage)
{
    return is_refusal(triage) && is_computation(triage->model) && triage->class != CLASS_DESCRIBE;
}

static const struct need {
    int64_t type;
    bool is_accumulator;
    int capability;
    struct version cublas, cudnn;
    enum confidence confidence; /* `confirmed` where NVIDIA's manuals give the capability */
} needs[] = {
    {TYPE_F8_E4M3, false, 89, {11, 11, 0}, {8, 0, 0}, CONFIRMED},
    {TYPE_F8_E5M2, false, 89, {11, 11, 0}, {8, 0, 0}, CONFIRMED},
    {TYPE_F16, true, 53, {0, 0, 0}, {0, 0, 0}, CONFIRMED},
    {TYPE_F16, false, 50, {0, 0, 0}, {0, 0, 0}, LIKELY},
    {TYPE_BF16, false, 80, {11, 0, 0}, {8, 0, 0}, LIKELY},
    {TYPE_I32, true, 61, {0, 0, 0}, {0, 0, 0}, LIKELY},
};

static bool blame_need(const struct triage *triage, const struct need *need)
{
    int64_t capability = gpu_capability(triage);
    struct version version = library_version(triage, triage->call->shape);
    struct version least = triage->library == LIBRARY_CUDNN ? need->cudnn : need->cublas;
    const char *type = type_name(need->type == TYPE_I32 ? TYPE_I8 : need->type);
    if (capability && capability < need->capability) {
        BECAUSE(triage, "type-capability",
                "%s arithmetic needs a GPU of sm_%d or later, and this one is sm_%" PRId64, type,
                need->capability, capability);
        return conclude(triage, CAUSE_TYPE_UNSUPPORTED, BLAME_CULPRIT, need->confidence);
    }
    if (version.major <= 0 || version_compare(version, least) >= 0)
        return false;
    BECAUSE(triage, "type-release", "%s arithmetic needs %s %d.%d or later", type,
            library_title(triage->library), least.major, least.minor);
    return conclude(triage, CAUSE_TYPE_UNSUPPORTED, BLAME_CULPRIT, LIKELY);
}

/* It comes before the argument rules, since mending an argument would not help. */
bool rule_type_needs_newer_versions(const struct triage *triage)
{
    if (triage->status.meaning != MEANING_NOT_SUPPORTED || !is_computation(triage->model))
        return false;
    for (const struct need *need = needs; need < needs + COUNT_OF(needs); need++)
        if (need->type == (need->is_accumulator ? triage->model->compute : input_type(triage->model)) &&
            blame_need(triage, need))
            return true;
    return false;
}

static const char *gemm_type_fault(const struct triage *triage)
{
    const struct call *model = triage->model;
    const struct gemm *gemm = &model->gemm;
    bool is_fast = model->math == MATH_FAST_F16 || model->math == MATH_FAST_BF16 || model->math == MATH_TF32;
    if (IS_FOREIGN(gemm->a.type) || IS_FOREIGN(gemm->b.type) || IS_FOREIGN(gemm->c.type) ||
        IS_FOREIGN(model->compute))
        return "one of the call's number types is none of those that products commonly take";
    if (!is_lt_call(triage) && (type_is_fp8(gemm->a.type) || gemm->c.type == TYPE_I8))
        return "only cuBLASLt multiplies FP8 or gives 8-bit results, and this call is cuBLAS's";
    const struct function *function = triage->call->shape->function;
    if (is_fast && function && function_takes(function, "typea") &&
        (gemm->a.type == TYPE_I8 || gemm->a.type == TYPE_F64))
        return "the fast compute types are for f32 inputs";
    if (gemm->scale_type == TYPE_NONE || gemm->scale_type == model->compute ||
        type_is_complex(gemm->scale_type) || gemm->c.type == TYPE_I8)
        return NULL;
    return "the type of alpha and beta is not the one that goes with the compute type";
}

static const char *conv_type_fault(const struct triage *triage)
{
    const struct conv *conv = &triage->model->conv;
    int64_t data = conv->x.type, compute = triage->model->compute;
    if (is_backend_call(triage) || !type_size(data) || !type_size(compute))
        return NULL;
    if (compute != type_usual_compute(data) && !(data == TYPE_F16 && compute == TYPE_F16))
        return "the convolution's compute type is not one that cuDNN pairs with its data's type";
    if (data == TYPE_I8 && conv->direction != CONV_FORWARD)
        return "cuDNN has no gradients in int8";
    bool agree =
        conv->w.type == data && (conv->y.type == data || (data == TYPE_I8 && conv->y.type == TYPE_F32));
    return agree || data == TYPE_U8 ? NULL : "the input, filter and output do not all have the same type";
}

bool rule_type_not_offered(const struct triage *triage)
{
    bool is_known = !triage->model->unmodelled[0] || strcmp(triage->model->unmodelled, "unknown-type") == 0;
    if (!is_refused_computation(triage) || !is_known)
        return false;
    const char *fault = triage->model->kind == CALL_GEMM ? gemm_type_fault(triage) : conv_type_fault(triage);
    if (!fault)
        return false;
    BECAUSE(triage, "type-not-offered", "%s", fault);
    return conclude(triage, CAUSE_TYPE_UNSUPPORTED, BLAME_CULPRIT,
                    triage->model->unmodelled[0] ? POSSIBLE : LIKELY);
}

/* "TN", in column order. */
static bool both_run_along_k(const struct gemm *gemm)
{
    return (gemm->a.transpose != TRANSPOSE_N) != (gemm->a.row_major == 1) &&
           (gemm->b.transpose == TRANSPOSE_N) != (gemm->b.row_major == 1);
}

static bool blame_layout(const struct triage *triage, enum confidence confidence, const char *text)
{
    BECAUSE(triage, "layout-rule", "%s", text);
    return conclude(triage, CAUSE_LAYOUT_UNSUPPORTED, BLAME_CULPRIT, confidence);
}

static bool blame_lt_layout(const struct triage *triage)
{
    const struct call *model = triage->model;
    const struct gemm *gemm = &model->gemm;
    int64_t family = gpu_capability(triage) / 10;
    if (type_is_fp8(gemm->a.type) && !both_run_along_k(gemm) && family != 10 && family != 11)
        return blame_layout(triage, family ? CONFIRMED : POSSIBLE,
                            "on this GPU an FP8 product needs A transposed and B not transposed (\"TN\")");
    if (gemm->c.row_major == 1 && (model->bias || model->activation))
        return blame_layout(
            triage, CONFIRMED,
            "a bias or an activation needs the result in column order, and it is in row order");
    if (gemm->addend.type != TYPE_NONE && gemm->addend.row_major != gemm->c.row_major)
        return blame_layout(triage, CONFIRMED,
                            "C and D must be in the same order, and one is by rows and the other by columns");
    if (strcmp(model->unmodelled, "tiled-layout") == 0)
        return blame_layout(triage, POSSIBLE,
                            "an operand has a tiled layout, which few GPUs and types support");
    return false;
}

bool rule_layout_unsupported(const struct triage *triage)
{
    if (!is_refused_computation(triage) || text_starts_with(triage->model->unmodelled, "unknown"))
        return false;
    if (is_lt_call(triage))
        return blame_lt_layout(triage);
    int64_t rank = triage->model->conv.x.rank;
    return triage->model->kind == CALL_CONV && !is_backend_call(triage) && !triage->model->unmodelled[0] &&
           rank != 4 && rank != 5 &&
           blame_layout(triage, LIKELY,
                        "cuDNN convolves tensors of 4 or 5 dimensions only; give a 1-D signal a height of 1");
}

static bool blame_multiple(const struct triage *triage, const char *what, int64_t value, int multiple,
                           enum confidence confidence)
{
    if (value % multiple == 0)
        return false;
    BECAUSE(triage, "size-multiple", "%s is %" PRId64 ", and with %s inputs it %s be a multiple of %d", what,
            value, type_name(input_type(triage->model)), confidence == POSSIBLE ? "may have to" : "must",
            multiple);
    return conclude(triage, CAUSE_MISALIGNED, BLAME_CULPRIT, confidence);
}

static bool blame_address(const struct triage *triage, enum operand operand, int alignment,
                          const char *needer, enum confidence confidence)
{
    int64_t address = fact_at(triage->facts, FACT_OPERAND_ADDRESS, operand);
    if (address == FACT_UNKNOWN || address % alignment == 0)
        return false;
    BECAUSE(triage, "address-multiple", "%s (0x%" PRIx64 ") is not at a multiple of %d bytes, as %s",
            call_operand_name(triage->model, operand), address, alignment, needer);
    return conclude(triage, CAUSE_MISALIGNED, BLAME_CULPRIT, confidence);
}

static bool blame_addresses(const struct triage *triage, enum operand last, int alignment, const char *needer,
                            enum confidence confidence)
{
    if (triage->model->kind == CALL_GEMM && triage->model->gemm.batching == BATCHING_POINTERS)
        return false;
    for (enum operand operand = OPERAND_A; operand <= last; operand++)
        if (blame_address(triage, operand, alignment, needer, confidence))
            return true;
    return false;
}

bool blame_unaligned_operand(const struct triage *triage)
{
    return blame_addresses(triage, OPERAND_C, VECTOR_ALIGNMENT, "the fast algorithms require", LIKELY);
}

static bool blame_gemm_alignment(const struct triage *triage)
{
    const struct gemm *gemm = &triage->model->gemm;
    if (is_lt_call(triage) && triage->model->workspace > 0 &&
        blame_address(triage, OPERAND_WORKSPACE, WORKSPACE_ALIGNMENT, "cuBLASLt requires", LIKELY))
        return true;
    if (type_is_fp8(gemm->a.type))
        return blame_addresses(triage, OPERAND_C, VECTOR_ALIGNMENT, "FP8 requires", CONFIRMED) ||
               (type_size(gemm->c.type) &&
                blame_multiple(triage, "m", gemm->m, VECTOR_ALIGNMENT / (int)type_size(gemm->c.type),
                               LIKELY));
    if (gemm->a.type != TYPE_I8 || triage->model->compute != TYPE_I32)
        return false;
    /* The manual asks this of m and k for the tensor kernels, and newer GPUs have no others. */
    return blame_addresses(triage, OPERAND_B, 4, "int8 requires", CONFIRMED) ||
           blame_multiple(triage, "m", gemm->m, 4, LIKELY) || blame_multiple(triage, "k", gemm->k, 4, LIKELY);
}

bool rule_misaligned(const struct triage *triage)
{
    const struct conv *conv = &triage->model->conv;
    if (triage->class == CLASS_SETTER && triage->library == LIBRARY_CUBLAS && is_refusal(triage))
        return blame_address(triage, OPERAND_WORKSPACE, WORKSPACE_ALIGNMENT, "cuBLAS requires", LIKELY);
    if (!is_refused_computation(triage) || triage->model->unmodelled[0])
        return false;
    if (triage->model->kind == CALL_GEMM)
        return blame_gemm_alignment(triage);
    return conv->x.type == TYPE_I8 && !is_backend_call(triage) &&
           (blame_multiple(triage, "the number of input channels", conv->x.dims[1], 4, LIKELY) ||
            blame_multiple(triage, "the number of filters", conv->w.dims[0], 4, LIKELY));
}

/* An algorithm is chosen before the addresses are known, on the promise that they are well aligned. */
bool rule_address_suits_no_algorithm(const struct triage *triage)
{
    if (triage->status.meaning != MEANING_NOT_SUPPORTED || !is_computation(triage->model))
        return false;
    if ((is_lt_call(triage) || is_backend_call(triage)) && blame_unaligned_operand(triage))
        return true;
    const struct gemm *gemm = &triage->model->gemm;
    if (triage->model->kind != CALL_GEMM || gemm->a.type != TYPE_I8)
        return false;
    if (is_lt_call(triage) && !both_run_along_k(gemm))
        return blame_layout(triage, POSSIBLE,
                            "the fast int8 kernels need A transposed and B not transposed (\"TN\")");
    return blame_multiple(triage, "m", gemm->m, 16, POSSIBLE) ||
           blame_multiple(triage, "k", gemm->k, 16, POSSIBLE);
}
