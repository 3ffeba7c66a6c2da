/* A sticky error: earlier work killed the context, and this call is the messenger. */
#include "verdict/analysis/assertion.h"
#include "verdict/analysis/graph_frees.h"
#include "verdict/analysis/kernel_pointers.h"
#include "verdict/analysis/suspects.h"
#include "verdict/tables/statuses.h"
#include "verdict/tables/tables.h"

/* The call that notices a fault is a bystander, unless --sync waited for the call's own work. */
static enum blame role_in_fault(const struct triage *triage)
{
    if (dump_names_this_call(triage))
        return BLAME_CULPRIT;
    if (fact_value(triage->facts, FACT_SYNC_STATUS) == FACT_UNKNOWN)
        return BLAME_VICTIM;
    return progress_is_single_call(&triage->verdict->progress) ? BLAME_CULPRIT : BLAME_UNKNOWN;
}

static bool is_sticky(struct status status)
{
    return status.meaning == MEANING_STICKY;
}

/* A launch's function says nothing, and its kernel is named among the suspects. */
static const char *name_of(const struct logged_call *suspect)
{
    return suspect->shape->kind == CALL_LAUNCH ? "the kernel" : suspect->shape->api;
}

/* A bad operand in queued work explains a bad address, and nothing else. */
static bool blame_suspect(const struct triage *triage, int code, const struct suspicion *suspicion)
{
    struct finding finding = suspicion->finding;
    /* The ledger forgets the blocks that were freed longest ago, so it is no wonder if old work has none. */
    if (suspicion->first_is_old && finding.confidence == POSSIBLE)
        return false;
    bool is_misaligned = finding.cause == CAUSE_MISALIGNED;
    bool says_misaligned = code == CODE_MISALIGNED_ADDRESS;
    if (finding.cause == CAUSE_UNKNOWN || is_misaligned != says_misaligned)
        return false;
    const struct logged_call *suspect = triage->verdict->suspects[0];
    if (finding.seq == suspect->seq)
        BECAUSE(triage, finding.id, "in %s (call %" PRIu64 "), which had returned success, %s",
                name_of(suspect), suspect->seq, finding.text);
    else
        BECAUSE(triage, finding.id,
                "in %s (call %" PRIu64 "), which a graph ran again at call %" PRIu64 ", %s", name_of(suspect),
                suspect->seq, finding.seq, finding.text);
    /* The fault bears out a pointer to nothing. It cannot confirm that this call was the one to fault. */
    if (finding.cause == CAUSE_EARLIER_MEMORY_FAULT || finding.confidence == CONFIRMED)
        finding.confidence = LIKELY;
    if (suspicion->first_is_old)
        finding.confidence = POSSIBLE;
    suspects_blame_first(&triage->verdict->lineup, finding.confidence);
    return blame_operand(triage, &finding, role_in_fault(triage));
}

/* Where no kernel of the job's own ran, a library's did it, on operands that the ledger finds in bounds. */
static bool blame_library_call(const struct triage *triage, int code, const struct logged_call *suspect)
{
    struct call model;
    int64_t elements;
    shape_model(suspect->shape, &model);
    bool misaligned = code == CODE_MISALIGNED_ADDRESS;
    const struct defect *defect =
        find_defect(triage, suspect->shape, misaligned ? SYMPTOM_MISALIGNED_ADDRESS : SYMPTOM_BAD_ADDRESS);
    enum operand oversized = oversized_operand(&model, &elements);
    if (defect)
        return blame_defect(triage, suspect->shape, defect, role_in_fault(triage), POSSIBLE);
    if (!misaligned && oversized != OPERAND_COUNT) {
        BECAUSE(triage, "element-count",
                "in %s (call %" PRIu64 "), %s has %" PRId64 " elements, more than a 32-bit index can count",
                suspect->shape->api, suspect->seq, call_operand_name(&model, oversized), elements);
        return conclude(triage, CAUSE_SIZE_LIMIT, role_in_fault(triage), POSSIBLE);
    }
    if (!misaligned || !is_pointer_batch(&model))
        return false;
    BECAUSE(triage, "pointer-array",
            "only library calls had run, and %s (call %" PRIu64
            ") takes its addresses from arrays that can no longer be read",
            suspect->shape->api, suspect->seq);
    return conclude(triage, CAUSE_MISALIGNED, role_in_fault(triage), POSSIBLE);
}

