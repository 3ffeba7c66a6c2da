#include "shim/hooks/launch.h"

#include <stdlib.h>
#include <string.h>

#include "record/log/launch_sizes.h"
#include "record/vendor/abi/launch.h"
#include "shim/bind/loader.h"
#include "shim/hooks/readable.h"
#include "shim/hooks/shadow.h"
#include "shim/modes/parameter_layout.h"
#include "shim/recorder/ring.h"

struct kernel {
    const char *name;
    const void *symbol; /* the host function that it was registered under, if that was seen */
    uint64_t key; /* of the name; 0 until its first launch, since a framework registers tens of thousands */
    unsigned name_checked; /* 1 more than loader_closes was then */
};

static const struct shadow_map kernels = SHADOW_MAP(struct kernel, 14);
/* Copies of the names that the driver was given, by their hash, so that reloading a module costs nothing. */
static const struct shadow_map copied_names = SHADOW_MAP(char *, 10);

/* A launch is identified by its kernel's address, which saves looking up the name. This changes whenever an
 * address that may have been launched gets a name. */
static uint64_t naming_epoch;
static bool launched_unnamed;

static bool may_have_been_launched(uint64_t address)
{
    const struct kernel *kernel = shadow_find(&kernels, address);
    if (kernel && kernel->key)
        return true;
    return __atomic_load_n(&launched_unnamed, __ATOMIC_RELAXED) &&
           __atomic_exchange_n(&launched_unnamed, false, __ATOMIC_RELAXED);
}

static void name_kernel(uint64_t address, const char *name, bool is_copy, const void *symbol)
{
    parameter_layout_forget(address);
    /* Some jobs ask for their kernel before every launch. */
    const struct kernel *known = shadow_find(&kernels, address);
    if (known && is_copy && known->name == name)
        return;
    if (may_have_been_launched(address))
        __atomic_add_fetch(&naming_epoch, 1, __ATOMIC_RELAXED);
    struct kernel *kernel = shadow_create(&kernels, address);
    if (kernel)
        *kernel = (struct kernel){.name = name, .symbol = symbol};
}

/* The runtime keeps this very pointer too, so it lasts for as long as the kernel can be launched. */
static void register_kernel(const struct event *event)
{
    name_kernel(event_word(event, ROLE_OBJECT), event_pointer(event, ROLE_NAME), false,
                event_pointer(event, ROLE_OBJECT));
}

/* A job may launch a kernel of a library that it has closed. That is an error, but the name is gone too. */
static const char *name_of(struct kernel *kernel)
{
    if (!kernel)
        return NULL;
    unsigned closes = __atomic_load_n(&loader_closes, __ATOMIC_RELAXED) + 1;
    if (kernel->name_checked != closes && !string_is_readable(kernel->name))
        kernel->name = NULL;
    kernel->name_checked = closes;
    return kernel->name;
}

static const char *copy_name(const char *name)
{
    uint64_t key = hash_string(0, name);
    char **copy = shadow_find(&copied_names, key);
    if (!copy)
        copy = shadow_create(&copied_names, key);
    if (!copy)
        return NULL;
    /* Threads may ask for the same name at once. */
    char *text = __atomic_load_n(copy, __ATOMIC_ACQUIRE);
    if (!text) {
        text = strdup(name);
        __atomic_store_n(copy, text, __ATOMIC_RELEASE);
    }
    return text;
}

static void name_from_argument(const struct event *event)
{
    const char *name = event_pointer(event, ROLE_NAME);
    if (event_output(event) && name)
        name_kernel(event_output(event), copy_name(name), true, NULL);
}

static void name_from_other_handle(const struct event *event)
{
    const char *name = name_of(shadow_find(&kernels, event_word(event, ROLE_OBJECT)));
    name_kernel(event_output(event), name ? copy_name(name) : NULL, true, launch_host_symbol(event));
}

/* A dim3 takes two slots, which are neighbours in every function that has one. */
static inline void read_dim3(const struct event *event, enum role role, uint32_t dims[3])
{
    const uint64_t *slots = &event->frame[event->site->slots[role]];
    dims[0] = (uint32_t)slots[0];
    dims[1] = (uint32_t)(slots[0] >> 32);
    dims[2] = (uint32_t)slots[1];
}

static inline void read_runtime_arguments(const struct event *event, struct launch_sizes *sizes)
{
    read_dim3(event, ROLE_GRID, sizes->grid);
    read_dim3(event, ROLE_BLOCK, sizes->block);
    sizes->shared_bytes = event_word(event, ROLE_SHARED);
}

