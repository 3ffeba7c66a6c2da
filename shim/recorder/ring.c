#include "shim/recorder/ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/clock.h"
#include "shim/host/guard.h"
#include "shim/host/settings.h"
#include "shim/host/threads.h"
#include "shim/recorder/mapping.h"
#include "shim/recorder/trace.h"

/* Threads that are alive at once beyond this many do not each take room on the disk. */
#define RING_FILES_LIMIT 256

__thread struct thread this_thread __attribute__((tls_model("initial-exec")));

static pthread_key_t release_key;
static bool has_release_key;

void ring_anchor(struct thread_header *file)
{
    anchor_store(&file->anchor, tick_now(), clock_now());
}

void ring_tend(uint64_t index)
{
    ring_anchor(this_thread.file);
    if (this_thread.slot->tracing)
        trace_flush(index);
}

/* A trace must get the entries before they are overwritten. */
static inline void make_room(void)
{
    const struct thread_header *header = this_thread.file;
    const struct slot *slot = this_thread.slot;
    if (slot->tracing && header->entries.used - slot->entries_traced > ENTRIES_CAPACITY / 4)
        trace_flush(header->ring.used);
}

HOT void ring_add_entry(enum entry_type type, const uint64_t *payload, size_t words)
{
    make_room();
    ring_add_small_entry(type, payload, words);
}

void ring_add_late_entry(const struct record *record, enum entry_type type, const uint64_t *payload,
                         size_t words)
{
    if (record != thread_last_record())
        return;
    struct thread_file *file = (struct thread_file *)this_thread.file;
    uint64_t start = file->header.entries.used;
    for (size_t i = 0; i < words; i++)
        file->entries[(start + i) % ENTRIES_CAPACITY] = payload[i];
    file->entries[(start + words) % ENTRIES_CAPACITY] =
        entry_trailer(type, words, file->header.ring.used - 1);
    __atomic_store_n(&file->header.entries.used, start + words + 1, __ATOMIC_RELEASE);
    make_room();
}

_Static_assert(PACKED_SHAPE_WORDS <= ENTRY_WORDS_LIMIT, "what is built in place must lie within the margin");

/* Near the end of the area the payload would wrap, so it is built aside. */
uint64_t *ring_begin_entry(void)
{
    make_room();
    struct thread_file *file = (struct thread_file *)this_thread.file;
    size_t start = file->header.entries.used % ENTRIES_CAPACITY;
    return start + PACKED_SHAPE_WORDS <= ENTRIES_CAPACITY ? file->entries + start : this_thread.slot->payload;
}

void ring_end_entry(enum entry_type type, const uint64_t *payload, size_t words)
{
    struct thread_file *file = (struct thread_file *)this_thread.file;
    if (payload == this_thread.slot->payload)
        ring_add_small_entry(type, payload, words);
    else
        entry_commit(&file->header, file->entries, ENTRIES_CAPACITY, type, file->header.entries.used, words);
}

struct entries ring_latest_entries(uint64_t *buffer, size_t capacity)
{
    const struct thread_file *file = (const struct thread_file *)this_thread.file;
    uint64_t end = file->header.entries.used, first = end > capacity ? end - capacity : 0;
    return entries_unwrap(buffer, file->entries, ENTRIES_CAPACITY, first, end);
}

struct record *thread_last_record(void)
{
    if (!ring_is_attached())
        return NULL;
    struct thread_file *file = (struct thread_file *)this_thread.file;
    return &file->ring[(file->header.ring.used - 1) % RING_CAPACITY];
}

static void release_slot(void *unused)
{
    (void)unused;
    if (ring_is_attached())
        __atomic_store_n(&this_thread.slot->taken, false, __ATOMIC_RELEASE);
    this_thread.process = NULL;
}

static struct thread_header *map_ring(struct process *process)
{
    struct thread_header header = {
        .version = FORMAT_VERSION,
        .file_size = sizeof(struct thread_file),
        .ring = {.offset = offsetof(struct thread_file, ring), .capacity = RING_CAPACITY},
        .counts = {offsetof(struct thread_file, counts), SHAPES_CAPACITY, SHAPES_CAPACITY},
        .entries = {.offset = offsetof(struct thread_file, entries), .capacity = ENTRIES_CAPACITY},
        .entries_margin = ENTRY_WORDS_LIMIT + 1,
        .trace_number = process->file->thread_count + process->file->unsaved_threads,
    };
    memcpy(header.magic, THREAD_MAGIC, MAGIC_SIZE);
    char name[32];
    struct text text = TEXT_OVER(name);
    text_add(&text, THREAD_FILE_PREFIX);
    text_add_int(&text, process->file->thread_count);

    struct thread_header *file = NULL;
    if (process->file->thread_count < RING_FILES_LIMIT)
        file = map_file(process->live_folder, name, &header, sizeof header, header.file_size);
    if (file) {
        __atomic_add_fetch(&process->file->thread_count, 1, __ATOMIC_RELEASE);
    } else if ((file = map_private(header.file_size))) {
        /* Its calls are still saved with an incident. */
        *file = header;
        process->file->unsaved_threads++;
    }
    return file;
}

static struct slot *take_slot(struct process *process)
{
    struct slot *slot = process->slots;
    while (slot && __atomic_load_n(&slot->taken, __ATOMIC_ACQUIRE))
        slot = slot->next;
    if (!slot) {
        slot = calloc(1, sizeof *slot);
        if (!slot || !(slot->file = map_ring(process))) {
            free(slot);
            return NULL;
        }
        slot->tracing = settings.trace;
        slot->next = process->slots;
        if (slot->file->trace_number < FIRST_SLOTS)
            process->first_slots[slot->file->trace_number] = slot;
        __atomic_store_n(&process->slots, slot, __ATOMIC_RELEASE);
    }
    slot->taken = true;
    return slot;
}

static void release_when_thread_ends(struct process *process, struct slot *slot)
{
    const struct threads *threads = threads_find();
    if (!threads)
        return;
    lock_take(&process->lock);
    if (!has_release_key)
        has_release_key = threads->key_create(&release_key, release_slot) == 0;
    bool has_key = has_release_key;
    lock_release(&process->lock);
    if (has_key)
        threads->setspecific(release_key, slot);
}

bool ring_attach(void)
{
    struct guard guard;
    guard_begin(&guard);
    struct process *process = process_open();
    struct slot *slot = NULL;
    if (process) {
        lock_take(&process->lock);
        slot = take_slot(process);
        lock_release(&process->lock);
    }
    if (slot) {
        this_thread.id = (uint32_t)syscall(SYS_gettid);
        this_thread.slot = slot;
        this_thread.file = slot->file;
        this_thread.process = process;
        release_when_thread_ends(process, slot);
    }
    guard_end(&guard);
    return slot != NULL;
}
