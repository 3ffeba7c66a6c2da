#include "verdict/analysis/versions.h"

#include <inttypes.h>
#include <string.h>

#include "verdict/tables/tables.h"

const struct library_entry *versions_find(const struct log *log, enum library_kind kind, const char *soname)
{
    const struct library_entry *found = NULL;
    for (const struct library_entry *entry = log->libraries; entry < log->libraries + log->library_count;
         entry++) {
        struct library_id id = library_identify(entry->soname);
        if (soname && strcmp(entry->soname, soname) == 0)
            return entry;
        if (!found && id.kind == kind && !id.sublibrary)
            found = entry;
    }
    return found;
}

static struct version version_of(const struct log *log, enum library_kind kind, const char *soname)
{
    const struct library_entry *entry = versions_find(log, kind, soname);
    return version_parse(entry ? entry->version : "");
}

/* Where cuBLAS's version leaves the minor open, the runtime beside it is taken to be of the same toolkit. */
struct version versions_toolkit_of(struct version cublas, struct version runtime)
{
    if (cublas.major <= 0)
        return runtime;
    struct version toolkit = toolkit_of_cublas(cublas);
    bool is_open =
        toolkit.minor < 0 && runtime.major == cublas.major && (runtime.minor > 0 || runtime.major > 11);
    return is_open ? runtime : toolkit;
}

struct version versions_toolkit(const struct log *log, const struct shape *shape)
{
    enum library_kind kind = shape->library.kind;
    struct version runtime = version_of(log, LIBRARY_CUDART, kind == LIBRARY_CUDART ? shape->soname : NULL);
    /* Every 11.x runtime is called libcudart.so.11.0, so without a full version that minor says nothing. */
    if (runtime.major == 11 && runtime.minor == 0 && runtime.patch < 0)
        runtime.minor = -1;
    if (kind == LIBRARY_CUBLAS || kind == LIBRARY_CUBLASLT) {
        struct version cublas = version_of(log, kind, shape->soname);
        return versions_toolkit_of(cublas.major > 0 ? cublas : shape->library.version, runtime);
    }
    return runtime.major > 0 ? runtime : versions_toolkit_of(version_of(log, LIBRARY_CUBLAS, NULL), runtime);
}

static struct version_text version_with_digits(struct version version, int digits)
{
    struct version_text result;
    struct text text = TEXT_OVER(result.string);
    text_printf(&text, "%d", version.major);
    if (version.minor >= 0)
        text_printf(&text, ".%0*d", digits, version.minor);
    if (version.minor >= 0 && version.patch >= 0)
        text_printf(&text, ".%0*d", digits, version.patch);
    return result;
}

struct version_text versions_text(struct version version)
{
    return version_with_digits(version, 1);
}

struct version_text versions_driver_text(struct version version)
{
    return version_with_digits(version, 2);
}

static void separate(struct text *text)
{
    text_add(text, text->length ? ", " : "");
}

const char *versions_driver_release(const struct incident *incident)
{
    const struct library_entry *driver = versions_find(&incident->log, LIBRARY_DRIVER, NULL);
    return driver && driver->version[0] ? driver->version : fact_text(&incident->facts, FACT_NVML_DRIVER);
}

static void describe_driver(struct text *text, const struct incident *incident)
{
    const char *release = versions_driver_release(incident);
    int64_t cuda = fact_value(&incident->facts, FACT_DRIVER_CUDA);
    if (!release && cuda <= 0)
        return;
    separate(text);
    text_add(text, "driver");
    if (release)
        text_printf(text, " %s", release);
    if (cuda > 0)
        text_printf(text, " (up to CUDA %" PRId64 ".%" PRId64 ")", cuda / 1000, cuda % 1000 / 10);
}

void versions_describe(struct text *text, const struct incident *incident)
{
    const char *gpu = fact_text(&incident->facts, FACT_GPU_NAME);
    int64_t capability = fact_value(&incident->facts, FACT_GPU_CAPABILITY);
    text_add(text, gpu ? gpu : "");
    if (gpu && capability > 0)
        text_printf(text, " (sm_%" PRId64 ")", capability);
    describe_driver(text, incident);

    const struct shape *shape = incident->call.shape;
    const struct library_entry *runtime = versions_find(&incident->log, LIBRARY_CUDART, NULL);
    if (runtime && shape->library.kind != LIBRARY_CUDART) {
        separate(text);
        text_printf(text, "%s %s", library_title(LIBRARY_CUDART), runtime->version);
    }
    const struct library_entry *library = versions_find(&incident->log, shape->library.kind, shape->soname);
    if (library && shape->library.kind == LIBRARY_DRIVER) {
        separate(text);
        text_add(text, library->path);
    } else if (library) {
        separate(text);
        text_printf(text, "%s %s (%s)", library_title(shape->library.kind), library->version, library->path);
    }
}

static void add_name(struct text *list, const char *name)
{
    separate(list);
    text_add(list, name);
}

static void add_blind_spots(struct notes *notes, const struct log *log)
{
    char buffers[3][NOTE_SIZE / 2];
    struct text unseen = TEXT_OVER(buffers[0]), unhooked = TEXT_OVER(buffers[1]),
                unknown = TEXT_OVER(buffers[2]);
    for (const struct library_entry *entry = log->libraries; entry < log->libraries + log->library_count;
         entry++) {
        struct library_id id = library_identify(entry->soname);
        bool was_seen = entry->flags & (LIBRARY_HOOKED | LIBRARY_INDIRECT) || id.sublibrary;
        if (library_of(id.kind)->coverage != COVERAGE_MOST)
            add_name(&unhooked, entry->soname);
        else if (!was_seen)
            add_name(library_is_supported(id) ? &unseen : &unknown, entry->soname);
    }
    if (unknown.length)
        note_add(notes, "unknown-major",
                 "%s: a version that this cutriage does not know, so its calls were passed through unseen",
                 unknown.data);
    if (unseen.length)
        note_add(notes, "library-unseen",
                 "%s: loaded, but no call was seen (unused, or reached in a way that cutriage misses)",
                 unseen.data);
    if (unhooked.length)
        note_add(notes, "library-unhooked", "%s: loaded, but few or none of their calls are watched",
                 unhooked.data);
}

static void add_duplicates(struct notes *notes, const struct log *log)
{
    for (size_t i = 0; i < log->library_count; i++) {
        struct library_id first = library_identify(log->libraries[i].soname);
        for (size_t j = i + 1; j < log->library_count && !first.sublibrary && first.kind != LIBRARY_OTHER;
             j++) {
            struct library_id second = library_identify(log->libraries[j].soname);
            if (second.kind == first.kind && !second.sublibrary &&
                second.version.major == first.version.major &&
                strcmp(log->libraries[i].path, log->libraries[j].path) != 0)
                note_add(notes, "library-twice",
                         "%s is loaded twice, and a call may reach the wrong copy: %s and %s",
                         library_title(first.kind), log->libraries[i].path, log->libraries[j].path);
        }
    }
}

void versions_caveats(struct notes *notes, const struct log *log)
{
    add_blind_spots(notes, log);
    add_duplicates(notes, log);
}
