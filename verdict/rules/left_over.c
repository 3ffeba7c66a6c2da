#include "verdict/rules/rules.h"

/* The ignored call's own verdict says why there was an error to pick up. */
static void cite_ignored_cause(const struct triage *triage)
{
    if (!triage->incident->ignored)
        return;
    struct verdict ignored;
    diagnose(triage->incident->ignored, &ignored);
    if (ignored.cause != CAUSE_UNKNOWN)
        BECAUSE(triage, "ignored-cause", "the verdict on that call: %s [%s, %s]", verdict_headline(&ignored),
                cause_name(ignored.cause), confidence_name(ignored.confidence));
}

/* cudaGetLastError, called after sound work, returned the error of an earlier call of the same thread. */
bool rule_left_over_error(const struct triage *triage)
{
    const char *function = fact_text(triage->facts, FACT_IGNORED_FUNCTION);
    if (!function)
        return false;
    BECAUSE(triage, "ignored-call",
            "%s had failed with %s at call %" PRId64 ", and the job did not clear that error", function,
            triage->status.name, fact_value(triage->facts, FACT_IGNORED_SEQ));
    BECAUSE(triage, "sound-work-since", "the GPU work that this thread queued since then was accepted");
    cite_ignored_cause(triage);
    return conclude(triage, CAUSE_LEFT_OVER_ERROR, BLAME_VICTIM, LIKELY);
}
