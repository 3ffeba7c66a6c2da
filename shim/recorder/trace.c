#include "shim/recorder/trace.h"

#include <stdlib.h>
#include <string.h>

#include "shim/host/guard.h"
#include "shim/host/io.h"

struct batch {
    uint64_t entry_words[ENTRIES_CAPACITY];
    struct entries entries_of[RING_CAPACITY];
    char bytes[RING_CAPACITY * (sizeof(struct record) + sizeof(uint64_t)) +
               ENTRIES_CAPACITY * sizeof(uint64_t)];
};

/* Returns how many of the batch's bytes it filled. */
static size_t pack(const struct thread_file *file, uint64_t end, struct batch *batch)
{
    uint64_t first = file->header.traced;
    entries_split(ring_latest_entries(batch->entry_words, ENTRIES_CAPACITY), first, end, batch->entries_of);
    char *out = batch->bytes;
    for (uint64_t index = first; index < end; index++) {
        struct entries entries = batch->entries_of[index - first];
        uint64_t count = entries.count;
        out = mempcpy(out, &file->ring[index % RING_CAPACITY], sizeof(struct record));
        out = mempcpy(out, &count, sizeof count);
        if (count)
            out = mempcpy(out, entries.words, count * sizeof *entries.words);
    }
    return (size_t)(out - batch->bytes);
}

void trace_flush(uint64_t end)
{
    struct thread_file *file = (struct thread_file *)this_thread.file;
    struct slot *slot = this_thread.slot;
    if (end == file->header.traced)
        return;
    struct guard guard;
    guard_begin(&guard);
    char name[32];
    struct text text = TEXT_OVER(name);
    text_add(&text, TRACE_FILE_PREFIX);
    text_add_int(&text, file->header.trace_number);
    struct batch *batch = malloc(sizeof *batch);
    /* After a gap the file could not be numbered, so a full disk ends it. Later calls then count as lost. */
    slot->tracing =
        batch && file_append(this_thread.process->first_folder, name, batch->bytes, pack(file, end, batch));
    if (slot->tracing)
        __atomic_store_n(&file->header.traced, end, __ATOMIC_RELEASE);
    slot->entries_traced = file->header.entries.used;
    free(batch);
    guard_end(&guard);
}
