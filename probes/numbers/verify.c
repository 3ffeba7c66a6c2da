#include "probes/numbers/verify.h"

#include <math.h>
#include <stdlib.h>

#include "probes/numbers/bound.h"
#include "probes/numbers/compare.h"
#include "probes/numbers/place.h"
#include "probes/reference/survey.h"
#include "record/log/facts.h"

#define MEMORY_LIMIT ((size_t)128 << 20)
/* A check makes up to three passes, and should hold the job up for far less than it may. */
#define PASS_SHARE 0.025
/* An estimated bound has to be missed by this factor before the miss counts as clear. */
#define CLEAR_MISS 4

struct findings {
    struct text *facts;
    const struct call *call;
    struct comparison comparison;
    struct survey result, inputs;
};

static bool is_switched_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

/* The helper has the job's environment, in which cuBLAS may have been allowed more than the call says. */
static void widen_math(struct call *call)
{
    if (call->kind != CALL_GEMM || call->math != MATH_DEFAULT)
        return;
    bool is_double = call->compute == TYPE_F64;
    if (!is_double && is_switched_on("NVIDIA_TF32_OVERRIDE"))
        call->math = MATH_TF32;
    else if (is_switched_on(is_double ? "CUBLAS_EMULATE_DOUBLE_PRECISION"
                                      : "CUBLAS_EMULATE_SINGLE_PRECISION"))
        call->math = MATH_EMULATED;
}

static bool was_kept(const void *context, uint64_t address)
{
    const struct check_order *order = context;
    for (const struct address_range *range = order->kept; range < order->kept + order->kept_count; range++)
        if (address - range->start < range->size)
            return true;
    return false;
}

static enum check report_mismatch(const struct findings *found)
{
    const struct comparison *comparison = &found->comparison;
    const struct mismatch *first = &comparison->first;
    fact_add_text(found->facts, FACT_VERIFY_OUTCOME, "wrong-result");
    fact_add_text(found->facts, FACT_VERIFY_DETAIL, comparison->detail);
    fact_add(found->facts, FACT_VERIFY_COMPARED, comparison->compared);
    fact_add(found->facts, FACT_VERIFY_WRONG, comparison->wrong);
    fact_add(found->facts, FACT_VERIFY_NARROW,
             comparison->estimated && fabs(first->gpu - first->cpu) < CLEAR_MISS * first->allowed);
    return CHECK_WRONG;
}

static const char *non_finite_name(double value)
{
    if (isnan(value))
        return "NaN";
    return value > 0 ? "Inf" : "-Inf";
}

static void report_non_finite(const struct findings *found, const char *outcome)
{
    char buffer[256];
    struct text detail = TEXT_OVER(buffer);
    place_describe(&detail, found->call, found->result.batch, found->result.offset);
    text_printf(&detail, " is %s, though every input is finite", non_finite_name(found->result.value));
    fact_add_text(found->facts, FACT_VERIFY_OUTCOME, outcome);
    fact_add_text(found->facts, FACT_VERIFY_DETAIL, buffer);
}

static enum check report_overflow(const struct findings *found, const char *outcome, int64_t type)
{
    report_non_finite(found, outcome);
    fact_add_text(found->facts, FACT_VERIFY_TYPE, type_name(type));
    return CHECK_OVERFLOWED;
}

/* Every input is finite, and the result is not. */
static enum check explain_non_finite(const struct findings *found)
{
    const struct comparison *comparison = &found->comparison;
    const struct survey *inputs = &found->inputs;
    const struct call *call = found->call;
    if (comparison->reference.outcome == REFERENCE_NON_FINITE)
        return report_overflow(found, "overflow", call_result_type(call));
    double sum = comparison->wrong ? comparison->first.sum : inputs->largest_sum;
    int64_t type = bound_overflowing_type(call, inputs->largest_factor, sum / inputs->least_scaling);
    if (type != TYPE_NONE)
        return report_overflow(found, "partial-overflow", type);
    if (comparison->wrong)
        return report_mismatch(found);
    report_non_finite(found, "wrong-result");
    return CHECK_WRONG;
}

static enum check outcome_without_mismatch(const struct comparison *comparison)
{
    enum reference_outcome outcome = comparison->reference.outcome;
    if (outcome == REFERENCE_UNREADABLE)
        return CHECK_UNREADABLE;
    if (outcome == REFERENCE_INVALID || outcome == REFERENCE_NOT_RUN)
        return CHECK_NOT_MODELLED;
    if (outcome == REFERENCE_NON_FINITE && (!comparison->compared || comparison->wrong))
        return CHECK_NOT_FINITE;
    if (!comparison->compared || !comparison->reference.has_both_ends || comparison->wrong)
        return CHECK_UNFINISHED;
    if (comparison->agreement != AGREES || comparison->would_pass_zeros)
        return CHECK_TOO_LOOSE;
    return comparison->share < 1 ? CHECK_SAMPLE_AGREED : CHECK_AGREED;
}

static enum check outcome_of_overlap(enum overlap overlap)
{
    if (overlap == OVERLAP_FOUND)
        return CHECK_OVERLAPPING;
    if (overlap == OVERLAP_UNREADABLE)
        return CHECK_UNREADABLE;
    return CHECK_UNFINISHED;
}

enum check verify_probe(struct text *facts, const struct verify_request *request)
{
    const struct check_order *order = request->order;
    struct call call = order->call;
    widen_math(&call);
    struct reference_request before = {.call = &call,
                                       .reader = request->before,
                                       .seconds = request->seconds * PASS_SHARE,
                                       .memory_limit = MEMORY_LIMIT};
    memcpy(before.addresses, order->addresses, sizeof before.addresses);
    struct reference_request after = before;
    after.reader = request->after;

    struct findings found = {.facts = facts, .call = &call};
    compare_part(&before, request->after, &(struct part){order->is_partly_kept ? was_kept : NULL, order},
                 &found.comparison);
    if (found.comparison.overlap != OVERLAP_NONE)
        return outcome_of_overlap(found.comparison.overlap);
    if (found.comparison.wrong && isfinite(found.comparison.first.gpu))
        return report_mismatch(&found);
    survey_result(&after, &found.result);
    if (!found.result.has_non_finite && found.comparison.wrong)
        found.result = (struct survey){.has_non_finite = true,
                                       .batch = found.comparison.first.batch,
                                       .offset = found.comparison.first.offset,
                                       .value = found.comparison.first.gpu};
    if (!found.result.has_non_finite)
        return outcome_without_mismatch(&found.comparison);

    before.seconds = request->seconds / 4;
    survey_inputs(&before, &found.inputs);
    if (found.inputs.is_whole)
        return explain_non_finite(&found);
    if (!found.inputs.has_non_finite)
        return CHECK_UNFINISHED;
    return found.comparison.reference.outcome == REFERENCE_NON_FINITE
               ? outcome_without_mismatch(&found.comparison)
               : CHECK_NOT_FINITE;
}
