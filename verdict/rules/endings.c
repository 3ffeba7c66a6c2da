/* A call that gave no status: the process ended in it, or it is still under way. */
#include <signal.h>

#include "verdict/analysis/placement.h"
#include "verdict/analysis/suspects.h"
#include "verdict/tables/tables.h"

static bool waits_for_gpu(const struct triage *triage)
{
    return triage->class == CLASS_SYNC_DEVICE || triage->class == CLASS_SYNC_STREAM ||
           triage->class == CLASS_COPY_BLOCKING || triage->class == CLASS_FREE;
}

/* A cuDNN that has worked with no part loaded is all in one file. */
static bool cudnn_is_in_parts(const struct log *log)
{
    for (size_t i = 0; i < log->library_count; i++)
        if (library_identify(log->libraries[i].soname).sublibrary)
            return true;
    for (const struct shape *shape = log->shapes; shape < log->shapes + log->shape_count; shape++)
        if (shape->api && shape->succeeded && shape->library.kind == LIBRARY_CUDNN)
            return false;
    return true;
}

/* cuDNN loads its parts on first use, and aborts if it cannot. */
static bool aborted_for_a_part(const struct triage *triage)
{
    const char *missing = fact_text(triage->facts, FACT_CUDNN_MISSING);
    if (triage->library != LIBRARY_CUDNN || fact_value(triage->facts, FACT_SIGNAL) != SIGABRT || !missing ||
        !cudnn_is_in_parts(triage->log))
        return false;
    BECAUSE(triage, "part-missing",
            "%s cannot be loaded, and cuDNN aborts the process when a part is missing", missing);
    return conclude(triage, CAUSE_MISSING_SUBLIBRARY, BLAME_CULPRIT, LIKELY);
}

static bool is_on_cpu_side(const struct copy *copy, enum operand operand)
{
    return copy->kind == COPY_H2H || copy->kind == (operand == OPERAND_A ? COPY_H2D : COPY_D2H);
}

/* A copy's direction is the wrong way round, so the CPU faults on GPU memory. */
static bool cpu_touched_gpu_memory(const struct triage *triage)
{
    if (triage->model->kind != CALL_COPY || fact_value(triage->facts, FACT_SIGNAL) != SIGSEGV)
        return false;
    for (enum operand operand = OPERAND_A; operand <= OPERAND_B; operand++) {
        const struct ledger_entry *block =
            ledger_place(triage->log, triage->call->record.operands[operand], triage->call->seq);
        if (!is_on_cpu_side(&triage->model->copy, operand) || !block || block->kind != MEMORY_DEVICE)
            continue;
        BECAUSE(triage, "operand-on-gpu",
                "%s is GPU memory, but the copy's direction says that it is the CPU's",
                call_operand_name(triage->model, operand));
        return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, LIKELY);
    }
    return false;
}

/* What the CPU itself raises, in the thread that was at fault. */
static const struct crash_signal {
    int number;
    const char *name, *meaning;
    bool is_about_memory;
} crash_signals[] = {
    {SIGSEGV, "SIGSEGV", "the CPU used a bad address", true},
    {SIGBUS, "SIGBUS", "the CPU used memory that has nothing behind it", true},
    {SIGFPE, "SIGFPE", "the CPU divided an integer by zero", false},
    {SIGILL, "SIGILL", "the CPU met an instruction that it does not have", false},
};

static const struct crash_signal *find_crash_signal(int64_t number)
{
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        if (crash_signals[i].number == number)
            return &crash_signals[i];
    return NULL;
}

/* A library that crashes on arguments that it should have refused is cured by mending those. Else a bad
 * address may be one that the job handed over, but arithmetic and instructions are the library's own. Which
 * thread got the signal is not known, so nothing here is confirmed. */
static bool library_crashed(const struct triage *triage)
{
    const struct crash_signal *signal = find_crash_signal(fact_value(triage->facts, FACT_SIGNAL));
    if (!signal || !is_math_library(triage->library))
        return false;
    BECAUSE(triage, "crash-signal", "the process died of %s during this call to %s: %s", signal->name,
            library_title(triage->library), signal->meaning);
    if (rule_broken_argument_rule(triage))
        return true;
    if (signal->is_about_memory)
        return false;
    const struct defect *defect = NULL;
    if (signal->number == SIGFPE)
        defect = find_defect_by_symptom(triage, SYMPTOM_SIGFPE);
    if (defect)
        return blame_defect(triage, triage->call->shape, defect, BLAME_CULPRIT, LIKELY);
    triage->verdict->headline = "the process crashed in the middle of a call to an NVIDIA library";
    BECAUSE(
        triage, "library-crashed",
        "no argument should make the library do that, though another thread may have been the one to crash");
    add_installation_leads(triage);
    return conclude(triage, CAUSE_LIBRARY_FAILURE, BLAME_CULPRIT, POSSIBLE);
}

