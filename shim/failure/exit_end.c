#include "shim/failure/exit_end.h"

#include <stdlib.h>
#include <string.h>

#include "record/clock.h"
#include "shim/failure/failure.h"
#include "shim/failure/sought.h"
#include "shim/host/glibc.h"
#include "shim/host/guard.h"
#include "shim/host/settings.h"
#include "shim/recorder/folder.h"
#include "shim/thread.h"

void exit_end_note(int status)
{
    struct process *process = process_current();
    if (!process)
        return;
    __atomic_store_n(&process->file->exit_status, status & 0xff, __ATOMIC_RELAXED);
    __atomic_store_n(&process->file->exited, 1, __ATOMIC_RELEASE);

    /* A signal handler that exits may have interrupted us with a lock held. */
    if (this_thread.has_incident_lock || (this_thread.busy && !lock_is_free(&process->lock)))
        return;
    bool has_copy = process->relocations || strcmp(process->folder, process->live_folder) != 0;
    struct guard guard;
    guard_begin(&guard);
    if (has_copy && failure_take_turn(process, clock_now() + settings.timeout)) {
        folder_sync(process, true);
        failure_end_turn(process);
    }
    guard_end(&guard);
}

static void after_other_handlers(int status, void *unused)
{
    (void)unused;
    if (status & 0xff)
        sought_report();
    exit_end_note(status);
}

/* As a constructor it comes before libc registers the libraries' destructors, and so runs after them. */
__attribute__((constructor)) void exit_end_watch(void)
{
    static bool watching;
    if (!watching && libc_is_glibc())
        watching = on_exit(after_other_handlers, NULL) == 0;
}
