/* What the facts rule out, what is left when they rule out everything else, and what is missing. */
#include <string.h>

#include "verdict/analysis/memory.h"
#include "verdict/analysis/suspects.h"

static bool has_operands(const struct triage *triage)
{
    return is_computation(triage->model) || triage->model->kind == CALL_COPY;
}

/* A quiet failure's operands are not read. */
static bool operands_are_sound(const struct triage *triage)
{
    bool between_hosts = triage->model->kind == CALL_COPY && triage->model->copy.kind == COPY_H2H;
    return (between_hosts || operands_are_in_bounds(triage->incident)) && reference_is_ok(triage) &&
           (fact_is(triage->facts, FACT_REFERENCE_DATA, "job") || fact_value(triage->facts, FACT_QUIET) == 1);
}

/* What every release computes on every GPU. Any other refusal may have a reason that we do not know. */
static bool is_plain(const struct triage *triage)
{
    const struct call *model = triage->model;
    if (!is_computation(model) || model->unmodelled[0] || model->bias || model->activation ||
        is_lt_call(triage) || is_backend_call(triage))
        return false;
    if (model->kind == CALL_CONV)
        return model->algo == 0 && model->conv.x.type == TYPE_F32 && model->conv.x.rank == 4 &&
               model->conv.x.strides[3] == 1;
    return model->gemm.batch == 1 && (model->gemm.a.type == TYPE_F32 || model->gemm.a.type == TYPE_F64);
}

static void cite_successes(const struct triage *triage)
{
    const struct shape *failed = triage->call->shape;
    size_t successes = 0;
    for (const struct logged_call *call = triage->log->calls;
         call < triage->log->calls + triage->log->call_count; call++)
        successes += !call->record.status && strcmp(call->shape->api, failed->api) == 0 &&
                     strcmp(call->shape->spec, failed->spec) == 0;
    if (successes > 1 && is_computation(triage->model))
        BECAUSE(triage, "worked-before", "the same call had succeeded at least %zu times", successes);
}

bool rule_library_failure(const struct triage *triage)
{
    /* Work that is not modelled cannot be called sound. */
    bool is_checkable = has_operands(triage) ? operands_are_sound(triage) : triage->class == CLASS_CREATE;
    if ((triage->status.meaning == MEANING_NOT_SUPPORTED && !is_plain(triage)) || !is_checkable ||
        !context_is_healthy(triage) || !memory_is_ample(triage) || !gpu_capability(triage) ||
        has_code(triage, CODE_OUT_OF_MEMORY))
        return false;
    BECAUSE(triage, "nothing-else", "%s, and every other cause that cutriage can check is ruled out",
            has_operands(triage) ? "the arguments break no rule"
                                 : "the call takes no argument that could be wrong");
    const struct defect *defect = find_defect(triage, triage->call->shape, symptom_of(triage));
    if (defect)
        return blame_defect(triage, triage->call->shape, defect, BLAME_CULPRIT, POSSIBLE);
    cite_successes(triage);
    add_defect_leads(triage, symptom_of(triage));
    add_installation_leads(triage);
    add_hardware_leads(triage);
    return conclude(triage, CAUSE_LIBRARY_FAILURE, BLAME_CULPRIT, POSSIBLE);
}

static bool is_class(const struct triage *triage, const char *class)
{
    return strcmp(cause_class(triage->verdict->cause), class) == 0;
}

void add_ruled_out(const struct triage *triage)
{
    struct notes *notes = &triage->verdict->ruled_out;
    if (triage->incident->creation || !call_returned(triage->call))
        return;
    if (!is_class(triage, "memory") && memory_is_ample(triage) && !has_code(triage, CODE_OUT_OF_MEMORY))
        note_add(notes, "memory-free", "a shortage of memory: %s free",
                 size_text(memory_picture(triage).free).string);
    struct finding finding;
    operands_check(triage->incident, &finding);
    if (finding.cause == CAUSE_UNKNOWN && triage->verdict->role != BLAME_VICTIM &&
        triage->verdict->cause != CAUSE_MISALIGNED && operands_are_in_bounds(triage->incident))
        note_add(notes, "operands-in-bounds", "a bad pointer: the operands are inside their allocations");
    if (context_is_healthy(triage) && triage->verdict->role != BLAME_VICTIM)
        note_add(notes, "context-healthy", "an earlier fault: the context is healthy");
}

static const char *why_no_driver_facts(const struct triage *triage)
{
    if (fact_value(triage->facts, FACT_CAPTURES) > 0)
        return "a stream capture was under way, and a query would have ruined it";
    if (fact_value(triage->facts, FACT_EXITING) == 1)
        return "the process was exiting";
    if (fact_value(triage->facts, FACT_CONTEXT) == 0)
        return "the process had no context on it";
    if (fact_value(triage->facts, FACT_DRIVER_LOADED) == 0)
        return "the process had not loaded the driver yet";
    return "the driver was not asked, or gave no answer";
}

void add_gaps(const struct triage *triage)
{
    const char *hung = fact_text(triage->facts, FACT_DRIVER_HUNG);
    int64_t health = fact_value(triage->facts, FACT_HEALTH),
            start = fact_value(triage->facts, FACT_START_STATUS);
    if (start > 0 && !hung) {
        BECAUSE(triage, "start-failed",
                "the driver could not start: it gave %s (%" PRId64 "), which names no reason",
                status_of_driver((int32_t)start).name, start);
        add_installation_leads(triage);
        add_hardware_leads(triage);
        return;
    }
    if (hung)
        BECAUSE(triage, "driver-hung", "the driver did not answer %s in time, which is itself a bad sign",
                hung);
    else if (health == FACT_UNKNOWN)
        BECAUSE(triage, "health-unknown", "the GPU's state is not known: %s", why_no_driver_facts(triage));
    else if (health == CODE_NOT_READY)
        BECAUSE(triage, "stream-busy", "earlier work was still running, so a fault in it is not ruled out");
    else if (health != CODE_SUCCESS)
        BECAUSE(triage, "health-status", "asked about the call's stream, the driver gave %s (%" PRId64 ")",
                status_of_driver((int32_t)health).name, health);

    const char *inner;
    for (int i = 0; (inner = fact_text_at(triage->facts, FACT_INNER_FUNCTION, i)); i++)
        BECAUSE(triage, "inner-failure", "inside the call, %s gave status %" PRId64 ", which may be harmless",
                inner, fact_at(triage->facts, FACT_INNER_STATUS, i));
    if (triage->status.meaning == MEANING_NOT_SUPPORTED)
        BECAUSE(triage, "refused", "%s refused the call, and it breaks no rule that cutriage knows",
                library_title(triage->library));
    else if (!has_operands(triage) || triage->model->unmodelled[0])
        BECAUSE(triage, "unmodelled", "cutriage cannot check this call's arguments");
    else if (!operands_are_sound(triage))
        BECAUSE(triage, "operands-unchecked",
                "the call could not be shown to be sound on the job's own operands");
    else if (!memory_is_ample(triage))
        BECAUSE(triage, "memory-not-ruled-out", "a shortage of memory is not ruled out");
    add_installation_leads(triage);
    add_hardware_leads(triage);
    add_ignored_errors(triage);
    if (hung || (health != FACT_UNKNOWN && health != CODE_SUCCESS))
        suspects_find(triage);
}