static void tell_hang(const struct triage *triage, int64_t waited)
{
    struct verdict *verdict = triage->verdict;
    verdict->headline = "a GPU call has not returned yet";
    if (waited)
        BECAUSE(triage, "still-waiting", "the process is alive, and has been in this call for %" PRId64 " s",
                waited);
    else
        BECAUSE(triage, "still-waiting", "the process was in this call when its log was copied");
    if (waits_for_gpu(triage))
        BECAUSE(
            triage, "waits-for-gpu",
            "the call waits for earlier GPU work, which may be long, endless, or waiting for another process");
    note_add(&verdict->advice, "look-again",
             "report again in a while: if this call is still there, the job is stuck");
    note_add(
        &verdict->advice, "check-others",
        "see whether nvidia-smi still answers; in a job of many processes, look for one that has failed");
}

#define ENDED_IN_A_CALL "the process ended in the middle of a GPU call"
#define ENDED_FROM_INSIDE "it, or another thread, ended the process"
#define STOPPED_FROM_OUTSIDE "the process was stopped from outside, perhaps because the call hung"
#define READ_LAST_LINES "read the job's own last lines: a library that aborts says why there"

struct death {
    const char *headline, *why;
    const char *advice_id, *advice;
};

static const struct death crash = {
    "the process crashed in the middle of a GPU call", ENDED_FROM_INSIDE, "check-host-pointers",
    "check what the CPU reads for this call: its handle, descriptors, alpha and beta, and any CPU buffer"};
static const struct death aborted = {"the process aborted in the middle of a GPU call", ENDED_FROM_INSIDE,
                                     "read-last-words", READ_LAST_LINES};
static const struct death killed = {
    ENDED_IN_A_CALL, STOPPED_FROM_OUTSIDE, "check-limits",
    "see whether a time limit or a lack of CPU memory ended it: the scheduler's log or dmesg says so"};
static const struct death stopped = {ENDED_IN_A_CALL, STOPPED_FROM_OUTSIDE, "read-last-words",
                                     READ_LAST_LINES};
static const struct death unwitnessed = {ENDED_IN_A_CALL,
                                         "the process crashed or was killed in it, or the call hung",
                                         "read-last-words", READ_LAST_LINES};

static const struct death *death_by(int64_t signal)
{
    if (find_crash_signal(signal))
        return &crash;
    switch (signal) {
    case SIGABRT:
        return &aborted;
    case SIGKILL:
        return &killed;
    default:
        return signal > 0 ? &stopped : &unwitnessed;
    }
}

static void tell_death(const struct triage *triage, int64_t signal)
{
    const struct death *death = death_by(signal);
    triage->verdict->headline = death->headline;
    BECAUSE(triage, "never-returned", "the call never returned: %s", death->why);
    note_add(&triage->verdict->advice, death->advice_id, "%s", death->advice);
}

/* The call has no status: the process ended in it, or is still waiting for it. */
bool rule_never_returned(const struct triage *triage)
{
    if (call_returned(triage->call))
        return false;
    if (aborted_for_a_part(triage) || cpu_touched_gpu_memory(triage) || library_crashed(triage))
        return true;
    int64_t waited = fact_value(triage->facts, FACT_WAITED);
    if (waited >= 0)
        tell_hang(triage, waited);
    else
        tell_death(triage, fact_value(triage->facts, FACT_SIGNAL));
    if (triage->incident->state.count > 1)
        BECAUSE(triage, "other-threads", "%" PRIu64 " other calls were under way too",
                triage->incident->state.count - 1);
    /* Without `run`, the signal is not known. */
    bool may_be_sigfpe = waited < 0 && fact_value(triage->facts, FACT_SIGNAL) <= 0;
    add_defect_leads(triage, SYMPTOM_CRASH_OR_HANG | (may_be_sigfpe ? SYMPTOM_SIGFPE : 0));
    suspects_find(triage);
    return conclude(triage, CAUSE_UNKNOWN, BLAME_UNKNOWN, POSSIBLE);
}
