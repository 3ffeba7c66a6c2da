/* Every hooked call comes through here. A successful one with a known shape takes no lock, allocates
 * nothing and makes no system call. */
#include <errno.h>

#include "shim/bind/libraries.h"
#include "shim/bind/route.h"
#include "shim/failure/failure.h"
#include "shim/failure/left_over.h"
#include "shim/failure/observations.h"
#include "shim/frameworks/python_entry.h"
#include "shim/hooks/context.h"
#include "shim/hooks/handle.h"
#include "shim/modes/mode.h"
#include "shim/nesting.h"
#include "shim/recorder/shapes.h"
#include "shim/recorder/sides.h"

#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Arbitrary odd numbers. Products with them do not wait for each other, as a chain of mixes would. */
static const uint64_t key_multipliers[SITE_MAX_KEYS] = {
    0xc8764d7edb5586af, 0x5457da22336da9d9, 0x1053383ac7ec2c93, 0x7513bda5dd0fc8a1, 0xf3cb002680986de3,
    0xca8b43828b863917, 0xd53c68db1d969e0f, 0xe042d32c3886b777, 0x9e1165c60e56ecf9, 0x41902d7745cbf51f,
    0xfb5fdd8e9365339d, 0xecb1488cd9cf7d3d, 0xbb4e152c2f89a2ad, 0x820e815b8a28448f, 0x0c91c843ec327e9d,
    0xdd5600ca3d550f39, 0x20555e7dcc32bf8b, 0xa3e85cc2e5c9f107, 0x137398771c6557e7, 0xc9e9c89d96b11aef,
};

static inline int32_t pass_on(const struct site *site, const uint64_t *frame)
{
    return frame_forward(frame, site->target, site->stack_slots);
}

/* Makes the thread's outermost call. */
static inline int32_t forward(const struct site *site, const uint64_t *frame)
{
    thread_set_busy(BUSY_IN_LIBRARY);
    int32_t status = pass_on(site, frame);
    thread_set_busy(BUSY_OWN_WORK);
    return status;
}

static inline int *errno_address(void)
{
    if (unlikely(!this_thread.errno_address))
        this_thread.errno_address = &errno;
    return this_thread.errno_address;
}

static inline void run_after(const struct event *event)
{
    void (*after)(const struct event *) = event->site->after;
    if (!after)
        return;
    int saved_errno = *errno_address();
    after(event);
    *this_thread.errno_address = saved_errno;
}

static inline uint64_t sum_keys(const struct site *site, const uint64_t *frame)
{
    uint64_t sum = 0;
    size_t i = 0, narrow_keys = site->narrow_keys;
    for (; i + 4 <= narrow_keys; i += 4) {
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; j++)
            sum += (uint32_t)frame[site->key_slots[i + j]] * key_multipliers[i + j];
    }
    for (; i < narrow_keys; i++)
        sum += (uint32_t)frame[site->key_slots[i]] * key_multipliers[i];
    for (; i < site->key_count; i++)
        sum += frame[site->key_slots[i]] * key_multipliers[i];
    return sum;
}

/* Fills in the event, and returns the key of its shape. */
static inline __attribute__((always_inline)) uint64_t identify(struct event *event)
{
    const struct site *site = event->site;
    const uint64_t *frame = event->frame;
#pragma GCC unroll 4
    for (int i = 0; i < RECORD_OPERANDS; i++)
        event->operands[i] = frame[site->slots[ROLE_A + i]];
    event->stream = event_word(event, ROLE_STREAM);
    event->handle = shadow_find(&handles, event_word(event, ROLE_HANDLE));
    uint64_t sum = 0;
    if (event->handle) {
        sum = event->handle->key;
        event->stream = site_has(site, ROLE_STREAM) ? event->stream : event->handle->stream;
        if (!site_has(site, ROLE_WORKSPACE))
            event->operands[OPERAND_WORKSPACE] = event->handle->workspace;
    }
    if (site->identify)
        sum += site->identify(event);
    if (!event->stream)
        event->stream = site->default_stream;
    return hash_mix(site->seed, sum + sum_keys(site, frame));
}

