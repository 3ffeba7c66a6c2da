#include "record/variables.h"
#include "shim/modes/mode.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "shim/hooks/capture.h"
#include "shim/recorder/ring.h"

#define MODE(name) extern const struct mode name##_mode;
#include "shim/modes/modes.def"
#undef MODE

static const struct mode *const modes[] = {
#define MODE(name) &name##_mode,
#include "shim/modes/modes.def"
#undef MODE
    NULL};

static unsigned switched_on;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define FOR_EACH_MODE(i, set)           \
    for (unsigned i = 0; modes[i]; i++) \
        if ((set) >> (i)&1)
// NOLINTEND(bugprone-macro-parentheses)

bool modes_are_on(void)
{
    static bool configured;
    for (unsigned i = 0; !configured && modes[i]; i++) {
        const char *value = getenv(modes[i]->variable);
        if (variable_is_on(modes[i]->variable, false) && (!modes[i]->configure || modes[i]->configure(value)))
            switched_on |= 1U << i;
    }
    configured = true;
    return switched_on != 0;
}

/* For a capture that began where we could not see it. A dead context has none. */
static bool is_capturing(const struct mode_call *call)
{
    if (!call->driver->cuStreamIsCapturing)
        return false;
    int capture = 0;
    int status = call->driver->cuStreamIsCapturing(call->stream, &capture);
    return capture || (status >= CODE_CAPTURE_FIRST && status <= CODE_CAPTURE_LAST);
}

/* In relaxed mode this thread's calls cannot ruin another thread's capture. */
static void exchange_capture_mode(struct mode_call *call)
{
    if (call->driver->cuThreadExchangeStreamCaptureMode)
        call->driver->cuThreadExchangeStreamCaptureMode(&call->capture_mode);
}

static bool may_call_driver(const struct process *process)
{
    return !process->exiting && !(process->file->identity.flags & PROCESS_FORKED);
}

static bool enter(struct mode_call *call)
{
    struct process *process = this_thread.process;
    if (!may_call_driver(process) || !(call->driver = driver_loaded()) || !capture_keep_out(process))
        return false;
    if (is_capturing(call)) {
        capture_let_in(process);
        return false;
    }
    call->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    call->entered = true;
    this_thread.calls_in_modes++;
    return true;
}

static void leave(void)
{
    /* None is left if the call was given up, and a coroutine has come back to it after all. */
    if (!this_thread.calls_in_modes)
        return;
    this_thread.calls_in_modes--;
    capture_let_in(this_thread.process);
}

void modes_abandon(void)
{
    while (this_thread.calls_in_modes && ring_is_attached())
        leave();
}

/* A handle that we did not see made may have any stream. */
static bool stream_is_known(const struct event *event)
{
    return event->handle || !event_has(event, ROLE_HANDLE) || event_has(event, ROLE_STREAM);
}

void modes_before(struct mode_call *call)
{
    __atomic_store_n(&call->record->mark, MARK_NONE, __ATOMIC_RELAXED);
    if (!stream_is_known(call->event))
        return;
    int saved_errno = errno;
    bool has_step = false;
    call->stream = (void *)call->event->stream;
    FOR_EACH_MODE(i, switched_on) {
        if (modes[i]->wants && modes[i]->wants(call)) {
            call->wanted |= 1U << i;
            has_step |= modes[i]->before != NULL;
        }
    }
    if (has_step && !enter(call))
        call->wanted = 0;
    if (call->entered) {
        exchange_capture_mode(call);
        FOR_EACH_MODE(i, call->wanted) {
            if (modes[i]->before)
                modes[i]->before(call);
        }
        exchange_capture_mode(call);
    }
    errno = saved_errno;
}

void modes_after(struct mode_call *call)
{
    int saved_errno = errno;
    bool succeeded = !call->event->status;
    FOR_EACH_MODE(i, switched_on) {
        if (modes[i]->note && succeeded && may_call_driver(this_thread.process))
            modes[i]->note(call);
    }
    if (call->entered || (call->wanted && succeeded && enter(call))) {
        exchange_capture_mode(call);
        FOR_EACH_MODE(i, call->wanted) {
            if (modes[i]->after && (succeeded || modes[i]->before))
                modes[i]->after(call);
        }
        exchange_capture_mode(call);
        leave();
    }
    errno = saved_errno;
}
