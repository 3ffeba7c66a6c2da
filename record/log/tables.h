/* An extra file that is a header and a few arrays. The header describes them, so the file can be copied by
 * code that does not know what they hold. */
#ifndef RECORD_LOG_TABLES_H
#define RECORD_LOG_TABLES_H

#include "record/log/extra_files.h"
#include "record/text.h"

#define TABLES_MAGIC "cutables"
#define TABLES_PER_FILE 6
#define TABLES_VALUES 16

/* A copy has the first `used` items of each array, or the whole of one that has wrapped. The header is taken
 * first, and the arrays in order. */
struct tables_header {
    char magic[MAGIC_SIZE];
    uint32_t version;
    uint32_t file_size;
    struct section sections[TABLES_PER_FILE];
    uint16_t item_sizes[TABLES_PER_FILE]; /* an item can grow at its end */
    uint32_t reserved;
    uint64_t values[TABLES_VALUES]; /* counters and flags, which each file defines */
};

_Static_assert(sizeof(struct tables_header) == 256, "stored layout");

struct tables {
    struct tables_header header;
    void *items[TABLES_PER_FILE];
    size_t counts[TABLES_PER_FILE];
};

/* Items are cut or filled with zeros to `item_sizes`, where 0 skips an array. With null they are read as they
 * are stored. On failure `error` says why, and nothing needs freeing. */
bool tables_read(struct tables *tables, const char *folder, enum extra_file file,
                 const size_t item_sizes[TABLES_PER_FILE], struct text *error);

struct log;

/* The same for an open log of any depth. False if it has no such file, or that is damaged. */
bool log_read_tables(const struct log *log, enum extra_file file, const size_t item_sizes[TABLES_PER_FILE],
                     struct tables *tables);

void tables_free(struct tables *tables);

#endif
