/* What the facts rule out, what is left when they rule out everything else, and what is missing. */
#include <string.h>

#include "verdict/analysis/memory.h"
#include "verdict/analysis/successes.h"
#include "verdict/analysis/suspects.h"

static bool has_operands(const struct triage *triage)
{
    return is_computation(triage->model) || triage->model->kind == CALL_COPY;
}

static bool operands_are_sound(const struct triage *triage)
{
    bool is_on_host = triage->model->kind == CALL_COPY && triage->model->copy.kind == COPY_H2H;
    if (!is_on_host && !operands_are_in_bounds(triage->incident))
        return false;
    /* A quiet failure's operands are not read, so there the CPU's retry on other numbers has to do. */
    bool used_jobs_data = fact_is(triage->facts, FACT_REFERENCE_DATA, "job");
    bool is_quiet = fact_value(triage->facts, FACT_QUIET) == 1;
    return cpu_computed_call(triage) && (used_jobs_data || is_quiet);
}

/* What every release computes on every GPU. Any other refusal may have a reason that we do not know. */
static bool is_supported_everywhere(const struct triage *triage)
{
    const struct call *model = triage->model;
    if (!is_fully_modelled_computation(model) || model->bias || model->activation)
        return false;
    if (is_lt_call(triage) || is_backend_call(triage))
        return false;
    if (model->kind == CALL_GEMM)
        return model->gemm.batch == 1 && (model->gemm.a.type == TYPE_F32 || model->gemm.a.type == TYPE_F64);
    bool is_nchw = model->conv.x.rank == 4 && model->conv.x.strides[3] == 1;
    return model->algo == 0 && model->conv.x.type == TYPE_F32 && is_nchw;
}

/* Work that is not modelled cannot be called sound. The making of a handle has nothing to get wrong,
 * but that of a communicator depends on its arguments and on the other ranks. */
static bool call_is_sound(const struct triage *triage)
{
    if (triage->status.meaning == MEANING_NOT_SUPPORTED && !is_supported_everywhere(triage))
        return false;
    if (has_operands(triage))
        return operands_are_sound(triage);
    return triage->class == CLASS_CREATE && triage->library != LIBRARY_NCCL;
}

static bool shortage_is_ruled_out(const struct triage *triage)
{
    return memory_is_ample(triage) && !has_code(triage, CODE_OUT_OF_MEMORY);
}

static void cite_successes(const struct triage *triage)
{
    uint64_t successes = successes_of(triage->log, triage->call->shape);
    if (successes > 1 && is_computation(triage->model))
        BECAUSE(triage, "worked-before", "the same call had succeeded at least %" PRIu64 " times", successes);
}

/* A sound call failed on a healthy GPU with memory to spare. The library is blamed only when each of those
 * has been shown, and not merely when no other rule had anything to say. */
bool rule_library_failure(const struct triage *triage)
{
    if (!call_is_sound(triage) || !context_is_healthy(triage) || !shortage_is_ruled_out(triage))
        return false;
    /* Without the GPU's generation, a toolkit that does not fit it is not ruled out. */
    if (!gpu_capability(triage))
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

static bool bad_pointer_is_ruled_out(const struct triage *triage)
{
    struct finding finding;
    operands_check(triage->incident, &finding);
    if (finding.cause != CAUSE_UNKNOWN || triage->verdict->cause == CAUSE_MISALIGNED)
        return false;
    return operands_are_in_bounds(triage->incident);
}

void add_ruled_out(const struct triage *triage)
{
    struct notes *notes = &triage->verdict->ruled_out;
    if (triage->incident->creation || !call_returned(triage->call))
        return;
    if (!is_class(triage, "memory") && shortage_is_ruled_out(triage))
        note_add(notes, "memory-free", "low memory (%s free)", size_text(memory_picture(triage).free).string);
    /* That a victim is sound says nothing about the culprit. */
    if (triage->verdict->role == BLAME_VICTIM)
        return;
    /* The call's own work has faulted under --sync, whatever its operands look like. */
    if (fact_value(triage->facts, FACT_SYNC_STATUS) != FACT_UNKNOWN)
        return;
    if (bad_pointer_is_ruled_out(triage))
        note_add(notes, "operands-in-bounds", "operands outside their allocations");
    if (context_is_healthy(triage))
        note_add(notes, "context-healthy", "an earlier GPU fault");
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

static void cite_health(const struct triage *triage)
{
    const char *hung = fact_text(triage->facts, FACT_DRIVER_HUNG);
    int64_t health = fact_value(triage->facts, FACT_HEALTH);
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
    else if (!context_is_healthy(triage))
        BECAUSE(triage, "stream-unpolled",
                "the call's stream could not be asked, so a fault in its earlier work is not ruled out");
}

static void cite_inner_failures(const struct triage *triage)
{
    const char *inner;
    for (int i = 0; (inner = fact_text_at(triage->facts, FACT_INNER_FUNCTION, i)); i++)
        BECAUSE(triage, "inner-failure", "inside the call, %s gave status %" PRId64 ", which may be harmless",
                inner, fact_at(triage->facts, FACT_INNER_STATUS, i));
}

/* Why the library could not be blamed. */
static void cite_what_is_unchecked(const struct triage *triage)
{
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
}

static bool queued_work_may_matter(const struct triage *triage)
{
    int64_t health = fact_value(triage->facts, FACT_HEALTH);
    return fact_text(triage->facts, FACT_DRIVER_HUNG) || (health != FACT_UNKNOWN && health != CODE_SUCCESS);
}

void add_gaps(const struct triage *triage)
{
    int64_t start = fact_value(triage->facts, FACT_START_STATUS);
    if (start > 0 && !fact_text(triage->facts, FACT_DRIVER_HUNG)) {
        BECAUSE(triage, "start-failed",
                "the driver could not start: it gave %s (%" PRId64 "), which names no reason",
                status_of_driver((int32_t)start).name, start);
        add_installation_leads(triage);
        add_hardware_leads(triage);
        return;
    }
    cite_health(triage);
    cite_inner_failures(triage);
    cite_what_is_unchecked(triage);
    add_installation_leads(triage);
    add_hardware_leads(triage);
    add_ignored_errors(triage);
    if (queued_work_may_matter(triage))
        suspects_find(triage);
}
