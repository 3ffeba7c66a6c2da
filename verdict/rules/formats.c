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

static bool is_refused_computation(const struct trial *trial)
{
    return is_refusal(trial) && is_computation(trial->model) && trial->class != CLASS_DESCRIBE;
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

static bool blame_need(const struct trial *trial, const struct need *need)
{
    int64_t capability = gpu_capability(trial);
    struct version version = library_version(trial, trial->call->shape);
    struct version least = trial->library == LIBRARY_CUDNN ? need->cudnn : need->cublas;
    const char *type = type_name(need->type == TYPE_I32 ? TYPE_I8 : need->type);
    if (capability && capability < need->capability) {
        BECAUSE(trial, "type-capability",
                "%s arithmetic needs a GPU of sm_%d or later, and this one is sm_%" PRId64, type,
                need->capability, capability);
        return conclude(trial, CAUSE_TYPE_UNSUPPORTED, BLAME_CULPRIT, need->confidence);
    }
    if (version.major <= 0 || version_compare(version, least) >= 0)
        return false;
    BECAUSE(trial, "type-release", "%s arithmetic needs %s %d.%d or later", type,
            library_title(trial->library), least.major, least.minor);
    return conclude(trial, CAUSE_TYPE_UNSUPPORTED, BLAME_CULPRIT, LIKELY);
}

/* It comes before the argument rules, since mending an argument would not help. */
bool rule_type_needs_newer_stack(const struct trial *trial)
{
    if (trial->status.meaning != MEANING_NOT_SUPPORTED || !is_computation(trial->model))
        return false;
    for (const struct need *need = needs; need < needs + COUNT_OF(needs); need++)
        if (need->type == (need->is_accumulator ? trial->model->compute : input_type(trial->model)) &&
            blame_need(trial, need))
            return true;
    return false;
}

static const char *gemm_type_fault(const struct trial *trial)
{
    const struct call *model = trial->model;
    const struct gemm *gemm = &model->gemm;
    bool is_fast = model->math == MATH_FAST_F16 || model->math == MATH_FAST_BF16 || model->math == MATH_TF32;
    if (IS_FOREIGN(gemm->a.type) || IS_FOREIGN(gemm->b.type) || IS_FOREIGN(gemm->c.type) ||
        IS_FOREIGN(model->compute))
        return "one of the call's number types is none of those that products commonly take";
    if (!is_lt_call(trial) && (type_is_fp8(gemm->a.type) || gemm->c.type == TYPE_I8))
        return "only cuBLASLt multiplies FP8 or gives 8-bit results, and this call is cuBLAS's";
    if (is_fast && strstr(trial->call->shape->api, "Ex") &&
        (gemm->a.type == TYPE_I8 || gemm->a.type == TYPE_F64))
        return "the fast compute types are for f32 inputs";
    if (gemm->scale_type == TYPE_NONE || gemm->scale_type == model->compute ||
        type_is_complex(gemm->scale_type) || gemm->c.type == TYPE_I8)
        return NULL;
    return "the type of alpha and beta is not the one that goes with the compute type";
}

static const char *conv_type_fault(const struct trial *trial)
{
    const struct conv *conv = &trial->model->conv;
    int64_t data = conv->x.type, compute = trial->model->compute;
    if (is_backend_call(trial) || !type_size(data) || !type_size(compute))
        return NULL;
    if (compute != type_usual_compute(data) && !(data == TYPE_F16 && compute == TYPE_F16))
        return "the convolution's compute type is not one that cuDNN pairs with its data's type";
    if (data == TYPE_I8 && conv->direction != CONV_FORWARD)
        return "cuDNN has no gradients in int8";
    bool agree =
        conv->w.type == data && (conv->y.type == data || (data == TYPE_I8 && conv->y.type == TYPE_F32));
    return agree || data == TYPE_U8 ? NULL : "the input, filter and output do not all have the same type";
}

bool rule_type_not_offered(const struct trial *trial)
{
    bool is_known = !trial->model->unmodelled[0] || strcmp(trial->model->unmodelled, "unknown-type") == 0;
    if (!is_refused_computation(trial) || !is_known)
        return false;
    const char *fault = trial->model->kind == CALL_GEMM ? gemm_type_fault(trial) : conv_type_fault(trial);
    if (!fault)
        return false;
    BECAUSE(trial, "type-not-offered", "%s", fault);
    return conclude(trial, CAUSE_TYPE_UNSUPPORTED, BLAME_CULPRIT,
                    trial->model->unmodelled[0] ? POSSIBLE : LIKELY);
}

/* "TN", in column order. */
static bool both_run_along_k(const struct gemm *gemm)
{
    return (gemm->a.transpose != TRANSPOSE_N) != (gemm->a.row_major == 1) &&
           (gemm->b.transpose == TRANSPOSE_N) != (gemm->b.row_major == 1);
}

static bool blame_layout(const struct trial *trial, enum confidence confidence, const char *text)
{
    BECAUSE(trial, "layout-rule", "%s", text);
    return conclude(trial, CAUSE_LAYOUT_UNSUPPORTED, BLAME_CULPRIT, confidence);
}

static bool blame_lt_layout(const struct trial *trial)
{
    const struct call *model = trial->model;
    const struct gemm *gemm = &model->gemm;
    int64_t family = gpu_capability(trial) / 10;
    if (type_is_fp8(gemm->a.type) && !both_run_along_k(gemm) && family != 10 && family != 11)
        return blame_layout(trial, family ? CONFIRMED : POSSIBLE,
                            "on this GPU an FP8 product needs A transposed and B not transposed (\"TN\")");
    if (gemm->c.row_major == 1 && (model->bias || model->activation))
        return blame_layout(
            trial, CONFIRMED,
            "a bias or an activation needs the result in column order, and it is in row order");
    if (gemm->addend.type != TYPE_NONE && gemm->addend.row_major != gemm->c.row_major)
        return blame_layout(trial, CONFIRMED,
                            "C and D must be in the same order, and one is by rows and the other by columns");
    if (strcmp(model->unmodelled, "tiled-layout") == 0)
        return blame_layout(trial, POSSIBLE,
                            "an operand has a tiled layout, which few GPUs and types support");
    return false;
}

bool rule_layout_unsupported(const struct trial *trial)
{
    if (!is_refused_computation(trial) || text_starts_with(trial->model->unmodelled, "unknown"))
        return false;
    if (is_lt_call(trial))
        return blame_lt_layout(trial);
    int64_t rank = trial->model->conv.x.rank;
    return trial->model->kind == CALL_CONV && !is_backend_call(trial) && !trial->model->unmodelled[0] &&
           rank != 4 && rank != 5 &&
           blame_layout(trial, LIKELY,
                        "cuDNN convolves tensors of 4 or 5 dimensions only; give a 1-D signal a height of 1");
}

static bool blame_multiple(const struct trial *trial, const char *what, int64_t value, int multiple,
                           enum confidence confidence)
{
    if (value % multiple == 0)
        return false;
    BECAUSE(trial, "size-multiple", "%s is %" PRId64 ", and with %s inputs it %s be a multiple of %d", what,
            value, type_name(input_type(trial->model)), confidence == POSSIBLE ? "may have to" : "must",
            multiple);
    return conclude(trial, CAUSE_MISALIGNED, BLAME_CULPRIT, confidence);
}

static bool blame_address(const struct trial *trial, enum operand operand, int alignment, const char *needer,
                          enum confidence confidence)
{
    int64_t address = fact_at(trial->facts, FACT_OPERAND_ADDRESS, operand);
    if (address == FACT_UNKNOWN || address % alignment == 0)
        return false;
    BECAUSE(trial, "address-multiple", "%s (0x%" PRIx64 ") is not at a multiple of %d bytes, as %s",
            call_operand_name(trial->model, operand), address, alignment, needer);
    return conclude(trial, CAUSE_MISALIGNED, BLAME_CULPRIT, confidence);
}

static bool blame_addresses(const struct trial *trial, enum operand last, int alignment, const char *needer,
                            enum confidence confidence)
{
    if (trial->model->kind == CALL_GEMM && trial->model->gemm.batching == BATCHING_POINTERS)
        return false;
    for (enum operand operand = OPERAND_A; operand <= last; operand++)
        if (blame_address(trial, operand, alignment, needer, confidence))
            return true;
    return false;
}

bool blame_unaligned_operand(const struct trial *trial)
{
    return blame_addresses(trial, OPERAND_C, VECTOR_ALIGNMENT, "the fast algorithms require", LIKELY);
}

static bool blame_gemm_alignment(const struct trial *trial)
{
    const struct gemm *gemm = &trial->model->gemm;
    if (is_lt_call(trial) && trial->model->workspace > 0 &&
        blame_address(trial, OPERAND_WORKSPACE, WORKSPACE_ALIGNMENT, "cuBLASLt requires", LIKELY))
        return true;
    if (type_is_fp8(gemm->a.type))
        return blame_addresses(trial, OPERAND_C, VECTOR_ALIGNMENT, "FP8 requires", CONFIRMED) ||
               (type_size(gemm->c.type) &&
                blame_multiple(trial, "m", gemm->m, VECTOR_ALIGNMENT / (int)type_size(gemm->c.type), LIKELY));
    if (gemm->a.type != TYPE_I8 || trial->model->compute != TYPE_I32)
        return false;
    /* The manual asks this of m and k for the tensor kernels, and newer GPUs have no others. */
    return blame_addresses(trial, OPERAND_B, 4, "int8 requires", CONFIRMED) ||
           blame_multiple(trial, "m", gemm->m, 4, LIKELY) || blame_multiple(trial, "k", gemm->k, 4, LIKELY);
}

bool rule_misaligned(const struct trial *trial)
{
    const struct conv *conv = &trial->model->conv;
    if (trial->class == CLASS_SETTER && trial->library == LIBRARY_CUBLAS && is_refusal(trial))
        return blame_address(trial, OPERAND_WORKSPACE, WORKSPACE_ALIGNMENT, "cuBLAS requires", LIKELY);
    if (!is_refused_computation(trial) || trial->model->unmodelled[0])
        return false;
    if (trial->model->kind == CALL_GEMM)
        return blame_gemm_alignment(trial);
    return conv->x.type == TYPE_I8 && !is_backend_call(trial) &&
           (blame_multiple(trial, "the number of input channels", conv->x.dims[1], 4, LIKELY) ||
            blame_multiple(trial, "the number of filters", conv->w.dims[0], 4, LIKELY));
}

/* An algorithm is chosen before the addresses are known, on the promise that they are well aligned. */
bool rule_address_suits_no_algorithm(const struct trial *trial)
{
    if (trial->status.meaning != MEANING_NOT_SUPPORTED || !is_computation(trial->model))
        return false;
    if ((is_lt_call(trial) || is_backend_call(trial)) && blame_unaligned_operand(trial))
        return true;
    const struct gemm *gemm = &trial->model->gemm;
    if (trial->model->kind != CALL_GEMM || gemm->a.type != TYPE_I8)
        return false;
    if (is_lt_call(trial) && !both_run_along_k(gemm))
        return blame_layout(trial, POSSIBLE,
                            "the fast int8 kernels need A transposed and B not transposed (\"TN\")");
    return blame_multiple(trial, "m", gemm->m, 16, POSSIBLE) ||
           blame_multiple(trial, "k", gemm->k, 16, POSSIBLE);
}
