#include "shim/hooks/handle.h"

#include "record/text.h"
#include "shim/recorder/gpus.h"
#include "shim/thread.h"

DEFINE_SHADOW_BUCKETS(handles);

static uint64_t destroyed[64];
static unsigned destroyed_count;

const char *handle_state(uint64_t address)
{
    if (!address)
        return "null";
    if (shadow_find(&handles, address))
        return "live";
    for (size_t i = 0; i < COUNT_OF(destroyed); i++)
        if (destroyed[i] == address)
            return "destroyed";
    return "unknown";
}

static void create(const struct event *event)
{
    struct handle *handle = shadow_create(&handles, event_output(event));
    if (!handle)
        return;
    handle->device = this_thread.device;
    gpus_note(handle->device);
}

static void destroy(const struct event *event)
{
    if (event->status)
        return;
    uint64_t address = event_word(event, ROLE_HANDLE);
    shadow_forget(&handles, address);
    destroyed[__atomic_fetch_add(&destroyed_count, 1, __ATOMIC_RELAXED) % COUNT_OF(destroyed)] = address;
}

static inline __attribute__((always_inline)) void change(const struct event *event,
                                                         void (*apply)(struct handle *, const struct event *))
{
    struct handle *handle = event->status ? NULL : shadow_find(&handles, event_word(event, ROLE_HANDLE));
    if (!handle)
        return;
    apply(handle, event);
    uint64_t modes = (uint64_t)(uint32_t)handle->math << 32 | (uint32_t)handle->pointer_mode;
    handle->key = 0;
    if (modes || handle->workspace_bytes)
        handle->key = hash_mix(hash_mix(0, modes), handle->workspace_bytes);
}

static void apply_stream(struct handle *handle, const struct event *event)
{
    handle->stream = event_word(event, ROLE_STREAM);
    /* cublasSetStream discards the job's workspace. */
    handle->workspace = handle->workspace_bytes = 0;
}

static void apply_pointer_mode(struct handle *handle, const struct event *event)
{
    handle->pointer_mode = (int32_t)event_word(event, ROLE_SETTING);
}

static void apply_math(struct handle *handle, const struct event *event)
{
    handle->math = (int32_t)event_word(event, ROLE_SETTING);
}

static void apply_workspace(struct handle *handle, const struct event *event)
{
    handle->workspace = event_word(event, ROLE_WORKSPACE);
    handle->workspace_bytes = handle->workspace ? event_word(event, ROLE_WORKSPACE_BYTES) : 0;
}

#define SETTER_HANDLER(name)                              \
    static HOT void set_##name(const struct event *event) \
    {                                                     \
        change(event, apply_##name);                      \
    }                                                     \
    const struct handler handle_##name##_handler = {.after = set_##name}

SETTER_HANDLER(stream);
SETTER_HANDLER(pointer_mode);
SETTER_HANDLER(math);
SETTER_HANDLER(workspace);

const struct handler handle_create_handler = {.after = create};
const struct handler handle_destroy_handler = {.after = destroy};
