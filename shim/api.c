#include "shim/api.h"

#include <unistd.h>

#include "record/clock.h"
#include "record/log/folders.h"
#include "shim/bind/attach.h"
#include "shim/bind/libraries.h"
#include "shim/failure/failure.h"
#include "shim/failure/observations.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/recorder/folder.h"
#include "shim/thread.h"

/* By place in the table of incidents, under the process's lock. */
static struct told {
    const struct process *process; /* a forked child has another */
    uint32_t number;
    uint64_t count;
} told[INCIDENTS_CAPACITY];

const char *cutriage_api_obstacle(void)
{
    return attach_obstacle();
}

static void bring_up_to_date(struct process *process)
{
    if (!failure_take_turn(process, clock_now() + settings.timeout))
        return;
    libraries_scan();
    libraries_publish(process->file, &process->libraries_seen);
    folder_sync(process, false);
    failure_end_turn(process);
}

const char *cutriage_api_log_folder(bool create)
{
    struct guard guard;
    guard_begin(&guard);
    enum busy was_busy = this_thread.busy;
    thread_set_busy(BUSY_OWN_WORK);
    struct process *process = create ? process_open() : process_current();
    bool has_folder = process && folder_is_private(process->folder);
    if (has_folder)
        bring_up_to_date(process);
    thread_set_busy(was_busy);
    guard_end(&guard);
    return has_folder ? process->folder : NULL;
}

void cutriage_api_hold_verdicts(bool is_held)
{
    __atomic_store_n(&settings.verdicts_held_by, is_held ? getpid() : 0, __ATOMIC_RELAXED);
}

uint32_t cutriage_api_next_news(void)
{
    struct process *process = process_current();
    if (!process || settings.quiet || !verdicts_are_held())
        return 0;
    uint32_t number = 0;
    struct told *last = told;
    lock_take(&process->lock);
    FOR_EACH_INCIDENT(entry, process) {
        if (last->process != process || last->number != entry->number || last->count != entry->count) {
            *last = (struct told){process, entry->number, entry->count};
            number = entry->number;
            break;
        }
        last++;
    }
    lock_release(&process->lock);
    return number;
}

void cutriage_api_settle(uint32_t number)
{
    struct process *process = process_current();
    if (!process)
        return;
    lock_take(&process->lock);
    struct incident_entry *entry = entry_find(process, number);
    if (entry)
        entry_set(entry, INCIDENT_PRINTED);
    /* Repeats are known by the key, except where that holds the call's time. */
    if (entry && !entry_has(entry, INCIDENT_IN_LOG_ONLY))
        entry->key = 0;
    lock_release(&process->lock);
}
