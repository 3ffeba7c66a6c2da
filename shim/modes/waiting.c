#include "shim/modes/waiting.h"

#include "record/clock.h"
#include "shim/hooks/context.h"
#include "shim/host/lock.h"
#include "shim/recorder/mapping.h"
#include "shim/recorder/ring.h"

#define HOLDS_MAX 64
#define SHAPES_COUNTED 8192
/* Most kernels end sooner than a sleep would. */
#define SPIN_TIME MILLISECOND
#define POLL_INTERVAL (MILLISECOND / 10)
#define LEAST_PATIENCE (2 * MILLISECOND)
#define PATIENCE_DIVISOR 8

struct hold {
    void *event; /* follows the late work; null in a free place */
    void *stream;
    uint64_t context; /* each has its own default streams, under the same handles */
};

struct holds {
    struct hold items[HOLDS_MAX];
    unsigned used;         /* wraps round the items */
    unsigned context_ends; /* cuda_context_ends when the events were made */
};

static uint8_t waits_run_out[SHAPES_COUNTED];

/* A context takes its events with it, and the driver may crash on such a handle. */
static struct holds *valid_holds(void)
{
    struct holds *holds = this_thread.slot->holds;
    unsigned context_ends = cuda_context_ends;
    if (holds && holds->context_ends != context_ends)
        *holds = (struct holds){.context_ends = context_ends};
    return holds;
}

static void release(const struct driver *driver, struct hold *hold)
{
    if (hold->event)
        driver->cuEventDestroy_v2(hold->event);
    hold->event = NULL;
}

static struct hold *find_hold(const struct mode_call *call)
{
    struct holds *holds = valid_holds();
    for (size_t i = 0; holds && i < HOLDS_MAX; i++) {
        struct hold *hold = &holds->items[i];
        if (!hold->event || hold->stream != call->stream)
            continue;
        if ((uint64_t)call->stream > STREAM_PER_THREAD || hold->context == driver_current_context())
            return hold;
    }
    return NULL;
}

bool stream_is_held(const struct mode_call *call)
{
    struct hold *hold = find_hold(call);
    if (!hold)
        return false;
    if (call->driver->cuEventQuery(hold->event) == CODE_NOT_READY)
        return true;
    release(call->driver, hold);
    return false;
}

/* Takes over the event. */
static void hold_stream(const struct mode_call *call, void *event)
{
    if (!this_thread.slot->holds)
        this_thread.slot->holds = map_private(sizeof(struct holds));
    struct holds *holds = valid_holds();
    if (!holds) {
        call->driver->cuEventDestroy_v2(event);
        return;
    }
    struct hold *oldest = &holds->items[holds->used++ % HOLDS_MAX];
    release(call->driver, oldest);
    *oldest = (struct hold){event, call->stream, driver_current_context()};
}

/* Unlike nanosleep, this is no place at which the job's thread can be cancelled. */
static void nap(void)
{
    struct semaphore never_posted = {0};
    semaphore_wait(&never_posted, clock_now() + POLL_INTERVAL);
}

static int poll_for(int64_t patience, int (*query)(void *), void *object)
{
    for (int64_t start = clock_now();;) {
        int64_t waited = clock_now() - start;
        int status = query(object);
        if (status != CODE_NOT_READY || waited >= patience)
            return status;
        if (waited >= SPIN_TIME)
            nap();
    }
}

/* Null if the driver refuses, as for a stream of another context. */
static void *record_event(const struct mode_call *call)
{
    const struct driver *driver = call->driver;
    void *event = NULL;
    if (!driver->cuEventCreate || !driver->cuEventRecord || !driver->cuEventQuery ||
        !driver->cuEventDestroy_v2 || driver->cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CODE_SUCCESS)
        return NULL;
    if (driver->cuEventRecord(event, call->stream) == CODE_SUCCESS)
        return event;
    driver->cuEventDestroy_v2(event);
    return NULL;
}

/* An event is preferred, since other threads may keep the stream busy for ever. */
static int await_or_hold(const struct mode_call *call, int64_t patience)
{
    void *event = record_event(call);
    if (!event)
        return poll_for(patience, call->driver->cuStreamQuery, call->stream);
    int status = poll_for(patience, call->driver->cuEventQuery, event);
    if (status == CODE_NOT_READY)
        hold_stream(call, event);
    else
        call->driver->cuEventDestroy_v2(event);
    return status;
}

/* A job that holds its stream in every step then loses little more than one whole wait. */
static int64_t shorten(int64_t patience, unsigned times)
{
    for (; times > 0 && patience / PATIENCE_DIVISOR >= LEAST_PATIENCE; times--)
        patience /= PATIENCE_DIVISOR;
    return patience;
}

int stream_await(const struct mode_call *call, int64_t patience)
{
    if (!call->driver->cuStreamQuery)
        return CODE_NONE;
    if (stream_is_held(call))
        return CODE_NOT_READY;
    int status = call->driver->cuStreamQuery(call->stream);
    if (status != CODE_NOT_READY)
        return status;
    uint8_t *run_out = &waits_run_out[call->shape % SHAPES_COUNTED];
    uint8_t times = __atomic_load_n(run_out, __ATOMIC_RELAXED);
    status = await_or_hold(call, shorten(patience, times));
    if (status == CODE_NOT_READY && times < UINT8_MAX)
        __atomic_store_n(run_out, times + 1, __ATOMIC_RELAXED);
    return status;
}
