#include "shim/failure/exit.h"

#include <stdlib.h>

#include "record/clock.h"
#include "record/log/folders.h"
#include "shim/bind/libraries.h"
#include "shim/failure/exit_end.h"
#include "shim/failure/helper.h"
#include "shim/failure/observations.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/modes/marks.h"
#include "shim/recorder/folder.h"
#include "shim/thread.h"

/* The helper decides what to print. This only spares a healthy job from starting it. */
static bool may_need_a_verdict(const struct incident_entry *entry, bool job_failed)
{
    if (!__atomic_load_n(&entry->number, __ATOMIC_RELAXED) ||
        entry_has(entry, INCIDENT_PRINTED | INCIDENT_REDONE | INCIDENT_PICKED_UP))
        return false;
    if (job_failed)
        return entry_has(entry, INCIDENT_QUIET | INCIDENT_IN_LOG_ONLY);
    return entry_has(entry, INCIDENT_QUIET) && entry_has(entry, INCIDENT_COMPUTES) &&
           !entry_has(entry, INCIDENT_OTHER_ALGORITHM_WORKED);
}

static bool any_may_need_a_verdict(struct process *process, bool job_failed)
{
    FOR_EACH_INCIDENT(entry, process) {
        if (may_need_a_verdict(entry, job_failed))
            return true;
    }
    return false;
}

static void print_one_line(const struct process *process, const char *what, int64_t deadline)
{
    char *buffer = malloc(4 * (size_t)PATH_MAX);
    if (!buffer)
        return;
    struct text line = text_over(buffer, 4 * (size_t)PATH_MAX);
    text_printf(&line, "cutriage: %s", what);
    if (*process->folder)
        text_add_shell_word(&line, process->folder, false);
    text_add(&line, "\n");
    print_to_job(line.data, line.length, deadline);
    free(buffer);
}

static void judge_unprinted(struct process *process, bool has_folder, int64_t deadline)
{
    if (!has_folder)
        print_one_line(process, "a CUDA call had failed, and the log folder is gone or cannot be written to ",
                       deadline);
    else if (settings.record_only || !helper_run(process, "exit", process->folder, NULL, deadline))
        print_one_line(process, "a CUDA call had failed; to see whether that mattered, run: cutriage report ",
                       deadline);
}

static void finish(struct process *process, int status)
{
    int64_t deadline = clock_now() + settings.timeout;
    /* Another thread may be about to print a verdict. */
    if (!lock_take_by(&process->incident_lock, deadline))
        return;
    marks_collect(process);
    libraries_scan();
    libraries_publish(process->file, &process->libraries_seen);
    bool has_folder = folder_is_private(process->folder);
    if (has_folder && process->relocations)
        folder_sync(process, false);
    if (any_may_need_a_verdict(process, status != 0))
        judge_unprinted(process, has_folder, deadline);
    lock_release(&process->incident_lock);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    struct process *process = process_current();
    if (!process)
        return;
    process->exiting = true;
    __atomic_store_n(&process->file->exit_nanoseconds, clock_read(CLOCK_REALTIME), __ATOMIC_RELAXED);
    __atomic_store_n(&process->file->exit_status, status & 0xff, __ATOMIC_RELAXED);

    /* A signal handler that exits may have interrupted us with a lock held. */
    if (this_thread.busy && !(lock_is_free(&process->incident_lock) && lock_is_free(&fork_page->bind_lock)))
        return;
    struct guard guard;
    guard_begin(&guard);
    enum busy was_busy = this_thread.busy;
    this_thread.busy = BUSY_OWN_WORK;
    finish(process, status & 0xff);
    this_thread.busy = was_busy;
    guard_end(&guard);
}

/* A forked child inherits the handler, and it then acts on the child's own log, if there is one. */
void exit_watch(void)
{
    static bool watching;
    exit_end_watch();
    if (!watching)
        watching = on_exit(at_exit, NULL) == 0;
}
