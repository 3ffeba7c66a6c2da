/* Makes a process's extra files, which record/log/extra_files.def lists. Call these under a guard, and once
 * for each file and process. They take no lock. */
#ifndef SHIM_RECORDER_EXTRA_FILES_H
#define SHIM_RECORDER_EXTRA_FILES_H

#include "record/log/tables.h"
#include "shim/recorder/process.h"

/* Where no file can be made, this gives memory, which is still saved with an incident. Null if there is none
 * of that either. The result is also left in the process's `extra_files`. A forked child must not touch it.
 */
void *extra_file_map(struct process *process, enum extra_file file, const void *header, size_t header_size,
                     size_t size);

struct table_layout {
    uint32_t capacity;
    uint16_t item_size;
};

/* The same for a file of tables, which start empty. Each array begins at a cache line. */
struct tables_header *extra_file_map_tables(struct process *process, enum extra_file file,
                                            const struct table_layout layouts[TABLES_PER_FILE]);

/* Null until it has been made. */
static inline void *extra_file_of(const struct process *process, enum extra_file file)
{
    return __atomic_load_n(&process->extra_files[file], __ATOMIC_ACQUIRE);
}

#endif
