/* Errors that the job cleared or ignored, as the cause of a later one. */
#include "verdict/analysis/memory.h"
#include "verdict/analysis/operands.h"

/* A call may use a part of a buffer. Much less than this suggests another buffer. */
#define LEAST_SHARE_USED 4

static int64_t size_asked(const struct logged_call *allocation)
{
    return clamp_to_int64(allocation->record.operands[OPERAND_B]);
}

static bool was_retried(const struct log *log, const struct logged_call *allocation)
{
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++)
        if (block->allocated_seq > allocation->seq && (int64_t)block->size == size_asked(allocation))
            return true;
    return false;
}

/* The smallest that would have been large enough. */
static const struct logged_call *failed_allocation(const struct log *log, const struct finding *finding)
{
    const struct logged_call *best = NULL;
    for (const struct logged_call *error = log->journal; error < log->journal + log->journal_count; error++)
        if (call_class(error) == CLASS_ALLOCATE && call_status(error).meaning == MEANING_NO_MEMORY &&
            !error->inner && error->seq < finding->seq && size_asked(error) >= finding->extent &&
            (!best || size_asked(error) <= size_asked(best)) && !was_retried(log, error))
            best = error;
    return best;
}

bool blame_operand(const struct triage *triage, const struct finding *finding, enum blame role)
{
    const struct logged_call *allocation =
        finding->cause == CAUSE_NULL_POINTER ? failed_allocation(triage->log, finding) : NULL;
    if (!allocation && finding->is_plans_workspace &&
        (finding->cause == CAUSE_NULL_POINTER || finding->cause == CAUSE_BUFFER_TOO_SHORT)) {
        BECAUSE(triage, "workspace-size", "the plan needs %s of workspace",
                size_text(finding->extent).string);
        return conclude(triage, CAUSE_WORKSPACE_TOO_SMALL, role, finding->confidence);
    }
    if (!allocation)
        return conclude(triage, finding->cause, role, finding->confidence);
    bool fits = size_asked(allocation) / LEAST_SHARE_USED <= finding->extent;
    BECAUSE(triage, "unchecked-allocation", "%s had failed to allocate %s at call %" PRIu64 ", %s",
            allocation->shape->api, size_text(size_asked(allocation)).string, allocation->seq,
            fits ? "which is about what was needed there, and the job went on without it"
                 : "and may have left it so, though much less was needed there");
    if (!fits)
        return conclude(triage, finding->cause, role, at_most(LIKELY, finding->confidence));
    blame_allocation(triage, allocation, size_asked(allocation));
    note_add(&triage->verdict->advice, "check-allocations",
             "check the result of every allocation, and use a smaller batch or a GPU with more free memory");
    triage->verdict->headline = "the GPU ran out of memory earlier, and the job went on without noticing";
    return conclude(triage, triage->verdict->cause, BLAME_VICTIM,
                    at_most(LIKELY, triage->verdict->confidence));
}

/* Work that was refused leaves its results unwritten, and a kernel may then take them for indices. */
void add_ignored_errors(const struct triage *triage)
{
    for (size_t i = triage->verdict->preceding_count; i-- > 0;) {
        const struct logged_call *error = triage->verdict->preceding[i];
        if (error->inner || (call_class(error) != CLASS_WORK && call_class(error) != CLASS_COPY_BLOCKING))
            continue;
        BECAUSE(triage, "ignored-error",
                "%s had failed at call %" PRIu64
                " and the job went on, so later work may have used data that was never written",
                error->shape->api, error->seq);
        return;
    }
}
