/* The functions with a derived row. Jobs call some of them thousands of times in a step, so a success only
 * passes through the assembly of the light gate, and leaves no trace. The thread does not count as busy
 * meanwhile, so the hooked calls that such a function makes are logged as the job's own. */
#include <errno.h>

#include "shim/bind/route.h"
#include "shim/failure/failure.h"
#include "shim/failure/left_over.h"
#include "shim/nesting.h"
#include "shim/recorder/ring.h"

/* A function that has failed this often without ending the job is being used to ask a question, as MPI asks
 * of each buffer whether it is on the GPU. Recording more of that would slow the job and flush its log. */
#define ROUTINE_FAILURES 64

static bool has_become_routine(const struct site *site, int32_t value)
{
    struct failure_tally *tally = (struct failure_tally *)&site->failures;
    uint64_t bit = UINT64_C(1) << hash_mix(0, (uint32_t)value) % 64;
    bool is_known = __atomic_load_n(&tally->statuses, __ATOMIC_RELAXED) & bit;
    if (is_known && __atomic_load_n(&tally->count, __ATOMIC_RELAXED) >= ROUTINE_FAILURES)
        return true;
    __atomic_or_fetch(&tally->statuses, bit, __ATOMIC_RELAXED);
    __atomic_add_fetch(&tally->count, 1, __ATOMIC_RELAXED);
    return false;
}

/* The libraries get many refusals from each other on the way to a success. */
static bool could_explain_outer_call(struct status status)
{
    return status.meaning == MEANING_STICKY || status.meaning == MEANING_NO_START ||
           status.meaning == MEANING_NO_MEMORY || status.cuda_code == CODE_NO_KERNEL_IMAGE ||
           status.cuda_code == CODE_UNSUPPORTED_PTX;
}

/* A library whose own functions are hooked will return the failure itself, if it matters. */
static bool is_left_to_the_caller(uintptr_t caller, struct status status)
{
    struct object object;
    fork_hold_off();
    bool is_found = object_at_address(caller, &object) >= 0;
    fork_allow();
    if (!is_found)
        return false;
    /* A function that ends in a jump to another leaves our own address as the caller's. */
    if (object.start <= (uintptr_t)thunks && (uintptr_t)thunks < object.end)
        return true;
    enum library_kind kind = library_identify(object.soname).kind;
    if (status.meaning == MEANING_STICKY)
        return library_of(kind)->coverage == COVERAGE_MOST;
    return kind != LIBRARY_NONE;
}

static void record_failure(const struct event *event)
{
    struct thread interrupted = {.busy = this_thread.busy, .outer_frame = this_thread.outer_frame};
    thread_set_busy(BUSY_OWN_WORK);
    this_thread.outer_frame = (uintptr_t)event->frame;
    this_thread.inner_count = 0;
    if (ring_is_attached() || ring_attach())
        failure_handle(event, NULL);
    else
        failure_tell_unrecorded(event);
    this_thread.outer_frame = interrupted.outer_frame;
    thread_set_busy(interrupted.busy);
}

static enum nesting find_nesting(const uint64_t *frame)
{
    if (!this_thread.busy)
        return NESTING_NONE;
    if (nesting_is_known_inner(frame))
        return NESTING_INNER;
    enum nesting nesting = nesting_classify(frame);
    if (nesting == NESTING_NONE)
        thread_set_busy(NOT_BUSY);
    return nesting;
}

static int32_t handle_failure(const struct site *site, const uint64_t *frame, int32_t value)
{
    struct status status = status_decode(site->library_id, value);
    left_over_note(site, value);
    if (function_loudness(site->function, status) == LOUDNESS_NONE)
        return value;
    enum nesting nesting = find_nesting(frame);
    if (nesting == NESTING_INNER && could_explain_outer_call(status))
        failure_note_inner(site, value);
    if (nesting == NESTING_INNER || nesting == NESTING_UNRECORDED)
        return value;
    if (status.meaning != MEANING_STICKY && has_become_routine(site, value))
        return value;
    int saved_errno = errno;
    if (!is_left_to_the_caller(frame[FRAME_RETURN_ADDRESS], status))
        record_failure(&(struct event){.site = site, .frame = frame, .status = value});
    errno = saved_errno;
    return value;
}

int32_t shim_dispatch_light(uint32_t gate, const uint64_t *frame)
{
    uintptr_t caller = frame[FRAME_RETURN_ADDRESS];
    const struct site *site = route_find(gate, caller) ?: route_resolve(gate, caller);
    if (!site)
        return CODE_NOT_FOUND;
    int32_t status = frame_forward(frame, site->target, site->stack_slots);
    return status ? handle_failure(site, frame, status) : 0;
}

int32_t shim_light_failure(uint32_t status, const uint64_t *frame)
{
    return handle_failure((const struct site *)frame[0], frame, (int32_t)status);
}
