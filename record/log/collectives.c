#include "record/log/collectives.h"

#include <stdlib.h>

#include "record/log/stored.h"

/* Far above what is written, so that a forged file cannot exhaust memory. */
#define COMMUNICATORS_LIMIT 4096
#define COMMUNICATOR_SIZE_LIMIT (1 << 24)

struct reading {
    struct stored file;
    struct tables_header header;
    bool is_live;
    size_t recent_limit;
    uint64_t unread_bytes; /* sections do not overlap, so together they are no larger than the file */
};

/* Turns a communicator's part of a table into a section of the file. It comes out empty if it was given to
 * the communicator only after the table's size had been read, or copied. */
static bool locate(struct reading *reading, enum collectives_table table, struct section *part)
{
    const struct section *whole = &reading->header.sections[table];
    size_t item_size = reading->header.item_sizes[table];
    if (!part->capacity || (uint64_t)part->offset + part->capacity > section_count(whole)) {
        *part = (struct section){0};
        return true;
    }
    uint64_t size = (uint64_t)part->capacity * item_size;
    if (size > reading->unread_bytes)
        return stored_damaged(&reading->file, "its communicators' tables overlap");
    reading->unread_bytes -= size;
    part->offset = (uint32_t)(whole->offset + part->offset * item_size);
    return true;
}

/* Items `first` to the ring's end, in at most two pieces. */
static bool read_wrapped(const struct stored *file, const struct section *ring, uint64_t first,
                         struct collective *items)
{
    uint64_t count = ring->used - first, position = first % ring->capacity;
    uint64_t before_wrap = ring->capacity - position;
    if (before_wrap > count)
        before_wrap = count;
    return stored_read(file, items, before_wrap * sizeof *items, ring->offset + position * sizeof *items) &&
           stored_read(file, items + before_wrap, (count - before_wrap) * sizeof *items, ring->offset);
}

/* Drops what the process may have overwritten while it was read. The ring's section is at `place`. */
static bool drop_overwritten(const struct stored *file, uint64_t place, uint64_t first,
                             struct collective *items, size_t *count)
{
    struct section now;
    if (!stored_read(file, &now, sizeof now, place))
        return false;
    uint64_t intact = oldest_intact(now.used, now.capacity);
    uint64_t dropped = intact > first ? intact - first : 0;
    if (dropped > *count)
        dropped = *count;
    *count -= dropped;
    memmove(items, items + dropped, *count * sizeof *items);
    return true;
}

static bool read_ring(struct reading *reading, struct section part, uint64_t place, struct collective **items,
                      size_t *count)
{
    struct section *ring = &part;
    if (!locate(reading, TABLE_OF_COLLECTIVES, ring))
        return false;
    if (!ring->used)
        return true;
    uint64_t first = oldest_intact(ring->used, ring->capacity);
    if (ring->used - first > reading->recent_limit)
        first = ring->used - reading->recent_limit;
    *count = ring->used - first;
    *items = calloc(*count + 1, sizeof **items);
    if (!*items)
        return stored_damaged(&reading->file, "it is too large");
    if (!read_wrapped(&reading->file, ring, first, *items))
        return false;
    return !reading->is_live || drop_overwritten(&reading->file, place, first, *items, count);
}

/* A copy that was made while the process ran may hold later collectives in the place of the oldest. */
static void keep_consecutive(struct communicator *communicator)
{
    size_t count = communicator->recent_count, kept = 0;
    while (kept < count && communicator->recent[count - 1 - kept].number == communicator->made - kept)
        kept++;
    if (kept < count)
        memmove(communicator->recent, communicator->recent + count - kept, kept * sizeof(struct collective));
    communicator->recent_count = kept;
}

static bool read_peers(struct reading *reading, struct communicator *communicator)
{
    struct section section = communicator->stored.peers;
    if (!locate(reading, TABLE_OF_PEERS, &section))
        return false;
    uint64_t lowest = communicator->stored.lowest_peer, end = section_count(&section);
    if (lowest >= end)
        return true;
    struct peer_counts *counts = calloc(end - lowest, sizeof *counts);
    if (!counts)
        return stored_damaged(&reading->file, "it is too large");
    bool good = stored_read(&reading->file, counts, (end - lowest) * sizeof *counts,
                            section.offset + lowest * sizeof *counts);
    size_t active = 0;
    for (uint64_t i = 0; i < end - lowest; i++)
        active += counts[i].sends || counts[i].receives;
    communicator->peers = calloc(active + 1, sizeof *communicator->peers);
    good = good && (communicator->peers || stored_damaged(&reading->file, "it is too large"));
    for (uint64_t i = 0; good && i < end - lowest; i++)
        if (counts[i].sends || counts[i].receives)
            communicator->peers[communicator->peer_count++] = (struct peer){(int32_t)(lowest + i), counts[i]};
    free(counts);
    return good;
}

