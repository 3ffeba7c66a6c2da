#include "shim/evidence/cudnn_error.h"

#include <stdlib.h>
#include <string.h>

#include "record/log/facts.h"
#include "shim/hooks/shadow.h"
#include "shim/host/io.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

#define GETTER "cudnnGetLastErrorString"
/* As much as cudnn-frontend asks for. */
#define ERROR_SIZE (1 << 16)
#define QUOTED_SIZE 512

typedef void error_getter(char *message, size_t size);

/* What each thread is owed, by the address of its storage. A later thread with that address frees it. */
static const struct shadow_map taken = SHADOW_MAP(char *, 6);

struct search {
    const struct site *site;
    error_getter *getter;
};

/* The text lives in libcudnn_graph. The dispatcher would look it up there, and so clear the job's dlerror. */
static void find_getter(const struct objects *objects, void *context)
{
    struct search *search = context;
    const struct object *keeper = objects_find_address(objects, (uintptr_t)search->site->target);
    int graph_libraries = 0;
    for (const struct object *object = objects->items; object < objects->items + objects->count; object++) {
        if (text_starts_with(object->soname, "libcudnn_graph")) {
            keeper = object;
            graph_libraries++;
        }
    }
    if (keeper && graph_libraries <= 1)
        search->getter = object_define(keeper, GETTER, NULL).address;
}

static char **owed_text(void)
{
    char **text = shadow_find(&taken, (uintptr_t)&this_thread);
    return text ? text : shadow_create(&taken, (uintptr_t)&this_thread);
}

static void append_fact(const char *error, const char *folder)
{
    struct {
        char quoted[QUOTED_SIZE], line[5 * QUOTED_SIZE];
    } *room = malloc(sizeof *room);
    if (!room)
        return;
    struct text line = TEXT_OVER(room->line);
    text_copy(room->quoted, sizeof room->quoted, error);
    fact_add_text(&line, FACT_CUDNN_SAID, room->quoted);
    file_append(folder, FACTS_FILE, line.data, line.length);
    free(room);
}

void cudnn_error_save(const struct event *event, const char *folder)
{
    struct search search = {.site = event->site};
    /* During exit, cuDNN's storage for this thread is gone. Without a thunk, the job's read would miss us. */
    if (event->site->library_id.kind != LIBRARY_CUDNN || !event->status || this_thread.process->exiting ||
        sites_unwrapped())
        return;
    objects_visit(find_getter, &search);
    char **owed = search.getter ? owed_text() : NULL;
    char *error = owed ? malloc(ERROR_SIZE) : NULL;
    if (!error)
        return;
    error[0] = '\0';
    search.getter(error, ERROR_SIZE);
    if (!error[0]) {
        free(error);
        return;
    }
    append_fact(error, folder);
    free(*owed);
    *owed = realloc(error, strlen(error) + 1) ?: error;
    this_thread.is_owed_cudnn_error = true;
}

/* If cuDNN had a text of its own, it is of a later failure, and would have replaced ours. */
static void hand_over(const struct event *event)
{
    if (!this_thread.is_owed_cudnn_error)
        return;
    this_thread.is_owed_cudnn_error = false;
    char *message = event_pointer(event, ROLE_VALUES);
    size_t size = event_word(event, ROLE_LENGTH);
    if (!message || !size || message[0])
        return;
    const char *owed = *owed_text();
    size_t length = strnlen(owed, size - 1);
    memcpy(message, owed, length);
    message[length] = '\0';
}

const struct handler cudnn_error_handler = {.after = hand_over};
