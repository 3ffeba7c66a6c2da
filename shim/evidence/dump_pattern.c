#include "shim/evidence/dump_pattern.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/log/facts.h"
#include "record/log/format.h"
#include "shim/host/io.h"

#define DRIVERS_OWN_PATTERN "core_%t_%h_%p.nvcudmp"

struct room {
    char path[2 * PATH_MAX], facts[8 * PATH_MAX];
};

static void save(const char *process_folder, const char *pattern, struct room *room)
{
    struct text facts = TEXT_OVER(room->facts), path = TEXT_OVER(room->path);
    if (pattern[0] != '/') {
        if (!getcwd(room->path, PATH_MAX))
            return;
        path.length = strlen(room->path);
        text_add_char(&path, '/');
    }
    text_add(&path, pattern);
    text_add(&facts, FACTS_HEADER);
    fact_add_text(&facts, FACT_DUMP_PATTERN, room->path);
    file_append(process_folder, DUMP_FILE, facts.data, facts.length);
}

void dump_pattern_save(const char *process_folder)
{
    const char *enabled = getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION"),
               *pattern = getenv("CUDA_COREDUMP_FILE");
    if (!enabled || strcmp(enabled, "0") == 0 || !process_folder[0])
        return;
    struct room *room = malloc(sizeof *room);
    if (room)
        save(process_folder, pattern && *pattern ? pattern : DRIVERS_OWN_PATTERN, room);
    free(room);
}
