#include "test/scenarios/common/nccl_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/scenarios/common/job.h"

void *nccl_find(const char *name)
{
    static void *library;
    if (!library)
        library = dlopen("libnccl.so.2", RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        cannot_run(dlerror());
    return function;
}

struct nccl_config nccl_non_blocking(void)
{
    return (struct nccl_config){
        sizeof(struct nccl_config), 0xcafebeef, 21701, 0, INT_MIN, INT_MIN, INT_MIN, NULL};
}

static void publish(const struct nccl_id *id, const char *path)
{
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.draft", path);
    FILE *file = fopen(draft, "w");
    require("writing the id",
            !file || fwrite(id, sizeof *id, 1, file) != 1 || fclose(file) || rename(draft, path));
}

struct nccl_id nccl_shared_id(int rank)
{
    static int made;
    char path[256];
    snprintf(path, sizeof path, "%s-%d", getenv("ID_FILE") ?: "nccl-id", ++made);
    struct nccl_id id;
    if (rank == 0) {
        require("ncclGetUniqueId", NCCL(ncclGetUniqueId, &id));
        publish(&id, path);
        return id;
    }
    FILE *file;
    while (!(file = fopen(path, "r")))
        usleep(5000);
    require("reading the id", fread(&id, sizeof id, 1, file) != 1);
    fclose(file);
    return id;
}
