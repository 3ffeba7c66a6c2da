#include "shim/failure/sought.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/log/facts.h"
#include "shim/failure/failure.h"
#include "shim/host/guard.h"
#include "shim/recorder/ring.h"

#define SOUGHT_MAX 24
#define PATH_KEPT 256

extern const struct handler plain_handler;

/* One for each library, whatever versions and paths were tried. */
static struct sought {
    uint64_t stem; /* its hash; 0 for a free entry */
    bool was_loaded;
    pid_t pid; /* a forked child did not ask for it */
    uint32_t incidents_before;
    uint64_t tick;
    int64_t time;
    char path[PATH_KEPT]; /* the first that was tried, which is the one that the job prefers */
} sought[SOUGHT_MAX];

/* Jobs look for these in case they are there, and do without. */
static const char *const optional[] = {"libnvinfer", "libcutensor", "libcusparseLt"};
/* Jobs need these, which the table of libraries does not know. */
static const char *const compilers[] = {"libnvrtc.so", "libnvJitLink.so"};

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Wheels put a hash after a dash. */
static uint64_t stem_of(const char *path)
{
    const char *file = file_name(path);
    return hash_bytes(0, file, strcspn(file, ".-")) | 1;
}

static bool is_needed_for_cuda(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        if (text_starts_with(file_name(path), optional[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(compilers); i++)
        if (text_starts_with(file_name(path), compilers[i]))
            return true;
    struct library_id id = library_identify(path);
    /* cuDNN looks for its own parts, and says so itself when one is missing. */
    return id.kind != LIBRARY_NONE && !id.sublibrary;
}

static struct sought *entry_for(const char *path)
{
    uint64_t stem = stem_of(path);
    for (struct sought *entry = sought; entry < sought + SOUGHT_MAX; entry++) {
        uint64_t found = 0;
        if (__atomic_compare_exchange_n(&entry->stem, &found, stem, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            text_copy(entry->path, sizeof entry->path, strlen(path) < PATH_KEPT ? path : file_name(path));
            return entry;
        }
        if (found == stem)
            return entry;
    }
    return NULL;
}

void sought_note(const char *path, int flags)
{
    /* Inside a hooked call, a miss that matters shows in that call's status. */
    if (!path || flags & RTLD_NOLOAD || this_thread.busy || !is_needed_for_cuda(path))
        return;
    struct sought *entry = entry_for(path);
    if (!entry)
        return;
    const struct process *process = process_current();
    entry->incidents_before = process ? __atomic_load_n(&process->last_incident, __ATOMIC_RELAXED) : 0;
    entry->tick = tick_now();
    entry->time = clock_now();
    entry->pid = getpid();
}

static bool is_missing(const struct sought *entry)
{
    return __atomic_load_n(&entry->stem, __ATOMIC_RELAXED) && !entry->was_loaded;
}

static void mark_loaded(const struct objects *objects, void *unused)
{
    (void)unused;
    for (const struct object *object = objects->items; object < objects->items + objects->count; object++) {
        uint64_t by_soname = stem_of(object->soname), by_path = stem_of(object->path);
        for (struct sought *entry = sought; entry < sought + SOUGHT_MAX; entry++)
            if (is_missing(entry) && (entry->stem == by_soname || entry->stem == by_path))
                entry->was_loaded = true;
    }
}

void sought_review(void)
{
    for (const struct sought *entry = sought; entry < sought + SOUGHT_MAX; entry++) {
        if (is_missing(entry)) {
            objects_visit(mark_loaded, NULL);
            return;
        }
    }
}

/* A shape's line begins with its function's name. */
static bool is_gpu_work(const struct process_header *file, const struct record *record)
{
    if (record->shape & SHAPE_SPILLED)
        return true;
    const struct shape_entry *shape =
        (const struct shape_entry *)section_items(file, &file->shapes) + record->shape;
    const char *line = (const char *)section_items(file, &file->lines) + shape->offset;
    char buffer[128];
    struct text name = TEXT_OVER(buffer);
    text_add_bytes(&name, line, strcspn(line, " "));
    const struct function *function = function_find(buffer);
    return function && function_queues_work(function);
}

static bool worked_since(const struct process *process, uint64_t tick)
{
    for (const struct slot *slot = __atomic_load_n(&process->slots, __ATOMIC_ACQUIRE); slot;
         slot = slot->next) {
        const struct record *ring = ((const struct thread_file *)slot->file)->ring;
        uint64_t used = __atomic_load_n(&slot->file->ring.used, __ATOMIC_ACQUIRE);
        for (uint64_t age = 1; age <= used && age <= RING_CAPACITY; age++) {
            const struct record *record = &ring[(used - age) % RING_CAPACITY];
            if (record->tick < tick)
                break;
            if (!record->status && is_gpu_work(process->file, record))
                return true;
        }
    }
    return false;
}

static bool may_have_ended_job(const struct sought *entry)
{
    const struct process *process = process_current();
    if (!is_missing(entry) || entry->pid != getpid())
        return false;
    return !process ||
           (process->last_incident == entry->incidents_before && !worked_since(process, entry->tick));
}

/* Without the driver, nothing else matters. Of the others, the job gave up after the last. */
static const struct sought *choose(void)
{
    const struct sought *latest = NULL;
    for (const struct sought *entry = sought; entry < sought + SOUGHT_MAX; entry++) {
        if (!may_have_ended_job(entry))
            continue;
        if (library_identify(entry->path).kind == LIBRARY_DRIVER)
            return entry;
        if (!latest || entry->tick > latest->tick)
            latest = entry;
    }
    return latest;
}

static void open_incident(const struct sought *entry)
{
    struct library_id id = library_identify(entry->path);
    struct function function = {.name = "dlopen", .signature = "", .library = id.kind, .class = CLASS_START};
    struct site site = {.handler = &plain_handler, .function = &function, .library_id = id};
    memset(site.slots, FRAME_ZERO, sizeof site.slots);
    text_copy(site.soname, sizeof site.soname, file_name(entry->path));
    uint64_t slots[FRAME_RETURN_ADDRESS + 1 - FRAME_ZERO] = {0};
    struct event event = {.site = &site, .frame = slots - FRAME_ZERO, .status = STATUS_NEVER_RETURNED};

    char buffer[5 * PATH_KEPT];
    struct text facts = TEXT_OVER(buffer);
    fact_add_text(&facts, FACT_SOUGHT, entry->path);
    fact_add(&facts, FACT_SOUGHT_AGE, (clock_now() - entry->time) / SECOND);
    if (ring_is_attached() || ring_attach())
        failure_of_binding(&event, facts.data, entry->stem);
}

void sought_report(void)
{
    if (!sought[0].stem || this_thread.busy)
        return;
    struct guard guard;
    guard_begin(&guard);
    thread_set_busy(BUSY_OWN_WORK);
    sought_review();
    const struct sought *entry = choose();
    if (entry)
        open_incident(entry);
    thread_set_busy(NOT_BUSY);
    guard_end(&guard);
}
