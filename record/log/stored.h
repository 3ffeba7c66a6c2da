/* Bounded reads from a stored file. Nothing is mapped, since a file may shrink under the reader. */
#ifndef RECORD_LOG_STORED_H
#define RECORD_LOG_STORED_H

#include "record/log/format.h"
#include "record/text.h"

struct stored {
    int descriptor;
    uint64_t start, size; /* of the part that is being read, from which offsets count */
    char *path;
    struct text *error;
};

/* Only a regular file. Close it whether or not this succeeds. */
bool stored_open(struct stored *file, const char *folder, const char *name, struct text *error);
void stored_close(struct stored *file);

/* Moves the start forward, by at least a byte. */
void stored_skip(struct stored *file, uint64_t size);

/* Always false, so that it can be returned. */
bool stored_damaged(const struct stored *file, const char *how);

bool stored_read(const struct stored *file, void *buffer, size_t size, uint64_t offset);

/* Reads a header that begins with magic, version and file size, and checks those. */
bool stored_read_header(const struct stored *file, void *header, size_t size, const char *magic);
bool stored_holds(const struct stored *file, const struct section *section, size_t item_size);

/* The items in use, and a zero byte after them, to be freed. Null on failure. */
void *stored_read_section(const struct stored *file, const struct section *section, size_t item_size);

/* The same for a table whose entries were stored with another size: they are cut, or filled with zeros. */
void *stored_read_table(const struct stored *file, const struct section *section, size_t stored_size,
                        size_t wanted_size);

/* A whole small file as a string, to be freed. Null on failure. */
char *stored_read_text(const char *folder, const char *name, struct text *error);

#endif
