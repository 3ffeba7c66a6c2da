/* The on-disk format, little-endian. docs/internals.md describes it.
 * Stored logs must open for ever, so never move or reuse a field. These need no new version: a new type of
 * entry (entries.def), a field in reserved space or at the end of a table's entry, and another capacity. */
#ifndef RECORD_LOG_FORMAT_H
#define RECORD_LOG_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "record/hash.h"

#define FORMAT_VERSION 2
#define PROCESS_MAGIC "cutriage"
#define THREAD_MAGIC "cuthread"
#define MAGIC_SIZE 8

#define PROCESS_FILE "process"
#define THREAD_FILE_PREFIX "thread-"
#define TRACE_FILE_PREFIX "trace-"
#define FACTS_FILE "facts"
/* In a process's folder: facts about its hangs and its death, which only `run` could see. */
#define ENDING_FILE "ending"
/* In a process's folder, if CUDA's core dumps were on: facts about its dump. */
#define DUMP_FILE "dump"
#define REPORT_FILE "incident.txt"
/* In a process's folder while its live files are in one of the `live_places`. */
#define ELSEWHERE_FILE "elsewhere"

#define STATUS_NEVER_RETURNED INT32_MIN
#define RECORD_OPERANDS 4
#define CHECKS_CAPACITY 16
#define DEVICE_UNKNOWN (-1)
#define STREAM_LEGACY 1
#define STREAM_PER_THREAD 2

/* A shape with this bit is not in the dictionary, but in the call's entries. The rest is the number of a
 * shape that has the same function and library. (In format 1 it is the position of a line beside the ring.)
 */
#define SHAPE_SPILLED 0x80000000U

/* How far a call's work is known to have got, under CUTRIAGE_MARKS or CUTRIAGE_SYNC. It means something only
 * for a function that queues work. The bits above the state are the writer's own. */
enum mark {
    MARK_NONE,
    MARK_QUEUED,   /* the GPU will say when it has finished, and has not yet */
    MARK_FINISHED, /* it has said so */
    MARK_AWAITED,  /* the call was waiting for it, and that wait has not ended well */
    MARK_SYNCED,   /* the wait ended well */
};

#define MARK_STATE_BITS 3

static inline enum mark mark_state(uint16_t mark)
{
    return mark & ((1U << MARK_STATE_BITS) - 1);
}

/* One cache line. Written on entry; only the status and the mark change later. */
struct record {
    uint64_t tick;
    uint64_t stream;
    uint64_t operands[RECORD_OPERANDS];
    uint32_t shape;
    uint32_t thread;
    int32_t status;
    int16_t device;
    uint16_t mark;
};

/* Ties the processor's tick to CLOCK_MONOTONIC. Stored in one instruction, so that a kill cannot tear it. */
struct anchor {
    uint64_t tick;
    int64_t nanoseconds;
} __attribute__((aligned(16)));

/* An array in a file. `used` may exceed `capacity` where the array wraps or overflows. */
struct section {
    uint32_t offset;
    uint32_t capacity;
    uint64_t used;
};

/* A live thread has a file of its own. A copy may hold the rings of many, one after another; sizes and
 * offsets then count from each ring's own header. */
struct thread_header {
    char magic[MAGIC_SIZE];
    uint32_t version;
    uint32_t file_size;
    struct anchor anchor;
    struct section ring;    /* struct record; wraps, and `used` counts the calls */
    struct section entries; /* see entries.h; wraps, and `used` counts the words. Format 1: bytes of lines */
    struct section counts;  /* a uint64_t of successes for each shape */
    uint64_t spilled_calls;
    /* In a copy: what comes before these was left out, or may have been overwritten while it was made. */
    uint64_t oldest, oldest_entry;
    /* The thread's first `traced` calls are also in a trace file: each record, a uint64_t that counts the
     * words of its entries, and those. (Format 1: each record, and its shape line if that was spilled.) */
    uint64_t traced;
    uint32_t trace_number;
    uint32_t entries_margin; /* how many words the writer may have stored past `entries.used` */
    uint32_t has_next;       /* another ring follows in this file */
    uint8_t reserved[4];
};

/* The first item of a wrapping section that its writer cannot be in the middle of overwriting. */
static inline uint64_t oldest_intact(uint64_t used, uint32_t capacity)
{
    return used < capacity ? 0 : used - capacity + 1;
}

