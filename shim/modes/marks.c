#include "shim/modes/marks.h"

#include <signal.h>
#include <sys/mman.h>

#include "record/clock.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/host/threads.h"
#include "shim/modes/mode.h"
#include "shim/recorder/mapping.h"
#include "shim/recorder/ring.h"

#define BOARD_SIZE (RING_CAPACITY * sizeof(uint32_t))
#define CARRIER_PERIOD (20 * MILLISECOND)
#define CARRIER_IDLE_ROUNDS 50
#define HOST_REGISTER_PORTABLE_AND_MAPPED 3
/* Sets a word that the GPU wrote apart from one that is still 0. */
#define WRITTEN 0x10000U

static bool given_up;

/* Returns whether a call is still unfinished. */
static bool collect_ring(const struct slot *slot)
{
    const uint32_t *board = __atomic_load_n(&slot->board, __ATOMIC_ACQUIRE);
    struct record *ring = ((struct thread_file *)slot->file)->ring;
    bool unfinished = false;
    /* Newest first: a stream's earlier marks are then never behind its later ones. */
    uint64_t used = __atomic_load_n(&slot->file->ring.used, __ATOMIC_ACQUIRE);
    for (uint64_t age = 1; board && age <= used && age <= RING_CAPACITY; age++) {
        size_t place = (used - age) % RING_CAPACITY;
        uint16_t mark = __atomic_load_n(&ring[place].mark, __ATOMIC_RELAXED);
        if (mark_state(mark) != MARK_QUEUED)
            continue;
        if (__atomic_load_n(&board[place], __ATOMIC_ACQUIRE) == (WRITTEN | mark))
            __atomic_compare_exchange_n(&ring[place].mark, &mark, MARK_FINISHED, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED);
        else
            unfinished = true;
    }
    return unfinished;
}

static bool collect_all(struct process *process)
{
    bool unfinished = false;
    for (const struct slot *slot = __atomic_load_n(&process->slots, __ATOMIC_ACQUIRE); slot;
         slot = slot->next)
        unfinished |= collect_ring(slot);
    return unfinished;
}

bool marks_collect(struct process *process)
{
    if (!__atomic_load_n(&process->file->has_marks, __ATOMIC_RELAXED))
        return false;
    collect_all(process);
    return true;
}

static bool claim_carrier(struct process *process)
{
    return !__atomic_load_n(&process->has_carrier, __ATOMIC_SEQ_CST) &&
           !__atomic_exchange_n(&process->has_carrier, true, __ATOMIC_SEQ_CST);
}

/* It ends when the GPU has been idle for a while, so that it never keeps a process alive. */
static void *carry(void *context)
{
    struct process *process = context;
    do {
        for (int idle_rounds = 0; idle_rounds < CARRIER_IDLE_ROUNDS;) {
            pause_for(CARRIER_PERIOD);
            idle_rounds++;
            if (collect_all(process))
                idle_rounds = 0;
        }
        __atomic_store_n(&process->has_carrier, false, __ATOMIC_SEQ_CST);
    } while (collect_all(process) && claim_carrier(process));
    return NULL;
}

static bool start_carrier(struct process *process)
{
    const struct threads *threads = threads_find();
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    bool started = threads && threads->create(&thread, NULL, carry, process) == 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (started)
        threads->detach(thread);
    return started;
}

static void give_up(const char *what, const char *why)
{
    if (__atomic_exchange_n(&given_up, true, __ATOMIC_RELAXED))
        return;
    char buffer[256];
    struct text line = TEXT_OVER(buffer);
    struct guard guard;
    guard_begin(&guard);
    text_printf(&line, "cutriage: marks are off: %s: %s; --sync works without it\n", what, why);
    print_to_job(line.data, line.length, clock_now() + settings.timeout);
    guard_end(&guard);
}

/* A context that is dead or gone, or a stream that is, says nothing about what the driver can do. */
static bool succeeded(const char *function, int code)
{
    if (code == CODE_SUCCESS)
        return true;
    struct status status = status_of_driver(code);
    if (status.meaning != MEANING_STICKY && status.meaning != MEANING_TEARDOWN &&
        code != CODE_NOT_INITIALIZED && code != CODE_INVALID_CONTEXT && code != CODE_INVALID_HANDLE)
        give_up(function, status.name);
    return false;
}

/* Asked before every write: a device reset unpins the memory, and a write to it would then be a fault. */
static bool locate_board(const struct driver *driver, uint32_t *board, uint64_t *address)
{
    if (driver->cuMemHostGetDevicePointer_v2(address, board, 0) == CODE_SUCCESS)
        return true;
    return succeeded("cuMemHostRegister",
                     driver->cuMemHostRegister_v2(board, BOARD_SIZE, HOST_REGISTER_PORTABLE_AND_MAPPED)) &&
           succeeded("cuMemHostGetDevicePointer", driver->cuMemHostGetDevicePointer_v2(address, board, 0));
}

/* Before Linux 5.9, a page that a fork has shared moves on our next write, and the GPU would go on writing
 * to the old one. A child has boards of its own. */
static uint32_t *map_board(void)
{
    uint32_t *board = map_private(BOARD_SIZE);
    if (board && fork_page_is_reliable())
        madvise(board, BOARD_SIZE, MADV_DONTFORK);
    return board;
}

/* Not always the ring's latest: a signal handler may have made calls during this one. */
static uint64_t index_of(const struct record *record)
{
    const struct thread_file *file = (const struct thread_file *)this_thread.file;
    uint64_t latest = file->header.ring.used - 1;
    return latest - (latest - (uint64_t)(record - file->ring)) % RING_CAPACITY;
}

static void queue_mark(struct mode_call *call)
{
    const struct driver *driver = call->driver;
    struct process *process = this_thread.process;
    struct slot *slot = this_thread.slot;
    /* The form from before CUDA 11.7 needs an option of the kernel module that is usually off. */
    if (!driver->cuStreamWriteValue32_v2 || !driver->cuMemHostRegister_v2 ||
        !driver->cuMemHostGetDevicePointer_v2) {
        give_up("cuStreamWriteValue32", "it needs a driver for CUDA 11.7 or later");
        return;
    }
    if (!slot->board)
        __atomic_store_n(&slot->board, map_board(), __ATOMIC_RELEASE);
    uint64_t index = index_of(call->record), address;
    uint16_t mark = (uint16_t)(index / RING_CAPACITY << MARK_STATE_BITS | MARK_QUEUED);
    if (!slot->board || !locate_board(driver, slot->board, &address))
        return;
    slot->board[index % RING_CAPACITY] = 0;
    address += index % RING_CAPACITY * sizeof(uint32_t);
    if (!succeeded("cuStreamWriteValue32",
                   driver->cuStreamWriteValue32_v2(call->stream, address, WRITTEN | mark, 0)))
        return;
    __atomic_store_n(&call->record->mark, mark, __ATOMIC_SEQ_CST);
    if (!claim_carrier(process))
        return;
    __atomic_store_n(&process->file->has_marks, true, __ATOMIC_RELAXED);
    if (!start_carrier(process)) {
        call->record->mark = MARK_NONE;
        give_up("a thread of their own", "it cannot be started");
    }
}

static bool is_working(const struct mode_call *call)
{
    (void)call;
    return !__atomic_load_n(&given_up, __ATOMIC_RELAXED);
}

void marks_add(struct mode_call *call)
{
    if (is_working(call))
        queue_mark(call);
}

const struct mode marks_mode = {.variable = "CUTRIAGE_MARKS", .wants = is_working, .after = queue_mark};
