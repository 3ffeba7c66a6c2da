/* Wraps what cuGetProcAddress and its relatives return. They take a base name and answer with the form of it
 * that they see fit, so an answer is identified by its address. */
#include "record/text.h"
#include "shim/bind/exports.h"
#include "shim/bind/loader.h"
#include "shim/hooks/handler.h"

static const char *const version_suffixes[] = {"", "_v2", "_v3", "_v4", "_v5"};
static const char *const stream_suffixes[] = {"", "_ptds", "_ptsz"};

struct entry_point {
    const struct function *forms[COUNT_OF(version_suffixes) * COUNT_OF(stream_suffixes)];
    size_t form_count;
    void *answer;
};

static void find_forms(struct entry_point *entry, const char *base_name)
{
    for (size_t version = 0; version < COUNT_OF(version_suffixes); version++)
        for (size_t stream = 0; stream < COUNT_OF(stream_suffixes); stream++) {
            char buffer[sizeof functions->name];
            struct text name = TEXT_OVER(buffer);
            text_add(&name, base_name);
            text_add(&name, version_suffixes[version]);
            text_add(&name, stream_suffixes[stream]);
            const struct function *function = name.truncated ? NULL : function_find(buffer);
            if (function && function->library == LIBRARY_DRIVER)
                entry->forms[entry->form_count++] = function;
        }
}

/* Each library's private runtime asks for the same hundreds of functions. */
static bool wrap_as_before(struct entry_point *entry)
{
    for (size_t i = 0; i < entry->form_count; i++) {
        const void *thunk = site_known_thunk(entry->forms[i], entry->answer);
        if (thunk) {
            entry->answer = (void *)thunk;
            return true;
        }
    }
    return false;
}

static const struct function *identify(const struct entry_point *entry, const struct object *owner)
{
    for (size_t i = 0; i < entry->form_count; i++)
        if (object_define(owner, entry->forms[i]->name, NODE_NAME(FIRST_NODE)).address == entry->answer)
            return entry->forms[i];
    return NULL;
}

static void wrap(const struct objects *objects, void *context)
{
    struct entry_point *entry = context;
    const struct object *owner = objects_find_address(objects, (uintptr_t)entry->answer);
    const struct function *function = owner ? identify(entry, owner) : NULL;
    if (!function)
        return;
    struct binding binding = {
        .function = function, .target = entry->answer, .soname = DRIVER_SONAME, .abi = DRIVER_SONAME};
    /* A driver that takes its own functions' addresses through the loader gets our exports. */
    if (owner == objects->shim) {
        owner = objects_find_driver(objects);
        binding.target = owner ? object_define(owner, function->name, NULL).address : NULL;
    }
    if (!binding.target)
        return;
    /* Otherwise it is another interposer's, which may refuse a call that the driver never sees. */
    const char *soname = vendor_soname(function, owner, NULL);
    if (soname) {
        binding.object = owner;
        binding.soname = binding.abi = soname;
    }
    struct site *site = site_for(objects, &binding);
    const void *thunk = site ? site_thunk(site) : NULL;
    entry->answer = (void *)(thunk ?: binding.target);
}

static void wrap_answer(const struct event *event)
{
    void **out = event_pointer(event, ROLE_OUT);
    const char *base_name = event_pointer(event, ROLE_NAME);
    if (event->status || !out || !*out || !base_name)
        return;
    struct entry_point entry = {.answer = *out};
    find_forms(&entry, base_name);
    if (entry.form_count && !wrap_as_before(&entry))
        loader_visit_locked(wrap, &entry);
    *out = entry.answer;
}

const struct handler entry_point_handler = {.after = wrap_answer, .when_nested = true};
