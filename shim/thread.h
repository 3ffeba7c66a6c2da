/* What the shim keeps for each thread. It is in the static TLS block, so it must stay small. */
#ifndef SHIM_THREAD_H
#define SHIM_THREAD_H

#include "record/log/format.h"
#include "record/log/launch_sizes.h"
#include "shim/arch/arch.h"

#define INNER_FAILURES 4

struct inner_failure {
    const struct site *site;
    int32_t status;
};

/* What a thread was last known to be doing. A jump out of a call leaves this as it was: see nesting.h. */
enum busy {
    NOT_BUSY,
    BUSY_OWN_WORK,
    BUSY_IN_LIBRARY, /* our own state is whole, so a signal handler's call can be recorded */
    BUSY_FOR_GOOD,   /* the job jumped out of our work while that held a lock */
};

/* The runtime call whose error cudaGetLastError would return. */
struct last_error {
    const struct site *site; /* null if there is none */
    uint64_t seq;
    int32_t status;
    uint32_t incident;
    bool work_followed; /* the thread has since queued work with success */
};

struct thread {
    uint8_t busy; /* enum busy. Only the outermost call is an event */
    bool has_incident_lock;
    bool is_owed_cudnn_error;
    uint8_t calls_in_modes;
    uint8_t inner_count;
    uint8_t python_role; /* see shim/frameworks/python_backward.h */
    int16_t device;
    uint32_t id;
    /* These hold only while `process` is the current one; after a fork it is not. */
    struct process *process;
    struct thread_header *file;
    struct slot *slot;

    uintptr_t outer_frame; /* of the call that made it busy */
    int *errno_address;    /* asking libc for it would be a call through the loader's tables */
    /* From cudaConfigureCall, for the cudaLaunch that follows. */
    uint64_t configured_stream;
    struct launch_sizes configured_sizes;
    uint64_t releasing;
    uint64_t created_context; /* the current one, if cuCtxCreate made it; 0 for a primary one */
    int32_t runtime_error;    /* the latest that a runtime call was seen to return, however routine */
    struct last_error last_error;
    struct inner_failure inner[INNER_FAILURES]; /* the latest, in a ring */
};

HIDDEN extern __thread struct thread this_thread __attribute__((tls_model("initial-exec")));

/* A signal handler must see the change between what comes before it and what comes after. */
static inline void thread_set_busy(enum busy busy)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    this_thread.busy = busy;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* The record of the call that this thread is in; null if it has no ring. */
struct record *thread_last_record(void);

#endif
