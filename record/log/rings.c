#include "record/log/rings.h"

#include <stdlib.h>

#include "record/log/format1.h"

#define CALL_COUNT_LIMIT (UINT64_C(1) << 50)

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Leaves out whatever the writer may have been overwriting when the header was as in `now`. */
static void drop_overwritten(struct thread_header *header, const struct thread_header *now)
{
    header->oldest = larger(header->oldest, oldest_intact(now->ring.used, now->ring.capacity));
    if (header->oldest > header->ring.used)
        header->oldest = header->ring.used;
    header->oldest_entry = larger(header->oldest_entry, oldest_intact_entry(now));
}

static bool has_possible_counts(const struct thread_header *header)
{
    bool lacks_room =
        (header->ring.used && !header->ring.capacity) || (header->entries.used && !header->entries.capacity);
    return !lacks_room && header->ring.used <= CALL_COUNT_LIMIT && header->entries.used <= INT64_MAX;
}

static bool unwrap_entries(struct ring *ring, const uint64_t *area)
{
    const struct thread_header *header = &ring->header;
    const struct section *section = &header->entries;
    ring->entry_words = malloc((section_count(section) + 1) * sizeof *area);
    if (!ring->entry_words)
        return false;
    ring->entries =
        entries_unwrap(ring->entry_words, area, section->capacity, header->oldest_entry, section->used);
    entries_split(ring->entries, header->oldest, header->ring.used, ring->entries_of);
    return true;
}

/* A live thread writes on while we read, so the header is read again at the end. */
static bool read_contents(struct ring *ring, const struct stored *file)
{
    struct thread_header *header = &ring->header, later;
    ring->records = stored_read_section(file, &header->ring, sizeof(struct record));
    if (!ring->records)
        return false;
    ring->counts = stored_read_section(file, &header->counts, sizeof(uint64_t));
    if (!ring->counts)
        return false;
    void *area = stored_read_section(file, &header->entries, entries_item_size(header));
    if (!area || !stored_read(file, &later, sizeof later, 0)) {
        free(area);
        return false;
    }
    drop_overwritten(header, &later);

    ring->entries_of = calloc(header->ring.used - header->oldest + 1, sizeof *ring->entries_of);
    bool has_memory = ring->entries_of != NULL;
    if (header->version == 1) {
        ring->spilled_lines = area;
    } else {
        has_memory = has_memory && unwrap_entries(ring, area);
        free(area);
    }
    return has_memory || stored_damaged(file, "it is too large");
}

/* Rings that shared their tables could fill any memory from a small file. */
static struct stored own_part(const struct stored *file, const struct thread_header *header)
{
    struct stored part = *file;
    if (header->has_next)
        part.size = header->file_size;
    return part;
}

bool ring_load(struct ring *ring, const struct stored *file, enum log_depth depth)
{
    struct thread_header *header = &ring->header;
    *ring = (struct ring){0};
    if (!stored_read_header(file, header, sizeof *header, THREAD_MAGIC))
        return false;
    /* One read may load its bytes in any order, and the entries must be counted after their calls. */
    if (!stored_read(file, &header->entries, sizeof header->entries, offsetof(struct thread_header, entries)))
        return false;
    const struct stored part = own_part(file, header);
    if (!stored_holds(&part, &header->ring, sizeof(struct record)))
        return false;
    if (!has_possible_counts(header))
        return stored_damaged(file, "its counts are impossible");
    /* A kill may have caught the oldest record and entries half overwritten. */
    drop_overwritten(header, header);
    return depth == LOG_SUMMARY || read_contents(ring, &part);
}

void ring_free(struct ring *ring)
{
    free(ring->records);
    free(ring->counts);
    free(ring->entries_of);
    free(ring->entry_words);
    free(ring->spilled_lines);
}

bool ring_give_entries(struct ring *ring, struct log *log)
{
    void *words = ring->entry_words;
    ring->entry_words = NULL;
    return !words || owned_add(&log->entries, words);
}

const struct shape *ring_shape(struct log *log, const struct ring *ring, uint64_t index)
{
    const struct record *record = ring_record(ring, index);
    if (!(record->shape & SHAPE_SPILLED))
        return log_shape(log, record->shape);
    if (ring->spilled_lines) {
        const char *line = format1_spilled_line(ring, record->shape);
        return line ? log_add_loose_shape(log, line) : NULL;
    }
    char buffer[SHAPE_LINE_SIZE];
    struct text line = TEXT_OVER(buffer);
    if (!log_spilled_line(log, record, ring_entries(ring, index), &line))
        return NULL;
    return log_add_loose_shape(log, buffer);
}
