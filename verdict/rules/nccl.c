/* NCCL's failures. It has few statuses, and gives the reason in words. Those words outlast the call that they
 * were about, so they count only together with a status that they can go with. */
#include <string.h>

#include "record/vendor/abi/nccl.h"
#include "verdict/rules/rules.h"
#include "verdict/tables/statuses.h"

#define STATUS(name) (1U << NCCL_##name)

static const struct reason {
    unsigned statuses;
    const char *words;
    enum cause cause;
    enum confidence confidence;
    const char *headline; /* null for the cause's own */
    const char *advice_id, *advice;
} reasons[] = {
#define REASON(statuses, words, cause, ...) {statuses, words, CAUSE_##cause, .confidence = __VA_ARGS__},
#include "verdict/tables/nccl_reasons.def"
};

static int32_t status_of(const struct triage *triage)
{
    return triage->call->record.status;
}

static const struct reason *find_reason(const struct triage *triage)
{
    const char *said = fact_text(triage->facts, FACT_NCCL_SAID);
    int32_t status = status_of(triage);
    if (!said || status < 0 || status >= NCCL_IN_PROGRESS)
        return NULL;
    for (const struct reason *reason = reasons; reason < reasons + COUNT_OF(reasons); reason++)
        if (reason->statuses & 1U << status && strstr(said, reason->words))
            return reason;
    return NULL;
}

bool nccl_says_out_of_memory(const struct triage *triage)
{
    const struct reason *reason = triage->library == LIBRARY_NCCL ? find_reason(triage) : NULL;
    return reason && reason->cause == CAUSE_OUT_OF_MEMORY;
}

static bool blame_reason(const struct triage *triage, const struct reason *reason)
{
    BECAUSE(triage, "nccl-reason", "NCCL gave %s, and its last error says \"%s\"", triage->status.name,
            reason->words);
    triage->verdict->headline = reason->headline;
    if (reason->advice)
        note_add(&triage->verdict->advice, reason->advice_id, "%s", reason->advice);
    return conclude(triage, reason->cause, BLAME_CULPRIT, reason->confidence);
}

static bool blame_status(const struct triage *triage)
{
    const struct status_sense *sense = status_sense(triage->status);
    if (sense->cause == CAUSE_UNKNOWN)
        return false;
    BECAUSE(triage, "nccl-status", "NCCL gave %s: %s", triage->status.name, sense->meaning);
    /* One process cannot tell a broken link from a rank that has gone. The rules across ranks can. */
    if (sense->cause == CAUSE_COMMUNICATION_FAILURE)
        return conclude(triage, sense->cause, BLAME_UNKNOWN, sense->confidence);
    if (sense->cause == CAUSE_LIBRARY_FAILURE)
        triage->verdict->headline = "one of NCCL's own checks failed";
    note_add(&triage->verdict->advice, "nccl-debug",
             "run again with NCCL_DEBUG=WARN, and read the first warning of any rank");
    return conclude(triage, sense->cause, BLAME_CULPRIT, sense->confidence);
}

/* It comes early: NCCL tries out the driver's features while it sets up, so the failures inside such a call
 * are harmless. */
bool rule_nccl_says_why(const struct triage *triage)
{
    if (triage->library != LIBRARY_NCCL || status_of(triage) == NCCL_UNHANDLED_CUDA_ERROR)
        return false;
    const struct reason *reason = find_reason(triage);
    return reason ? blame_reason(triage, reason) : blame_status(triage);
}

/* NCCL has a CUDA runtime of its own inside, and a failure that did not come from the driver is known only by
 * its words. */
bool rule_nccl_names_cuda_failure(const struct triage *triage)
{
    const struct reason *reason = triage->library == LIBRARY_NCCL ? find_reason(triage) : NULL;
    return reason && blame_reason(triage, reason);
}
