#include "shim/evidence/inquiry.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "record/clock.h"
#include "record/log/facts.h"
#include "shim/evidence/queries.h"
#include "shim/hooks/context.h"
#include "shim/host/io.h"
#include "shim/host/threads.h"
#include "shim/recorder/mapping.h"
#include "shim/thread.h"

#define STACK_SIZE (2 << 20)
/* The driver's log counts milliseconds. A small call is logged only once it has failed, so its time is late.
 */
#define LOG_SLACK (2 * MILLISECOND)
#define LATE_LOG_SLACK (50 * MILLISECOND)
#define CLEAN_UP_TIME (200 * MILLISECOND)

struct inquiry {
    struct process *process;
    pthread_t thread;
    bool has_thread;
    struct semaphore task_given, task_done;
    void (*task)(struct queries *queries); /* null ends the thread */
    int owners;                            /* the last of the two threads to let go frees it */
    const char *hung_query;
    struct queries queries;
};

static void let_go(struct inquiry *inquiry)
{
    if (__atomic_sub_fetch(&inquiry->owners, 1, __ATOMIC_ACQ_REL) == 0)
        munmap(inquiry, sizeof *inquiry);
}

static void *run_tasks(void *context)
{
    struct inquiry *inquiry = context;
    this_thread.busy = BUSY_OWN_WORK;
    this_thread.outer_frame = (uintptr_t)__builtin_frame_address(0);
    for (;;) {
        semaphore_wait(&inquiry->task_given, NO_DEADLINE);
        void (*task)(struct queries *) = __atomic_load_n(&inquiry->task, __ATOMIC_ACQUIRE);
        if (!task)
            break;
        task(&inquiry->queries);
        semaphore_post(&inquiry->task_done);
    }
    if (inquiry->queries.abandoned)
        __atomic_store_n(&inquiry->process->hung_query, NULL, __ATOMIC_RELAXED);
    let_go(inquiry);
    return NULL;
}

/* The thread blocks every signal, so that none of the job's is delivered to it. */
static bool start_thread(struct inquiry *inquiry)
{
    const struct threads *threads = threads_find();
    if (!threads)
        return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    threads->attr_setstacksize(&attributes, STACK_SIZE);
    inquiry->owners++;
    sigprocmask(SIG_SETMASK, &all, &before);
    inquiry->has_thread = threads->create(&inquiry->thread, &attributes, run_tasks, inquiry) == 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (!inquiry->has_thread)
        inquiry->owners--;
    return inquiry->has_thread;
}

static void give(struct inquiry *inquiry, void (*task)(struct queries *))
{
    __atomic_store_n(&inquiry->task, task, __ATOMIC_RELEASE);
    semaphore_post(&inquiry->task_given);
}

static bool run(struct inquiry *inquiry, void (*task)(struct queries *), int64_t deadline)
{
    if (inquiry->hung_query)
        return false;
    give(inquiry, task);
    if (semaphore_wait(&inquiry->task_done, deadline))
        return true;
    const char *asking = __atomic_load_n(&inquiry->queries.asking, __ATOMIC_ACQUIRE);
    inquiry->hung_query = asking ? asking : "cuDriverGetVersion";
    __atomic_store_n(&inquiry->process->hung_query, inquiry->hung_query, __ATOMIC_RELAXED);
    __atomic_store_n(&inquiry->queries.abandoned, true, __ATOMIC_RELEASE);
    return false;
}

struct inquiry *inquiry_start(struct process *process, const struct event *event, const struct call *call,
                              const uint64_t *addresses)
{
    struct inquiry *inquiry = map_private(sizeof *inquiry);
    if (!inquiry)
        return NULL;
    struct queries *queries = &inquiry->queries;
    inquiry->process = process;
    inquiry->owners = 1;
    /* While one thread is stuck in the driver, another would only join it. */
    inquiry->hung_query = __atomic_load_n(&process->hung_query, __ATOMIC_RELAXED);
    queries->facts = TEXT_OVER(queries->facts_buffer);
    queries->health = CODE_NONE;
    queries->device = this_thread.device;
    /* Another thread cannot name this one's per-thread stream. */
    queries->can_poll_stream = event->stream <= STREAM_LEGACY || stream_is_live(event->stream);
    queries->stream = (void *)event->stream;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        queries->addresses[operand] = addresses[operand];
        queries->extents[operand] = call_extent(call, operand);
    }
    if (!driver_find(&queries->driver) || (!inquiry->hung_query && !start_thread(inquiry))) {
        let_go(inquiry);
        return NULL;
    }
    workspace_prepare(&queries->workspace, event, call);
    return inquiry;
}

