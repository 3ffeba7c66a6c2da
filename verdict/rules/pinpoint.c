/* What marks and waits add to a verdict about queued work, and the command that gets closer from there. */
#include <signal.h>
#include <string.h>

#include "verdict/analysis/suspects.h"

#define KERNELS_FILTERED 4
#define KERNEL_NAME_TYPED 120
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool was_awaited(const struct triage *triage)
{
    if (call_returned(triage->call))
        return fact_value(triage->facts, FACT_SYNC_STATUS) != FACT_UNKNOWN;
    return queues_work(triage->call) && mark_state(triage->call->record.mark) == MARK_AWAITED;
}

static bool is_kernel_fault(enum cause cause)
{
    return cause == CAUSE_EARLIER_MEMORY_FAULT || cause == CAUSE_EARLIER_ASSERT ||
           cause == CAUSE_EARLIER_KERNEL_FAULT;
}

static void cite_wait(const struct triage *triage)
{
    if (!call_returned(triage->call)) {
        BECAUSE(triage, "sync-waiting",
                "the call had queued its work, and --sync was waiting for that to end");
        return;
    }
    bool is_alone = progress_is_single_call(&triage->verdict->progress);
    BECAUSE(triage, "sync-fault",
            "the call returned success, and the fault came while --sync waited for it; %s",
            is_alone ? "all other work that was seen had finished" : "other work was under way too");
    BECAUSE(triage, "sync-next-call",
            "the job was not told yet, so its own error or traceback will blame a later call");
}

static void cite_marks(const struct triage *triage)
{
    const struct progress *progress = &triage->verdict->progress;
    const char *doubt = progress->is_partial ? ", as far as the log reaches back" : "";
    if (!progress->busy)
        BECAUSE(triage, "marks-idle", "all the work that was seen had finished%s", doubt);
    else if (progress->busy == 1)
        BECAUSE(triage, "marks-running",
                "the marks leave one busy stream, which had reached call %" PRIu64 "%s",
                progress->streams[0].running->seq, doubt);
    else
        BECAUSE(triage, "marks-running",
                "the marks leave %zu busy streams, and call %" PRIu64 " had waited longest%s", progress->busy,
                progress->streams[0].running->seq, doubt);
}

bool pinpointing_replaces(enum cause cause, const char *advice_id)
{
    static const char *const ids[] = {"run-blocking", "blocking-may-hide", "run-sanitizer"};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (strcmp(advice_id, ids[i]) == 0)
            return is_kernel_fault(cause);
    return false;
}

/* The first command that is advised is the one to run next. */
static void advise(struct verdict *verdict, const char *id, const char *purpose, const char *command)
{
    note_add(&verdict->advice, id, "%s" BEFORE_JOB_PREFIX "%s", purpose, command);
    if (!verdict->next_command[0])
        text_copy(verdict->next_command, sizeof verdict->next_command, command);
}

/* A name is used only if it needs no quoting, in a shell or in the filter. A long one is matched by its
 * start. The filter must cover every suspect, or the check could miss the fault. */
static bool add_kernel_filters(struct text *command, const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->suspect_count; i++) {
        if (is_transfer(verdict->suspects[i]))
            continue;
        struct call model;
        shape_model(verdict->suspects[i]->shape, &model);
        if (i >= KERNELS_FILTERED || model.kind != CALL_LAUNCH || !model.kernel[0] ||
            model.kernel[strspn(model.kernel, PLAIN_CHARACTERS)])
            return false;
        text_printf(command, " --kernel-name %s=%.*s",
                    strlen(model.kernel) > KERNEL_NAME_TYPED ? "kns" : "kne", KERNEL_NAME_TYPED,
                    model.kernel);
    }
    return verdict->suspect_count > 0;
}

static void advise_sanitizer(struct verdict *verdict, bool suspects_are_all)
{
    char buffer[NOTE_SIZE];
    struct text command = TEXT_OVER(buffer);
    text_add(&command, "compute-sanitizer --tool memcheck --target-processes all");
    size_t plain = command.length;
    if (!suspects_are_all || !add_kernel_filters(&command, verdict))
        buffer[plain] = '\0';
    advise(verdict, "run-sanitizer", "for the address, and the line if built with -lineinfo", buffer);
}

/* The kernel is known, so all that is left to find is the launch, and the address. */
static void advise_after_dump(struct verdict *verdict)
{
    if (verdict->suspect_count > 1 && !verdict->progress.count)
        advise(verdict, "run-marks", "to find the launch", "cutriage run --marks --");
    if (verdict->cause != CAUSE_EARLIER_ASSERT)
        advise_sanitizer(verdict, true);
}

static void advise_on_fault(const struct triage *triage)
{
    struct verdict *verdict = triage->verdict;
    const char *purpose = verdict->lineup.is_singled_out ? "to be sure of the call" : "to find the kernel";
    if (!verdict->progress.count)
        advise(verdict, "run-marks", purpose, "cutriage run --marks --");
    if (verdict->cause != CAUSE_EARLIER_ASSERT)
        advise_sanitizer(verdict, verdict->progress.count && !verdict->progress.is_partial);
    else if (verdict->progress.count)
        advise(verdict, "run-debugger", "to stop at the failing line", "cuda-gdb -ex run --args");
    if (!verdict->progress.count)
        advise(verdict, "blocking-may-hide", "to stop at the guilty call, though waiting can hide a race",
               "cutriage run --sync --");
    else
        advise(verdict, "run-coredump", "if the fault goes away under a tool", "cutriage run --coredump --");
}

/* A process that crashed, or aborted, was not left waiting. */
static bool may_hang_on_gpu(const struct triage *triage)
{
    int64_t signal = fact_value(triage->facts, FACT_SIGNAL);
    bool ended_itself =
        signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGABRT;
    return !call_returned(triage->call) && !ended_itself && triage->verdict->suspect_count > 0;
}

void add_pinpointing(const struct triage *triage)
{
    struct verdict *verdict = triage->verdict;
    if (was_awaited(triage))
        cite_wait(triage);
    else if (verdict->progress.count)
        cite_marks(triage);
    if (is_kernel_fault(verdict->cause) && fact_text(triage->facts, FACT_DUMP_KERNEL))
        advise_after_dump(verdict);
    else if (is_kernel_fault(verdict->cause))
        advise_on_fault(triage);
    else if (may_hang_on_gpu(triage) && !verdict->progress.count)
        advise(verdict, "run-marks", "to see which kernel does not finish", "cutriage run --marks --");
    else if (verdict->progress.busy && triage->log->live)
        note_add(&verdict->advice, "attach-debugger", "to see where the kernel is: cuda-gdb -p %d",
                 triage->log->header.identity.pid);
}

/* The marks show work that has not finished, though no call is stuck: the job polls, or waits in a library
 * that is not hooked. */
bool rule_unfinished_work(const struct triage *triage)
{
    if (triage->call->record.status || fact_text(triage->facts, FACT_STATUS) ||
        !triage->log->header.has_marks)
        return false;
    int64_t waited = fact_value(triage->facts, FACT_WAITED);
    if (waited >= 0) {
        triage->verdict->headline = "queued GPU work has not finished yet";
        BECAUSE(triage, "still-running",
                "it was queued %" PRId64 " s ago; if a later report says the same, it is stuck", waited);
    } else {
        triage->verdict->headline = "the process ended before its GPU work did";
        BECAUSE(triage, "never-finished", "it may have hung or faulted, or only been cut short");
    }
    suspects_find(triage);
    return conclude(triage, CAUSE_UNKNOWN, BLAME_UNKNOWN, POSSIBLE);
}
