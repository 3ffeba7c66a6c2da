/* Each thread's ring of recent calls. Only its owner writes to it. */
#ifndef SHIM_RECORDER_RING_H
#define SHIM_RECORDER_RING_H

#include "record/call/spec.h"
#include "record/log/sides.h"
#include "shim/hooks/handler.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

#define RING_CAPACITY 4096
#define SPILL_CAPACITY (1 << 17)
#define SHAPE_LINE_SIZE (SPEC_SIZE + 256)
#define CALLS_PER_ANCHOR 1024
#define SIDES_CAPACITY 256
#define STACK_PAGES 16

struct thread_file {
    struct thread_header header;
    struct record ring[RING_CAPACITY];
    uint64_t counts[SHAPES_CAPACITY];
    char spill[SPILL_CAPACITY];
};

/* A ring, with room to work that keeps big buffers off the job's stack. It passes to a new thread when its
 * owner ends. */
struct slot {
    struct thread_header *file;
    struct slot *next;
    bool taken;
    uint32_t *board; /* where the GPU writes marks: a word for each record */
    bool tracing;
    uint64_t spill_traced; /* how far the spill area had got at the last flush */
    struct call call;
    char line[SHAPE_LINE_SIZE];
    uint64_t stack_pages[STACK_PAGES]; /* see event_readable */
    uint32_t sides_count;
    struct sides sides[SIDES_CAPACITY]; /* wraps */
};

/* Gives this thread a ring, and the process a log. False if memory runs out. */
bool ring_attach(void);

static inline bool ring_is_attached(void)
{
    const struct process *process = process_current();
    return process && process == this_thread.process;
}

void ring_anchor(struct thread_header *file);

/* What is done only once in CALLS_PER_ANCHOR calls. */
void ring_tend(uint64_t index);

/* The count is stored last, so a kill leaves no half-written record within it. */
static inline struct record *ring_append(const struct event *event, uint32_t shape)
{
    struct thread_file *file = (struct thread_file *)this_thread.file;
    uint64_t index = file->header.ring.used;
    struct record *record = &file->ring[index % RING_CAPACITY];
    record->tick = tick_now();
    record->stream = event->stream;
    for (int i = 0; i < RECORD_OPERANDS; i++)
        record->operands[i] = event->operands[i];
    record->shape = shape;
    record->thread = this_thread.id;
    record->status = STATUS_NEVER_RETURNED;
    record->device = this_thread.device;
    __atomic_store_n(&file->header.ring.used, index + 1, __ATOMIC_RELEASE);
    if (__builtin_expect(index % CALLS_PER_ANCHOR == 0, 0))
        ring_tend(index);
    return record;
}

#endif
