/* CUTRIAGE_SYNC: waits for each call's work, so that a fault is met while its call is still in hand. */
#include "record/clock.h"
#include "shim/failure/failure.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/modes/gates.h"
#include "shim/modes/marks.h"
#include "shim/modes/waiting.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

/* Enough for a single thread that only computes. XLA's gate gives up after 100 ms, and spoils a timing. */
#define GATE_PATIENCE (2 * MILLISECOND)
#define WAITS_PER_TIMEOUT 5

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

static bool is_fault(int code)
{
    return code != CODE_SUCCESS && status_of_driver(code).meaning == MEANING_STICKY;
}

static int await_work(const struct mode_call *call)
{
    int64_t patience = may_be_gate(call) ? GATE_PATIENCE : settings.timeout / WAITS_PER_TIMEOUT;
    struct record *record = call->record;
    /* If the work hangs, this is the call that the job is stuck in. */
    __atomic_store_n(&record->mark, MARK_AWAITED, __ATOMIC_RELAXED);
    __atomic_store_n(&record->status, STATUS_NEVER_RETURNED, __ATOMIC_RELAXED);
    thread_set_busy(BUSY_IN_LIBRARY);
    int code = stream_await(call, patience);
    /* The driver promises to print a kernel's assertion only at a synchronisation. */
    if (is_fault(code) && call->driver->cuStreamSynchronize)
        call->driver->cuStreamSynchronize(call->stream);
    thread_set_busy(BUSY_OWN_WORK);
    __atomic_store_n(&record->status, call->event->status, __ATOMIC_RELAXED);
    return code;
}

/* Only the call's own stream is waited for: another may hold a collective that waits for this thread. */
static void wait_for_work(struct mode_call *call)
{
    warn_once();
    int code = await_work(call);
    if (is_fault(code)) {
        failure_handle_fault(call->event, call->record, code);
        return;
    }
    __atomic_store_n(&call->record->mark, code == CODE_SUCCESS ? MARK_SYNCED : MARK_NONE, __ATOMIC_RELAXED);
    /* The job goes on, and a mark will still tell whether this work was the one to fault or hang. */
    if (code == CODE_NOT_READY)
        marks_add(call);
}

static bool context_lives(const struct mode_call *call)
{
    (void)call;
    return !__atomic_load_n(&this_thread.process->sticky_incident, __ATOMIC_RELAXED);
}

const struct mode sync_mode = {.variable = "CUTRIAGE_SYNC", .wants = context_lives, .after = wait_for_work};
