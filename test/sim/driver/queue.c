/* Work waits in its stream until some call needs it done, and then runs on that caller's thread. */
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A GPU's queue is finite too: this bounds the memory of a client that never synchronises. */
enum { QUEUE_DEPTH = 4096 };
enum { FLAG_POLL_MICROSECONDS = 200 };

struct stream *streams;
static uint64_t last_order;

struct work *work_new(int (*run)(struct context *, void *), const void *payload, size_t size)
{
    struct work *work = sim_allocate(sizeof *work + size);
    work->run = run;
    work->size = size;
    if (payload)
        memcpy(work->payload, payload, size);
    return work;
}

struct work *work_that_waits(struct stream *awaited, uint64_t ticket)
{
    struct work *work = work_new(NULL, NULL, 0);
    work->awaited = awaited;
    work->awaited_ticket = ticket;
    return work;
}

static void append(struct stream *stream, struct work *work)
{
    work->next = NULL;
    work->order = ++last_order;
    work->due = sim_client_calls() + sim_settings.lag;
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->submitted++;
}

/* The legacy stream and the blocking streams of its context wait for each other. */
static bool waits_implicitly(const struct stream *stream, const struct stream *other)
{
    return stream != other && stream->context == other->context &&
           !((stream->flags | other->flags) & STREAM_NON_BLOCKING) &&
           (stream->kind == STREAM_LEGACY || other->kind == STREAM_LEGACY);
}

static void *run_in_background(void *stream)
{
    driver_lock();
    run_until(stream, ((struct stream *)stream)->submitted, BLOCK);
    driver_unlock();
    return NULL;
}

int submit(struct stream *stream, struct work *work)
{
    if (stream->capture)
        return capture_add(stream->capture, work);
    for (struct stream *other = streams; other; other = other->next)
        if (other->first && waits_implicitly(stream, other))
            append(stream, work_that_waits(other, other->submitted));
    append(stream, work);
    /* A client may wait for its callback without making another call. */
    pthread_t thread;
    if (work->runs_on_host && !pthread_create(&thread, NULL, run_in_background, stream))
        pthread_detach(thread);
    if (stream->submitted - stream->finished > QUEUE_DEPTH)
        run_until(stream, stream->submitted - QUEUE_DEPTH, POLL);
    return 0;
}

static void run_first(struct stream *stream)
{
    struct work *work = stream->first;
    struct context *context = stream->context;
    if (work->runs_on_host) {
        stream->busy = true;
        driver_unlock();
        work->run(context, work->payload);
        driver_lock();
        stream->busy = false;
    } else if (work->run && !context->fault) {
        context->fault = work->run(context, work->payload);
    }
    stream->first = work->next;
    stream->finished++;
    free(work);
    driver_wake();
}

static bool is_spinning(const struct stream *stream)
{
    const uint32_t *flag = stream->first->flag;
    return flag && !stream->context->fault && !__atomic_load_n(flag, __ATOMIC_ACQUIRE);
}

/* The host sets a flag with no call that could wake us. */
static void let_host_run(void)
{
    driver_unlock();
    usleep(FLAG_POLL_MICROSECONDS);
    driver_lock();
}

/* A host callback may block, so it is left to its own thread and to calls that would wait for it anyway. */
static bool can_start(const struct stream *stream)
{
    const struct work *work = stream->first;
    return work && !stream->busy && !work->hangs && !work->runs_on_host && !is_spinning(stream) &&
           !(work->awaited && work->awaited->finished < work->awaited_ticket);
}

/* The streams advance together, oldest work first, and one that is stuck does not hold up the others.
 * With `legacy`, only those that it waits for do. */
static void run_side_by_side(const struct context *context, const struct stream *legacy)
{
    for (uint64_t limit = last_order;;) {
        struct stream *oldest = NULL;
        for (struct stream *stream = streams; stream; stream = stream->next)
            if (stream->context == context && can_start(stream) &&
                (!legacy || waits_implicitly(legacy, stream)) &&
                stream->first->order <= (oldest ? oldest->first->order : limit))
                oldest = stream;
        if (!oldest)
            return;
        run_first(oldest);
    }
}

static bool is_due(const struct stream *stream)
{
    return can_start(stream) && stream->first->due <= sim_client_calls();
}

void run_due_work(void)
{
    for (;;) {
        struct stream *oldest = NULL;
        for (struct stream *stream = streams; stream; stream = stream->next)
            if (is_due(stream) && (!oldest || stream->first->order < oldest->first->order))
                oldest = stream;
        if (!oldest)
            return;
        run_first(oldest);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): a wait is always for older work, so the chain ends. */
int run_until(struct stream *stream, uint64_t ticket, enum patience patience)
{
    while (stream->finished < ticket) {
        const struct work *work = stream->first;
        if (stream->busy || (work->hangs && !stream->context->fault)) {
            if (patience == POLL)
                return CU_NOT_READY;
            if (!stream->busy)
                run_side_by_side(stream->context, NULL);
            if (stream->busy || (stream->first && stream->first->hangs && !stream->context->fault))
                driver_sleep();
        } else if (work->awaited && work->awaited->finished < work->awaited_ticket) {
            if (run_until(work->awaited, work->awaited_ticket, patience) == CU_NOT_READY)
                return CU_NOT_READY;
        } else if (is_spinning(stream)) {
            if (patience == POLL)
                return CU_NOT_READY;
            let_host_run();
        } else if (work->runs_on_host && patience == POLL) {
            return CU_NOT_READY;
        } else {
            run_first(stream);
        }
    }
    return stream->context->fault;
}

int run_stream(struct stream *stream, enum patience patience)
{
    if (stream->kind == STREAM_LEGACY)
        run_side_by_side(stream->context, stream);
    for (struct stream *other = streams; other && stream->kind == STREAM_LEGACY; other = other->next)
        if (waits_implicitly(stream, other) && run_until(other, other->submitted, patience) == CU_NOT_READY)
            return CU_NOT_READY;
    return run_until(stream, stream->submitted, patience);
}

int run_context(struct context *context)
{
    run_side_by_side(context, NULL);
    for (struct stream *stream = streams; stream; stream = stream->next)
        if (stream->context == context)
            run_until(stream, stream->submitted, BLOCK);
    return context->fault;
}
