/* What the shim keeps for each thread. It is in the static TLS block, so it must stay small. */
#ifndef SHIM_THREAD_H
#define SHIM_THREAD_H

#include "record/log/format.h"
#include "shim/arch/arch.h"

#define INNER_FAILURES 4

struct inner_failure {
    const struct site *site;
    int32_t status;
};

struct thread {
    /* Inside a hooked call or our own work. Only the outermost call is an event. */
    bool busy;
    uint8_t inner_count;
    int16_t device;
    uint32_t id;
    /* These hold only while `process` is the current one; after a fork it is not. */
    struct process *process;
    struct thread_header *file;
    struct slot *slot;

    uint64_t configured_stream;
    uint64_t releasing;
    struct inner_failure inner[INNER_FAILURES]; /* the latest, in a ring */
};

HIDDEN extern __thread struct thread this_thread __attribute__((tls_model("initial-exec")));

/* The record of the call that this thread is in; null if it has no ring. */
struct record *thread_last_record(void);

#endif
