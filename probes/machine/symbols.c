#include "probes/machine/symbols.h"

#include <string.h>
#include <sys/stat.h>

#include "probes/machine/elf_file.h"
#include "record/log/format.h"

#define FRAMES_MAX 64

struct frame {
    const char *module; /* null once it is dealt with */
    int64_t offset, stamp;
};

/* A file that was rebuilt or upgraded since would give wrong names. */
static bool is_file_that_ran(const struct frame *frame)
{
    struct stat status;
    return frame->module[0] == '/' && stat(frame->module, &status) == 0 && S_ISREG(status.st_mode) &&
           file_stamp(status.st_size, status.st_mtime) == frame->stamp;
}

static void add_name(struct text *lines, int index, const char *name)
{
    /* Escaping can triple a name, and a line that is cut short would spoil the next. */
    bool has_room = lines->capacity - lines->length > 4 * (size_t)FUNCTION_NAME_SIZE;
    if (has_room && name[0])
        fact_add_text_at(lines, FACT_FRAME_FUNCTION, index, name);
}

/* Names the frame at `first`, and every later one that is in the same file. */
static void name_module(struct text *lines, struct frame *frames, int first, int count)
{
    const struct frame sample = frames[first];
    struct function_query queries[FRAMES_MAX];
    int indexes[FRAMES_MAX];
    size_t query_count = 0;
    for (int i = first; i < count; i++) {
        if (!frames[i].module || strcmp(frames[i].module, sample.module) != 0)
            continue;
        frames[i].module = NULL;
        queries[query_count].address = (uint64_t)frames[i].offset;
        indexes[query_count++] = i;
    }
    if (!is_file_that_ran(&sample))
        return;
    elf_file_name_functions(sample.module, queries, query_count);
    for (size_t i = 0; i < query_count; i++)
        add_name(lines, indexes[i], queries[i].name);
}

void symbols_probe(struct text *lines, const struct facts *facts)
{
    struct frame frames[FRAMES_MAX];
    int count = 0;
    for (; count < FRAMES_MAX; count++) {
        const char *module = fact_text_at(facts, FACT_FRAME_MODULE, count);
        if (!module)
            break;
        /* The helper has been here, and what it left unnamed has no name. */
        if (fact_text_at(facts, FACT_FRAME_FUNCTION, count))
            return;
        frames[count] = (struct frame){module, fact_at(facts, FACT_FRAME_OFFSET, count),
                                       fact_at(facts, FACT_FRAME_STAMP, count)};
    }
    for (int i = 0; i < count; i++)
        if (frames[i].module)
            name_module(lines, frames, i, count);
}
