#include "shim/evidence/host_stack.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/log/facts.h"
#include "record/log/format.h"
#include "shim/evidence/unwind.h"
#include "shim/host/io.h"

#define FRAMES_MAX 48

struct walk {
    uintptr_t frames[FRAMES_MAX]; /* each within its call instruction, and so on the calling line */
    int count;
    bool left_shim;
    struct text facts;
    char path[PATH_MAX], buffer[1 << 15];
};

static bool add_frame(const struct unwound_frame *frame, void *context)
{
    struct walk *walk = context;
    if (walk->left_shim)
        walk->frames[walk->count++] = frame->instruction;
    walk->left_shim |= frame->instruction == walk->frames[0];
    return walk->count < FRAMES_MAX;
}

/* The file's size and time let a reader tell whether it is still the same one. */
static void add_module(struct walk *walk, const struct object *object, int index)
{
    struct stat status;
    if (!realpath(object->path[0] ? object->path : "/proc/self/exe", walk->path))
        text_copy(walk->path, sizeof walk->path, object->soname);
    else if (stat(walk->path, &status) == 0)
        fact_add_at(&walk->facts, FACT_FRAME_STAMP, index, file_stamp(status.st_size, status.st_mtime));
    fact_add_text_at(&walk->facts, FACT_FRAME_MODULE, index, walk->path);
}

static void describe_frames(const struct objects *objects, void *context)
{
    struct walk *walk = context;
    for (int i = 0, index = 0; i < walk->count && walk->facts.length < sizeof walk->buffer / 2; i++) {
        uintptr_t address = walk->frames[i];
        const struct object *object = objects_find_address(objects, address);
        if (!object || object == objects->shim)
            continue;
        add_module(walk, object, index);
        fact_add_at(&walk->facts, FACT_FRAME_OFFSET, index++, (int64_t)(address - object->base));
    }
}

void host_stack_save(const struct event *event, const char *folder)
{
    struct walk *walk = calloc(1, sizeof *walk);
    if (!walk)
        return;
    walk->facts = TEXT_OVER(walk->buffer);
    /* The caller is known even where the stack cannot be walked. */
    walk->frames[walk->count++] = event->frame[FRAME_RETURN_ADDRESS] - 1;
    unwind_stack(add_frame, walk);
    objects_visit(describe_frames, walk);
    if (!walk->facts.truncated)
        file_append(folder, FACTS_FILE, walk->facts.data, walk->facts.length);
    free(walk);
}