static inline void read_driver_arguments(const struct event *event, struct launch_sizes *sizes)
{
    for (int axis = 0; axis < 3; axis++) {
        sizes->grid[axis] = (uint32_t)event_int_after(event, ROLE_GRID_X, axis);
        sizes->block[axis] = (uint32_t)event_int_after(event, ROLE_GRID_X, 3 + axis);
    }
    sizes->shared_bytes = (uint32_t)event_word(event, ROLE_SHARED_INT);
}

static inline bool read_config(struct event *event, struct launch_sizes *sizes)
{
    const struct launch_config *config = event_readable(event, ROLE_PARAMETERS, sizeof *config);
    if (!config)
        return false;
    event->stream = config->stream;
    memcpy(sizes->grid, config->grid, sizeof sizes->grid);
    memcpy(sizes->block, config->block, sizeof sizes->block);
    sizes->shared_bytes = config->shared_bytes;
    if (event->site->library_id.kind == LIBRARY_DRIVER)
        sizes->shared_bytes = (uint32_t)sizes->shared_bytes;
    return true;
}

static void configure(const struct event *event)
{
    this_thread.configured_stream = event_word(event, ROLE_STREAM);
    read_runtime_arguments(event, &this_thread.configured_sizes);
}

static __attribute__((noinline, cold)) void keep_huge_sizes(struct launch_sizes sizes)
{
    uint64_t words[sizeof sizes / sizeof(uint64_t)];
    memcpy(words, &sizes, sizeof words);
    ring_add_entry(ENTRY_HUGE_LAUNCH, words, COUNT_OF(words));
}

static inline __attribute__((always_inline)) void keep_sizes(const struct launch_sizes *sizes)
{
    uint64_t words[LAUNCH_WORDS];
    if (launch_sizes_pack(sizes, words))
        ring_add_small_entry(ENTRY_LAUNCH, words, LAUNCH_WORDS);
    else
        keep_huge_sizes(*sizes);
}

/* For a launch that is not the runtime's usual one. It also finds the stream, where that is no argument. */
static HOT __attribute__((noinline)) void keep_other_sizes(struct event *event)
{
    struct launch_sizes sizes;
    if (event_has(event, ROLE_GRID_X)) {
        read_driver_arguments(event, &sizes);
    } else if (!event_has(event, ROLE_PARAMETERS)) {
        event->stream = this_thread.configured_stream;
        sizes = this_thread.configured_sizes;
    } else if (!read_config(event, &sizes)) {
        return;
    }
    keep_sizes(&sizes);
}

/* A launch is always logged, so its record follows the entry. */
static HOT uint64_t identify(struct event *event)
{
    if (event_has(event, ROLE_GRID)) {
        struct launch_sizes sizes;
        read_runtime_arguments(event, &sizes);
        keep_sizes(&sizes);
    } else {
        keep_other_sizes(event);
    }
    /* The odd multiplier keeps one epoch's keys far from the next one's. */
    return event_word(event, ROLE_OBJECT) +
           __atomic_load_n(&naming_epoch, __ATOMIC_RELAXED) * 0x9e3779b97f4a7c15;
}

static uint64_t key_of_name(const struct event *event)
{
    struct kernel *kernel = shadow_find(&kernels, event_word(event, ROLE_OBJECT));
    if (kernel && kernel->name && kernel->key)
        return kernel->key;
    const char *name = name_of(kernel);
    if (!name) {
        __atomic_store_n(&launched_unnamed, true, __ATOMIC_RELAXED);
        return 0;
    }
    kernel->key = hash_string(0, name);
    return kernel->key;
}

const char *launch_kernel_name(const struct event *event)
{
    const char *name = name_of(shadow_find(&kernels, event_word(event, ROLE_OBJECT)));
    return name ? name : "(unnamed)";
}

const void *launch_host_symbol(const struct event *event)
{
    const struct kernel *kernel = shadow_find(&kernels, event_word(event, ROLE_OBJECT));
    return kernel ? kernel->symbol : NULL;
}

static void describe(const struct event *event, struct call *call)
{
    call_init(call, CALL_LAUNCH);
    text_copy(call->kernel, sizeof call->kernel, launch_kernel_name(event));
}

const struct handler kernel_register_handler = {.after = register_kernel, .when_nested = true};
const struct handler kernel_by_name_handler = {.after = name_from_argument};
const struct handler kernel_alias_handler = {.after = name_from_other_handle};
const struct handler launch_configure_handler = {.after = configure};
const struct handler launch_handler = {
    .identify = identify, .lasting_key = key_of_name, .describe = describe};