/* What needs doing seldom is done after the first call of each shape. */
static __attribute__((noinline)) void catch_up(const struct event *event)
{
    int saved_errno = *errno_address();
    if (!event->status)
        cuda_note_started();
    libraries_ask_version(event->site, !event->status);
    libraries_publish(this_thread.process->file, &this_thread.process->libraries_seen);
    *this_thread.errno_address = saved_errno;
}

static inline void count_success(const struct event *event, uint32_t shape)
{
    struct process *process = this_thread.process;
    bool spilled = shape & SHAPE_SPILLED;
    if (!spilled)
        ring_count_success(shape);
    if (!unlikely(__atomic_load_n(&process->watching, __ATOMIC_RELAXED)))
        return;
    uint64_t solved = spilled ? function_solves(event->site->function, &this_thread.slot->call)
                              : process->shape_solves[shape];
    observe_success(process, event, solved);
}

static __attribute__((noinline)) int32_t call_unrecorded(const struct site *site, const uint64_t *frame)
{
    struct event event = {.site = site, .frame = frame, .status = forward(site, frame)};
    failure_tell_unrecorded(&event);
    return event.status;
}

/* `modes` is null on the hot path, and the compiler then drops what depends on it. */
static inline __attribute__((always_inline)) int32_t
call_logged(const struct site *site, const uint64_t *frame, struct mode_call *modes)
{
    if (unlikely(!ring_is_attached()) && !ring_attach())
        return call_unrecorded(site, frame);
    struct event event;
    event.site = site;
    event.frame = frame;
    event.status = 0;
    uint64_t key = identify(&event);
    uint32_t shape = shape_find(this_thread.process, key);
    bool is_new = shape == SHAPE_NOT_FOUND;
    if (unlikely(is_new))
        shape = shape_add(&event, key);
    if (unlikely(sides_are_possible(&event)))
        sides_keep(&event, shape);
    python_note_call();
    struct record *record = ring_append(&event, shape);
    if (modes) {
        *modes = (struct mode_call){.event = &event, .record = record, .shape = shape};
        modes_before(modes);
    }

    event.status = forward(site, frame);

    /* If the call forked and this is the child, the ring is not even mapped. */
    if (unlikely(process_current() != this_thread.process))
        return event.status;
    __atomic_store_n(&record->status, event.status, __ATOMIC_RELAXED);
    run_after(&event);
    if (unlikely(is_new))
        catch_up(&event);
    if (modes)
        modes_after(modes);
    if (unlikely(event.status))
        failure_handle(&event, record);
    else
        count_success(&event, shape);
    return event.status;
}

static __attribute__((noinline)) int32_t call_with_modes(const struct site *site, const uint64_t *frame)
{
    struct mode_call modes;
    return call_logged(site, frame, &modes);
}

static __attribute__((noinline)) void log_failure_late(struct event *event)
{
    struct status status = status_decode(event->site->library_id, event->status);
    left_over_note(event->site, event->status);
    if (function_loudness(event->site->function, status) == LOUDNESS_NONE)
        return;
    if (!ring_is_attached() && !ring_attach()) {
        failure_tell_unrecorded(event);
        return;
    }
    identify(event);
    failure_handle(event, NULL);
}

static __attribute__((noinline)) void note_empty_answer(struct event *event)
{
    if (!ring_is_attached() && !ring_attach())
        return;
    identify(event);
    failure_of_search(event);
}

static inline void note_unlogged_success(struct event *event)
{
    const struct site *site = event->site;
    if (site->handler->finds_nothing && unlikely(site->handler->finds_nothing(event))) {
        note_empty_answer(event);
        return;
    }
    struct process *process = site->solves ? process_current() : NULL;
    if (process && unlikely(__atomic_load_n(&process->watching, __ATOMIC_RELAXED)))
        observe_success(process, event, site->solves);
}

static inline int32_t call_unlogged(const struct site *site, const uint64_t *frame)
{
    struct event event = {.site = site, .frame = frame, .status = forward(site, frame)};
    run_after(&event);
    if (unlikely(event.status))
        log_failure_late(&event);
    else if (site->success_matters)
        note_unlogged_success(&event);
    return event.status;
}

static void log_success_late(struct event *event)
{
    uint64_t key = identify(event);
    uint32_t shape = shape_find(this_thread.process, key);
    if (shape == SHAPE_NOT_FOUND)
        shape = shape_add(event, key);
    python_note_call();
    ring_append(event, shape)->status = 0;
    count_success(event, shape);
}

