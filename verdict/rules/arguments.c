/* Something is wrong with what the call was given. */
#include <string.h>

#include "record/call/validate.h"
#include "verdict/analysis/operands.h"
#include "verdict/rules/rules.h"

static enum cause cause_of(const struct violation *violation)
{
    if (strcmp(violation->rule, "tensor-stride-negative") == 0)
        return CAUSE_LAYOUT_UNSUPPORTED;
    switch (violation->kind) {
    case VIOLATION_CONV_SHAPE:
        return CAUSE_CONV_SHAPE_MISMATCH;
    case VIOLATION_TYPES:
        return CAUSE_TYPE_UNSUPPORTED;
    case VIOLATION_ALIGNMENT:
        return CAUSE_MISALIGNED;
    case VIOLATION_ARGUMENT:
        break;
    }
    return CAUSE_BAD_ARGUMENT;
}

/* The sizes or types break a rule of the library's manual: a leading dimension that is too small, say, or a
 * filter whose channels are not the input's. */
bool rule_broken_argument_rule(const struct triage *triage)
{
    struct violation violation;
    if (call_validate(triage->model, &violation))
        return false;
    BECAUSE(triage, violation.rule, "%s", violation.text);
    /* The rule is broken in any case, but another status may have had another reason. */
    enum confidence confidence = is_refusal(triage) ? CONFIRMED : LIKELY;
    return conclude(triage, cause_of(&violation), BLAME_CULPRIT, unless_gpu_lacks_type(triage, confidence));
}

/* Null if there is none. */
static const int64_t *first_below(const int64_t *values, int count, int64_t least)
{
    for (int i = 0; i < count; i++)
        if (values[i] < least)
            return &values[i];
    return NULL;
}

/* cuDNN refuses to set up a descriptor with a size of 0, as from an empty batch or an input that pooling has
 * shrunk to nothing. The failed call is stored as the one part of a convolution that it was given. */
bool rule_bad_descriptor(const struct triage *triage)
{
    if (triage->class != CLASS_DESCRIBE || triage->model->kind != CALL_CONV)
        return false;
    const struct conv *conv = &triage->model->conv;
    /* The backend API accepts an empty tensor's descriptor. */
    int64_t least_size = is_backend_call(triage) ? 0 : 1;
    const struct {
        const char *name;
        const int64_t *values;
        int count;
        int64_t least;
    } lists[] = {
        {"a dimension", conv->x.dims, tensor_rank(&conv->x), least_size},
        {"a dimension of the filter", conv->w.dims, tensor_rank(&conv->w), 1},
        {"a stride of the tensor", conv->x.strides, tensor_rank(&conv->x), 0},
        {"the padding", conv->pad, conv_spatial_rank(conv), 0},
        {"the padding at the end", conv->pad_end, conv_spatial_rank(conv), 0},
        {"the stride", conv->stride, conv_spatial_rank(conv), 1},
        {"the dilation", conv->dilation, conv_spatial_rank(conv), 1},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const int64_t *value = first_below(lists[i].values, lists[i].count, lists[i].least);
        if (!value)
            continue;
        BECAUSE(triage, "descriptor-value", "%s is %" PRId64 ", and must be at least %" PRId64, lists[i].name,
                *value, lists[i].least);
        return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, CONFIRMED);
    }
    return false;
}

/* With cuDNN's backend API, the job executes a plan that has no engine, or leaves a tensor out of the pack.
 */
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

/* A pointer of the failing call is null, freed, on the host or another GPU, or has too little room behind it.
 */
bool rule_bad_operand(const struct triage *triage)
{
    enum meaning meaning = triage->status.meaning;
    if (triage->model->kind == CALL_OTHER && meaning != MEANING_BAD_VALUE)
        return false;
    struct finding finding;
    operands_check(triage->incident, &finding);
    if (finding.cause == CAUSE_UNKNOWN || meaning == MEANING_NO_MEMORY)
        return false;
    /* A library says "not supported" before it looks at any memory. It does look at the address. */
    if (meaning == MEANING_NOT_SUPPORTED && finding.cause != CAUSE_MISALIGNED)
        return false;
    BECAUSE(triage, finding.id, "%s", finding.text);
    return blame_operand(triage, &finding, BLAME_CULPRIT);
}

/* The same inside PyTorch's pool, where a library cannot notice it. So this comes after the other reasons. */
bool rule_bad_tensor(const struct triage *triage)
{
    if (is_refusal(triage) || triage->status.meaning == MEANING_NO_MEMORY)
        return false;
    struct finding finding;
    operands_check_tensors(triage->incident, &finding);
    if (finding.cause == CAUSE_UNKNOWN)
        return false;
    BECAUSE(triage, finding.id, "%s", finding.text);
    return blame_operand(triage, &finding, BLAME_CULPRIT);
}

static bool blame_null_descriptor(const struct triage *triage)
{
    if (!is_refusal(triage) || strcmp(triage->model->unmodelled, "null-descriptor") != 0)
        return false;
    BECAUSE(triage, "descriptor-null", "one of the call's descriptors is a null pointer");
    return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, LIKELY);
}

/* The math libraries also say "bad value" for other reasons, so only their setters are taken at their word.
 */
static bool status_blames_an_argument(const struct triage *triage)
{
    if (triage->status.meaning != MEANING_BAD_VALUE &&
        triage->status.cuda_code != CODE_LAUNCH_OUT_OF_RESOURCES)
        return false;
    return !is_math_library(triage->library) || triage->class == CLASS_DESCRIBE ||
           triage->class == CLASS_SETTER;
}

static bool blame_device_number(const struct triage *triage)
{
    int64_t devices = fact_value(triage->facts, FACT_DEVICE_COUNT);
    int64_t wanted = fact_value(triage->facts, FACT_SETTING);
    if (triage->status.cuda_code != CODE_INVALID_DEVICE || devices <= 0 || wanted == FACT_UNKNOWN)
        return false;
    if (wanted >= 0 && wanted < devices)
        return false;
    BECAUSE(triage, "no-such-device",
            "the job asked for GPU %" PRId64 ", and can see only %" PRId64 ", numbered from 0", wanted,
            devices);
    return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, CONFIRMED);
}

/* The other rules have checked all of a copy's arguments, unless its memory could not be read. */
static bool copy_may_be_bad(const struct triage *triage)
{
    return fact_is(triage->facts, FACT_REFERENCE_OUTCOME, "unreadable") && context_is_healthy(triage);
}

/* The status says that an argument is bad, in a call whose arguments we cannot all check. */
bool rule_refused_argument(const struct triage *triage)
{
    if (blame_null_descriptor(triage))
        return true;
    if (!status_blames_an_argument(triage))
        return false;
    if (triage->model->kind == CALL_COPY && !copy_may_be_bad(triage))
        return false;
    if (blame_device_number(triage))
        return true;
    BECAUSE(triage, "argument-refused", "the call refused one of its arguments, and does not say which");
    return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, POSSIBLE);
}
