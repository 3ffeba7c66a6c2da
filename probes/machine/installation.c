#include "probes/machine/installation.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "record/log/facts.h"

/* What a convolution needs, each after those that it depends on. */
static const struct {
    int major;
    const char *name;
} parts[] = {
    {8, "ops_infer"},
    {8, "cnn_infer"},
    {8, "ops_train"},
    {8, "cnn_train"},
    {9, "graph"},
    {9, "ops"},
    {9, "cnn"},
    {9, "heuristic"},
    {9, "engines_precompiled"},
    {9, "engines_runtime_compiled"},
};

void installation_probe_driver(struct text *facts)
{
    fact_add(facts, FACT_DRIVER_FINDABLE, dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != NULL);
}

void installation_probe_sought(struct text *facts, const char *sought)
{
    /* A path may be relative to a folder that the job has left, and a search path may be the job's own. So
     * success here proves nothing, and only a plain name is tried. */
    if (strchr(sought, '/') || dlopen(sought, RTLD_LAZY | RTLD_LOCAL))
        return;
    fact_add_text(facts, FACT_SOUGHT_ERROR, dlerror());
    enum library_kind kind = library_identify(sought).kind;
    for (size_t i = library_release_count(kind); i-- > 0;) {
        if (dlopen(library_soname(kind, i), RTLD_LAZY | RTLD_LOCAL)) {
            fact_add_text(facts, FACT_SOUGHT_OTHER, library_soname(kind, i));
            return;
        }
    }
}

static const struct library_entry *find_dispatcher(const struct log *log)
{
    for (const struct library_entry *entry = log->libraries; entry < log->libraries + log->library_count;
         entry++) {
        struct library_id id = library_identify(entry->soname);
        if (id.kind == LIBRARY_CUDNN && !id.sublibrary && entry->flags & LIBRARY_HOOKED)
            return entry;
    }
    return NULL;
}

static bool was_loaded(const struct log *log, const char *soname)
{
    for (size_t i = 0; i < log->library_count; i++)
        if (strcmp(log->libraries[i].soname, soname) == 0)
            return true;
    return false;
}

/* The loader's message begins with the file at fault, which may be one that the part needs. */
static bool loads(const struct library_entry *dispatcher, const char *soname, char at_fault[SONAME_SIZE])
{
    char path[PATH_MAX];
    const char *slash = strrchr(dispatcher->path, '/');
    snprintf(path, sizeof path, "%.*s/%s", slash ? (int)(slash - dispatcher->path) : 0, dispatcher->path,
             soname);
    if (dlopen(access(path, F_OK) == 0 ? path : soname, RTLD_LAZY | RTLD_GLOBAL))
        return true;
    const char *message = dlerror();
    size_t length = strcspn(message, ":");
    const char *last_slash = memrchr(message, '/', length), *name = last_slash ? last_slash + 1 : message;
    snprintf(at_fault, SONAME_SIZE, "%.*s", (int)(message + length - name), name);
    return false;
}

void installation_probe_cudnn(struct text *facts, const struct log *log)
{
    const struct library_entry *dispatcher = find_dispatcher(log);
    if (!dispatcher)
        return;
    int major = library_identify(dispatcher->soname).version.major;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char soname[SONAME_SIZE], at_fault[SONAME_SIZE];
        snprintf(soname, sizeof soname, "libcudnn_%s.so.%d", parts[i].name, major);
        if (parts[i].major != major || loads(dispatcher, soname, at_fault))
            continue;
        /* The job found it, by a search path that this process lacks. */
        if (was_loaded(log, soname) || was_loaded(log, at_fault))
            continue;
        fact_add_text(facts, FACT_CUDNN_MISSING, at_fault);
        return;
    }
}
