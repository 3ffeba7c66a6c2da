/* Causes that can give a call's status, but that the rest of the text speaks against. Where the text has what
 * a rule needs, that rule has had its turn: it gave a lead of its own, or its cause does not hold. */
#include "verdict/leads/inside.h"
#include "verdict/rules/rules.h"
#include "verdict/tables/tables.h"

static bool knows_toolkit(const struct text_facts *text)
{
    struct version toolkit = text->installation.toolkit;
    return toolkit.major > 0 && toolkit.minor >= 0 && !text->toolkit_is_the_compilers;
}

static bool is_compared(const struct text_facts *text, enum pairing pairing)
{
    return support_of(&text->installation, pairing).fit != FIT_UNKNOWN;
}

static bool gpu_may_be_dropped(const struct text_facts *text, const struct text_call *call)
{
    const struct generation *generation = generation_find(text->installation.capability);
    if (!generation)
        return !text->installation.capability;
    if (generation->last_toolkit.value && !knows_toolkit(text))
        return true;
    return call->library == LIBRARY_CUDNN && generation->last_cudnn.value &&
           !is_compared(text, CUDNN_WITH_GPU);
}

static bool has_exact_sizes(const struct text_call *call)
{
    return call->spec[0] && !call->assumes_geometry && !call->assumes_layout && !call->assumes_batch;
}

static bool has_oversized_operand(const struct text_call *call)
{
    struct call model;
    int64_t elements;
    return text_call_model(call, &model) && oversized_operand(&model, &elements) != OPERAND_COUNT;
}

static bool is_wide(int64_t type)
{
    return type == TYPE_F32 || type == TYPE_F64 || type_is_complex(type);
}

/* Every GPU has the wide types. Of the 8-bit integers, only some combinations exist on any. */
static bool gpu_has_type(const struct text_facts *text, const struct text_call *call)
{
    int64_t type = text_call_type(call);
    bool is_narrow_float = type == TYPE_F16 || type == TYPE_BF16 || type_is_fp8(type);
    return is_wide(type) || (is_narrow_float && text->installation.capability);
}

/* cuBLAS's functions have everything in their arguments, where cuBLASLt and cuDNN have descriptors. */
static bool is_cublas_without(const struct text_call *call, const char *argument)
{
    const struct function *function = text_call_function(call);
    return call->library == LIBRARY_CUBLAS && function && !function_takes(function, argument);
}

static bool may_be_batched(const struct text_call *call)
{
    if (call->spec[0] && !call->assumes_batch)
        return false;
    return text_call_may_be(call, CALL_GEMM) && !is_cublas_without(call, "batch");
}

bool text_rules_out(const struct text_facts *text, const struct text_call *call, enum cause cause)
{
    switch (cause) {
    case CAUSE_TOOLKIT_TOO_OLD_FOR_GPU:
        return knows_toolkit(text) && is_compared(text, TOOLKIT_WITH_GPU);
    case CAUSE_GPU_TOO_OLD_FOR_TOOLKIT:
        return !gpu_may_be_dropped(text, call);
    case CAUSE_DRIVER_TOO_OLD:
        return knows_toolkit(text) && is_compared(text, DRIVER_WITH_TOOLKIT);
    case CAUSE_NO_DRIVER:
        return text->installation.driver.major > 0 || text->installation.driver_cuda.major > 0;
    case CAUSE_KNOWN_LIBRARY_DEFECT:
        /* Only a defect of the table that fits is worth a lead. */
        return true;
    case CAUSE_TYPE_UNSUPPORTED:
        return gpu_has_type(text, call) || text_call_makes_handle(call);
    case CAUSE_MISALIGNED:
        return is_wide(text_call_type(call)) || text_call_makes_handle(call);
    case CAUSE_SIZE_LIMIT:
        return call->spec[0] && !call->assumes_batch && !has_oversized_operand(call);
    case CAUSE_BATCH_LIMIT:
        return !may_be_batched(call);
    case CAUSE_CONV_SHAPE_MISMATCH:
        return has_exact_sizes(call) || !text_call_may_be(call, CALL_CONV);
    case CAUSE_ALGORITHM_UNSUPPORTED:
        return text_call_makes_handle(call) || is_cublas_without(call, "algo");
    case CAUSE_WORKSPACE_TOO_SMALL:
        return text_call_makes_handle(call) || is_cublas_without(call, "workspace");
    case CAUSE_HOST_POINTER:
    case CAUSE_NULL_POINTER:
    case CAUSE_BAD_HANDLE:
        return text_call_makes_handle(call);
    default:
        return false;
    }
}
