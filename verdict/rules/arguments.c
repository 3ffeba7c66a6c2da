/* Something is wrong with what the call was given. */
#include <string.h>

#include "record/call/validate.h"
#include "verdict/analysis/operands.h"
#include "verdict/rules/rules.h"

bool rule_broken_argument_rule(const struct triage *triage)
{
    static const enum cause causes[] = {
        [VIOLATION_ARGUMENT] = CAUSE_BAD_ARGUMENT,
        [VIOLATION_CONV_SHAPE] = CAUSE_CONV_SHAPE_MISMATCH,
        [VIOLATION_TYPES] = CAUSE_TYPE_UNSUPPORTED,
        [VIOLATION_ALIGNMENT] = CAUSE_MISALIGNED,
    };
    struct violation violation;
    if (call_validate(triage->model, &violation))
        return false;
    BECAUSE(triage, violation.rule, "%s", violation.text);
    bool is_layout = strcmp(violation.rule, "tensor-stride-negative") == 0;
    /* The rule is broken in any case, but another status may have had another reason. */
    return conclude(triage, is_layout ? CAUSE_LAYOUT_UNSUPPORTED : causes[violation.kind], BLAME_CULPRIT,
                    is_refusal(triage) ? CONFIRMED : LIKELY);
}

static bool find_below(const int64_t *values, int count, int64_t least, int64_t *found)
{
    for (int i = 0; i < count; i++)
        if ((*found = values[i]) < least)
            return true;
    return false;
}

/* A setter that failed is stored as the one part of a convolution that it was given. */
bool rule_bad_descriptor(const struct triage *triage)
{
    if (triage->class != CLASS_DESCRIBE || triage->model->kind != CALL_CONV)
        return false;
    const struct conv *conv = &triage->model->conv;
    const struct {
        const char *name;
        const int64_t *values;
        int count;
        int64_t least;
    } lists[] = {
        {"a dimension", conv->x.dims, tensor_rank(&conv->x), 1},
        {"a dimension of the filter", conv->w.dims, tensor_rank(&conv->w), 1},
        {"the padding", conv->pad, conv_spatial_rank(conv), 0},
        {"the stride", conv->stride, conv_spatial_rank(conv), 1},
        {"the dilation", conv->dilation, conv_spatial_rank(conv), 1},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        int64_t value;
        if (!find_below(lists[i].values, lists[i].count, lists[i].least, &value))
            continue;
        BECAUSE(triage, "descriptor-value", "%s is %" PRId64 ", and must be at least %" PRId64, lists[i].name,
                value, lists[i].least);
        return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, CONFIRMED);
    }
    return false;
}

bool rule_incomplete_execution(const struct triage *triage)
{
    if (triage->status.meaning != MEANING_BAD_VALUE)
        return false;
    if (fact_is(triage->facts, FACT_DESCRIPTOR, "empty-plan")) {
        BECAUSE(triage, "plan-empty", "the plan was made, but was not seen to be given an engine");
        return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, LIKELY);
    }
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        if (fact_at(triage->facts, FACT_UNPACKED, operand) == 1) {
            BECAUSE(triage, "operand-unpacked",
                    "the graph needs %s, and the variant pack has no pointer with its id",
                    call_operand_name(triage->model, operand));
            return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, CONFIRMED);
        }
    return false;
}

bool rule_bad_operand(const struct triage *triage)
{
    enum meaning meaning = triage->status.meaning;
    if (triage->model->kind == CALL_OTHER && meaning != MEANING_BAD_VALUE)
        return false;
    struct finding finding;
    operands_check(triage->incident, &finding);
    /* These two are given before the library looks at any memory. */
    bool fits = meaning != MEANING_NO_MEMORY &&
                (meaning != MEANING_NOT_SUPPORTED || finding.cause == CAUSE_MISALIGNED);
    if (finding.cause == CAUSE_UNKNOWN || !fits)
        return false;
    BECAUSE(triage, finding.id, "%s", finding.text);
    return blame_operand(triage, &finding, BLAME_CULPRIT);
}

/* For calls whose arguments are not modelled. Libraries also give "bad value" for other reasons, so this
 * is taken at its word only from CUDA itself and from a descriptor's setter. */
bool rule_refused_argument(const struct triage *triage)
{
    if (strcmp(triage->model->unmodelled, "null-descriptor") == 0 && is_refusal(triage)) {
        BECAUSE(triage, "descriptor-null", "one of the call's descriptors is a null pointer");
        return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, LIKELY);
    }
    int code = triage->status.cuda_code;
    bool is_modelled =
        triage->model->kind == CALL_COPY && !fact_is(triage->facts, FACT_REFERENCE_OUTCOME, "unreadable");
    bool is_trusted =
        triage->class == CLASS_DESCRIBE || triage->class == CLASS_SETTER || !is_math_library(triage->library);
    if ((triage->status.meaning != MEANING_BAD_VALUE && code != CODE_LAUNCH_OUT_OF_RESOURCES) ||
        is_modelled || !is_trusted)
        return false;

    int64_t devices = fact_value(triage->facts, FACT_DEVICE_COUNT),
            wanted = fact_value(triage->facts, FACT_SETTING);
    if (code == CODE_INVALID_DEVICE && devices > 0 && wanted != FACT_UNKNOWN &&
        (wanted < 0 || wanted >= devices)) {
        BECAUSE(triage, "no-such-device",
                "the job asked for GPU %" PRId64 ", and can see only %" PRId64 ", numbered from 0", wanted,
                devices);
        return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, CONFIRMED);
    }
    if (triage->model->kind == CALL_COPY && !context_is_healthy(triage))
        return false;
    if (triage->model->kind == CALL_LAUNCH)
        BECAUSE(
            triage, "launch-refused",
            "CUDA refused the launch: its grid, its block or its shared memory is empty or too large for this kernel");
    else
        BECAUSE(triage, "argument-refused", "the call refused one of its arguments, and does not say which");
    return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT,
                    triage->model->kind == CALL_LAUNCH && code != CODE_INVALID_VALUE ? LIKELY : POSSIBLE);
}
