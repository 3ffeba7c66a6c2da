#include "shim/evidence/nccl.h"

#include <stdlib.h>

#include "record/log/facts.h"
#include "shim/host/io.h"
#include "shim/recorder/process.h"

#define QUOTED_SIZE 512

/* The families of functions that queue no work for which another rank waits. Any other name may be a
 * collective. A new way to make a communicator is noticed when that is used. */
static const char *const harmless_families[] = {
    "ncclComm",  "ncclGet", "ncclSet",  "ncclReset", "ncclDebug", "ncclGroup", "ncclMem", "ncclParam",
    "ncclRedOp", "ncclWin", "ncclTeam", "ncclDev",   "ncclGin",   "ncclLsa",   "ncclLL",
};

struct search {
    const struct site *site;
    struct nccl_queries queries;
    char *name;
    size_t name_size;
};

static const struct object *library_of_site(const struct objects *objects, const struct site *site)
{
    return objects_find_address(objects, (uintptr_t)site->target);
}

static void find_queries(const struct objects *objects, void *context)
{
    struct search *search = context;
    const struct object *library = library_of_site(objects, search->site);
    if (!library)
        return;
    search->queries.async_error = object_define(library, "ncclCommGetAsyncError", NULL).address;
    search->queries.count = object_define(library, "ncclCommCount", NULL).address;
    search->queries.rank = object_define(library, "ncclCommUserRank", NULL).address;
    search->queries.last_error = object_define(library, "ncclGetLastError", NULL).address;
}

struct nccl_queries nccl_find_queries(const struct site *site)
{
    struct search search = {.site = site};
    objects_visit(find_queries, &search);
    return search.queries;
}

bool nccl_is_ready(const struct nccl_queries *queries, uint64_t handle)
{
    int status = -1;
    return queries->async_error && queries->async_error((void *)handle, &status) == 0 && status == 0;
}

bool nccl_ask_rank(const struct nccl_queries *queries, uint64_t handle, int32_t *rank, int32_t *size)
{
    if (!queries->count || !queries->rank || !nccl_is_ready(queries, handle))
        return false;
    return queries->count((void *)handle, size) == 0 && queries->rank((void *)handle, rank) == 0;
}

static bool may_be_unknown_collective(const char *name)
{
    if (!text_starts_with(name, "nccl") || function_find(name))
        return false;
    for (size_t i = 0; i < COUNT_OF(harmless_families); i++)
        if (text_starts_with(name, harmless_families[i]))
            return false;
    return true;
}

static void find_unknown(const struct objects *objects, void *context)
{
    struct search *search = context;
    const struct object *library = library_of_site(objects, search->site);
    const char *name = library ? object_find_function(library, may_be_unknown_collective) : NULL;
    if (name)
        text_copy(search->name, search->name_size, name);
}

void nccl_find_unknown_collective(const struct site *site, char *name, size_t size)
{
    objects_visit(find_unknown, &(struct search){.site = site, .name = name, .name_size = size});
}

void nccl_error_save(const struct event *event, const char *folder)
{
    if (event->site->library_id.kind != LIBRARY_NCCL || !event->status)
        return;
    struct nccl_queries queries = nccl_find_queries(event->site);
    const char *error = queries.last_error ? queries.last_error(NULL) : NULL;
    struct {
        char quoted[QUOTED_SIZE], line[5 * QUOTED_SIZE];
    } *room = error && *error ? malloc(sizeof *room) : NULL;
    if (!room)
        return;
    struct text line = TEXT_OVER(room->line);
    text_copy(room->quoted, sizeof room->quoted, error);
    fact_add_text(&line, FACT_NCCL_SAID, room->quoted);
    file_append(folder, FACTS_FILE, line.data, line.length);
    free(room);
}