static inline uint64_t oldest_intact_entry(const struct thread_header *header)
{
    return oldest_intact(header->entries.used + header->entries_margin, header->entries.capacity);
}

static inline size_t entries_item_size(const struct thread_header *header)
{
    return header->version == 1 ? 1 : sizeof(uint64_t);
}

/* A shape line is "FUNCTION SONAME SPEC". An entry whose length is 0 was never finished. */
struct shape_entry {
    uint32_t offset;
    uint32_t length;
    uint64_t failures;
};

enum journal_flag {
    JOURNAL_INNER = 1, /* a vendor library made the call, not the job */
    JOURNAL_PROBE = 2, /* see INCIDENT_PROBE */
};

/* `count` is stored last, and 0 marks an unfinished entry. */
struct journal_entry {
    struct record record;
    uint64_t seq;
    uint64_t count;
    uint64_t key;
    uint32_t flags;
    uint32_t entry_words;
    char line[416];       /* a kernel's name may be cut here; the dictionary has all of it */
    uint64_t entries[16]; /* those of the call's typed entries that fit */
};

/* The journal keeps its first entries for ever, and wraps in the rest. */
static inline uint64_t journal_position(uint64_t index, uint32_t capacity)
{
    uint32_t kept = capacity / 4;
    return index < capacity || !capacity ? index : kept + (index - kept) % (capacity - kept);
}

enum memory_kind {
    MEMORY_NONE,
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED,
    MEMORY_POOL,
    MEMORY_MAPPED,   /* one chunk of a virtual range */
    MEMORY_GRAPH,    /* allocated during a capture, so each launch of that graph may allocate it anew */
    MEMORY_IMPORTED, /* another process's. Its size is not known, and is stored as 0 */
};

/* `kind` is stored last. A freed entry is kept until its room is needed. The numbers may be too low as they
 * are stored, and the reader corrects them by the ticks of the calls. */
struct ledger_entry {
    uint64_t address;
    uint64_t size;
    uint64_t allocated_seq;
    uint64_t freed_seq; /* 0 while it lives */
    int16_t device;
    uint16_t kind;
    uint32_t python; /* the id of the Python stack that allocated it; 0 for none */
    uint64_t allocated_tick, freed_tick;
};

enum library_flag {
    LIBRARY_HOOKED = 1,   /* its calls reach us */
    LIBRARY_INDIRECT = 2, /* it works behind a library whose calls reach us */
};

struct library_entry {
    char path[416];
    char soname[64];
    char version[28];
    uint32_t flags;
};

/* What was seen of a failure and after it. What that amounts to is not stored: verdict/fate.h decides. */
enum incident_flag {
    INCIDENT_QUIET = 1,
    /* A later call did what this one could not: the same computation, or an allocation as large. Release 0.1
     * set it after any allocation. */
    INCIDENT_REDONE = 2,
    INCIDENT_PRINTED = 4,
    INCIDENT_COMPUTES = 8,                /* work failed, as against a query about it */
    INCIDENT_OTHER_ALGORITHM_WORKED = 16, /* before the refusal, and the job did not keep asking */
    INCIDENT_COMPUTED_LATER = 32,         /* cuBLAS or cuDNN computed something after its last repeat */
    INCIDENT_ALLOCATES = 64,              /* an allocator refused it */
    INCIDENT_CONTEXT_REPLACED = 128,      /* the context was dead, and the job has a new one */
    INCIDENT_PICKED_UP = 256,             /* a check after later, sound work returned its error */
    INCIDENT_IN_LOG_ONLY = 512,           /* it has no folder, and `key` is the tick of its call */
    INCIDENT_DEAD_CONTEXT = 1024,
    INCIDENT_PROBE = 2048,      /* jobs make such calls to find out what is there, and expect some to fail */
    INCIDENT_NO_CONTEXT = 4096, /* its thread had none; it is redone by any call there that needs one */
};

/* Where the counts of later work stop. */
#define LATER_WORK_LIMIT 63

/* What can change about an incident once it is saved. Its folder is named after `number`; 0 is free. */
struct incident_entry {
    uint32_t number;
    uint16_t flags;
    /* Work that was accepted after its last repeat, from the same thread or for the same GPU. */
    uint8_t later_kernels; /* launches and computations */
    uint8_t later_copies;  /* and memsets */
    uint64_t count;
    uint64_t key;
    uint64_t problem;
};

