#include "probes/replay/plan.h"

#include <string.h>

#include "record/call/spec.h"

static bool are_ints(const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] < INT32_MIN || values[i] > INT32_MAX)
            return false;
    return true;
}

static bool needs_lt(const struct call *call)
{
    const struct gemm *gemm = &call->gemm;
    return gemm->scale_type != TYPE_NONE || gemm->addend.type != TYPE_NONE || call->bias != TYPE_NONE ||
           call->activation != ACTIVATION_NONE || gemm->a.row_major || gemm->b.row_major ||
           gemm->c.row_major || type_is_fp8(gemm->a.type) || gemm->c.type == TYPE_I8;
}

static bool types_fit(const struct function *entry, const struct call *call)
{
    const struct gemm *gemm = &call->gemm;
    int64_t named = entry->variant;
    if (function_takes(entry, "compute"))
        return true;
    if (call->algo != ALGO_DEFAULT || call->math == MATH_FAST_F16 || call->math == MATH_FAST_BF16 ||
        call->compute != (named == TYPE_F16 ? TYPE_F16 : type_usual_compute(named)))
        return false;
    return function_takes(entry, "typea") ||
           (gemm->a.type == named && gemm->b.type == named && gemm->c.type == named);
}

static enum batching batching_of(const struct function *entry)
{
    if (function_takes(entry, "stridea"))
        return BATCHING_STRIDED;
    if (function_takes(entry, "batch"))
        return BATCHING_POINTERS;
    return BATCHING_NONE;
}

static bool fits_gemm(const struct function *entry, const struct call *call)
{
    const struct gemm *gemm = &call->gemm;
    const int64_t sizes[] = {gemm->batch, gemm->m,    gemm->n,     gemm->k,    gemm->a.ld,
                             gemm->b.ld,  gemm->c.ld, gemm->b.inc, gemm->c.inc};
    if (gemm->c.transpose != TRANSPOSE_N || gemm->addend.transpose != TRANSPOSE_N ||
        (gemm->batching == BATCHING_NONE && gemm->batch != 1))
        return false;
    if (entry == &functions[FUNCTION_cublasLtMatmul])
        return !gemm->vector && are_ints(sizes, 1) && !IS_FOREIGN(call->activation);
    if (entry->library != LIBRARY_CUBLAS || !function_takes(entry, "lda") || needs_lt(call))
        return false;
    bool is_gemv = function_takes(entry, "incx");
    if (is_gemv != (gemm->vector != 0) || (is_gemv && gemm->n != 1))
        return false;
    bool sizes_fit = entry->flags & FUNCTION_WIDE || are_ints(sizes, COUNT_OF(sizes));
    return sizes_fit && batching_of(entry) == gemm->batching && types_fit(entry, call);
}

bool conv_is_fused(const struct call *call)
{
    return call->bias != TYPE_NONE || call->activation != ACTIVATION_NONE || call->conv.addend.rank;
}

static bool is_direction(int64_t direction)
{
    return direction >= CONV_FORWARD && direction <= CONV_BACKWARD_FILTER;
}

static bool fits_conv(const struct function *entry, const struct call *call)
{
    if (call->conv.backend)
        return entry == &functions[FUNCTION_cudnnBackendExecute] && is_direction(call->conv.direction) &&
               (call->conv.direction == CONV_FORWARD || !conv_is_fused(call));
    return entry->class == CLASS_AUTOTUNED && function_takes(entry, "convdesc") &&
           entry->variant == call->conv.direction && function_takes(entry, "bias") == conv_is_fused(call);
}

static bool fits_copy(const struct function *entry, const struct copy *copy)
{
    if (copy->count != 1)
        return false;
    if (entry == &functions[FUNCTION_cudaMemcpy3D])
        return copy->depth != 1 && copy->kind != COPY_PEER;
    if (entry == &functions[FUNCTION_cudaMemcpyPeer])
        return copy->kind == COPY_PEER && copy_is_linear(copy);
    return function_takes(entry, "bytes") && !strchr(entry->signature, '_') && copy->depth == 1 &&
           (copy->height == 1 || function_takes(entry, "height")) &&
           (function_takes(entry, "kind") ? copy->kind != COPY_PEER : entry->variant == copy->kind);
}

bool entry_fits(const struct function *entry, const struct call *call)
{
    if (call->kind == CALL_GEMM)
        return fits_gemm(entry, call);
    return call->kind == CALL_CONV ? fits_conv(entry, call)
                                   : call->kind == CALL_COPY && fits_copy(entry, &call->copy);
}

/* The rest are used only where the job used them. */
static bool is_mainstream(const struct function *entry)
{
    return entry->library != LIBRARY_DRIVER && !(entry->flags & FUNCTION_PER_THREAD) &&
           entry->action != ACTION_MULTIPLY_3M &&
           (!function_takes(entry, "typea") || function_takes(entry, "compute"));
}

/* The same function, or its form with 64-bit sizes. */
static bool is_twin(const struct function *entry, const struct function *other)
{
    return entry->action == other->action && entry->variant == other->variant &&
           strcmp(entry->signature, other->signature) == 0;
}

const struct function *entry_for(const struct call *call, const struct function *except)
{
    for (const struct function *entry = functions; entry < functions + WRITTEN_FUNCTION_COUNT; entry++)
        if (is_mainstream(entry) && !(except && is_twin(entry, except)) && entry_fits(entry, call))
            return entry;
    return NULL;
}

