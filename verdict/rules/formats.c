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

/* The oldest GPU and libraries that compute with a type. */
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
    /* People know int32 accumulation by its inputs. */
    const char *type = type_shown(need->type == TYPE_I32 ? TYPE_I8 : need->type);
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

static bool is_refused_with_type(const struct triage *triage, const struct need *need)
{
    if (triage->status.meaning != MEANING_NOT_SUPPORTED || !is_computation(triage->model))
        return false;
    return need->type == (need->is_accumulator ? triage->model->compute : input_type(triage->model));
}

/* The job computes in bf16, FP8 or another type that came after its GPU or library. This comes before the
 * argument rules, since mending an argument would not help. */
bool rule_type_needs_newer_versions(const struct triage *triage)
{
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (is_refused_with_type(triage, &needs[i]) && blame_need(triage, &needs[i]))
            return true;
    return false;
}

enum confidence unless_gpu_lacks_type(const struct triage *triage, enum confidence confidence)
{
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (is_refused_with_type(triage, &needs[i]) && !gpu_capability(triage))
            return at_most(LIKELY, confidence);
    return confidence;
}

static bool has_foreign_type(const struct call *model)
{
    const struct gemm *gemm = &model->gemm;
    return IS_FOREIGN(gemm->a.type) || IS_FOREIGN(gemm->b.type) || IS_FOREIGN(gemm->c.type) ||
           IS_FOREIGN(model->compute);
}

/* Only the Ex functions take a compute type. For the others a fast mode only allows less precision. */
static bool asks_for_fast_compute_type(const struct triage *triage)
{
    const struct function *function = triage->call->shape->function;
    int64_t math = triage->model->math;
    bool is_fast = math == MATH_FAST_F16 || math == MATH_FAST_BF16 || math == MATH_TF32;
    return is_fast && function && function_takes(function, "typea");
}

static bool scale_type_fits(const struct call *model)
{
    int64_t scale = model->gemm.scale_type;
    return scale == TYPE_NONE || scale == model->compute || type_is_complex(scale) ||
           model->gemm.c.type == TYPE_I8;
}

/* These two give what is wrong with the types, or null. */
static const char *gemm_type_fault(const struct triage *triage)
{
    const struct gemm *gemm = &triage->model->gemm;
    if (has_foreign_type(triage->model))
        return "one of the call's number types is none of those that products commonly take";
    if (!is_lt_call(triage) && (type_is_fp8(gemm->a.type) || gemm->c.type == TYPE_I8))
        return "only cuBLASLt multiplies FP8 or gives 8-bit results, and this call is cuBLAS's";
    if (asks_for_fast_compute_type(triage) && (gemm->a.type == TYPE_I8 || gemm->a.type == TYPE_F64))
        return "the fast compute types are for f32 inputs";
    if (!scale_type_fits(triage->model))
        return "the type of alpha and beta is not the one that goes with the compute type";
    return NULL;
}

static const char *conv_type_fault(const struct triage *triage)
{
    const struct conv *conv = &triage->model->conv;
    int64_t data = conv->x.type;
    int64_t compute = triage->model->compute;
    if (is_backend_call(triage) || !type_size(data) || !type_size(compute))
        return NULL;
    bool is_true_half = data == TYPE_F16 && compute == TYPE_F16;
    if (compute != type_usual_compute(data) && !is_true_half)
        return "the convolution's compute type is not one that cuDNN pairs with its data's type";
    if (data == TYPE_I8 && conv->direction != CONV_FORWARD)
        return "cuDNN has no gradients in int8";
    /* A uint8 input goes with an int8 filter, and an int8 one may give f32. */
    bool output_fits = conv->y.type == data || (data == TYPE_I8 && conv->y.type == TYPE_F32);
    if (data != TYPE_U8 && (conv->w.type != data || !output_fits))
        return "the input, filter and output do not all have the same type";
    return NULL;
}

