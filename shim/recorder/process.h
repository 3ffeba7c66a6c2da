/* A process's log. It is made on the first logged call, and again in a forked child. */
#ifndef SHIM_RECORDER_PROCESS_H
#define SHIM_RECORDER_PROCESS_H

#include <limits.h>

#include "record/log/extra_files.h"
#include "record/vendor/library.h"
#include "shim/frameworks/torch.h"
#include "shim/host/fork.h"

#define SHAPES_CAPACITY 12288
#define LINES_CAPACITY (2 << 20)
#define SHAPE_INDEX_BITS 15
#define LEDGER_CAPACITY 8192
#define INCIDENTS_CAPACITY 128
#define WATCH_BUCKETS 4096
#define FIRST_SLOTS 4

enum rate {
    RATE_QUIET,
    RATE_LOUD,
    RATE_NEW_KIND,
    RATE_DEAD_CONTEXT,
    RATE_RECURRENCE,
    RATE_RENEWAL,
    RATE_POOL_REFUSAL,
    RATE_COUNT
};

/* What is kept in memory beside an entry in the table of incidents. */
struct incident_origin {
    uint64_t kind;          /* see failure_kind */
    _Atomic uint64_t bytes; /* that an allocation asked for */
    _Atomic uint32_t thread;
    _Atomic int device;
};

struct process {
    struct process_header *file;
    uint32_t watching;      /* not 0 while a success may have to be noted in some incident's entry */
    uint32_t counting_work; /* incidents whose count of later kernels is not yet full */
    uint8_t python_stage;   /* see shim/frameworks/python_entry.h */
    struct lock python_lock;
    struct python_recorder *python;

    void *extra_files[EXTRA_FILE_COUNT]; /* see extra_files.h */

    /* Guards the slots, the journal, the ledger, the graphs and the incident table. Held only briefly. */
    struct lock lock __attribute__((aligned(64)));
    struct slot *slots;
    struct ledger *ledger;
    struct membership *memberships;
    struct slot *first_slots[FIRST_SLOTS]; /* the oldest */
    uint64_t counted_calls;                /* the sum of the slots' */
    bool journal_has_cut_name;
    uint32_t copy_shapes, shape_aliases;
    uint64_t libraries_seen;

    /* One incident is investigated at a time. */
    struct lock incident_lock;
    uint32_t last_incident;
    uint32_t sticky_incident;
    uint32_t failed_creations[LIBRARY_KIND_COUNT];
    int64_t next_admission[RATE_COUNT]; /* once incidents come in a flood */
    bool told_of_refusals;
    _Atomic bool exiting;
    int captures;
    struct torch_pool *torch_pools[TORCH_COPIES][TORCH_DEVICES];
    int threads_in_modes;
    bool has_carrier; /* see shim/modes/marks.h */
    int64_t querying_until;
    const char *hung_query; /* that an abandoned thread is still stuck in */

    /* DIR/HOST-PID-START, or empty if nothing can be written. It is the first one unless that was lost. */
    const char *folder;
    char first_folder[PATH_MAX];
    char live_folder[PATH_MAX]; /* where the mapped files are: the first folder too, on a local disk */
    int relocations;

    struct verification *verification; /* under the incident lock */
    uint64_t wrong_shapes[8];          /* the same */
    uint32_t shape_checks[SHAPES_CAPACITY];

    struct incident_origin incident_origins[INCIDENTS_CAPACITY];
    uint8_t watched[WATCH_BUCKETS];
    uint64_t shape_index[1 << SHAPE_INDEX_BITS];
    uint64_t shape_solves[SHAPES_CAPACITY];
    uint8_t shape_sides[SHAPES_CAPACITY]; /* see sides_used */
};

static inline struct process *process_current(void)
{
    return __atomic_load_n(&fork_page->process, __ATOMIC_ACQUIRE);
}

/* Call it under a guard. Null if memory runs out. */
struct process *process_open(void);

/* How many calls all threads have logged, which is the latest one's number. It takes the lock, and visits
 * every thread. */
uint64_t process_calls(struct process *process);

/* The same in a time that does not depend on the threads. Past FIRST_SLOTS threads it may be too low, but
 * never lower than an earlier answer of either function. It needs the lock. */
uint64_t process_calls_at_least(struct process *process);

#endif
