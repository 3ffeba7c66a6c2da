#include "probes/machine/loaded_versions.h"

#include <dlfcn.h>

#include "record/vendor/abi/cuda.h"

static void add_separator(struct text *line)
{
    if (line->length)
        text_add(line, ", ");
}

/* The first GPU that the job could see. No context is made. */
static void add_gpu(struct text *line, const char *driver_path)
{
    void *driver = dlopen(driver_path, RTLD_LAZY | RTLD_LOCAL);
    if (!driver)
        return;
    int (*start)(unsigned) = dlsym(driver, "cuInit");
    int (*get_name)(char *, int, int) = dlsym(driver, "cuDeviceGetName");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    char name[128] = "";
    int major, minor;
    if (!start || !get_name || !get_attribute || start(0) || get_name(name, sizeof name - 1, 0))
        return;
    text_add(line, name);
    if (!get_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0) &&
        !get_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0))
        text_printf(line, " (sm_%d%d)", major, minor);
}

/* A library that the job never called is known only by its file's name, which may have just the major. */
static bool add_asked_version(struct text *line, const struct library_entry *entry, enum library_kind kind)
{
    const char *function = library_of(kind)->version_function;
    if (!function || version_parse(entry->version).minor >= 0)
        return false;
    void *library = dlopen(entry->path, RTLD_LAZY | RTLD_GLOBAL);
    struct version version = library_ask_version(kind, library ? dlsym(library, function) : NULL);
    if (version.major <= 0)
        return false;
    text_printf(line, "%d.%d", version.major, version.minor);
    if (version.patch >= 0)
        text_printf(line, ".%d", version.patch);
    return true;
}

static void add_libraries(struct text *line, const struct log *log, bool may_ask)
{
    for (const struct library_entry *entry = log->libraries; entry < log->libraries + log->library_count;
         entry++) {
        struct library_id id = library_identify(entry->soname);
        /* cuBLASLt comes with cuBLAS. */
        if (id.sublibrary || id.kind == LIBRARY_OTHER || id.kind == LIBRARY_CUBLASLT || !entry->version[0])
            continue;
        add_separator(line);
        text_printf(line, "%s ", library_title(id.kind));
        if (!may_ask || !add_asked_version(line, entry, id.kind))
            text_add(line, entry->version);
    }
}

void loaded_versions_list(struct text *line, const struct log *log)
{
    add_libraries(line, log, false);
}

void loaded_versions_probe(struct text *line, const struct log *log)
{
    for (size_t i = 0; i < log->library_count && !line->length; i++)
        if (library_identify(log->libraries[i].soname).kind == LIBRARY_DRIVER)
            add_gpu(line, log->libraries[i].path);
    add_libraries(line, log, true);
}
