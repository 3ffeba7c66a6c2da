#include "probes/replay/vendor.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "probes/machine/elf_file.h"

#define SLOTS 24
/* cuDNN's parts need each other, and a log does not list them in that order. */
#define LOADING_PASSES 3

static const struct {
    const char *name, *parameters;
} declared[] = {
#define DRIVER_FUNCTION(...)
#define LIBRARY_FUNCTION(library, name, parameters) {#name, #parameters},
#include "probes/replay/vendor.def"
#undef LIBRARY_FUNCTION
#undef DRIVER_FUNCTION
};

static size_t parameter_count(const char *name)
{
    const struct function *hooked = function_find(name);
    const char *list = hooked ? hooked->signature : NULL;
    char separator = ' ';
    for (size_t i = 0; i < COUNT_OF(declared); i++)
        if (strcmp(declared[i].name, name) == 0) {
            list = declared[i].parameters;
            separator = ',';
        }
    size_t count = list != NULL;
    for (; list && *list; list++)
        count += *list == separator;
    return count;
}

/* Linux's conventions for x86-64 and aarch64 agree on what this needs: each integer takes one register or
 * 8-byte stack slot, a double takes a register of another kind, and a function ignores the slots that it has
 * no use for. They differ on structs by value, and a replay passes none. */
#if !defined(__x86_64__) && !defined(__aarch64__)
#error "check vendor_call against this processor's calling convention"
#endif
int32_t vendor_call(void *function, const char *name, const uint64_t *arguments, size_t count)
{
#define FOUR_SLOTS uint64_t, uint64_t, uint64_t, uint64_t
#define FOUR(first) slots[first], slots[(first) + 1], slots[(first) + 2], slots[(first) + 3]
    int32_t (*call)(FOUR_SLOTS, FOUR_SLOTS, FOUR_SLOTS, FOUR_SLOTS, FOUR_SLOTS, FOUR_SLOTS, double) =
        function;
    uint64_t slots[SLOTS] = {0};
    if (count > SLOTS || count != parameter_count(name))
        abort();
    memcpy(slots, arguments, count * sizeof *slots);
    return call(FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), 0);
}

