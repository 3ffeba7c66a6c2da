#include "shim/recorder/shapes.h"

#include <string.h>

#include "record/log/sides.h"
#include "shim/hooks/launch.h"

/* Copies come in endless sizes, and must leave room for the computations. */
#define COPY_SHAPES_LIMIT 2048
/* Further keys for known shapes. The index must stay far from full. */
#define ALIASES_LIMIT SHAPES_CAPACITY

_Static_assert(SHAPES_CAPACITY + ALIASES_LIMIT <= (3 << SHAPE_INDEX_BITS) / 4, "a search must end soon");

/* How full the dictionary may get through shapes of one sort. */
struct share {
    uint32_t shapes, bytes;
};

/* A server's sizes never end. They must leave room for the kernels, whose names are too long to spill with
 * every call, and those must leave room for the shapes that spilled calls refer to. */
static const struct share sized_share = {8192, LINES_CAPACITY / 2};
static const struct share unsized_share = {SHAPES_CAPACITY - 512, LINES_CAPACITY - (64 << 10)};
static const struct share whole_dictionary = {SHAPES_CAPACITY, LINES_CAPACITY};

static void build_model(const struct event *event, struct call *call)
{
    if (event->site->handler->describe)
        event->site->handler->describe(event, call);
    else
        call_init(call, CALL_OTHER);
}

static void format_line(const struct site *site, struct slot *slot)
{
    struct text line = TEXT_OVER(slot->line);
    shape_line_begin(&line, site->function->name, site->soname);
    spec_format(&line, &slot->call);
}

void shape_describe(const struct event *event)
{
    build_model(event, &this_thread.slot->call);
    format_line(event->site, this_thread.slot);
}

