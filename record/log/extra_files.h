/* The files that a process makes only once it has a use for them, so that other programs pay nothing.
 * Whatever copies, moves or removes a log goes by this list. */
#ifndef RECORD_LOG_EXTRA_FILES_H
#define RECORD_LOG_EXTRA_FILES_H

#include "record/log/format.h"

enum extra_file {
#define EXTRA_FILE(name, ...) EXTRA_##name,
#include "record/log/extra_files.def"
#undef EXTRA_FILE
    EXTRA_FILE_COUNT
};

enum extra_layout { EXTRA_AS_RING, EXTRA_AS_TABLES };
enum extra_copies { EXTRA_SAVED_EVERY_COPY, EXTRA_SAVED_WITH_RINGS };
enum extra_content { EXTRA_HOLDS_PLAIN, EXTRA_HOLDS_NAMES, EXTRA_HOLDS_PRIVATE };

struct extra_file_row {
    const char *name;
    uint16_t flag; /* in the process header's `extra_files` */
    enum extra_layout layout;
    enum extra_copies copies;
    enum extra_content content;
};

extern const struct extra_file_row extra_files[EXTRA_FILE_COUNT];

static inline bool has_extra_file(const struct process_header *header, enum extra_file file)
{
    return header->extra_files & extra_files[file].flag;
}

bool is_extra_file_name(const char *name);

#endif