/* For a library whose inner calls are events. Its own call is logged after them, since they may turn the
 * ring. */
static __attribute__((noinline)) int32_t call_after_inner_calls(const struct site *site,
                                                                const uint64_t *frame)
{
    struct event event = {.site = site, .frame = frame};
    thread_set_busy(NOT_BUSY);
    event.status = pass_on(site, frame);
    thread_set_busy(BUSY_OWN_WORK);
    this_thread.outer_frame = (uintptr_t)frame;
    this_thread.inner_count = 0;
    run_after(&event);
    if (function_logs_success(site->function) && (ring_is_attached() || ring_attach())) {
        catch_up(&event);
        if (!event.status)
            log_success_late(&event);
    }
    if (event.status)
        log_failure_late(&event);
    return event.status;
}

static HOT __attribute__((noinline)) int32_t call_nested(const struct site *site, const uint64_t *frame)
{
    int32_t status = pass_on(site, frame);
    if (site->runs_after_when_nested)
        run_after(&(struct event){.site = site, .frame = frame, .status = status});
    if (unlikely(status))
        failure_note_inner(site, status);
    return status;
}

static inline void begin_outermost(const uint64_t *frame)
{
    thread_set_busy(BUSY_OWN_WORK);
    this_thread.outer_frame = (uintptr_t)frame;
    this_thread.inner_count = 0;
}

static inline int32_t end_outermost(int32_t status)
{
    thread_set_busy(NOT_BUSY);
    return status;
}

/* Each path is a function of its own, so that the short ones do not save the registers of the long one. */
static HOT __attribute__((noinline)) int32_t take_logged_path(const struct site *site, const uint64_t *frame)
{
    return end_outermost(call_logged(site, frame, NULL));
}

static HOT __attribute__((noinline)) int32_t take_unlogged_path(const struct site *site,
                                                                const uint64_t *frame)
{
    return end_outermost(call_unlogged(site, frame));
}

static __attribute__((noinline)) int32_t take_other_path(const struct site *site, const uint64_t *frame)
{
    if (site->path == PATH_WITH_MODES)
        return end_outermost(call_with_modes(site, frame));
    return end_outermost(call_after_inner_calls(site, frame));
}

static inline int32_t call_outermost(const struct site *site, const uint64_t *frame)
{
    begin_outermost(frame);
    if (site->path == PATH_LOGGED)
        return take_logged_path(site, frame);
    if (site->path == PATH_UNLOGGED)
        return take_unlogged_path(site, frame);
    return take_other_path(site, frame);
}

static __attribute__((noinline)) int32_t call_while_busy(const struct site *site, const uint64_t *frame)
{
    enum nesting nesting = nesting_classify(frame);
    if (nesting == NESTING_INNER)
        return call_nested(site, frame);
    if (nesting == NESTING_UNRECORDED)
        return pass_on(site, frame);
    uintptr_t interrupted_frame = this_thread.outer_frame;
    int32_t status = call_outermost(site, frame);
    if (nesting == NESTING_HANDLER) {
        this_thread.outer_frame = interrupted_frame;
        this_thread.inner_count = 0;
        thread_set_busy(BUSY_IN_LIBRARY);
    }
    return status;
}

static inline int32_t call_site(const struct site *site, const uint64_t *frame)
{
    if (!this_thread.busy)
        return call_outermost(site, frame);
    if (unlikely(!nesting_is_known_inner(frame)))
        return call_while_busy(site, frame);
    return call_nested(site, frame);
}

static __attribute__((noinline, cold)) int32_t call_unresolved(uint32_t gate, const uint64_t *frame)
{
    const struct site *site = route_resolve(gate, frame[FRAME_RETURN_ADDRESS]);
    return site ? call_site(site, frame) : CODE_NOT_FOUND;
}

HOT int32_t shim_dispatch(uint32_t gate, const uint64_t *frame)
{
    const struct site *site = route_find(gate, frame[FRAME_RETURN_ADDRESS]);
    if (unlikely(!site))
        return call_unresolved(gate, frame);
    return call_site(site, frame);
}