/* A closer cause may lie in an operand that could not be checked. */
static enum confidence how_well_checked(const struct triage *triage, const struct suspicion *suspicion)
{
    enum confidence most = CONFIRMED;
    if (suspicion->has_unknown_graph || suspicion->lacks_sides)
        most = LIKELY;
    if (suspicion->lacks_older_work || suspicion->has_old_bad_operand)
        most = LIKELY;
    for (size_t i = 0; i < triage->verdict->suspect_count; i++) {
        struct call model;
        shape_model(triage->verdict->suspects[i]->shape, &model);
        if (is_computation(&model) && triage->log->header.dropped_allocations)
            return POSSIBLE;
        bool has_device_scalars = model.kind == CALL_GEMM && model.gemm.device_scalars;
        bool only_libraries_ran = is_computation(&model) && !suspicion->has_kernel;
        if (is_pointer_batch(&model) || has_device_scalars || only_libraries_ran)
            most = LIKELY;
    }
    return most;
}

static void deny_shortage(const struct triage *triage)
{
    BECAUSE(triage, "not-a-shortage", "this is a bad address, not a shortage of memory");
}

static void mention_arrays(const struct triage *triage)
{
    for (size_t i = 0; i < triage->verdict->suspect_count; i++) {
        const struct logged_call *suspect = triage->verdict->suspects[i];
        struct call model;
        shape_model(suspect->shape, &model);
        if (!is_pointer_batch(&model))
            continue;
        BECAUSE(triage, "pointer-array",
                "%s (call %" PRIu64
                ") takes its addresses from arrays that can no longer be read; any of them may be bad",
                suspect->shape->api, suspect->seq);
        return;
    }
}

/* Stale memory can also feed a kernel a bad index, so these are leads for any fault. */
static void cite_stale_memory(const struct triage *triage, const struct suspicion *suspicion)
{
    const struct verdict *verdict = triage->verdict;
    char buffer[NOTE_SIZE / 2];
    struct text lead = TEXT_OVER(buffer);
    if (verdict->suspect_count &&
        kernel_pointers_find_lead(triage->incident, verdict->suspects[0], suspicion->finding.seq, &lead))
        BECAUSE(triage, "parameter-lead", "in the kernel (call %" PRIu64 "), %s", verdict->suspects[0]->seq,
                buffer);
    else if (graph_frees_describe(triage->incident, verdict, &lead))
        BECAUSE(triage, "freed-since-capture", "%s", buffer);
}

static bool blame_address(const struct triage *triage, int code, const struct suspicion *suspicion,
                          enum confidence most)
{
    if (blame_suspect(triage, code, suspicion)) {
        if (triage->verdict->cause == CAUSE_EARLIER_MEMORY_FAULT)
            deny_shortage(triage);
        return true;
    }
    if (code == CODE_ILLEGAL_ADDRESS && blame_fault_page(triage, role_in_fault(triage)))
        return true;
    bool kernel_may_have_run = dump_names_this_call(triage) || suspicion->has_kernel ||
                               suspicion->has_unknown_graph || suspicion->lacks_older_work;
    if (!kernel_may_have_run)
        for (size_t i = 0; i < triage->verdict->suspect_count; i++)
            if (blame_library_call(triage, code, triage->verdict->suspects[i]))
                return true;
    deny_shortage(triage);
    mention_arrays(triage);
    cite_stale_memory(triage, suspicion);
    if (suspicion->lacks_sides)
        BECAUSE(triage, "sides-lost",
                "the bias, scales or scalars of the older queued calls could not be checked");
    add_ignored_errors(triage);
    return conclude(triage, CAUSE_EARLIER_MEMORY_FAULT, role_in_fault(triage),
                    at_most(most, how_well_checked(triage, suspicion)));
}

static void cite_missing_calls(const struct triage *triage, const struct suspicion *suspicion)
{
    if (suspicion->has_unknown_graph)
        BECAUSE(triage, "graph-unseen",
                "a CUDA graph was launched, and the log does not hold what it had captured");
    if (suspicion->lacks_older_work)
        BECAUSE(triage, "older-work-lost",
                "the log does not reach back to the job's last wait, so the guilty call may be an older one");
    if (suspicion->first_is_old)
        BECAUSE(triage, "suspects-are-old",
                "the suspects are old, and the log has lost later calls, which may have waited for them");
    else if (suspicion->has_old_bad_operand)
        BECAUSE(
            triage, "old-bad-operand",
            "a much older call had a bad operand, but the log has lost later calls, which may have waited for it");
}

/* The usual headlines say that this call only reported the fault. */
static const struct {
    enum cause cause;
    const char *of_culprit, *of_dump;
} headlines[] = {
    {CAUSE_EARLIER_MEMORY_FAULT, "this call's work on the GPU used a bad address",
     "a GPU kernel used a bad address"},
    {CAUSE_EARLIER_ASSERT, "a check failed in this call's work on the GPU", "a check failed in a GPU kernel"},
    {CAUSE_EARLIER_KERNEL_FAULT, "this call's work on the GPU crashed", "a GPU kernel crashed"},
};