/* The call combines number types in a way that the library's manual does not list, for any GPU. */
bool rule_type_not_offered(const struct triage *triage)
{
    bool has_unknown_type = strcmp(triage->model->unmodelled, "unknown-type") == 0;
    if (!is_refused_computation(triage) || (triage->model->unmodelled[0] && !has_unknown_type))
        return false;
    const char *fault = triage->model->kind == CALL_GEMM ? gemm_type_fault(triage) : conv_type_fault(triage);
    if (!fault)
        return false;
    BECAUSE(triage, "type-not-offered", "%s", fault);
    return conclude(triage, CAUSE_TYPE_UNSUPPORTED, BLAME_CULPRIT, has_unknown_type ? POSSIBLE : LIKELY);
}

/* Row order is the transpose of column order. */
static bool is_transposed_in_columns(const struct matrix *matrix)
{
    return (matrix->transpose != TRANSPOSE_N) != (matrix->row_major == 1);
}

/* Both inputs are contiguous along k, as the 8-bit tensor instructions need them. */
static bool is_tn(const struct gemm *gemm)
{
    return is_transposed_in_columns(&gemm->a) && !is_transposed_in_columns(&gemm->b);
}

static bool blame_layout(const struct triage *triage, enum confidence confidence, const char *text)
{
    BECAUSE(triage, "layout-rule", "%s", text);
    return conclude(triage, CAUSE_LAYOUT_UNSUPPORTED, BLAME_CULPRIT,
                    unless_gpu_lacks_type(triage, confidence));
}

