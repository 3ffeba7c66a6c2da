/* The computation is fine, but not by this algorithm, or not in this workspace. */
#include "verdict/rules/rules.h"
#include "verdict/tables/tables.h"

#define CUDNN_SIZE_INSUFFICIENT 2006
#define LONG_1D_FILTER 256

static bool is_legacy_convolution(const struct triage *triage)
{
    return triage->model->kind == CALL_CONV && !is_backend_call(triage) && !triage->model->unmodelled[0] &&
           triage->model->algo != ALGO_DEFAULT;
}

static bool takes_square_filter(const struct algorithm *algorithm, int64_t size)
{
    return size >= 0 && size < 32 && (algorithm->square_filters & (1U << size));
}

/* These two finish the sentence "algorithm N ...", and return whether a limit is broken. */
static bool describe_limit_on_axis(struct text *text, const struct algorithm *algorithm,
                                   const struct conv *conv, int axis)
{
    int64_t filter = conv->w.dims[axis + 2];
    int64_t padded = saturated_sum(conv->x.dims[axis + 2], saturated_product(2, conv->pad[axis]));
    int max_filter = algorithm->max_filter;
    int max_stride = algorithm->max_stride;
    /* On a 1-D signal the tiled FFT takes much longer filters, but no stride. */
    bool is_1d = conv->x.dims[2] == 1 || conv->x.dims[3] == 1;
    if (max_filter && is_1d) {
        max_filter = LONG_1D_FILTER;
        max_stride = 1;
    }
    bool is_square = filter == conv->w.dims[2];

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
    else if (algorithm->square_filters && !(is_square && takes_square_filter(algorithm, filter)))
        text_printf(text, "takes only 3x3%s filters", takes_square_filter(algorithm, 5) ? " or 5x5" : "");
    return text->length > 0;
}

static bool describe_broken_limit(struct text *text, const struct algorithm *algorithm,
                                  const struct call *model)
{
    const struct conv *conv = &model->conv;
    if (algorithm->not_implemented) {
        text_add(text, "is listed, but was never implemented");
        return true;
    }
    for (int axis = 0; axis < conv_spatial_rank(conv); axis++)
        if (describe_limit_on_axis(text, algorithm, conv, axis))
            return true;
    /* A compute type that no algorithm takes for this data is another rule's business. */
    bool suits_data = model->compute == type_usual_compute(conv->x.type) || model->compute == conv->x.type;
    bool has_channels_last = conv->x.rank == 4 && conv->x.strides[3] != 1;
    if (suits_data && type_size(model->compute) && !(algorithm->compute_types & (1U << model->compute)))
        text_printf(text, "cannot add up in %s", type_shown(model->compute));
    else if (algorithm->needs_nchw && has_channels_last)
        text_add(text, "needs the channels first (NCHW)");
    return text->length > 0;
}

/* cublasGemmAlgo_t: the default, 24 plain ones, 17 for tensor cores, and autotuning. */
static bool is_cublas_algorithm(int64_t algo)
{
    return (algo >= ALGO_DEFAULT && algo <= 23) || (algo >= 99 && algo <= 115) || algo == 999;
}

static bool algorithm_exists(const struct call *model)
{
    if (model->kind == CALL_CONV)
        return algorithm_find(model->conv.direction, model->algo) != NULL;
    return model->kind != CALL_GEMM || is_cublas_algorithm(model->algo);
}

/* The job chose an algorithm that does not exist, or that cuDNN documents as unable to do this convolution:
 * an FFT with a stride, say, or Winograd with a 7x7 filter. */
bool rule_algorithm_past_its_limits(const struct triage *triage)
{
    const struct call *model = triage->model;
    bool takes_algorithm = is_legacy_convolution(triage) || triage->library == LIBRARY_CUBLAS;
    if (!is_refusal(triage) || !takes_algorithm)
        return false;
    if (!algorithm_exists(model)) {
        BECAUSE(triage, "algorithm-unknown", "%s has no algorithm %" PRId64 " for this call",
                library_title(triage->library), model->algo);
        return conclude(triage, CAUSE_ALGORITHM_UNSUPPORTED, BLAME_CULPRIT, LIKELY);
    }
    if (model->kind != CALL_CONV || triage->status.meaning != MEANING_NOT_SUPPORTED)
        return false;
    const struct algorithm *algorithm = algorithm_find(model->conv.direction, model->algo);
    char buffer[NOTE_SIZE / 2];
    struct text limit = TEXT_OVER(buffer);
    if (!describe_broken_limit(&limit, algorithm, model))
        return false;
    BECAUSE(triage, "algorithm-limit", "algorithm %" PRId64 " (%s) %s", model->algo, algorithm->name, buffer);
    return conclude(triage, CAUSE_ALGORITHM_UNSUPPORTED, BLAME_CULPRIT,
                    algorithm->not_implemented ? CONFIRMED : LIKELY);
}

