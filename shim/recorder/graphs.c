#include "shim/recorder/graphs.h"

#include <stdlib.h>

#include "record/log/captured.h"
#include "record/ordering.h"
#include "shim/host/guard.h"
#include "shim/recorder/extra_files.h"

/* This thread's entries, split by call. */
struct workspace {
    uint64_t words[ENTRIES_CAPACITY];
    struct entries entries_of[RING_CAPACITY];
};

static struct graphs_file *map_graphs(struct process *process)
{
    struct thread_header header = {
        .version = FORMAT_VERSION,
        .file_size = sizeof(struct graphs_file),
        .ring = {.offset = offsetof(struct graphs_file, ring), .capacity = CAPTURED_CAPACITY},
        .entries = {.offset = offsetof(struct graphs_file, entries), .capacity = CAPTURED_ENTRIES_CAPACITY},
        .entries_margin = ENTRY_WORDS_LIMIT + 1,
    };
    memcpy(header.magic, THREAD_MAGIC, MAGIC_SIZE);
    return extra_file_map(process, EXTRA_GRAPHS, &header, sizeof header, header.file_size);
}

static void add_entry(struct graphs_file *file, enum entry_type type, const uint64_t *payload, size_t words)
{
    entry_store(&file->header, file->entries, CAPTURED_ENTRIES_CAPACITY, type, payload, words);
}

static void add_record(struct graphs_file *file, const struct record *record)
{
    uint64_t index = file->header.ring.used;
    file->ring[index % CAPTURED_CAPACITY] = *record;
    publish_count(&file->header.ring.used, index + 1);
}

static void add_captured(struct graphs_file *file, const struct record *record, struct entries entries,
                         uint64_t seq)
{
    for (struct typed_entry entry; entries_take_last(&entries, &entry);)
        add_entry(file, entry.type, entry.payload, entry.words);
    add_entry(file, ENTRY_CAPTURED, &seq, 1);
    add_record(file, record);
}

/* Returns how many calls the graph has; 0 if they cannot all be kept. `end_seq` is the number of the call
 * that ends the capture. */
static uint64_t add_calls(struct graphs_file *file, uint64_t stream, uint64_t first, uint64_t end_seq)
{
    const struct thread_file *own = (const struct thread_file *)this_thread.file;
    uint64_t end = own->header.ring.used - 1;
    if (first == CAPTURE_NOT_IN_RING || end - first >= RING_CAPACITY)
        return 0;
    struct workspace *workspace = malloc(sizeof *workspace);
    if (!workspace)
        return 0;
    entries_split(ring_latest_entries(workspace->words, ENTRIES_CAPACITY), first, end, workspace->entries_of);
    uint64_t count = 0;
    for (uint64_t index = first; index < end; index++) {
        const struct record *record = &own->ring[index % RING_CAPACITY];
        if (record->stream != stream || record->status)
            continue;
        add_captured(file, record, workspace->entries_of[index - first], end_seq - (end - index));
        count++;
    }
    free(workspace);
    return count;
}

void graphs_keep(uint64_t graph, uint64_t stream, uint64_t first)
{
    struct process *process = this_thread.process;
    struct guard guard;
    guard_begin(&guard);
    uint64_t end_seq = process_calls(process);
    lock_take(&process->lock);
    struct graphs_file *file = extra_file_of(process, EXTRA_GRAPHS) ?: map_graphs(process);
    if (file) {
        const struct graph_entry entry = {graph, add_calls(file, stream, first, end_seq)};
        add_entry(file, ENTRY_GRAPH, (const uint64_t *)&entry, words_for(sizeof entry));
        add_record(file, thread_last_record());
    }
    lock_release(&process->lock);
    guard_end(&guard);
}

void graphs_note_executable(uint64_t graph, uint64_t executable)
{
    struct process *process = this_thread.process;
    lock_take(&process->lock);
    struct graphs_file *file = extra_file_of(process, EXTRA_GRAPHS);
    if (file) {
        const struct executable_entry entry = {executable, graph};
        add_entry(file, ENTRY_EXECUTABLE, (const uint64_t *)&entry, words_for(sizeof entry));
        add_record(file, thread_last_record());
    }
    lock_release(&process->lock);
}
