/* The computation is fine, but not by this algorithm, or not in this workspace. */
#include <string.h>

#include "verdict/rules/rules.h"
#include "verdict/tables/tables.h"

#define CUDNN_SIZE_INSUFFICIENT 2006
#define LONG_1D_FILTER 256

static bool is_legacy_convolution(const struct triage *triage)
{
    return triage->model->kind == CALL_CONV && !is_backend_call(triage) && !triage->model->unmodelled[0] &&
           triage->model->algo != ALGO_DEFAULT;
}

static bool break_along(struct text *text, const struct algorithm *algorithm, const struct conv *conv,
                        int axis)
{
    int64_t filter = conv->w.dims[axis + 2],
            padded = saturated_sum(conv->x.dims[axis + 2], saturated_product(2, conv->pad[axis]));
    bool is_1d = conv->x.dims[2] == 1 || conv->x.dims[3] == 1;
    int max_filter = algorithm->max_filter && is_1d ? LONG_1D_FILTER : algorithm->max_filter;
    int max_stride = algorithm->max_filter && is_1d ? 1 : algorithm->max_stride;
    if (conv->dilation[axis] > 1 && !algorithm->dilates)
        text_printf(text, "takes no dilation, and this convolution's is %" PRId64, conv->dilation[axis]);
    else if (max_stride && conv->stride[axis] > max_stride)
        text_printf(text, "takes a stride of at most %d, and this convolution's is %" PRId64, max_stride,
                    conv->stride[axis]);
    else if (max_filter && filter > max_filter)
        text_printf(text, "takes filters of at most %d, and this one is %" PRId64, max_filter, filter);
    else if (algorithm->max_padded_input && padded > algorithm->max_padded_input)
        text_printf(text, "takes a padded input of at most %d, and this one is %" PRId64,
                    algorithm->max_padded_input, padded);
    else if (algorithm->needs_pad_below_filter && conv->pad[axis] >= filter)
        text_add(text, "needs the padding to be smaller than the filter");
    else if (algorithm->square_filters && (filter != conv->w.dims[2] || (uint64_t)filter > 31 ||
                                           !(algorithm->square_filters >> filter & 1)))
        text_printf(text, "takes only 3x3%s filters", algorithm->square_filters >> 5 & 1 ? " or 5x5" : "");
    return text->length > 0;
}

static bool find_broken_limit(struct text *text, const struct algorithm *algorithm, const struct call *model)
{
    const struct conv *conv = &model->conv;
    if (algorithm->not_implemented) {
        text_add(text, "is listed, but was never implemented");
        return true;
    }
    for (int axis = 0; axis < conv_spatial_rank(conv); axis++)
        if (break_along(text, algorithm, conv, axis))
            return true;
    bool is_offered = model->compute == type_usual_compute(conv->x.type) || model->compute == conv->x.type;
    if (is_offered && type_size(model->compute) && !(algorithm->compute_types >> model->compute & 1))
        text_printf(text, "cannot add up in %s", type_name(model->compute));
    else if (algorithm->needs_nchw && conv->x.rank == 4 && conv->x.strides[3] != 1)
        text_add(text, "needs the channels first (NCHW)");
    return text->length > 0;
}

/* cublasGemmAlgo_t: the default, 24 plain ones, 17 for tensor cores, and autotuning. */
static bool is_cublas_algorithm(int64_t algo)
{
    return (algo >= ALGO_DEFAULT && algo <= 23) || (algo >= 99 && algo <= 115) || algo == 999;
}

bool rule_algorithm_past_its_limits(const struct triage *triage)
{
    const struct call *model = triage->model;
    const struct algorithm *algorithm = algorithm_find(model->conv.direction, model->algo);
    if (!is_refusal(triage) || (!is_legacy_convolution(triage) && triage->library != LIBRARY_CUBLAS))
        return false;
    if (model->kind == CALL_CONV ? !algorithm
                                 : model->kind == CALL_GEMM && !is_cublas_algorithm(model->algo)) {
        BECAUSE(triage, "algorithm-unknown", "%s has no algorithm %" PRId64 " for this call",
                library_title(triage->library), model->algo);
        return conclude(triage, CAUSE_ALGORITHM_UNSUPPORTED, BLAME_CULPRIT, LIKELY);
    }
    char buffer[NOTE_SIZE / 2];
    struct text limit = TEXT_OVER(buffer);
    if (model->kind != CALL_CONV || triage->status.meaning != MEANING_NOT_SUPPORTED ||
        !find_broken_limit(&limit, algorithm, model))
        return false;
    BECAUSE(triage, "algorithm-limit", "algorithm %" PRId64 " (%s) %s", model->algo, algorithm->name, buffer);
    return conclude(triage, CAUSE_ALGORITHM_UNSUPPORTED, BLAME_CULPRIT,
                    algorithm->not_implemented ? CONFIRMED : LIKELY);
}

