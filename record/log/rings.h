/* Inside the reader: the rings as they are stored, and how they merge into one list of calls. */
#ifndef RECORD_LOG_RINGS_H
#define RECORD_LOG_RINGS_H

#include "record/log/log.h"
#include "record/log/stored.h"

struct ring {
    struct thread_header header; /* it holds the calls from `oldest` up to `ring.used` */
    struct record *records;
    uint64_t *counts;
    struct entries entries;     /* all that are intact */
    struct entries *entries_of; /* each call that it holds */
    uint64_t *entry_words;      /* the memory of those */
    char *spilled_lines;        /* only in format 1 */
};

/* Reads the ring at the file's start: for LOG_SUMMARY only its header. ring_free it in any case. */
bool ring_load(struct ring *ring, const struct stored *file, enum log_depth depth);
void ring_free(struct ring *ring);
/* Makes the entries last as long as the log. False if memory runs out. */
bool ring_give_entries(struct ring *ring, struct log *log);

static inline const struct record *ring_record(const struct ring *ring, uint64_t index)
{
    return &ring->records[index % ring->header.ring.capacity];
}

static inline struct entries ring_entries(const struct ring *ring, uint64_t index)
{
    return ring->entries_of[index - ring->header.oldest];
}

/* Needs the dictionary. Null if the call's shape has been overwritten, or is damaged. */
const struct shape *ring_shape(struct log *log, const struct ring *ring, uint64_t index);

/* The rings of all of a log's threads. */
struct rings {
    struct ring *items;
    size_t count;
};

/* Adds every ring in the file to the list, and to the log's totals. */
bool rings_read(struct rings *rings, struct log *log, struct stored *file, enum log_depth depth);
/* Needs the dictionary. False if a record names no shape. */
bool rings_merge(struct log *log, struct rings *rings);
void rings_free(struct rings *rings);

/* Gives the ledger and the journal the numbers that merging gave their calls. */
void log_renumber(struct log *log);

/* The shape line of a call that has SHAPE_SPILLED. False if its entries have no shape. */
bool log_spilled_line(const struct log *log, const struct record *record, struct entries entries,
                      struct text *line);
/* A shape that the log owns but that is not in its dictionary. Null if the line is none. */
const struct shape *log_add_loose_shape(struct log *log, const char *line);
/* Returns the block, or frees it and returns null if memory runs out. */
void *owned_add(struct owned *owned, void *block);

#endif
