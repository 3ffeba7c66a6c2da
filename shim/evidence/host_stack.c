#include "shim/evidence/host_stack.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

#include "record/log/facts.h"
#include "record/log/format.h"
#include "shim/host/fork.h"
#include "shim/host/io.h"

#define FRAMES_MAX 48

struct walk {
    typeof(_Unwind_Backtrace) *backtrace;
    typeof(_Unwind_GetIP) *get_address;
    uintptr_t frames[FRAMES_MAX]; /* return addresses; the first is known without unwinding */
    int count;
    bool left_shim;
    struct text facts;
    char path[PATH_MAX], buffer[1 << 15];
};

/* glibc's backtrace() would load the unwinder, and clear the job's dlerror. Any C++ library brings it. */
static void find_unwinder(const struct objects *objects, void *context)
{
    struct walk *walk = context;
    for (const struct object *object = objects->items; object < objects->items + objects->count; object++) {
        if (!text_starts_with(object->soname, "libgcc_s.so"))
            continue;
        walk->backtrace = object_define(object, "_Unwind_Backtrace", NULL).address;
        walk->get_address = object_define(object, "_Unwind_GetIP", NULL).address;
        return;
    }
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    struct walk *walk = context;
    uintptr_t address = walk->get_address(frame);
    if (walk->left_shim && address)
        walk->frames[walk->count++] = address;
    walk->left_shim |= address == walk->frames[0];
    return walk->count < FRAMES_MAX ? _URC_NO_REASON : _URC_END_OF_STACK;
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
        /* One byte back is inside the call instruction, and so on the calling line. */
        uintptr_t address = walk->frames[i] - 1;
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
    walk->frames[walk->count++] = event->frame[FRAME_RETURN_ADDRESS];
    objects_visit(find_unwinder, walk);
    if (walk->backtrace && walk->get_address) {
        /* The unwinder may take the loader's list lock. */
        fork_hold_off();
        walk->backtrace(add_frame, walk);
        fork_allow();
    }
    objects_visit(describe_frames, walk);
    if (!walk->facts.truncated)
        file_append(folder, FACTS_FILE, walk->facts.data, walk->facts.length);
    free(walk);
}
