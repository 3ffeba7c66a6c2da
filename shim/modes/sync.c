/* CUTRIAGE_SYNC: waits for each call's work, so that a fault is met while its call is still in hand. */
#include "record/clock.h"
#include "shim/failure/failure.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/modes/mode.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

static void warn_once(void)
{
    static const char warning[] = "cutriage: waiting for the GPU after every call (--sync). This can hide a "
                                  "race: if the fault goes away, use --marks\n";
    static bool warned;
    if (__atomic_load_n(&warned, __ATOMIC_RELAXED) || __atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        return;
    struct guard guard;
    guard_begin(&guard);
    print_to_job(warning, sizeof warning - 1, clock_now() + settings.timeout);
    guard_end(&guard);
}

/* Only the call's own stream is waited for: another may hold a collective that waits for this thread. */
static void wait_for_work(struct mode_call *call)
{
    struct record *record = call->record;
    if (!call->driver->cuStreamSynchronize)
        return;
    warn_once();
    /* If the work hangs, this is the call that the job is stuck in. */
    __atomic_store_n(&record->mark, MARK_AWAITED, __ATOMIC_RELAXED);
    __atomic_store_n(&record->status, STATUS_NEVER_RETURNED, __ATOMIC_RELAXED);
    thread_set_busy(BUSY_IN_LIBRARY);
    int code = call->driver->cuStreamSynchronize(call->stream);
    thread_set_busy(BUSY_OWN_WORK);
    __atomic_store_n(&record->status, call->event->status, __ATOMIC_RELAXED);
    if (code != CODE_SUCCESS && status_of_driver(code).meaning == MEANING_STICKY)
        failure_handle_fault(call->event, record, code);
    else
        __atomic_store_n(&record->mark, code == CODE_SUCCESS ? MARK_SYNCED : MARK_NONE, __ATOMIC_RELAXED);
}

static bool context_lives(const struct mode_call *call)
{
    (void)call;
    return !__atomic_load_n(&this_thread.process->sticky_incident, __ATOMIC_RELAXED);
}

const struct mode sync_mode = {.variable = "CUTRIAGE_SYNC", .wants = context_lives, .after = wait_for_work};
