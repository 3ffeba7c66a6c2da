/* What the facts rule out, what is left when they rule out everything else, and what is missing. */
#include <string.h>

#include "verdict/analysis/memory.h"
#include "verdict/analysis/suspects.h"

static bool has_operands(const struct trial *trial)
{
    return is_computation(trial->model) || trial->model->kind == CALL_COPY;
}

/* A quiet failure's operands are not read. */
static bool operands_are_sound(const struct trial *trial)
{
    bool between_hosts = trial->model->kind == CALL_COPY && trial->model->copy.kind == COPY_H2H;
    return (between_hosts || operands_are_in_bounds(trial->incident)) && reference_is_ok(trial) &&
           (fact_is(trial->facts, FACT_REFERENCE_DATA, "job") || fact_value(trial->facts, FACT_QUIET) == 1);
}

/* What every release computes on every GPU. Any other refusal may have a reason that we do not know. */
static bool is_plain(const struct trial *trial)
{
    const struct call *model = trial->model;
    if (!is_computation(model) || model->unmodelled[0] || model->bias || model->activation ||
        is_lt_call(trial) || is_backend_call(trial))
        return false;
    if (model->kind == CALL_CONV)
        return model->algo == 0 && model->conv.x.type == TYPE_F32 && model->conv.x.rank == 4 &&
               model->conv.x.strides[3] == 1;
    return model->gemm.batch == 1 && (model->gemm.a.type == TYPE_F32 || model->gemm.a.type == TYPE_F64);
}

static void cite_successes(const struct trial *trial)
{
    const struct shape *failed = trial->call->shape;
    size_t successes = 0;
    for (const struct logged_call *call = trial->log->calls;
         call < trial->log->calls + trial->log->call_count; call++)
        successes += !call->record.status && strcmp(call->shape->api, failed->api) == 0 &&
                     strcmp(call->shape->spec, failed->spec) == 0;
    if (successes > 1 && is_computation(trial->model))
        BECAUSE(trial, "worked-before", "the same call had succeeded at least %zu times", successes);
}

bool rule_library_failure(const struct trial *trial)
{
    /* Work that is not modelled cannot be called sound. */
    bool is_checkable = has_operands(trial) ? operands_are_sound(trial) : trial->class == CLASS_CREATE;
    if ((trial->status.meaning == MEANING_NOT_SUPPORTED && !is_plain(trial)) || !is_checkable ||
        !context_is_healthy(trial) || !memory_is_ample(trial) || !gpu_capability(trial) ||
        has_code(trial, CODE_OUT_OF_MEMORY))
        return false;
    BECAUSE(trial, "nothing-else", "%s, and every other cause that cutriage can check is ruled out",
            has_operands(trial) ? "the arguments break no rule"
                                : "the call takes no argument that could be wrong");
    const struct defect *defect = find_defect(trial, trial->call->shape, symptom_of(trial));
    if (defect)
        return blame_defect(trial, trial->call->shape, defect, BLAME_CULPRIT, POSSIBLE);
    cite_successes(trial);
    add_defect_leads(trial, symptom_of(trial));
    add_installation_leads(trial);
    add_hardware_leads(trial);
    return conclude(trial, CAUSE_LIBRARY_FAILURE, BLAME_CULPRIT, POSSIBLE);
}

static bool is_class(const struct trial *trial, const char *class)
{
    return strcmp(cause_class(trial->verdict->cause), class) == 0;
}

void add_ruled_out(const struct trial *trial)
{
    struct notes *notes = &trial->verdict->ruled_out;
    if (trial->incident->creation || !call_returned(trial->call))
        return;
    if (!is_class(trial, "memory") && memory_is_ample(trial) && !has_code(trial, CODE_OUT_OF_MEMORY))
        note_add(notes, "memory-free", "a shortage of memory: %s free",
                 size_text(memory_picture(trial).free).string);
    struct finding finding;
    operands_check(trial->incident, &finding);
    if (finding.cause == CAUSE_UNKNOWN && trial->verdict->role != BLAME_VICTIM &&
        trial->verdict->cause != CAUSE_MISALIGNED && operands_are_in_bounds(trial->incident))
        note_add(notes, "operands-in-bounds", "a bad pointer: the operands are inside their allocations");
    if (context_is_healthy(trial) && trial->verdict->role != BLAME_VICTIM)
        note_add(notes, "context-healthy", "an earlier fault: the context is healthy");
}

static const char *why_no_driver_facts(const struct trial *trial)
{
    if (fact_value(trial->facts, FACT_CAPTURES) > 0)
        return "a stream capture was under way, and a query would have ruined it";
    if (fact_value(trial->facts, FACT_EXITING) == 1)
        return "the process was exiting";
    if (fact_value(trial->facts, FACT_CONTEXT) == 0)
        return "the process had no context on it";
    if (fact_value(trial->facts, FACT_DRIVER_LOADED) == 0)
        return "the process had not loaded the driver yet";
    return "the driver was not asked, or gave no answer";
}

void add_gaps(const struct trial *trial)
{
    const char *hung = fact_text(trial->facts, FACT_DRIVER_HUNG);
    int64_t health = fact_value(trial->facts, FACT_HEALTH),
            start = fact_value(trial->facts, FACT_START_STATUS);
    if (start > 0 && !hung) {
        BECAUSE(trial, "start-failed",
                "the driver could not start: it gave %s (%" PRId64 "), which names no reason",
                status_of_driver((int32_t)start).name, start);
        add_installation_leads(trial);
        add_hardware_leads(trial);
        return;
    }
    if (hung)
        BECAUSE(trial, "driver-hung", "the driver did not answer %s in time, which is itself a bad sign",
                hung);
    else if (health == FACT_UNKNOWN)
        BECAUSE(trial, "health-unknown", "the GPU's state is not known: %s", why_no_driver_facts(trial));
    else if (health == CODE_NOT_READY)
        BECAUSE(trial, "stream-busy", "earlier work was still running, so a fault in it is not ruled out");
    else if (health != CODE_SUCCESS)
        BECAUSE(trial, "health-status", "asked about the call's stream, the driver gave %s (%" PRId64 ")",
                status_of_driver((int32_t)health).name, health);

    const char *inner;
    for (int i = 0; (inner = fact_text_at(trial->facts, FACT_INNER_FUNCTION, i)); i++)
        BECAUSE(trial, "inner-failure", "inside the call, %s gave status %" PRId64 ", which may be harmless",
                inner, fact_at(trial->facts, FACT_INNER_STATUS, i));
    if (trial->status.meaning == MEANING_NOT_SUPPORTED)
        BECAUSE(trial, "refused", "%s refused the call, and it breaks no rule that cutriage knows",
                library_title(trial->library));
    else if (!has_operands(trial) || trial->model->unmodelled[0])
        BECAUSE(trial, "unmodelled", "cutriage cannot check this call's arguments");
    else if (!operands_are_sound(trial))
        BECAUSE(trial, "operands-unchecked",
                "the call could not be shown to be sound on the job's own operands");
    else if (!memory_is_ample(trial))
        BECAUSE(trial, "memory-not-ruled-out", "a shortage of memory is not ruled out");
    add_installation_leads(trial);
    add_hardware_leads(trial);
    add_ignored_errors(trial);
    if (hung || (health != FACT_UNKNOWN && health != CODE_SUCCESS))
        suspects_find(trial);
}
