/* Inside the reader: the threads' files, and how they merge into one list of calls. */
#ifndef RECORD_LOG_RINGS_H
#define RECORD_LOG_RINGS_H

#include "record/log/log.h"
#include "record/log/stored.h"

struct ring {
    struct thread_header header;
    struct record *records;
    char *spill;
    uint64_t *counts;
};

/* Adds to the log's totals. Past LOG_SUMMARY it also fills `ring`, which ring_free frees in any case. */
bool ring_read(struct ring *ring, struct log *log, const struct stored *file, enum log_depth depth);
void ring_free(struct ring *ring);

/* Needs the dictionary. False if a record names no shape. */
bool rings_merge(struct log *log, const struct ring *rings, size_t count);

/* A shape that the log owns but that is not in its dictionary. Null if the line is none. */
const struct shape *log_add_loose_shape(struct log *log, const char *line);
/* From the dictionary; null if it has no such shape. */
const struct shape *log_shape(const struct log *log, uint32_t number);
int64_t log_time_of(const struct log *log, uint64_t tick);

#endif
