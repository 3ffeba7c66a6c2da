#include "shim/recorder/extra_files.h"

#include "shim/recorder/mapping.h"

void *extra_file_map(struct process *process, enum extra_file file, const void *header, size_t header_size,
                     size_t size)
{
    void *mapping = map_file(process->live_folder, extra_files[file].name, header, header_size, size);
    if (mapping)
        __atomic_fetch_or(&process->file->extra_files, extra_files[file].flag, __ATOMIC_RELEASE);
    else if ((mapping = map_private(size)))
        memcpy(mapping, header, header_size);
    __atomic_store_n(&process->extra_files[file], mapping, __ATOMIC_RELEASE);
    return mapping;
}

struct tables_header *extra_file_map_tables(struct process *process, enum extra_file file,
                                            const struct table_layout layouts[TABLES_PER_FILE])
{
    struct tables_header header = {.version = FORMAT_VERSION, .file_size = sizeof header};
    memcpy(header.magic, TABLES_MAGIC, MAGIC_SIZE);
    for (int i = 0; i < TABLES_PER_FILE; i++) {
        header.sections[i] = section_add(&header.file_size, layouts[i].capacity, layouts[i].item_size);
        header.item_sizes[i] = layouts[i].item_size;
    }
    return extra_file_map(process, file, &header, sizeof header, header.file_size);
}
