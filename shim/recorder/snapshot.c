#include "shim/recorder/snapshot.h"

#include <stdlib.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/ordering.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/recorder/extra_files.h"
#include "shim/recorder/mapping.h"
#include "shim/recorder/ring.h"

/* This thread may hold the lock itself, if a signal handler has called exit. */
#define LOCK_PATIENCE (100 * MILLISECOND)

/* In a bounded copy, the threads that were active last keep their whole rings. The next ones share some room,
 * and of the rest there is only a count. With the tables and the graphs, that is under 11 MiB. */
#define WHOLE_RINGS 8
#define SHORTENED_RINGS 1024
#define SHARED_CALLS (8 * (uint64_t)RING_CAPACITY)
#define ENTRY_WORDS_PER_CALL (ENTRIES_CAPACITY / RING_CAPACITY)
#define ALL_CALLS UINT32_MAX

/* Only what is in use is written, so a copy takes little room. */
struct output {
    int descriptor;
    const void *source;
    off_t start;   /* of the header that is being written, from which its offsets count */
    uint32_t size; /* from there */
    bool failed;
};

/* Counters and flags change without a lock. In order, so that a count comes before what it counts. */
static void load_words(void *to, const void *from, size_t size)
{
    typedef uint64_t __attribute__((may_alias)) word;
    for (size_t i = 0; i < size / sizeof(word); i++)
        ((word *)to)[i] = __atomic_load_n((const word *)from + i, __ATOMIC_ACQUIRE);
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void write_items(struct output *output, const void *items, size_t size, uint64_t offset)
{
    output->failed |= !file_write_live_at(output->descriptor, items, size, output->start + (off_t)offset);
}

static void copy_section(struct output *output, struct section *section, size_t item_size)
{
    const void *items = section_items(output->source, section);
    uint64_t count = section_count(section);
    /* One spare item tells the reader that the section has not wrapped. */
    section->capacity = (uint32_t)count + (count < section->capacity);
    section->offset = section_add(&output->size, section->capacity, item_size).offset;
    write_items(output, items, count * item_size, section->offset);
}

/* Copies at most `limit` of the latest items of a section that wraps, and returns the index of the first. The
 * copy wraps too, at its own capacity. */
static uint64_t copy_latest(struct output *output, struct section *section, size_t item_size, uint64_t limit)
{
    const char *items = section_items(output->source, section);
    uint64_t live_capacity = section->capacity, end = section->used;
    uint64_t count = smaller(section_count(section), limit);
    section->capacity = (uint32_t)smaller(count + 1, live_capacity);
    section->offset = section_add(&output->size, section->capacity, item_size).offset;
    for (uint64_t index = end - count, run; index < end; index += run) {
        uint64_t from = index % live_capacity, to = index % section->capacity;
        run = smaller(end - index, smaller(live_capacity - from, section->capacity - to));
        write_items(output, items + from * item_size, run * item_size, section->offset + to * item_size);
    }
    return end - count;
}

/* A header goes in after its sections, once their layout is known. */
static void write_header(struct output *output, const void *header, size_t header_size)
{
    output->failed |= !file_write_at(output->descriptor, header, header_size, output->start);
    output->start += output->size;
}

static bool finish(struct output *output, const char *folder, const char *name)
{
    output->failed |= ftruncate(output->descriptor, output->start) != 0;
    return draft_commit(output->descriptor, folder, name, !output->failed);
}

struct ring_plan {
    uint64_t calls;       /* at most */
    uint32_t shape_count; /* whose successes are copied */
    bool has_next;
};

static void write_ring(struct output *output, const struct thread_header *live, struct ring_plan plan)
{
    struct thread_header header, later;
    output->source = live;
    output->size = sizeof header;
    load_words(&header, live, sizeof header);
    header.anchor = anchor_load(&live->anchor);
    header.counts.used = plan.shape_count;
    header.oldest = copy_latest(output, &header.ring, sizeof(struct record), plan.calls);
    header.oldest_entry =
        copy_latest(output, &header.entries, sizeof(uint64_t), plan.calls * ENTRY_WORDS_PER_CALL);
    copy_section(output, &header.counts, sizeof(uint64_t));

    /* The thread has written on meanwhile. */
    order_loads();
    load_words(&later, live, sizeof later);
    header.oldest = larger(header.oldest, oldest_intact(later.ring.used, later.ring.capacity));
    header.oldest_entry = larger(header.oldest_entry, oldest_intact_entry(&later));
    header.entries_margin = 0;
    header.has_next = plan.has_next;
    header.file_size = output->size;
    write_header(output, &header, sizeof header);
}

struct ranked_ring {
    const struct thread_file *file;
    uint64_t last_tick;
};

static uint64_t last_tick(const struct thread_file *file)
{
    /* The thread that is failing goes first, even if it had been waiting for long. */
    if (&file->header == this_thread.file)
        return UINT64_MAX;
    uint64_t used = __atomic_load_n(&file->header.ring.used, __ATOMIC_ACQUIRE);
    return __atomic_load_n(&file->ring[(used - 1) % RING_CAPACITY].tick, __ATOMIC_RELAXED);
}

static int latest_first(const void *left, const void *right)
{
    const struct ranked_ring *a = left, *b = right;
    return (a->last_tick < b->last_tick) - (a->last_tick > b->last_tick);
}

/* To be freed. Null if memory runs out. */
static struct ranked_ring *rank_rings(const struct process *process, size_t *count)
{
    const struct slot *slots = __atomic_load_n(&process->slots, __ATOMIC_ACQUIRE);
    *count = 0;
    for (const struct slot *slot = slots; slot; slot = slot->next)
        ++*count;
    struct ranked_ring *rings = calloc(*count + 1, sizeof *rings), *next = rings;
    if (!rings)
        return NULL;
    for (const struct slot *slot = slots; slot; slot = slot->next) {
        const struct thread_file *file = (const struct thread_file *)slot->file;
        *next++ = (struct ranked_ring){file, last_tick(file)};
    }
    qsort(rings, *count, sizeof *rings, latest_first);
    return rings;
}

/* One ring that holds no call stands for those that are left out, so that their calls count as lost. */
static void write_remainder(struct output *output, const struct ranked_ring *rings, size_t count,
                            uint32_t shape_count)
{
    struct thread_header header = {.version = FORMAT_VERSION};
    memcpy(header.magic, THREAD_MAGIC, MAGIC_SIZE);
    uint64_t *successes = calloc(shape_count + 1, sizeof *successes);
    output->failed |= !successes;
    for (size_t i = 0; successes && i < count; i++) {
        const struct thread_file *file = rings[i].file;
        header.oldest += __atomic_load_n(&file->header.ring.used, __ATOMIC_RELAXED);
        header.spilled_calls += __atomic_load_n(&file->header.spilled_calls, __ATOMIC_RELAXED);
        for (uint32_t shape = 0; shape < shape_count; shape++)
            successes[shape] += __atomic_load_n(&file->counts[shape], __ATOMIC_RELAXED);
    }
    output->source = successes;
    output->size = sizeof header;
    header.ring = section_add(&output->size, 1, sizeof(struct record));
    header.ring.used = header.oldest;
    header.counts = (struct section){.capacity = shape_count, .used = shape_count};
    if (successes)
        copy_section(output, &header.counts, sizeof *successes);
    header.file_size = output->size;
    write_header(output, &header, sizeof header);
    free(successes);
}

static void write_rings(struct output *output, const struct ranked_ring *rings, size_t count,
                        enum snapshot_extent extent, uint32_t shape_count)
{
    bool is_bounded = extent != SNAPSHOT_EVERYTHING;
    /* An incident may need up to three copies, and then the driver's answers and a verdict. */
    int64_t deadline = clock_now() + settings.timeout / 4;
    for (size_t i = 0; i < count; i++) {
        if (i == WHOLE_RINGS && extent == SNAPSHOT_RINGS)
            shape_count = 0;
        struct ring_plan plan = {.calls = ALL_CALLS, .shape_count = shape_count, .has_next = i + 1 < count};
        if (is_bounded && i >= WHOLE_RINGS) {
            if (i >= WHOLE_RINGS + SHORTENED_RINGS || !time_left(deadline)) {
                write_remainder(output, rings + i, count - i, shape_count);
                return;
            }
            plan.calls = SHARED_CALLS / smaller(count - WHOLE_RINGS, SHORTENED_RINGS);
        }
        write_ring(output, &rings[i].file->header, plan);
    }
}

/* All go in one file, since making a file for each would take longer than filling it. */
static bool write_threads(const struct process *process, const char *folder, enum snapshot_extent extent)
{
    size_t count;
    struct ranked_ring *rings = rank_rings(process, &count);
    struct output output = {.descriptor = -1};
    if (rings && count)
        output.descriptor = draft_open(folder, THREAD_FILE_PREFIX "0");
    uint32_t shape_count = (uint32_t)section_count(&process->file->shapes);
    if (output.descriptor >= 0)
        write_rings(&output, rings, count, extent, shape_count);
    free(rings);
    return output.descriptor >= 0 && finish(&output, folder, THREAD_FILE_PREFIX "0");
}

static void write_tables(struct output *output, const struct tables_header *live)
{
    struct tables_header header;
    output->source = live;
    output->size = sizeof header;
    load_words(&header, live, sizeof header);
    for (int i = 0; i < TABLES_PER_FILE; i++)
        copy_section(output, &header.sections[i], header.item_sizes[i]);
    header.file_size = output->size;
    write_header(output, &header, sizeof header);
}

static bool write_extra_file(const void *live, const char *folder, enum extra_file file)
{
    if (!live)
        return false;
    struct output output = {.descriptor = draft_open(folder, extra_files[file].name)};
    if (output.descriptor < 0)
        return false;
    if (extra_files[file].layout == EXTRA_AS_RING)
        write_ring(&output, live, (struct ring_plan){.calls = ALL_CALLS});
    else
        write_tables(&output, live);
    return finish(&output, folder, extra_files[file].name);
}

/* Returns the flags of those that were written. */
static uint16_t write_extra_files(const struct process *process, const char *folder, bool with_rings)
{
    uint16_t written = 0;
    for (enum extra_file file = 0; file < EXTRA_FILE_COUNT; file++) {
        bool is_wanted = with_rings || extra_files[file].copies == EXTRA_SAVED_EVERY_COPY;
        /* That one has no live file. */
        void *gathered = file == EXTRA_BLOCKS ? torch_gather_blocks(process, with_rings) : NULL;
        if (is_wanted && write_extra_file(gathered ?: extra_file_of(process, file), folder, file))
            written |= extra_files[file].flag;
        free(gathered);
    }
    return written;
}

static void load_section(void *to, const void *from, const struct section *section, size_t item_size)
{
    load_words(section_items(to, section), section_items(from, section), section_count(section) * item_size);
}

/* The start of the file, with the tables whose entries are reused. A reader could not tell a torn one, so
 * they are taken under the lock, which is let go before any writing. */
static struct process_header *load_tables(struct process *process)
{
    const struct process_header *live = process->file;
    struct process_header *header = malloc(live->shapes.offset);
    if (!header)
        return NULL;
    bool locked = lock_take_by(&process->lock, clock_now() + LOCK_PATIENCE);
    load_words(header, live, sizeof *header);
    load_section(header, live, &header->incidents, sizeof(struct incident_entry));
    load_section(header, live, &header->journal, sizeof(struct journal_entry));
    load_section(header, live, &header->ledger, sizeof(struct ledger_entry));
    if (locked)
        lock_release(&process->lock);
    return header;
}

/* What the copy has besides its tables. */
struct contents {
    bool threads, shapes;
    uint16_t extra_files;
};

static bool write_process(struct process *process, const char *folder, struct contents contents)
{
    struct process_header *header = load_tables(process);
    if (!header)
        return false;
    struct output output = {
        .descriptor = draft_open(folder, PROCESS_FILE), .source = header, .size = sizeof *header};
    if (output.descriptor < 0) {
        free(header);
        return false;
    }
    header->thread_count = contents.threads;
    header->extra_files = contents.extra_files;
    header->unsaved_threads = 0;
    header->is_copy = true;
    if (!contents.shapes)
        header->shapes.used = header->lines.used = 0;
    copy_section(&output, &header->incidents, sizeof(struct incident_entry));
    copy_section(&output, &header->journal, sizeof(struct journal_entry));
    copy_section(&output, &header->ledger, sizeof(struct ledger_entry));
    output.source = process->file;
    copy_section(&output, &header->libraries, sizeof(struct library_entry));
    copy_section(&output, &header->shapes, sizeof(struct shape_entry));
    /* A shape that was finished in that copy must have its text in this one. */
    order_loads();
    copy_section(&output, &header->lines, 1);
    header->file_size = output.size;
    write_header(&output, header, sizeof *header);
    free(header);
    return finish(&output, folder, PROCESS_FILE);
}

/* The rings go first, so that the dictionary has every shape that they mention. */
bool snapshot_write(struct process *process, const char *folder, enum snapshot_extent extent)
{
    struct contents contents = {.shapes = __atomic_load_n(&process->journal_has_cut_name, __ATOMIC_RELAXED)};
    if (extent != SNAPSHOT_TABLES) {
        contents.threads = write_threads(process, folder, extent);
        contents.shapes = true;
        order_loads();
    }
    contents.extra_files = write_extra_files(process, folder, extent != SNAPSHOT_TABLES);
    return write_process(process, folder, contents);
}
