/* Memory for the log. No descriptor is kept, since the job may close them all and reuse the numbers. */
#ifndef SHIM_RECORDER_MAPPING_H
#define SHIM_RECORDER_MAPPING_H

#include "record/log/format.h"

/* Creates the file whole, starting with `header`. It stays locked for as long as the process lives. */
void *map_file(const char *folder, const char *name, const void *header, size_t header_size, size_t size);
void *map_private(size_t size);
/* The same for memory that is never unmapped, and that may hold the only pointer to a block on the heap. */
void *map_for_good(size_t size);

/* Appends a section to a file's layout. */
struct section section_add(uint32_t *file_size, uint32_t capacity, size_t item_size);

/* A file is written under a temporary name, so that no reader sees half of it. `commit` renames it if it
 * is complete, removes it if not, and closes the descriptor. */
int draft_open(const char *folder, const char *name);
bool draft_commit(int descriptor, const char *folder, const char *name, bool complete);

#endif
