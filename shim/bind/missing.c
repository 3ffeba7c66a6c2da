#include "shim/bind/missing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/log/facts.h"
#include "shim/bind/references.h"
#include "shim/failure/exit_end.h"
#include "shim/failure/failure.h"
#include "shim/host/guard.h"
#include "shim/recorder/ring.h"

#define LOADER_EXIT_STATUS 127

extern const struct handler plain_handler;

struct missing {
    uint32_t gate;
    struct hook_export export;
    uintptr_t caller;
    char user[PATH_MAX];    /* the file that needs it, as the loader names it */
    char library[PATH_MAX]; /* the file that lacks it; empty if no such library is loaded */
    char text[4 * PATH_MAX];
};

static bool refers_to_gate(const struct object *object, uint32_t gate)
{
    struct reference_cursor cursor = {.user = object};
    for (struct reference reference; references_next(&cursor, &reference);)
        if (reference.gate == gate)
            return true;
    return false;
}

/* After a tail call, the return address is in another object than the reference. */
static const struct object *find_user(const struct objects *objects, const struct missing *missing)
{
    const struct object *caller = objects_find_address(objects, missing->caller);
    if (caller && refers_to_gate(caller, missing->gate))
        return caller;
    for (const struct object *object = objects->items; object < objects->items + objects->count; object++)
        if (refers_to_gate(object, missing->gate))
            return object;
    return caller;
}

static bool should_have_had(const struct object *object, const struct hook_export *export)
{
    struct library_id loaded = library_identify(object->soname), wanted = library_identify(export->soname);
    bool is_same_release = !export->version || loaded.version.major == wanted.version.major;
    return loaded.kind == wanted.kind && !loaded.sublibrary && is_same_release;
}

/* The user's own copy, if there are several. */
static const struct object *find_library(const struct objects *objects, const struct object *user,
                                         const struct hook_export *export)
{
    const struct object *found = NULL;
    struct object_list needed = objects_dependencies(objects, user);
    for (size_t i = 0; i < needed.count && !found; i++)
        if (should_have_had(needed.items[i], export))
            found = needed.items[i];
    free(needed.items);
    for (size_t i = 0; i < objects->count && !found; i++)
        if (should_have_had(&objects->items[i], export))
            found = &objects->items[i];
    return found;
}

static void find_files(const struct objects *objects, void *context)
{
    struct missing *missing = context;
    const struct object *user = find_user(objects, missing) ?: objects->items;
    if (!user)
        return;
    text_copy(missing->user, sizeof missing->user, user->path[0] ? user->path : program_invocation_name);
    const struct object *library = find_library(objects, user, &missing->export);
    if (library && !realpath(library->path, missing->library))
        text_copy(missing->library, sizeof missing->library, library->path);
}

/* Null if memory runs out. */
static struct missing *describe(uint32_t gate, uintptr_t caller)
{
    struct missing *missing = calloc(1, sizeof *missing);
    if (!missing)
        return NULL;
    missing->gate = gate;
    missing->export = export_of_gate(gate);
    missing->caller = caller;
    objects_visit(find_files, missing);
    return missing;
}

static void add_facts(struct text *facts, const struct missing *missing, enum missing_moment moment)
{
    static const char *const moments[] = {
        [MISSING_AT_START] = "start", [MISSING_AT_LOAD] = "load", [MISSING_AT_CALL] = "call"};
    fact_add_text(facts, FACT_SYMBOL_NEEDED_AT, moments[moment]);
    fact_add_text(facts, FACT_SYMBOL_USER, missing->user);
    if (missing->library[0])
        fact_add_text(facts, FACT_SYMBOL_LIBRARY, missing->library);
}

/* The incident is about a call without arguments, since the real one may never be made. */
static void open_incident(struct missing *missing, enum missing_moment moment)
{
    struct site site = {
        .handler = &plain_handler,
        .function = missing->export.function,
        .library_id = library_identify(missing->export.soname),
    };
    memset(site.slots, FRAME_ZERO, sizeof site.slots);
    text_copy(site.soname, sizeof site.soname, missing->export.soname);
    uint64_t slots[FRAME_RETURN_ADDRESS + 1 - FRAME_ZERO] = {0}, *frame = slots - FRAME_ZERO;
    if (moment == MISSING_AT_CALL)
        frame[FRAME_RETURN_ADDRESS] = missing->caller;

    struct text facts = TEXT_OVER(missing->text);
    add_facts(&facts, missing, moment);
    struct event event = {.site = &site, .frame = frame, .status = STATUS_NEVER_RETURNED};
    uint64_t key = hash_string(hash_mix(missing->gate, moment), missing->user);
    if (!facts.truncated && (ring_is_attached() || ring_attach()))
        failure_of_binding(&event, facts.data, key);
}

static void report(struct missing *missing, enum missing_moment moment)
{
    enum busy was_busy = this_thread.busy;
    thread_set_busy(BUSY_OWN_WORK);
    open_incident(missing, moment);
    thread_set_busy(was_busy);
}

void missing_report(uint32_t gate, uintptr_t caller, enum missing_moment moment)
{
    struct guard guard;
    guard_begin(&guard);
    struct missing *missing = describe(gate, caller);
    if (missing)
        report(missing, moment);
    free(missing);
    guard_end(&guard);
}

/* Scripts look for these words, so they are the loader's own, and CUTRIAGE_QUIET does not hide them. */
static void print_loaders_message(struct missing *missing)
{
    struct text message = TEXT_OVER(missing->text);
    text_printf(&message, "%s: symbol lookup error: %s: undefined symbol: %s", program_invocation_name,
                missing->user, missing->export.function->name);
    if (missing->export.version)
        text_printf(&message, ", version %s", missing->export.version);
    text_add(&message, "\n");
    (void)!write(STDERR_FILENO, message.data, message.length);
}

void missing_end_process(uint32_t gate, uintptr_t caller, enum missing_moment moment)
{
    struct guard guard;
    guard_begin(&guard);
    struct missing *missing = describe(gate, caller);
    if (missing) {
        print_loaders_message(missing);
        report(missing, moment);
    }
    exit_end_note(LOADER_EXIT_STATUS);
    _exit(LOADER_EXIT_STATUS);
}