enum process_flag {
    PROCESS_FORKED = 1,        /* without exec, from a process that had started CUDA */
    PROCESS_COPIED_LIVE = 256, /* only in a bundle: it was still running when that was made */
};

/* Never changes, and is covered by a checksum. */
struct process_identity {
    char host[64];
    char job[128];
    char program[256]; /* without its arguments, which may hold secrets */
    int32_t pid;
    int32_t rank;              /* -1 for none */
    int64_t start_nanoseconds; /* since 1970, at `start` */
    struct anchor start;
    uint64_t run; /* which `cutriage run` started it; 0 for none */
    uint32_t flags;
    int32_t parent_pid; /* 0 if not known */
    uint64_t launch;    /* a hash that tells a job's steps and restarts apart; 0 if it has none */
    int32_t rank_count; /* 0 if the launcher did not say */
    uint8_t reserved[4];
};

/* The entries of these tables can grow at their ends. A reader takes a field that is missing for 0. */
struct entry_sizes {
    uint16_t journal, ledger, incident;
};

#define KNOWN_GPUS_MAX 16

/* The GPUs on which a library made a handle. */
struct known_gpus {
    uint8_t capabilities[KNOWN_GPUS_MAX]; /* by ordinal: 86 for sm_86, and 0 if it is not known */
    uint8_t named;                        /* 1 more than the ordinal of the first one, whose name follows */
    char name[63];
};

struct process_header {
    char magic[MAGIC_SIZE];
    uint32_t version;
    uint32_t file_size;
    struct process_identity identity;
    uint64_t checksum;
    uint32_t thread_count;
    uint32_t exited; /* exit() got past its handlers; `exit_status` is stored before they run */
    int32_t exit_status;
    uint32_t unsaved_threads; /* whose ring could not be given a file */
    uint64_t dropped_incidents;
    uint64_t dropped_allocations;
    uint64_t unwrapped_functions; /* look-ups passed through because we ran out of thunks */
    struct section shapes;        /* struct shape_entry */
    struct section lines;         /* the shapes' text */
    struct section journal;       /* struct journal_entry */
    struct section ledger;        /* struct ledger_entry */
    struct section libraries;     /* struct library_entry */
    struct section incidents;     /* struct incident_entry */
    uint32_t is_copy;             /* taken while the process ran, so a call in it may have returned since */
    uint32_t has_marks;
    uint64_t checks[CHECKS_CAPACITY]; /* calls, by enum check */
    struct entry_sizes entry_sizes;   /* zeros in format 1 */
    uint16_t extra_files;             /* a bit for each that it has: see extra_files.def */
    int64_t copied_nanoseconds;       /* since 1970, with PROCESS_COPIED_LIVE; 0 if not known */
    struct known_gpus gpus;
    int64_t exit_nanoseconds; /* since 1970, when exit() was called; 0 if not known */
    uint8_t reserved[112];
};

static inline struct entry_sizes stored_entry_sizes(const struct process_header *header)
{
    const struct entry_sizes of_format_1 = {.journal = 512, .ledger = 40, .incident = 32};
    return header->version == 1 ? of_format_1 : header->entry_sizes;
}

static inline uint64_t identity_checksum(const struct process_identity *identity)
{
    return hash_bytes(1, identity, sizeof *identity);
}

static inline void *section_items(const void *file, const struct section *section)
{
    return (char *)file + section->offset;
}

static inline uint64_t section_count(const struct section *section)
{
    /* In the shim, another thread may be adding to it. */
    uint64_t used = __atomic_load_n(&section->used, __ATOMIC_RELAXED);
    return used < section->capacity ? used : section->capacity;
}

_Static_assert(sizeof(struct record) == 64, "stored layout");
_Static_assert(sizeof(struct thread_header) == 128, "stored layout");
_Static_assert(sizeof(struct shape_entry) == 16, "stored layout");
_Static_assert(sizeof(struct journal_entry) == 640, "stored layout");
_Static_assert(sizeof(struct ledger_entry) == 56, "stored layout");
_Static_assert(sizeof(struct library_entry) == 512, "stored layout");
_Static_assert(sizeof(struct incident_entry) == 32, "stored layout");
_Static_assert(sizeof(struct process_header) == 1024, "stored layout");

#endif
