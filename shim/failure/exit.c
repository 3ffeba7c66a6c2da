#include "shim/failure/exit.h"

#include <stdlib.h>

#include "record/clock.h"
#include "record/log/folders.h"
#include "shim/bind/libraries.h"
#include "shim/failure/exit_end.h"
#include "shim/failure/helper.h"
#include "shim/failure/incidents.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/modes/marks.h"
#include "shim/recorder/folder.h"
#include "shim/thread.h"

static const struct incident_entry *find_due(const struct process *process, int status)
{
    const struct incident_entry *entries = section_items(process->file, &process->file->incidents);
    for (uint64_t i = 0; i < section_count(&process->file->incidents); i++)
        if (entries[i].number && incident_is_due_at_exit(entries[i].flags, status != 0))
            return &entries[i];
    return NULL;
}

static void print_one_line(const struct process *process, const char *what, int64_t deadline)
{
    char *buffer = malloc(4 * (size_t)PATH_MAX);
    if (!buffer)
        return;
    struct text line = text_over(buffer, 4 * (size_t)PATH_MAX);
    text_printf(&line, "cutriage: %s", what);
    text_add_escaped(&line, process->folder, true);
    text_add(&line, "\n");
    print_to_job(line.data, line.length, deadline);
    free(buffer);
}

static void finish(struct process *process, int status)
{
    int64_t deadline = clock_now() + settings.timeout;
    /* Another thread may be about to print a verdict. */
    if (!lock_take_by(&process->incident_lock, deadline))
        return;
    if (!status)
        incidents_recover_autotuned(process);
    marks_collect(process);
    libraries_scan();
    libraries_publish(process->file, &process->libraries_seen);
    bool has_folder = folder_is_private(process->folder);
    if (has_folder && process->relocations)
        folder_sync(process, false);
    if (find_due(process, status) && (settings.record_only || !has_folder ||
                                      !helper_run(process, "exit", process->folder, NULL, deadline)))
        print_one_line(
            process,
            has_folder
                ? "a CUDA call failed and was never made good; for the cause, run: cutriage report "
                : "a CUDA call failed and was never made good, and the log folder is gone or cannot be written to ",
            deadline);
    if (status && process->last_was_refused)
        print_one_line(process,
                       "the last failure was one too many to judge; to see it, run: cutriage log --failed ",
                       deadline);
    lock_release(&process->incident_lock);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    struct process *process = process_current();
    if (!process)
        return;
    process->exiting = true;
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
