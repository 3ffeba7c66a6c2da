/* Each thread's ring of recent calls. Only its owner writes to it. */
#ifndef SHIM_RECORDER_RING_H
#define SHIM_RECORDER_RING_H

#include "record/log/log.h"
#include "record/log/packed_shape.h"
#include "record/ordering.h"
#include "shim/hooks/handler.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

#define RING_CAPACITY 4096
/* In words: enough for a ring full of launches from Python. */
#define ENTRIES_CAPACITY (1 << 15)
/* Two cache lines. */
#define ENTRY_WORDS_AHEAD 16
#define CALLS_PER_ANCHOR 1024
#define STACK_PAGES 16

struct thread_file {
    struct thread_header header;
    struct record ring[RING_CAPACITY];
    uint64_t counts[SHAPES_CAPACITY];
    uint64_t entries[ENTRIES_CAPACITY];
};

struct refused_allocation {
    const struct site *site;
    struct record record;
};

/* The streams that a thread has found idle since its last call of another kind. */
struct idle_streams {
    uint64_t calls; /* in its ring, after the latest */
    uint64_t streams[8];
    size_t count;
};

/* A ring, with room to work that keeps big buffers off the job's stack. It passes to a new thread when its
 * owner ends. */
struct slot {
    struct thread_header *file;
    struct slot *next;
    bool taken;
    uint32_t *board;     /* where the GPU writes marks: a word for each record */
    struct holds *holds; /* see shim/modes/waiting.h; null until a stream is held */
    bool tracing;
    uint64_t entries_traced; /* how far the entries had got at the last flush */
    uint64_t counted_calls;  /* see process_calls */
    struct idle_streams idle_streams;
    struct call call;
    char line[SHAPE_LINE_SIZE];
    uint64_t stack_pages[STACK_PAGES]; /* see event_readable */
    uint64_t payload[PACKED_SHAPE_WORDS];
    struct refused_allocation refused; /* the latest, of GPU memory */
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

/* The count is stored last. The header's margin tells a reader what a kill before that may have overwritten.
 */
static inline void entry_commit(struct thread_header *header, uint64_t *area, uint32_t capacity,
                                enum entry_type type, uint64_t start, size_t words)
{
    area[(start + words) % capacity] = entry_trailer(type, words, header->ring.used);
    publish_count(&header->entries.used, start + words + 1);
    __builtin_prefetch(&area[(start + words + ENTRY_WORDS_AHEAD) % capacity], 1);
}

static inline void entry_store(struct thread_header *header, uint64_t *area, uint32_t capacity,
                               enum entry_type type, const uint64_t *payload, size_t words)
{
    uint64_t start = header->entries.used;
    for (size_t i = 0; i < words; i++)
        area[(start + i) % capacity] = payload[i];
    entry_commit(header, area, capacity, type, start, words);
}

/* Adds an entry of at most ENTRY_WORDS_LIMIT words for the call that is about to be appended. So a kill
 * leaves no record without its entries. */
void ring_add_entry(enum entry_type type, const uint64_t *payload, size_t words);

/* For what can be known only once the call has returned. It is dropped unless the record is still the latest.
 */
void ring_add_late_entry(const struct record *record, enum entry_type type, const uint64_t *payload,
                         size_t words);

/* ring_add_entry in two steps, for a payload of at most PACKED_SHAPE_WORDS that is built in place. */
uint64_t *ring_begin_entry(void);
void ring_end_entry(enum entry_type type, const uint64_t *payload, size_t words);

/* The same for a few words, so few that a ring has room for them with every call. */
static inline void ring_add_small_entry(enum entry_type type, const uint64_t *payload, size_t words)
{
    struct thread_file *file = (struct thread_file *)this_thread.file;
    entry_store(&file->header, file->entries, ENTRIES_CAPACITY, type, payload, words);
}

/* Copies this thread's latest entries, as many words as the buffer has room for. */
struct entries ring_latest_entries(uint64_t *buffer, size_t capacity);

/* The count is stored last, so a kill leaves no half-written record within it. */
static inline struct record *ring_append(const struct event *event, uint32_t shape)
{
    struct thread_file *file = (struct thread_file *)this_thread.file;
    uint64_t index = file->header.ring.used;
    struct record *record = &file->ring[index % RING_CAPACITY];
    /* A snapshot reads the tick, to tell which threads were active last. */
    __atomic_store_n(&record->tick, tick_now(), __ATOMIC_RELAXED);
    record->stream = event->stream;
    for (int i = 0; i < RECORD_OPERANDS; i++)
        record->operands[i] = event->operands[i];
    record->shape = shape;
    record->thread = this_thread.id;
    record->status = STATUS_NEVER_RETURNED;
    record->device = this_thread.device;
    publish_count(&file->header.ring.used, index + 1);
    /* The coming records have long left the caches, and a store that misses holds up the job's next atomic
     * operation. */
    __builtin_prefetch(&file->ring[(index + 2) % RING_CAPACITY], 1);
    if (__builtin_expect(index % CALLS_PER_ANCHOR == 0, 0))
        ring_tend(index);
    return record;
}

/* Only this thread writes the count, and a snapshot may read it. */
static inline void ring_count_success(uint32_t shape)
{
    uint64_t *count = &((struct thread_file *)this_thread.file)->counts[shape];
    __atomic_store_n(count, *count + 1, __ATOMIC_RELAXED);
}

#endif
