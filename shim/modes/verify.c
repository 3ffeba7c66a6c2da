#include "shim/modes/verify.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "record/clock.h"
#include "record/quantity.h"
#include "shim/failure/failure.h"
#include "shim/failure/helper.h"
#include "shim/failure/save.h"
#include "shim/hooks/backend.h"
#include "shim/hooks/context.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/modes/waiting.h"
#include "shim/recorder/mapping.h"
#include "shim/recorder/shapes.h"

#define ALGO_IMPLICIT_GEMM 0

static uint32_t limit;

static bool configure(const char *value)
{
    return count_parse(value, &limit) && limit > 0;
}

static void count(enum check outcome, int change)
{
    __atomic_add_fetch(&this_thread.process->file->checks[outcome], change, __ATOMIC_RELAXED);
}

static uint32_t *tries_of(const struct mode_call *call)
{
    return &this_thread.process->shape_checks[call->shape];
}

static bool has_nothing_to_check(const struct call *call)
{
    if (call->kind == CALL_GEMM)
        return !call->unmodelled[0] && !call_extent(call, OPERAND_C);
    return call->kind != CALL_CONV && strcmp(call->unmodelled, "matmul-graph") != 0;
}

/* A call counts as captured until `before` is reached, which during a capture it is not. */
static bool wants(const struct mode_call *call)
{
    bool is_spilled = call->shape & SHAPE_SPILLED;
    if (!function_computes(call->event->site->function) ||
        (!is_spilled && __atomic_load_n(tries_of(call), __ATOMIC_RELAXED) >= limit))
        return false;
    if (is_spilled) {
        count(CHECK_TOO_MANY_SHAPES, 1);
        return false;
    }
    shape_describe(call->event);
    if (has_nothing_to_check(&this_thread.slot->call)) {
        __atomic_store_n(tries_of(call), limit, __ATOMIC_RELAXED);
        return false;
    }
    count(CHECK_CAPTURED, 1);
    return true;
}

/* Null unless the stream's work so far is done, and memory can be read. */
static struct inquiry *begin_reading(const struct mode_call *call, const struct check_order *order,
                                     int64_t deadline)
{
    if (stream_await(call, deadline - clock_now()) != CODE_SUCCESS)
        return NULL;
    struct inquiry *inquiry = inquiry_start(this_thread.process, call->event, &order->call, order->addresses);
    if (!inquiry || inquiry_prepare_reads(inquiry, deadline))
        return inquiry;
    inquiry_end(inquiry);
    return NULL;
}

static void keep_output(const struct mode_call *call, struct verification *verification)
{
    int64_t start = clock_now(), deadline = start + verification->time_left / 2;
    /* Until the call has accepted the stream, it may be one that the driver would crash on. */
    uint64_t stream = call->event->stream;
    struct inquiry *inquiry = NULL;
    if (stream <= STREAM_PER_THREAD || stream_is_live(stream))
        inquiry = begin_reading(call, &verification->order, deadline);
    verification->is_ready = inquiry && keep_take(&verification->keep, inquiry, deadline);
    verification->outcome = verification->is_ready ? CHECK_UNFINISHED : CHECK_UNREADABLE;
    if (inquiry)
        inquiry_end(inquiry);
    verification->time_left -= clock_now() - start;
}

static void prepare(const struct mode_call *call, struct verification *verification)
{
    struct check_order *order = &verification->order;
    order->call = this_thread.slot->call;
    /* A backend engine's number does not say whether it is an FFT or Winograd. */
    if (call->event->site->function == &functions[FUNCTION_cudnnBackendExecute])
        order->call.algo = backend_sums_directly(call->event) ? ALGO_IMPLICIT_GEMM : ALGO_DEFAULT;
    operands_locate(call->event, &order->call, order->addresses);
    verification->keep.order = order;
    verification->time_left = settings.timeout;
    verification->outcome = order->call.unmodelled[0] ? CHECK_NOT_MODELLED : CHECK_UNFINISHED;
    verification->is_ready = !order->call.unmodelled[0] && !settings.record_only;
    if (verification->is_ready && keep_is_needed(order))
        keep_output(call, verification);
}

static void before(struct mode_call *call)
{
    count(CHECK_CAPTURED, -1);
    /* This uses up no turn, since a later call of the shape may find its stream free. */
    if (stream_is_held(call)) {
        count(CHECK_UNREADABLE, 1);
        return;
    }
    /* Another thread may have taken the last turn. */
    if (__atomic_fetch_add(tries_of(call), 1, __ATOMIC_RELAXED) >= limit) {
        __atomic_sub_fetch(tries_of(call), 1, __ATOMIC_RELAXED);
        return;
    }
    struct guard guard;
    guard_begin(&guard);
    call->kept = map_private(sizeof(struct verification));
    if (call->kept)
        prepare(call, call->kept);
    else
        count(CHECK_UNFINISHED, 1);
    guard_end(&guard);
}

/* Repeats of a wrong shape fold, and so do all overflows. Wrong shapes past the first few are only counted:
 * a broken library has many, and real failures need the room. Returns 0 for no incident. */
static uint64_t incident_key(struct process *process, enum check outcome)
{
    if (outcome == CHECK_OVERFLOWED)
        return hash_string(0, "overflow");
    if (outcome != CHECK_WRONG)
        return 0;
    uint64_t key = hash_string(hash_string(0, "wrong"), this_thread.slot->line);
    for (size_t i = 0; i < COUNT_OF(process->wrong_shapes); i++) {
        if (!process->wrong_shapes[i])
            process->wrong_shapes[i] = key;
        if (process->wrong_shapes[i] == key)
            return key;
    }
    return 0;
}

static void ask_helper(const struct mode_call *call, struct verification *verification,
                       struct inquiry *inquiry, int64_t deadline)
{
    struct process *process = this_thread.process;
    char buffer[24];
    struct text address = TEXT_OVER(buffer);
    text_add_int(&address, (int64_t)(uintptr_t)&verification->order);
    process->verification = verification;
    helper_run(process, "verify", buffer, inquiry, deadline);
    inquiry_end(inquiry);
    uint64_t key = incident_key(process, verification->outcome);
    if (key)
        failure_of_numbers(call->event, call->record, verification->facts, key);
    process->verification = NULL;
}

static void check(const struct mode_call *call, struct verification *verification)
{
    struct process *process = this_thread.process;
    int64_t deadline = clock_now() + verification->time_left;
    struct inquiry *inquiry =
        begin_reading(call, &verification->order, deadline - verification->time_left / 2);
    if (!inquiry) {
        verification->outcome = CHECK_UNREADABLE;
    } else if (failure_take_turn(process, deadline)) {
        ask_helper(call, verification, inquiry, deadline);
        failure_end_turn(process);
    } else {
        inquiry_end(inquiry);
    }
}

static void after(struct mode_call *call)
{
    struct verification *verification = call->kept;
    if (!verification)
        return;
    struct guard guard;
    guard_begin(&guard);
    if (call->event->status) {
        __atomic_sub_fetch(tries_of(call), 1, __ATOMIC_RELAXED);
    } else {
        if (verification->is_ready)
            check(call, verification);
        count(verification->outcome, 1);
    }
    keep_release(&verification->keep);
    munmap(verification, sizeof *verification);
    guard_end(&guard);
}

const struct mode verify_mode = {
    .variable = "CUTRIAGE_VERIFY",
    .configure = configure,
    .wants = wants,
    .before = before,
    .after = after,
};