void inquiry_quote_log(struct inquiry *inquiry, const struct function *function, uint64_t tick, int cuda_code)
{
    struct anchor start = inquiry->process->file->identity.start;
    uint64_t now = tick_now();
    double nanoseconds_per_tick = (double)(clock_now() - start.nanoseconds) / (double)(now - start.tick);
    int64_t age = now > tick ? (int64_t)((double)(now - tick) * nanoseconds_per_tick) : 0;
    age += function_logs_success(function) ? LOG_SLACK : LATE_LOG_SLACK;
    inquiry->queries.log_filter = (struct driver_log_filter){
        .thread = (uint64_t)threads_find()->self(),
        .since = clock_read(CLOCK_REALTIME) - age,
        .status = cuda_code,
        .last_call_only = function->library == LIBRARY_DRIVER || function->library == LIBRARY_CUDART,
    };
}

/* The one query that only the job's thread can make, where nothing could end a hang. So the other thread
 * tries it first. */
static bool find_context(struct inquiry *inquiry, int64_t deadline)
{
    struct queries *queries = &inquiry->queries;
    if (!run(inquiry, queries_rehearse, deadline))
        return false;
    if (queries->driver.cuCtxGetCurrent && queries->driver.cuCtxGetCurrent(&queries->context) != CODE_SUCCESS)
        queries->context = NULL;
    return true;
}

/* A per-thread default stream can be polled only by its own thread. The other thread has just shown, with a
 * stream of its own, that the driver answers such a query. */
static void poll_own_stream(struct queries *queries)
{
    const struct driver *driver = &queries->driver;
    int capture = 0;
    if (queries->stream != (void *)STREAM_PER_THREAD || queries->health != CODE_SUCCESS ||
        queries->retained_context || !driver->cuStreamIsCapturing ||
        driver->cuStreamIsCapturing(queries->stream, &capture) != CODE_SUCCESS || capture)
        return;
    while ((queries->health = driver->cuStreamQuery(queries->stream)) == CODE_NOT_READY &&
           time_left(queries->poll_until))
        pause_for(MILLISECOND);
    queries->can_read = queries->health == CODE_SUCCESS;
    fact_add(&queries->facts, FACT_HEALTH, queries->health);
    fact_add(&queries->facts, FACT_OTHER_STREAM, false);
}

enum meaning inquiry_gather(struct inquiry *inquiry, const char *folder, bool thorough, int64_t deadline)
{
    struct queries *queries = &inquiry->queries;
    queries->thorough = thorough;
    queries->poll_until = thorough ? clock_now() + time_left(deadline) / 2 : 0;
    bool finished = find_context(inquiry, deadline) && run(inquiry, queries_gather, deadline);

    if (!folder)
        return finished ? status_of_driver(queries->health).meaning : MEANING_PENDING;

    if (finished)
        poll_own_stream(queries);
    /* A stuck thread has still left whole lines. */
    const char *last = memrchr(queries->facts_buffer, '\n', sizeof queries->facts_buffer);
    if (last)
        file_append(folder, FACTS_FILE, queries->facts_buffer, (size_t)(last + 1 - queries->facts_buffer));
    if (finished)
        return status_of_driver(queries->health).meaning;
    char buffer[128];
    struct text line = TEXT_OVER(buffer);
    fact_add_text(&line, FACT_DRIVER_HUNG, inquiry->hung_query);
    file_append(folder, FACTS_FILE, line.data, line.length);
    return MEANING_PENDING;
}

bool inquiry_prepare_reads(struct inquiry *inquiry, int64_t deadline)
{
    inquiry->queries.can_poll_stream = false;
    return inquiry_gather(inquiry, NULL, false, deadline) == MEANING_SUCCESS;
}

const void *inquiry_read(struct inquiry *inquiry, uint64_t address, size_t size, int64_t deadline)
{
    struct queries *queries = &inquiry->queries;
    if (inquiry->hung_query)
        return NULL;
    queries->read_address = address;
    queries->read_size = size;
    return run(inquiry, queries_read, deadline) && queries->read_succeeded ? queries->read_buffer : NULL;
}

void inquiry_end(struct inquiry *inquiry)
{
    if (inquiry->has_thread) {
        run(inquiry, queries_clean_up, clock_now() + CLEAN_UP_TIME);
        give(inquiry, NULL);
        struct timespec give_up = as_wall_time(clock_now() + CLEAN_UP_TIME);
        if (inquiry->hung_query || threads_find()->timedjoin_np(inquiry->thread, NULL, &give_up) != 0)
            threads_find()->detach(inquiry->thread);
    }
    let_go(inquiry);
}