static void choose_headline(const struct triage *triage)
{
    struct verdict *verdict = triage->verdict;
    for (size_t i = 0; i < COUNT_OF(headlines); i++) {
        if (verdict->cause != headlines[i].cause)
            continue;
        if (code_of_dump(triage) != CODE_NONE)
            verdict->headline = headlines[i].of_dump;
        else if (verdict->role == BLAME_CULPRIT)
            verdict->headline = headlines[i].of_culprit;
    }
}

static void explain_assertion(const struct triage *triage)
{
    struct assertion assertion;
    if (!assertion_of(triage->incident, &assertion)) {
        if (assertion_at(triage->facts, 0, &assertion))
            BECAUSE(triage, "assertions-mixed",
                    "the job's stderr holds several assertions, and some may be another process's");
        return;
    }
    if (!assertion.meaning)
        return;
    const struct mistake *mistake = assertion.meaning->mistake;
    triage->verdict->headline = mistake->headline;
    note_add(&triage->verdict->advice, mistake->advice_id, "%s", mistake->advice);
}

static bool blame_fault(const struct triage *triage, int code, const struct suspicion *suspicion,
                        enum confidence most)
{
    enum cause cause = status_sense(status_of_driver(code))->cause;
    if (cause == CAUSE_EARLIER_MEMORY_FAULT) {
        blame_address(triage, code, suspicion, most);
    } else {
        cite_stale_memory(triage, suspicion);
        add_ignored_errors(triage);
        conclude(triage, cause, role_in_fault(triage), most);
    }
    choose_headline(triage);
    if (code == CODE_ASSERT)
        explain_assertion(triage);
    return true;
}

/* The sticky error that the driver gave when we asked it after the call, or CODE_NONE. */
static int error_of_context(const struct triage *triage)
{
    int64_t answer = fact_value(triage->facts, FACT_SYNC_STATUS);
    if (answer == FACT_UNKNOWN)
        answer = fact_value(triage->facts, FACT_HEALTH);
    if (answer == FACT_UNKNOWN || !is_sticky(status_of_driver((int32_t)answer)))
        return CODE_NONE;
    return (int)answer;
}

/* Queued work faulted, and this call is the first to notice, under whatever status its library chose. The
 * cause is sought among the work that had not been waited for. */
bool rule_earlier_fault(const struct triage *triage)
{
    const char *where = NULL;
    int code = error_of_context(triage);
    bool seen_dead = code != CODE_NONE;
    if (!seen_dead)
        code = find_code(triage, is_sticky, &where);
    if (code == CODE_NONE)
        return false;

    struct suspicion suspicion = suspects_find(triage);
    const struct status_sense *fault = status_sense(status_of_driver(code));
    const char *name = status_of_driver(code).name;
    if (fault->cause == CAUSE_UNKNOWN) {
        BECAUSE(triage, "context-dead", "the GPU's context is dead with %s (%d)", name, code);
        return conclude(triage, CAUSE_UNKNOWN, role_in_fault(triage), POSSIBLE);
    }
    if (seen_dead)
        BECAUSE(triage, "context-dead", "%s, and the GPU now refuses all of this job's work with %s (%d)",
                fault->meaning, name, code);
    else
        BECAUSE(triage, "sticky-status", "%s gave %s (%d): %s", where, name, code, fault->meaning);
    cite_dump(triage);
    cite_missing_calls(triage, &suspicion);
    add_hardware_leads(triage);
    if (context_is_healthy(triage))
        BECAUSE(triage, "context-alive",
                "the GPU answered normally afterwards, which is unusual after such a fault");
    return blame_fault(triage, code, &suspicion, at_most(fault->confidence, seen_dead ? CONFIRMED : LIKELY));
}

/* A kernel faulted, and the driver wrote a core dump and aborted the process before any call could fail. */
bool rule_dumped_fault(const struct triage *triage)
{
    int code = code_of_dump(triage);
    if (code == CODE_NONE || fact_text(triage->facts, FACT_STATUS))
        return false;
    struct suspicion suspicion = suspects_find(triage);
    cite_dump(triage);
    cite_missing_calls(triage, &suspicion);
    bool was_read = fact_text(triage->facts, FACT_DUMP_EXCEPTION) != NULL;
    return blame_fault(triage, code, &suspicion, was_read ? CONFIRMED : POSSIBLE);
}