struct plan plan_of(const struct call *call)
{
    return (struct plan){
        .call = *call,
        .entry = entry_for(call, NULL),
        .asks_for_workspace = call->kind == CALL_CONV && (call->conv.backend || call->algo == ALGO_DEFAULT),
    };
}

uint64_t incident_address(const struct incident *incident, enum operand operand)
{
    if (operand < RECORD_OPERANDS)
        return incident->call.record.operands[operand];
    int64_t address = fact_at(&incident->facts, FACT_OPERAND_ADDRESS, operand);
    return address > 0 ? (uint64_t)address : 0;
}

struct plan plan_of_incident(const struct incident *incident)
{
    const struct function *own = incident->call.shape->function;
    struct call call = incident->model;
    /* The SPECs of format 1 do not say which API was used. */
    if (call.kind == CALL_CONV && call_does(&incident->call, ACTION_BACKEND))
        call.conv.backend = true;
    bool names_algorithm = call.conv.backend || (own && function_takes(own, "convdesc"));
    if (call.kind == CALL_CONV && !names_algorithm)
        call.algo = ALGO_DEFAULT;
    struct plan plan = plan_of(&call);
    if (own && entry_fits(own, &call))
        plan.entry = own;
    else
        plan.asks_for_workspace = call.kind == CALL_CONV;
    /* Where the matrices behind an array of pointers lay is not recorded. */
    bool through_pointers = call.kind == CALL_GEMM && call.gemm.batching == BATCHING_POINTERS;
    for (enum operand operand = through_pointers ? OPERAND_WORKSPACE : 0; operand <= OPERAND_BIAS; operand++)
        plan.misalignment[operand] = (int64_t)(incident_address(incident, operand) % FULL_ALIGNMENT);
    return plan;
}

bool tensor_is_packed(const struct tensor *tensor, bool channels_last)
{
    struct tensor packed = *tensor;
    tensor_pack(&packed, channels_last);
    for (int axis = 0; axis < tensor_rank(tensor); axis++)
        if (tensor->dims[axis] > 1 && tensor->strides[axis] != packed.strides[axis])
            return false;
    return true;
}

static const char *legacy_obstacle(const struct call *call)
{
    const struct conv *conv = &call->conv;
    size_t axes = (size_t)conv_spatial_rank(conv);
    if (memcmp(conv->pad, conv->pad_end, axes * sizeof *conv->pad) != 0)
        return "cuDNN's legacy API has no uneven padding; add api=backend";
    if (!tensor_is_packed(&conv->w, false) && !tensor_is_packed(&conv->w, true))
        return "cuDNN's legacy API takes only packed filters; add api=backend";
    if (call->activation == ACTIVATION_GELU ||
        (conv->addend.rank && tensor_elements(&conv->addend) < tensor_elements(&conv->y)))
        return "cuDNN's legacy API fuses neither GELU nor a broadcast addend; add api=backend";
    bool fit = are_ints(conv->pad, axes) && are_ints(conv->stride, axes) && are_ints(conv->dilation, axes) &&
               are_ints(&conv->groups, 1);
    for (enum operand operand = OPERAND_A; operand <= OPERAND_ADDEND; operand++) {
        const struct tensor *tensor = conv_tensor(conv, operand);
        fit &= are_ints(tensor->dims, (size_t)tensor_rank(tensor)) &&
               are_ints(tensor->strides, (size_t)tensor_rank(tensor));
    }
    return fit ? NULL : "cuDNN's legacy API takes no size or stride above 2^31 - 1; add api=backend";
}

static const char *conv_obstacle(const struct call *call)
{
    const struct conv *conv = &call->conv;
    if (!conv->x.rank || !conv->w.rank || !conv->y.rank)
        return "a descriptor was never set";
    return conv->backend ? NULL : legacy_obstacle(call);
}

const char *plan_obstacle(const struct plan *plan)
{
    const struct call *call = &plan->call;
    if (call->kind == CALL_OTHER || call->kind == CALL_LAUNCH)
        return "only a GEMM, a convolution or a copy can be replayed";
    if (call->unmodelled[0])
        return "it uses a feature that a SPEC cannot express";
    if (!plan->entry)
        return "no entry point that replay knows takes these arguments";
    if (!are_ints(&call->algo, 1))
        return "the algorithm's number does not fit 32 bits";
    if (call->kind != CALL_COPY && !type_size(call_scalar_type(call)))
        return "the type of alpha and beta is not known";
    return call->kind == CALL_CONV ? conv_obstacle(call) : NULL;
}

/* A call so small and plain that every release of the library can make it. */
static const char *control_spec(enum library_kind library)
{
    switch (library) {
    case LIBRARY_CUBLAS:
        return "gemm m=16 n=16 k=16";
    case LIBRARY_CUBLASLT:
        return "gemm m=16 n=16 k=16 scale=f32";
    case LIBRARY_CUDNN:
        return "conv x=1x4x8x8 w=4x4x3x3 algo=0";
    default:
        return "copy bytes=4096";
    }
}

struct plan plan_control(enum library_kind library)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct call call;
    spec_parse(control_spec(library), &call, &error);
    struct plan plan = plan_of(&call);
    plan.asks_for_workspace = library == LIBRARY_CUDNN;
    if (library == LIBRARY_DRIVER)
        plan.entry = &functions[FUNCTION_cuMemcpyHtoD_v2];
    return plan;
}
