#include "shim/bind/libraries.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "record/text.h"
#include "shim/bind/loader.h"
#include "shim/host/fork.h"

struct vendor_library {
    struct library_entry entry;
    uint64_t name_hash; /* of the path that it was opened by */
    struct library_id id;
    _Atomic bool asked;
    void *_Atomic version_function;
    struct vendor_library *_Atomic companion; /* cuBLAS's cuBLASLt */
};

static struct vendor_library libraries[LIBRARIES_MAX];
static size_t library_count;
static _Atomic uint64_t changes;
static uint64_t loads_scanned;

static void set_version(struct vendor_library *library, struct version version)
{
    struct text text = TEXT_OVER(library->entry.version);
    const int parts[] = {version.major, version.minor, version.patch};
    for (size_t i = 0; i < COUNT_OF(parts) && parts[i] >= 0; i++) {
        text_add(&text, i ? "." : "");
        text_add_int(&text, parts[i]);
    }
}

static void set_path(struct vendor_library *library, const char *opened)
{
    char *real = realpath(opened, NULL);
    text_copy(library->entry.path, sizeof library->entry.path, real ? real : opened);
    free(real);
}

/* Until the library is asked, its file's name says more than its soname: libcublas.so.12.4.5.8. */
static void guess_version(struct vendor_library *library)
{
    const char *suffix = strstr(basename(library->entry.path), ".so.");
    const char *numbers = suffix ? suffix + strlen(".so.") : "";
    if (library->id.kind != LIBRARY_DRIVER)
        set_version(library, *numbers ? version_parse(numbers) : library->id.version);
    else if (strchr(numbers, '.')) /* Copied as text, since a release has leading zeros: 535.54.03. */
        text_copy(library->entry.version, sizeof library->entry.version, numbers);
}

static struct vendor_library *find_or_add(const struct object *object, const char *soname)
{
    uint64_t name_hash = hash_string(0, object->path);
    for (size_t i = 0; i < library_count; i++)
        if (libraries[i].name_hash == name_hash)
            return &libraries[i];
    if (library_count == LIBRARIES_MAX)
        return NULL;
    struct vendor_library *library = &libraries[library_count];
    library->name_hash = name_hash;
    library->id = library_identify(soname);
    text_copy(library->entry.soname, sizeof library->entry.soname, soname);
    set_path(library, object->path);
    guess_version(library);
    __atomic_store_n(&library_count, library_count + 1, __ATOMIC_RELEASE);
    changes++;
    return library;
}

static void scan_locked(const struct objects *objects, void *unused)
{
    (void)unused;
    if (objects->loads == loads_scanned)
        return;
    loads_scanned = objects->loads;
    for (const struct object *object = objects->items; object < objects->items + objects->count; object++)
        if (library_identify(object->soname).kind != LIBRARY_NONE)
            find_or_add(object, object->soname);
}

void libraries_scan(void)
{
    loader_visit_locked(scan_locked, NULL);
}

/* Looked up at every binding, since the library may have been closed and opened again. */
static void find_version_function(struct vendor_library *library, const struct object *object)
{
    const char *name = library_of(library->id.kind)->version_function;
    if (name && !library->id.sublibrary)
        library->version_function = object_define(object, name, NULL).address;
}

static void find_companion(const struct objects *objects, const struct object *object,
                           struct vendor_library *library)
{
    struct object_list needed = objects_dependencies(objects, object);
    for (size_t i = 0; i < needed.count; i++) {
        const struct object *candidate = needed.items[i];
        if (library_identify(candidate->soname).kind != LIBRARY_CUBLASLT)
            continue;
        library->companion = find_or_add(candidate, candidate->soname);
        if (library->companion) {
            library->companion->entry.flags |= LIBRARY_INDIRECT;
            find_version_function(library->companion, candidate);
        }
    }
    free(needed.items);
}

struct vendor_library *libraries_mark_hooked(const struct objects *objects, const struct object *object,
                                             const char *soname)
{
    scan_locked(objects, NULL);
    struct vendor_library *library = find_or_add(object, soname);
    if (!library)
        return NULL;
    if (!(library->entry.flags & LIBRARY_HOOKED))
        changes++;
    library->entry.flags |= LIBRARY_HOOKED;
    if (!library->asked) {
        find_version_function(library, object);
        if (library->id.kind == LIBRARY_CUBLAS)
            find_companion(objects, object, library);
    }
    return library;
}

static void learn_version(struct vendor_library *library)
{
    if (!library || atomic_exchange(&library->asked, true) || !library->version_function)
        return;
    struct version version = library_ask_version(library->id.kind, library->version_function);
    struct lock *lock = &fork_page_open()->bind_lock;
    lock_take(lock);
    if (version.major > 0)
        set_version(library, version);
    changes++;
    lock_release(lock);
}

void libraries_ask_version(const struct site *site, bool succeeded)
{
    struct vendor_library *library = site->library;
    /* Older runtimes start CUDA to answer, and a failure would overwrite the job's last error. */
    if (!library || library->asked || (library->id.kind == LIBRARY_CUDART && !succeeded))
        return;
    learn_version(library);
    learn_version(library->companion);
}

static bool works_behind_a_hooked_library(const struct vendor_library *library)
{
    for (const struct vendor_library *other = libraries; other < libraries + library_count; other++) {
        bool is_its_dispatcher = library->id.sublibrary && other->id.kind == library->id.kind &&
                                 other->id.version.major == library->id.version.major;
        if (other != library && other->entry.flags & LIBRARY_HOOKED &&
            (is_its_dispatcher || library->id.kind == LIBRARY_DRIVER))
            return true;
    }
    return false;
}

void libraries_publish(struct process_header *header, uint64_t *seen)
{
    if (changes == __atomic_load_n(seen, __ATOMIC_RELAXED))
        return;
    struct lock *lock = &fork_page_open()->bind_lock;
    lock_take(lock);
    struct library_entry *entries = section_items(header, &header->libraries);
    for (size_t i = 0; i < library_count; i++) {
        if (works_behind_a_hooked_library(&libraries[i]))
            libraries[i].entry.flags |= LIBRARY_INDIRECT;
        entries[i] = libraries[i].entry;
    }
    __atomic_store_n(&header->libraries.used, library_count, __ATOMIC_RELEASE);
    __atomic_store_n(&header->unwrapped_functions, sites_unwrapped(), __ATOMIC_RELAXED);
    __atomic_store_n(seen, changes, __ATOMIC_RELAXED);
    lock_release(lock);
}

bool libraries_include(enum library_kind kind)
{
    for (size_t i = __atomic_load_n(&library_count, __ATOMIC_ACQUIRE); i-- > 0;)
        if (libraries[i].id.kind == kind)
            return true;
    return false;
}