static void *open_library(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

static struct version ask_version(void *library, enum library_kind kind)
{
    const char *function = library_of(kind)->version_function;
    return library_ask_version(kind, function ? dlsym(library, function) : NULL);
}

static void describe(void *library, enum library_kind kind, struct library_entry *entry)
{
    struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return;
    char *real = realpath(map->l_name, NULL);
    text_copy(entry->path, sizeof entry->path, real ? real : map->l_name);
    elf_file_soname(map->l_name, entry->soname, sizeof entry->soname);
    free(real);

    struct text text = TEXT_OVER(entry->version);
    const char *suffix = strstr(basename(entry->path), ".so.");
    if (kind == LIBRARY_DRIVER) {
        text_add(&text, suffix && strchr(suffix + 4, '.') ? suffix + 4 : "");
        return;
    }
    struct version version = ask_version(library, kind);
    version = version.major > 0 ? version : library_identify(entry->soname).version;
    const int parts[] = {version.major, version.minor, version.patch};
    for (size_t i = 0; i < COUNT_OF(parts) && parts[i] >= 0; i++)
        text_printf(&text, "%s%d", i ? "." : "", parts[i]);
}

void *vendor_load_driver(struct driver *driver, struct library_entry *loaded, struct text *error)
{
    void *library = open_library(DRIVER_SONAME);
    if (!library) {
        const char *why = dlerror();
        text_add(error, text_starts_with(why, DRIVER_SONAME ": cannot open")
                            ? "no NVIDIA driver (" DRIVER_SONAME ") was found"
                            : why);
        return NULL;
    }
#define DRIVER_FUNCTION(name, parameters) driver->name = dlsym(library, #name);
#define LIBRARY_FUNCTION(...)
#include "probes/replay/vendor.def"
#undef LIBRARY_FUNCTION
#undef DRIVER_FUNCTION
    describe(library, LIBRARY_DRIVER, loaded);
    return library;
}

/* The file's name must be the soname's, with nothing but version numbers after ".so". */
static bool is_vendor_file(const struct library_entry *entry)
{
    const char *file = basename(entry->path), *suffix = strstr(file, ".so");
    return entry->path[0] == '/' && suffix && !suffix[3 + strspn(suffix + 3, ".0123456789")] &&
           strncmp(file, entry->soname, (size_t)(suffix + 3 - file)) == 0;
}

static bool comes_along(enum library_kind kind, enum library_kind wanted)
{
    return kind == wanted || (kind == LIBRARY_CUBLASLT && wanted == LIBRARY_CUBLAS) ||
           ((kind == LIBRARY_CUBLASLT || kind == LIBRARY_CUBLAS) && wanted == LIBRARY_CUDNN);
}

/* Once loaded by its path, a library is what others get when they ask for its soname. */
static void load_companions(const struct log *job, enum library_kind wanted)
{
    static const enum library_kind order[] = {LIBRARY_CUBLASLT, LIBRARY_CUBLAS, LIBRARY_CUDNN};
    for (size_t step = 0; step < COUNT_OF(order) * LOADING_PASSES; step++)
        for (const struct library_entry *entry = job->libraries; entry < job->libraries + job->library_count;
             entry++) {
            enum library_kind kind = library_identify(entry->soname).kind;
            if (kind == order[step / LOADING_PASSES] && comes_along(kind, wanted) && is_vendor_file(entry))
                open_library(entry->path);
        }
}

static const struct library_entry *jobs_own(const struct library_choice *choice, enum library_kind kind)
{
    const struct library_entry *found = NULL;
    for (size_t i = 0; choice->job && i < choice->job->library_count; i++) {
        const struct library_entry *entry = &choice->job->libraries[i];
        struct library_id id = library_identify(entry->soname);
        if (id.kind != kind || id.sublibrary)
            continue;
        if (entry->flags & LIBRARY_HOOKED && strcmp(entry->soname, choice->soname) == 0)
            return entry;
        found = found ? found : entry;
    }
    return found;
}

enum preference { SAME_AS_THE_JOB, SUITS_THE_DRIVER, ANY_RELEASE };

static enum preference preference_for(const char *soname, const char *preferred, int driver_cuda)
{
    struct library_id id = library_identify(soname);
    if (strcmp(soname, preferred) == 0)
        return SAME_AS_THE_JOB;
    /* cuDNN's version is not a CUDA release. */
    if (id.kind == LIBRARY_CUDNN || id.version.major <= driver_cuda / 1000)
        return SUITS_THE_DRIVER;
    return ANY_RELEASE;
}

/* Tries the newest release first within each preference. */
static void *load_by_soname(enum library_kind kind, const char *preferred, int driver_cuda,
                            struct text *error)
{
    for (enum preference pass = SAME_AS_THE_JOB; pass <= ANY_RELEASE; pass++)
        for (size_t i = library_release_count(kind); i-- > 0;) {
            const char *soname = library_soname(kind, i);
            if (preference_for(soname, preferred, driver_cuda) != pass)
                continue;
            void *library = open_library(soname);
            if (library)
                return library;
            const char *why = dlerror();
            bool is_absent = text_starts_with(why, soname) && strstr(why, "cannot open");
            if (!is_absent && !error->length)
                text_add(error, why);
        }
    return NULL;
}

void *vendor_load(enum library_kind kind, const struct library_choice *choice, int driver_cuda,
                  struct library_entry *loaded, struct text *error)
{
    const struct library_entry *own = jobs_own(choice, kind);
    void *library = NULL;
    if (own && choice->may_use_paths && is_vendor_file(own)) {
        load_companions(choice->job, kind);
        library = open_library(own->path);
    }
    if (!library)
        library = load_by_soname(kind, own ? own->soname : "", driver_cuda, error);
    if (library)
        describe(library, kind, loaded);
    return library;
}
