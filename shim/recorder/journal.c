#include "shim/recorder/journal.h"

#include <string.h>

#include "record/ordering.h"
#include "shim/recorder/ring.h"

#define RECENT_ENTRIES 16

/* A kernel's name can be cut and still parse; any other SPEC is given up whole. */
static void copy_line(struct process *process, struct journal_entry *entry, const char *line)
{
    struct text text = TEXT_OVER(entry->line);
    text_add(&text, line);
    if (!text.truncated)
        return;
    if (strstr(line, " " LAUNCH_SPEC_START)) {
        __atomic_store_n(&process->journal_has_cut_name, true, __ATOMIC_RELAXED);
        /* Half an escape would be read as part of the name. */
        char *escape = strchr(entry->line + text.length - strlen("%X"), '%');
        if (escape)
            *escape = '\0';
        return;
    }
    const char *library = strchr(line, ' ') + 1;
    text.length = (size_t)(strchr(library, ' ') - line);
    text_add(&text, " other");
}

/* The line has the shape. */
static bool is_not_in_line(enum entry_type type)
{
    return type != ENTRY_SHAPE && type != ENTRY_UNMODELLED && type != ENTRY_KERNEL;
}

static void copy_entries(struct journal_entry *entry)
{
    struct slot *slot = this_thread.slot;
    uint64_t end = slot->file->ring.used;
    struct entries entries;
    entries_split(ring_latest_entries(slot->payload, COUNT_OF(slot->payload)), end - 1, end, &entries);
    entry->entry_words =
        (uint32_t)entries_filter(entries, is_not_in_line, entry->entries, COUNT_OF(entry->entries));
}

static struct journal_entry *find_recent(const struct process *process, uint64_t key)
{
    const struct section *journal = &process->file->journal;
    struct journal_entry *entries = section_items(process->file, journal);
    for (uint64_t age = 1; age <= RECENT_ENTRIES && age <= journal->used; age++) {
        struct journal_entry *recent = &entries[journal_position(journal->used - age, journal->capacity)];
        if (recent->key == key)
            return recent;
    }
    return NULL;
}

void journal_add(struct process *process, const struct record *record, const char *line, uint64_t seq,
                 uint32_t flags)
{
    struct section *journal = &process->file->journal;
    struct journal_entry *entries = section_items(process->file, journal);
    uint64_t key = hash_string((uint32_t)record->status, line);
    /* Two kernels' names may differ only past the end of the line. */
    if (strstr(line, " " LAUNCH_SPEC_START))
        key = hash_mix(key, record->shape);

    lock_take(&process->lock);
    struct journal_entry *entry = find_recent(process, key);
    if (entry) {
        entry->count++;
    } else {
        entry = &entries[journal_position(journal->used, journal->capacity)];
        __atomic_store_n(&entry->count, 0, __ATOMIC_RELAXED);
        order_stores();
        entry->record = *record;
        entry->seq = seq;
        entry->key = key;
        entry->flags = flags;
        copy_line(process, entry, line);
        copy_entries(entry);
        __atomic_store_n(&entry->count, 1, __ATOMIC_RELEASE);
        __atomic_store_n(&journal->used, journal->used + 1, __ATOMIC_RELEASE);
    }
    lock_release(&process->lock);
}
