/* Copies of a log's files that hold only what is in use, and nobody's name. */
#ifndef CLI_BUNDLE_COPY_H
#define CLI_BUNDLE_COPY_H

#include "cli/bundle/aliases.h"
#include "cli/report/sources.h"

struct copying {
    struct aliases *aliases;
    const char *from, *to; /* folders */
    struct text *error;
};

/* The process file and the rings. `log` was opened from the same files. The copy lists only the
 * incidents that `source` includes. */
bool copy_log(const struct copying *copying, const struct log *log, const struct source *source);
bool copy_facts(const struct copying *copying, const char *name, bool with_data);

bool copy_write(const struct copying *copying, const char *name, const void *bytes, size_t size);

#endif
