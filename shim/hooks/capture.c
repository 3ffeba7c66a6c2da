#include "shim/hooks/capture.h"

#include <errno.h>

#include "record/clock.h"
#include "shim/evidence/driver.h"
#include "shim/hooks/handler.h"
#include "shim/hooks/shadow.h"
#include "shim/host/guard.h"
#include "shim/host/settings.h"
#include "shim/recorder/graphs.h"

#define CODE_CAPTURE_UNMATCHED 903
#define CODE_CAPTURE_WRONG_THREAD 908

struct capture {
    const struct slot *slot;
    uint64_t first; /* in that slot's ring */
};

static const struct shadow_map capturing_streams = SHADOW_MAP(struct capture, 4);

/* Each side announces itself before it looks at the other, so at least one of them gives way. */
int capture_hold_off(struct process *process, int64_t deadline)
{
    __atomic_store_n(&process->querying_until, deadline, __ATOMIC_SEQ_CST);
    return __atomic_load_n(&process->captures, __ATOMIC_SEQ_CST);
}

void capture_allow(struct process *process)
{
    __atomic_store_n(&process->querying_until, 0, __ATOMIC_SEQ_CST);
}

bool capture_keep_out(struct process *process)
{
    __atomic_add_fetch(&process->threads_in_modes, 1, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&process->captures, __ATOMIC_SEQ_CST))
        return true;
    capture_let_in(process);
    return false;
}

void capture_let_in(struct process *process)
{
    __atomic_sub_fetch(&process->threads_in_modes, 1, __ATOMIC_SEQ_CST);
}

static bool modes_are_at_work(const struct process *process)
{
    return __atomic_load_n(&process->threads_in_modes, __ATOMIC_SEQ_CST) != 0;
}

static uint64_t announce(struct event *event)
{
    (void)event;
    struct process *process = this_thread.process;
    __atomic_add_fetch(&process->captures, 1, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&process->querying_until, __ATOMIC_SEQ_CST) && !modes_are_at_work(process))
        return 0;
    struct guard guard;
    guard_begin(&guard);
    /* A mode may be waiting for a kernel that waits for this thread. */
    int64_t give_up = clock_now() + settings.timeout;
    while (time_left(__atomic_load_n(&process->querying_until, __ATOMIC_SEQ_CST)) ||
           (modes_are_at_work(process) && time_left(give_up)))
        pause_for(MILLISECOND);
    guard_end(&guard);
    return 0;
}

static uint64_t stream_key(const struct event *event)
{
    return event->stream <= STREAM_PER_THREAD ? (uint64_t)&this_thread : event->stream;
}

static void began(const struct event *event)
{
    if (event->status) {
        __atomic_sub_fetch(&this_thread.process->captures, 1, __ATOMIC_SEQ_CST);
        return;
    }
    struct capture *capture = shadow_create(&capturing_streams, stream_key(event));
    if (capture)
        *capture = (struct capture){this_thread.slot, this_thread.file->ring.used};
}

/* The graph or executable that a call made is its record's second operand, which ties a launch to the calls
 * that were captured. */
static void note_made(const struct event *event)
{
    struct record *record = thread_last_record();
    if (record)
        record->operands[OPERAND_B] = event_output(event);
}

/* A ruined capture ends too, with an error. */
static void ended(const struct event *event)
{
    note_made(event);
    int code = status_decode(event->site->library_id, event->status).cuda_code;
    const struct capture *capture = shadow_find(&capturing_streams, stream_key(event));
    if (code == CODE_CAPTURE_UNMATCHED || code == CODE_CAPTURE_WRONG_THREAD || !capture)
        return;
    uint64_t first = capture->slot == this_thread.slot ? capture->first : CAPTURE_NOT_IN_RING;
    if (event_output(event))
        graphs_keep(event_output(event), event->stream, first);
    shadow_forget(&capturing_streams, stream_key(event));
    __atomic_sub_fetch(&this_thread.process->captures, 1, __ATOMIC_SEQ_CST);
}

bool capture_includes(const struct process *process, uint64_t stream)
{
    if (!__atomic_load_n(&process->captures, __ATOMIC_RELAXED))
        return false;
    int saved_errno = errno, capture = 0;
    const struct driver *driver = driver_loaded();
    if (driver && driver->cuStreamIsCapturing)
        driver->cuStreamIsCapturing((void *)stream, &capture);
    errno = saved_errno;
    return capture != 0;
}

void capture_abandon(uint64_t stream)
{
    struct process *process = process_current();
    if (!process || !shadow_find(&capturing_streams, stream))
        return;
    shadow_forget(&capturing_streams, stream);
    __atomic_sub_fetch(&process->captures, 1, __ATOMIC_SEQ_CST);
}

static void instantiated(const struct event *event)
{
    note_made(event);
    if (event_output(event))
        graphs_note_executable(event_word(event, ROLE_A), event_output(event));
}

/* The executable now runs another graph's calls, just as if it had been instantiated from that. */
static void updated(const struct event *event)
{
    if (!event->status)
        graphs_note_executable(event_word(event, ROLE_A), event_word(event, ROLE_B));
}

const struct handler capture_begin_handler = {.identify = announce, .after = began};
const struct handler capture_end_handler = {.after = ended};
const struct handler graph_instantiate_handler = {.after = instantiated};
const struct handler graph_update_handler = {.after = updated};
