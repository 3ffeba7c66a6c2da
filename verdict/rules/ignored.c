/* Errors that the job cleared or ignored, as the cause of a later one. */
#include "verdict/analysis/operands.h"
#include "verdict/rules/rules.h"

/* A call may use a part of a buffer. Much less than this suggests another buffer. */
#define LEAST_SHARE_USED 4

static int64_t size_asked(const struct logged_call *allocation)
{
    return clamp_to_int64(allocation->record.operands[OPERAND_B]);
}

static bool was_retried(const struct log *log, const struct logged_call *allocation)
{
    for (size_t i = 0; i < log->ledger_count; i++) {
        const struct ledger_entry *block = &log->ledger[i];
        if (block->allocated_seq > allocation->seq && (int64_t)block->size == size_asked(allocation))
            return true;
    }
    return false;
}

static bool is_jobs_failed_allocation(const struct logged_call *error)
{
    return !error->inner && call_class(error) == CLASS_ALLOCATE &&
           call_status(error).meaning == MEANING_NO_MEMORY;
}

/* The failed allocation that may have left a pointer null: the smallest that would have been large enough. */
static const struct logged_call *allocation_behind(const struct log *log, const struct finding *finding)
{
    if (finding->cause != CAUSE_NULL_POINTER)
        return NULL;
    const struct logged_call *smallest = NULL;
    for (size_t i = 0; i < log->journal_count; i++) {
        const struct logged_call *error = &log->journal[i];
        if (!is_jobs_failed_allocation(error) || error->seq >= finding->seq)
            continue;
        if (size_asked(error) < finding->extent || was_retried(log, error))
            continue;
        if (!smallest || size_asked(error) <= size_asked(smallest))
            smallest = error;
    }
    return smallest;
}

static bool blame_unchecked_allocation(const struct triage *triage, const struct finding *finding,
                                       const struct logged_call *allocation, enum blame role)
{
    bool size_fits = size_asked(allocation) / LEAST_SHARE_USED <= finding->extent;
    BECAUSE(triage, "unchecked-allocation", "%s had failed to allocate %s at call %" PRIu64 ", %s",
            allocation->shape->api, size_text(size_asked(allocation)).string, allocation->seq,
            size_fits ? "which is about what was needed there, and the job went on without it"
                      : "and may have left it so, though much less was needed there");
    if (!size_fits)
        return conclude(triage, finding->cause, role, at_most(LIKELY, finding->confidence));
    blame_allocation(triage, allocation, size_asked(allocation));
    note_add(&triage->verdict->advice, "check-allocations",
             "check the result of every allocation, and use a smaller batch or a GPU with more free memory");
    triage->verdict->headline = "the GPU ran out of memory earlier, and the job went on without noticing";
    /* The cause is the allocation's, and this call its victim. That the two belong together is a guess. */
    return conclude(triage, triage->verdict->cause, BLAME_VICTIM,
                    at_most(LIKELY, triage->verdict->confidence));
}

bool blame_operand(const struct triage *triage, const struct finding *finding, enum blame role)
{
    const struct logged_call *allocation = allocation_behind(triage->log, finding);
    if (allocation)
        return blame_unchecked_allocation(triage, finding, allocation, role);
    bool lacks_room = finding->cause == CAUSE_NULL_POINTER || finding->cause == CAUSE_BUFFER_TOO_SHORT;
    if (finding->is_plans_workspace && lacks_room) {
        BECAUSE(triage, "workspace-size", "the plan needs %s of workspace",
                size_text(finding->extent).string);
        return conclude(triage, CAUSE_WORKSPACE_TOO_SMALL, role, finding->confidence);
    }
    return conclude(triage, finding->cause, role, finding->confidence);
}

/* Work that was refused leaves its results unwritten, and a kernel may then take them for indices. */
void add_ignored_errors(const struct triage *triage)
{
    for (size_t i = triage->verdict->preceding_count; i-- > 0;) {
        const struct logged_call *error = triage->verdict->preceding[i];
        enum function_class class = call_class(error);
        bool writes_results =
            class == CLASS_WORK || class == CLASS_COLLECTIVE || class == CLASS_COPY_BLOCKING;
        if (error->inner || !writes_results)
            continue;
        BECAUSE(triage, "ignored-error",
                "%s had failed at call %" PRIu64
                " and the job went on, so later work may have used data that was never written",
                error->shape->api, error->seq);
        return;
    }
}