/* The legacy API's algorithm 0 does nearly everything. The backend's engine 0 is one among many. */
static bool uses_default_algorithm(const struct triage *triage)
{
    const struct call *model = triage->model;
    if (model->kind == CALL_GEMM)
        return !gemm_forces_algorithm(model);
    return model->algo == ALGO_DEFAULT || (model->algo == 0 && !is_backend_call(triage));
}

/* A framework tries one engine after another, and all their refusals are folded into the first incident. */
static void cite_failed_search(const struct triage *triage)
{
    if (!is_backend_call(triage) || triage->incident->state.count <= 1)
        return;
    if (triage->verdict->fate == FATE_RECOVERED)
        return;
    triage->verdict->headline = "none of the cuDNN engines that were tried would do this convolution";
    BECAUSE(triage, "every-attempt-refused", "all %" PRIu64 " attempts at this shape were refused",
            triage->incident->state.count);
    note_add(&triage->verdict->advice, "change-problem",
             "change the number type or the memory layout, or use a smaller batch");
    note_add(&triage->verdict->advice, "other-release", "or move to another release of cuDNN");
}

/* A sound call is "not supported", for no reason that we know, and the job had picked the algorithm or the
 * engine. The default ones do nearly everything, so their refusal points elsewhere. */
bool rule_algorithm_refused(const struct triage *triage)
{
    if (triage->status.meaning != MEANING_NOT_SUPPORTED || !is_fully_modelled_computation(triage->model))
        return false;
    if (!uses_default_algorithm(triage))
        BECAUSE(triage, "algorithm-refused",
                "the arguments break no rule, and %s refused %s %" PRId64 " for them",
                library_title(triage->library), is_backend_call(triage) ? "engine" : "algorithm",
                triage->model->algo);
    else if (fact_is(triage->facts, FACT_DESCRIPTOR, "plan"))
        BECAUSE(triage, "algorithm-refused",
                "the arguments break no rule, and cuDNN refused the plan's engine for them");
    else
        return false;
    cite_failed_search(triage);
    return conclude(triage, CAUSE_ALGORITHM_UNSUPPORTED, BLAME_CULPRIT, POSSIBLE);
}

/* The job asked a heuristic of cuBLASLt or cuDNN how to do a computation, and got a refusal or an empty list.
 */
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

static bool algorithm_needs_workspace(const struct triage *triage)
{
    if (!is_legacy_convolution(triage))
        return false;
    const struct algorithm *algorithm = algorithm_find(triage->model->conv.direction, triage->model->algo);
    return algorithm && algorithm->needs_workspace;
}

/* For when the library could not be asked how much it needs. */
static bool suspect_workspace(const struct triage *triage)
{
    bool says_so = triage->status.cudnn_code == CUDNN_SIZE_INSUFFICIENT;
    if (triage->status.meaning != MEANING_BAD_VALUE || !(says_so || algorithm_needs_workspace(triage)))
        return false;
    BECAUSE(triage, "workspace-suspect",
            "the other arguments break no rule, the algorithm needs workspace, and the call gave it %s",
            size_text(triage->model->workspace).string);
    bool gave_none = triage->model->workspace == 0;
    return conclude(triage, CAUSE_WORKSPACE_TOO_SMALL, BLAME_CULPRIT,
                    says_so || gave_none ? LIKELY : POSSIBLE);
}

/* The job sized its workspace for another algorithm or an earlier shape, or gave none. */
bool rule_workspace_too_small(const struct triage *triage)
{
    const struct function *function = triage->call->shape->function;
    if (!is_computation(triage->model) || !function || !function_computes(function))
        return false;
    int64_t needed = fact_value(triage->facts, FACT_WORKSPACE_NEEDED);
    int64_t given = triage->model->workspace;
    if (needed <= given)
        return needed < 0 && suspect_workspace(triage);
    BECAUSE(triage, "workspace-size",
            "%s says that this algorithm needs %s of workspace, and the call gave it %s",
            library_title(triage->library), size_text(needed).string, size_text(given).string);
    return conclude(triage, CAUSE_WORKSPACE_TOO_SMALL, BLAME_CULPRIT,
                    is_refusal(triage) ? CONFIRMED : LIKELY);
}