static bool blame_lt_layout(const struct triage *triage)
{
    const struct call *model = triage->model;
    const struct gemm *gemm = &model->gemm;
    int64_t family = gpu_capability(triage) / 10;
    bool transposes_fp8 = family == 10 || family == 11;
    if (type_is_fp8(gemm->a.type) && !is_tn(gemm) && !transposes_fp8)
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

static bool blame_conv_rank(const struct triage *triage)
{
    const struct call *model = triage->model;
    if (model->kind != CALL_CONV || is_backend_call(triage) || model->unmodelled[0])
        return false;
    if (model->conv.x.rank == 4 || model->conv.x.rank == 5)
        return false;
    return blame_layout(triage, LIKELY,
                        "cuDNN convolves tensors of 4 or 5 dimensions only; give a 1-D signal a height of 1");
}

/* The operands are ordered, transposed or ranked in a way that the library documents that it refuses. */
bool rule_layout_unsupported(const struct triage *triage)
{
    if (!is_refused_computation(triage) || text_starts_with(triage->model->unmodelled, "unknown"))
        return false;
    if (is_lt_call(triage))
        return blame_lt_layout(triage);
    return blame_conv_rank(triage);
}

static bool blame_multiple(const struct triage *triage, const char *what, int64_t value, int multiple,
                           enum confidence confidence)
{
    if (value % multiple == 0)
        return false;
    BECAUSE(triage, "size-multiple", "%s is %" PRId64 ", and with %s inputs it %s be a multiple of %d", what,
            value, type_shown(input_type(triage->model)), confidence == POSSIBLE ? "may have to" : "must",
            multiple);
    return conclude(triage, CAUSE_MISALIGNED, BLAME_CULPRIT, confidence);
}

static bool blame_address(const struct triage *triage, enum operand operand, int alignment,
                          const char *reason, enum confidence confidence)
{
    int64_t address = fact_at(triage->facts, FACT_OPERAND_ADDRESS, operand);
    if (address == FACT_UNKNOWN || address % alignment == 0)
        return false;
    BECAUSE(triage, "address-multiple", "%s (0x%" PRIx64 ") is not at a multiple of %d bytes, as %s",
            call_operand_name(triage->model, operand), address, alignment, reason);
    return conclude(triage, CAUSE_MISALIGNED, BLAME_CULPRIT, unless_gpu_lacks_type(triage, confidence));
}

static bool blame_addresses(const struct triage *triage, enum operand last, int alignment, const char *reason,
                            enum confidence confidence)
{
    if (is_pointer_batch(triage->model))
        return false;
    for (enum operand operand = OPERAND_A; operand <= last; operand++)
        if (blame_address(triage, operand, alignment, reason, confidence))
            return true;
    return false;
}

bool blame_unaligned_operand(const struct triage *triage)
{
    return blame_addresses(triage, OPERAND_C, VECTOR_ALIGNMENT, "the fast algorithms require", LIKELY);
}

static bool blame_fp8_alignment(const struct triage *triage)
{
    const struct gemm *gemm = &triage->model->gemm;
    if (blame_addresses(triage, OPERAND_C, VECTOR_ALIGNMENT, "FP8 requires", CONFIRMED))
        return true;
    int result_size = (int)type_size(gemm->c.type);
    return result_size > 0 && blame_multiple(triage, "m", gemm->m, VECTOR_ALIGNMENT / result_size, LIKELY);
}

/* The manual asks this of m and k for the tensor kernels, and newer GPUs have no others. */
static bool blame_int8_alignment(const struct triage *triage)
{
    const struct gemm *gemm = &triage->model->gemm;
    return blame_addresses(triage, OPERAND_B, 4, "int8 requires", CONFIRMED) ||
           blame_multiple(triage, "m", gemm->m, 4, LIKELY) || blame_multiple(triage, "k", gemm->k, 4, LIKELY);
}

static bool blame_gemm_alignment(const struct triage *triage)
{
    const struct call *model = triage->model;
    bool has_workspace = is_lt_call(triage) && model->workspace > 0;
    if (has_workspace &&
        blame_address(triage, OPERAND_WORKSPACE, WORKSPACE_ALIGNMENT, "cuBLASLt requires", LIKELY))
        return true;
    if (type_is_fp8(model->gemm.a.type))
        return blame_fp8_alignment(triage);
    if (model->gemm.a.type == TYPE_I8 && model->compute == TYPE_I32)
        return blame_int8_alignment(triage);
    return false;
}

static bool blame_conv_alignment(const struct triage *triage)
{
    const struct conv *conv = &triage->model->conv;
    if (conv->x.type != TYPE_I8 || is_backend_call(triage))
        return false;
    return blame_multiple(triage, "the number of input channels", conv->x.dims[1], 4, LIKELY) ||
           blame_multiple(triage, "the number of filters", conv->w.dims[0], 4, LIKELY);
}

/* An 8-bit operand or a workspace has an address or a size that is not the multiple that the manual asks. */
bool rule_misaligned(const struct triage *triage)
{
    /* cublasSetWorkspace is the only setter with an address. */
    if (triage->class == CLASS_SETTER && triage->library == LIBRARY_CUBLAS && is_refusal(triage))
        return blame_address(triage, OPERAND_WORKSPACE, WORKSPACE_ALIGNMENT, "cuBLAS requires", LIKELY);
    if (!is_refused_computation(triage) || triage->model->unmodelled[0])
        return false;
    if (triage->model->kind == CALL_GEMM)
        return blame_gemm_alignment(triage);
    return blame_conv_alignment(triage);
}

/* A call on a slice of a buffer is "not supported": its algorithm was chosen before the addresses were known,
 * on the promise that they are well aligned. Or an int8 product has a form that the fast kernels lack. */
bool rule_address_suits_no_algorithm(const struct triage *triage)
{
    if (triage->status.meaning != MEANING_NOT_SUPPORTED || !is_computation(triage->model))
        return false;
    if ((is_lt_call(triage) || is_backend_call(triage)) && blame_unaligned_operand(triage))
        return true;
    const struct gemm *gemm = &triage->model->gemm;
    if (triage->model->kind != CALL_GEMM || gemm->a.type != TYPE_I8)
        return false;
    if (is_lt_call(triage) && !is_tn(gemm))
        return blame_layout(triage, POSSIBLE,
                            "the fast int8 kernels need A transposed and B not transposed (\"TN\")");
    return blame_multiple(triage, "m", gemm->m, 16, POSSIBLE) ||
           blame_multiple(triage, "k", gemm->k, 16, POSSIBLE);
}
