/* Calls that returned success, and whose numbers CUTRIAGE_VERIFY found fault with. */
#include "verdict/rules/rules.h"
#include "verdict/tables/tables.h"

static const char *text_of(const struct triage *triage, enum fact fact)
{
    const char *text = fact_text(triage->facts, fact);
    return text ? text : "(not stored)";
}

/* The GPU's result is further from the CPU's than rounding can explain. The job's other threads and streams
 * went on, and may have written an operand before it was read, so only a replay confirms this. */
bool rule_wrong_numbers(const struct triage *triage)
{
    if (!fact_is(triage->facts, FACT_VERIFY_OUTCOME, "wrong-result"))
        return false;
    int64_t wrong = fact_value(triage->facts, FACT_VERIFY_WRONG);
    bool is_narrow = fact_value(triage->facts, FACT_VERIFY_NARROW) == 1;
    BECAUSE(triage, "wrong-number", "%s", text_of(triage, FACT_VERIFY_DETAIL));
    if (wrong > 0)
        BECAUSE(triage, "wrong-count",
                "%" PRId64 " of the %" PRId64 " numbers compared %s outside the error bound", wrong,
                fact_value(triage->facts, FACT_VERIFY_COMPARED), wrong == 1 ? "is" : "are");
    else
        BECAUSE(triage, "no-overflow", "the inputs are too small for any sum to overflow");
    if (is_narrow)
        BECAUSE(triage, "bound-estimated",
                "the miss is narrow, and the bound for this algorithm is an estimate");
    const struct defect *defect = find_defect(triage, triage->call->shape, SYMPTOM_WRONG_RESULT);
    if (defect)
        BECAUSE(triage, "known-defect", "in this release of the library, %s (source: %s)", defect->text,
                defect->provenance.source);
    return conclude(triage, CAUSE_WRONG_RESULT, BLAME_CULPRIT, is_narrow ? POSSIBLE : LIKELY);
}

/* Finite inputs gave NaN or Inf, and the CPU finds that they are large enough to: the start of a NaN loss. */
bool rule_numeric_overflow(const struct triage *triage)
{
    bool is_exact = fact_is(triage->facts, FACT_VERIFY_OUTCOME, "overflow");
    if (!is_exact && !fact_is(triage->facts, FACT_VERIFY_OUTCOME, "partial-overflow"))
        return false;
    const char *type = text_of(triage, FACT_VERIFY_TYPE);
    BECAUSE(triage, "first-non-finite", "%s", text_of(triage, FACT_VERIFY_DETAIL));
    if (is_exact)
        BECAUSE(triage, "result-too-large",
                "the exact result is too large for %s, so the library is not at fault", type);
    else
        BECAUSE(triage, "sums-too-large",
                "the inputs are large enough to overflow %s, which the library may use on the way", type);
    return conclude(triage, CAUSE_NUMERIC_OVERFLOW, BLAME_CULPRIT, is_exact ? CONFIRMED : POSSIBLE);
}