/* Takes `amount` from a section if all of it fits. */
static bool reserve(struct section *section, uint64_t amount, uint64_t *start)
{
    *start = __atomic_load_n(&section->used, __ATOMIC_RELAXED);
    do {
        if (*start + amount > section->capacity)
            return false;
    } while (!__atomic_compare_exchange_n(&section->used, start, *start + amount, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    return true;
}

/* Two threads that meet a shape at once add it twice, and the reader merges them. */
static void index_shape(struct process *process, uint64_t key, uint32_t shape)
{
    uint64_t entry = key << SHAPE_NUMBER_BITS | (shape + 1);
    for (uint32_t position = key >> (64 - SHAPE_INDEX_BITS);; position = (position + 1) & SHAPE_INDEX_MASK) {
        uint64_t empty = 0;
        if (__atomic_compare_exchange_n(&process->shape_index[position], &empty, entry, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            return;
    }
}

static bool has_room(const struct process_header *file, const struct share *share, size_t bytes)
{
    return section_count(&file->shapes) < share->shapes &&
           section_count(&file->lines) + bytes <= share->bytes;
}

/* Stores `line`, and after it `rest`, escaped. The shape cannot be found until it is indexed. */
static uint32_t store_line(struct process_header *file, const char *line, const char *rest)
{
    uint64_t size = strlen(line) + text_escaped_length(rest, false) + 1, offset, shape;
    if (!reserve(&file->lines, size, &offset) || !reserve(&file->shapes, 1, &shape))
        return SHAPE_NOT_FOUND;
    struct text stored = text_over((char *)section_items(file, &file->lines) + offset, size);
    text_add(&stored, line);
    text_add_escaped(&stored, rest, false);
    struct shape_entry *entry = (struct shape_entry *)section_items(file, &file->shapes) + shape;
    entry->offset = (uint32_t)offset;
    __atomic_store_n(&entry->length, (uint32_t)stored.length, __ATOMIC_RELEASE);
    return (uint32_t)shape;
}

/* It is asked for every spilled call, so it decides without the line's true length. */
static bool admits(struct process *process, const struct call *call)
{
    if (call->kind == CALL_LAUNCH || call->kind == CALL_OTHER)
        return has_room(process->file, &unsized_share, SHAPE_LINE_SIZE);
    if (!has_room(process->file, &sized_share, SHAPE_LINE_SIZE))
        return false;
    if (call->kind != CALL_COPY)
        return true;
    if (__atomic_load_n(&process->copy_shapes, __ATOMIC_RELAXED) >= COPY_SHAPES_LIMIT)
        return false;
    __atomic_add_fetch(&process->copy_shapes, 1, __ATOMIC_RELAXED);
    return true;
}

/* What the call model lacks of a kernel's name, if the dictionary has room for it. */
static const char *rest_of_name(const struct event *event, const struct call *call)
{
    if (call->kind != CALL_LAUNCH)
        return "";
    const char *name = launch_kernel_name(event);
    const char *rest = name + strnlen(name, strlen(call->kernel));
    size_t bytes = SHAPE_LINE_SIZE + text_escaped_length(rest, false);
    return has_room(this_thread.process->file, &unsized_share, bytes) ? rest : "";
}

static __attribute__((noinline)) uint32_t add_to_dictionary(const struct event *event, uint64_t key)
{
    struct process *process = this_thread.process;
    struct slot *slot = this_thread.slot;
    format_line(event->site, slot);
    uint32_t shape = store_line(process->file, slot->line, rest_of_name(event, &slot->call));
    if (shape == SHAPE_NOT_FOUND)
        return shape;
    process->shape_solves[shape] = function_solves(event->site->function, &slot->call);
    process->shape_sides[shape] = sides_used(&slot->call);
    index_shape(process, key, shape);
    /* A short job would otherwise have no anchor but its first. */
    ring_anchor(slot->file);
    return shape;
}

static __attribute__((noinline)) uint32_t add_function(const struct site *site, uint64_t key)
{
    struct process *process = this_thread.process;
    char buffer[256];
    if (!has_room(process->file, &whole_dictionary, sizeof buffer))
        return SHAPE_NOT_FOUND;
    struct text line = TEXT_OVER(buffer);
    shape_line_begin(&line, site->function->name, site->soname);
    text_add(&line, "other");
    uint32_t shape = store_line(process->file, buffer, "");
    if (shape != SHAPE_NOT_FOUND)
        index_shape(process, key, shape);
    return shape;
}

/* The shape that tells a spilled call's function and library. Without one, the call counts as lost. */
static uint32_t shape_of_function(const struct site *site)
{
    uint32_t shape = shape_find(this_thread.process, site->seed);
    return shape != SHAPE_NOT_FOUND ? shape : add_function(site, site->seed);
}

static void spill_text(enum entry_type type, const char *text)
{
    uint64_t *payload = ring_begin_entry();
    size_t size = strlen(text) + 1, words = words_for(size);
    payload[words - 1] = 0;
    memcpy(payload, text, size);
    ring_end_entry(type, payload, words);
}

_Static_assert(KERNEL_NAME_SIZE <= sizeof(uint64_t[PACKED_SHAPE_WORDS]), "a name must fit an entry");

static uint32_t spill(const struct site *site, struct slot *slot)
{
    const struct call *call = &slot->call;
    if (call->kind == CALL_LAUNCH)
        spill_text(ENTRY_KERNEL, call->kernel);
    if (call->unmodelled[0])
        spill_text(ENTRY_UNMODELLED, call->unmodelled);
    uint64_t *payload = ring_begin_entry();
    ring_end_entry(ENTRY_SHAPE, payload, shape_pack(call, payload));
    __atomic_store_n(&slot->file->spilled_calls, slot->file->spilled_calls + 1, __ATOMIC_RELAXED);
    return SHAPE_SPILLED | shape_of_function(site);
}

static inline uint32_t add_or_spill(const struct event *event, uint64_t key)
{
    struct slot *slot = this_thread.slot;
    build_model(event, &slot->call);
    if (admits(this_thread.process, &slot->call)) {
        uint32_t shape = add_to_dictionary(event, key);
        if (shape != SHAPE_NOT_FOUND)
            return shape;
    }
    return spill(event->site, slot);
}

static __attribute__((noinline)) uint32_t add_with_alias(const struct event *event, uint64_t alias)
{
    struct process *process = this_thread.process;
    const struct site *site = event->site;
    uint64_t key = hash_mix(hash_mix(0, site->seed), site->handler->lasting_key(event));
    uint32_t shape = shape_find(process, key);
    if (shape == SHAPE_NOT_FOUND)
        shape = add_or_spill(event, key);
    if (shape & SHAPE_SPILLED || __atomic_load_n(&process->shape_aliases, __ATOMIC_RELAXED) >= ALIASES_LIMIT)
        return shape;
    __atomic_add_fetch(&process->shape_aliases, 1, __ATOMIC_RELAXED);
    index_shape(process, alias, shape);
    return shape;
}

uint32_t shape_add(const struct event *event, uint64_t key)
{
    if (event->site->handler->lasting_key)
        return add_with_alias(event, key);
    return add_or_spill(event, key);
}

void shape_count_failure(uint32_t shape)
{
    struct process_header *file = this_thread.process->file;
    struct shape_entry *entries = section_items(file, &file->shapes);
    if (!(shape & SHAPE_SPILLED))
        __atomic_add_fetch(&entries[shape].failures, 1, __ATOMIC_RELAXED);
}