/* The default ones do nearly everything, so their refusal points elsewhere. */
bool rule_algorithm_refused(const struct triage *triage)
{
    const struct call *model = triage->model;
    bool is_default = model->kind == CALL_GEMM
                          ? !gemm_forces_algorithm(model)
                          : model->algo == ALGO_DEFAULT || (model->algo == 0 && !is_backend_call(triage));
    bool is_plan = fact_is(triage->facts, FACT_DESCRIPTOR, "plan");
    if (triage->status.meaning != MEANING_NOT_SUPPORTED || !is_computation(model) ||
        (is_default && !is_plan) || model->unmodelled[0])
        return false;
    if (is_default)
        BECAUSE(triage, "algorithm-refused",
                "the arguments break no rule, and cuDNN refused the plan's engine for them");
    else
        BECAUSE(triage, "algorithm-refused",
                "the arguments break no rule, and %s refused %s %" PRId64 " for them",
                library_title(triage->library), is_backend_call(triage) ? "engine" : "algorithm",
                model->algo);
    /* A search's refusals fold into its first. */
    if (is_backend_call(triage) && triage->incident->state.count > 1 &&
        !(triage->incident->state.flags & INCIDENT_RECOVERED)) {
        triage->verdict->headline = "none of the cuDNN engines that were tried would do this convolution";
        BECAUSE(triage, "every-attempt-refused", "all %" PRIu64 " attempts at this shape were refused",
                triage->incident->state.count);
        note_add(&triage->verdict->advice, "change-problem",
                 "change the number type or the memory layout, or use a smaller batch");
        note_add(&triage->verdict->advice, "other-release", "or move to another release of cuDNN");
    }
    return conclude(triage, CAUSE_ALGORITHM_UNSUPPORTED, BLAME_CULPRIT, POSSIBLE);
}

bool rule_nothing_offered(const struct triage *triage)
{
    bool was_refused =
        triage->status.meaning == MEANING_NOT_SUPPORTED && call_does(triage->call, ACTION_OFFER_ALGORITHMS);
    if (fact_value(triage->facts, FACT_FOUND_NOTHING) != 1 && !was_refused)
        return false;
    if (triage->call->record.status)
        BECAUSE(triage, "refused-search",
                "asked how to do this computation, cuBLASLt said that it does not support it");
    triage->verdict->headline = "the library has no way to do this computation on this GPU";
    if (triage->model->unmodelled[0])
        BECAUSE(triage, "unmodelled", "it uses a feature that cutriage cannot check: %s",
                triage->model->unmodelled);
    note_add(&triage->verdict->advice, "change-problem",
             "switch off the fusing of operations, or change the number type or the memory layout");
    note_add(&triage->verdict->advice, "other-release", "or move to another release of %s",
             library_title(triage->library));
    return conclude(triage, CAUSE_ALGORITHM_UNSUPPORTED, BLAME_CULPRIT, POSSIBLE);
}

bool rule_workspace_too_small(const struct triage *triage)
{
    const struct call *model = triage->model;
    int64_t needed = fact_value(triage->facts, FACT_WORKSPACE_NEEDED);
    if (!is_computation(model) || !triage->call->shape->function ||
        !function_computes(triage->call->shape->function))
        return false;
    if (needed > model->workspace) {
        BECAUSE(triage, "workspace-size",
                "%s says that this algorithm needs %s of workspace, and the call gave it %s",
                library_title(triage->library), size_text(needed).string, size_text(model->workspace).string);
        return conclude(triage, CAUSE_WORKSPACE_TOO_SMALL, BLAME_CULPRIT,
                        is_refusal(triage) ? CONFIRMED : LIKELY);
    }
    if (needed >= 0 || triage->status.meaning != MEANING_BAD_VALUE)
        return false;
    const struct algorithm *algorithm =
        is_legacy_convolution(triage) ? algorithm_find(model->conv.direction, model->algo) : NULL;
    bool says_so = triage->status.cudnn_code == CUDNN_SIZE_INSUFFICIENT;
    if (!says_so && !(algorithm && algorithm->needs_workspace))
        return false;
    BECAUSE(triage, "workspace-suspect",
            "the other arguments break no rule, the algorithm needs workspace, and the call gave it %s",
            size_text(model->workspace).string);
    return conclude(triage, CAUSE_WORKSPACE_TOO_SMALL, BLAME_CULPRIT,
                    says_so || !model->workspace ? LIKELY : POSSIBLE);
}