static bool has_possible_rank(const struct communicator_entry *entry)
{
    if (entry->rank == NO_RANK)
        return entry->size == 0;
    return entry->rank >= 0 && entry->rank < entry->size && entry->size <= COMMUNICATOR_SIZE_LIMIT;
}

/* `place` is where its entry lies in the file. */
static bool read_communicator(struct reading *reading, struct communicator *communicator, uint64_t place)
{
    struct communicator_entry *entry = &communicator->stored;
    if (!has_possible_rank(entry)) {
        entry->rank = NO_RANK;
        entry->size = 0;
    }
    communicator->made = entry->collectives.used;
    if (!read_ring(reading, entry->collectives, place + offsetof(struct communicator_entry, collectives),
                   &communicator->recent, &communicator->recent_count))
        return false;
    keep_consecutive(communicator);
    return read_ring(reading, entry->transfers, place + offsetof(struct communicator_entry, transfers),
                     &communicator->transfers, &communicator->transfer_count) &&
           read_peers(reading, communicator);
}

static int by_creation(const void *left, const void *right)
{
    uint64_t a = ((const struct communicator *)left)->stored.created_tick;
    uint64_t b = ((const struct communicator *)right)->stored.created_tick;
    return (a > b) - (a < b);
}

static bool read_header(struct reading *reading)
{
    static const size_t item_sizes[] = {[TABLE_OF_COMMUNICATORS] = sizeof(struct communicator_entry),
                                        [TABLE_OF_COLLECTIVES] = sizeof(struct collective),
                                        [TABLE_OF_PEERS] = sizeof(struct peer_counts)};
    struct tables_header *header = &reading->header;
    if (!stored_read_header(&reading->file, header, sizeof *header, TABLES_MAGIC))
        return false;
    for (size_t i = 0; i < COUNT_OF(item_sizes); i++) {
        if (header->item_sizes[i] != item_sizes[i])
            return stored_damaged(&reading->file, "its header is corrupt");
        if (!stored_holds(&reading->file, &header->sections[i], item_sizes[i]))
            return false;
    }
    return header->sections[TABLE_OF_COMMUNICATORS].capacity <= COMMUNICATORS_LIMIT ||
           stored_damaged(&reading->file, "its header is corrupt");
}

static bool read_file(struct reading *reading, struct collectives *collectives)
{
    if (!read_header(reading))
        return false;
    struct collectives_header *values = &collectives->header;
    memcpy(values, reading->header.values, sizeof *values);
    values->unknown_collective[sizeof values->unknown_collective - 1] = '\0';
    const struct section *table = &reading->header.sections[TABLE_OF_COMMUNICATORS];
    struct communicator_entry *entries = stored_read_section(&reading->file, table, sizeof *entries);
    if (!entries)
        return false;
    size_t count = section_count(table);
    reading->unread_bytes = reading->file.size;
    collectives->communicators = calloc(count + 1, sizeof *collectives->communicators);
    if (!collectives->communicators) {
        free(entries);
        return stored_damaged(&reading->file, "it is too large");
    }
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        if (entries[i].state == COMMUNICATOR_UNUSED)
            continue;
        struct communicator *communicator = &collectives->communicators[collectives->count++];
        communicator->stored = entries[i];
        good = read_communicator(reading, communicator, table->offset + i * sizeof *entries);
    }
    free(entries);
    if (good)
        qsort(collectives->communicators, collectives->count, sizeof(struct communicator), by_creation);
    return good;
}

bool collectives_read(struct collectives *collectives, const struct log *log, size_t recent_limit,
                      struct text *error)
{
    *collectives = (struct collectives){0};
    if (!has_extra_file(&log->header, EXTRA_COLLECTIVES))
        return true;
    struct reading reading = {.is_live = log->live, .recent_limit = recent_limit};
    char *elsewhere = log_elsewhere(log->folder);
    bool good =
        stored_open(&reading.file, elsewhere ?: log->folder, extra_files[EXTRA_COLLECTIVES].name, error) &&
        read_file(&reading, collectives);
    stored_close(&reading.file);
    free(elsewhere);
    if (!good)
        collectives_free(collectives);
    return good;
}

void collectives_free(struct collectives *collectives)
{
    for (size_t i = 0; i < collectives->count; i++) {
        free(collectives->communicators[i].recent);
        free(collectives->communicators[i].transfers);
        free(collectives->communicators[i].peers);
    }
    free(collectives->communicators);
    *collectives = (struct collectives){0};
}

const struct collective *communicator_find(const struct communicator *communicator, uint64_t number)
{
    if (number > communicator->made || communicator->made - number >= communicator->recent_count)
        return NULL;
    return &communicator->recent[communicator->recent_count - 1 - (communicator->made - number)];
}
