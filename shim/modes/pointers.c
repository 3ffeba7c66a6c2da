/* Part of CUTRIAGE_MARKS: keeps the addresses that each kernel was given, so that after a fault they can be
 * looked up in the ledger. */
#include <string.h>

#include "shim/hooks/readable.h"
#include "shim/host/valgrind.h"
#include "shim/modes/mode.h"
#include "shim/modes/parameter_layout.h"
#include "shim/recorder/ledger.h"
#include "shim/recorder/ring.h"

/* Up to here a struct is a handful of arguments, such as an array of a few pointers. */
#define SMALL_STRUCT_BYTES 64
#define WORDS_OF_LARGE_STRUCTS 16
/* Smaller numbers are sizes and counts. */
#define LOWEST_ADDRESS (UINT64_C(1) << 32)
#define EXTRA_OPTIONS_MAX 8

struct harvest {
    uint64_t words[KERNEL_POINTERS_MAX];
    size_t count, limit;
};

/* The arguments come as an array of pointers to each, or packed in one buffer. */
struct arguments {
    const uint64_t *each;
    uint64_t buffer;
};

static uint64_t find_packed_buffer(const struct event *event)
{
    for (int i = 0; i < EXTRA_OPTIONS_MAX && event_word(event, ROLE_EXTRA); i++) {
        uint64_t address = event_word(event, ROLE_EXTRA) + (uint64_t)i * 2 * sizeof(uint64_t);
        const uint64_t *name = event_readable_at(event, address, sizeof *name);
        if (!name || *name == CU_LAUNCH_PARAM_END_AS_INT)
            break;
        if (*name == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT &&
            event_readable_at(event, address, 2 * sizeof *name))
            return name[1];
    }
    return 0;
}

static bool is_known(const struct harvest *harvest, uint64_t address)
{
    for (size_t i = 0; i < harvest->count; i++)
        if (kernel_pointer_unpack(harvest->words[i]).address == address)
            return true;
    return false;
}

/* A parameter of its own is kept even if it points nowhere. A struct is full of other numbers. */
static bool may_be_pointer(uint64_t word, size_t parameter_size)
{
    if (word < LOWEST_ADDRESS || word >> KERNEL_ADDRESS_BITS)
        return false;
    return parameter_size == sizeof word || ledger_spans(word);
}

static void search_parameter(struct harvest *harvest, unsigned index, const char *bytes, size_t size)
{
    struct kernel_pointer pointer = {.parameter = index, .is_in_large_struct = size > SMALL_STRUCT_BYTES};
    for (size_t at = 0; at + sizeof(uint64_t) <= size && harvest->count < harvest->limit;
         at += sizeof(uint64_t)) {
        memcpy(&pointer.address, bytes + at, sizeof pointer.address);
        if (may_be_pointer(pointer.address, size) && !is_known(harvest, pointer.address))
            harvest->words[harvest->count++] = kernel_pointer_pack(pointer);
    }
}

static void search(const struct event *event, const struct parameter_layout *layout, unsigned count,
                   struct arguments arguments, bool of_large_structs, struct harvest *harvest)
{
    for (unsigned i = 0; i < count; i++) {
        size_t size = layout->parameters[i].size;
        if (size < sizeof(uint64_t) || (size > SMALL_STRUCT_BYTES) != of_large_structs)
            continue;
        uint64_t address =
            arguments.each ? arguments.each[i] : arguments.buffer + layout->parameters[i].offset;
        const char *bytes = event_readable_at(event, address, size);
        if (bytes)
            search_parameter(harvest, i, bytes, size);
    }
}

static void keep_pointers(const struct mode_call *call)
{
    const struct event *event = call->event;
    if (event->site->function->action != ACTION_LAUNCH_KERNEL || !event_has(event, ROLE_VALUES))
        return;
    const struct parameter_layout *layout = parameter_layout_of(event);
    unsigned count = layout ? __atomic_load_n(&layout->count, __ATOMIC_ACQUIRE) : 0;
    if (!count)
        return;
    struct arguments arguments = {
        .each = event_readable(event, ROLE_VALUES, count * sizeof(void *)),
        .buffer = find_packed_buffer(event),
    };
    if (!arguments.each && !arguments.buffer)
        return;
    struct harvest harvest = {.limit = KERNEL_POINTERS_MAX};
    /* Valgrind would blame the job for our look at the padding of its structs. */
    valgrind_hush();
    search(event, layout, count, arguments, false, &harvest);
    if (harvest.count + WORDS_OF_LARGE_STRUCTS < harvest.limit)
        harvest.limit = harvest.count + WORDS_OF_LARGE_STRUCTS;
    search(event, layout, count, arguments, true, &harvest);
    if (harvest.count)
        ring_add_late_entry(call->record, ENTRY_KERNEL_POINTERS, harvest.words, harvest.count);
    valgrind_unhush();
}

const struct mode pointers_mode = {.variable = "CUTRIAGE_MARKS", .note = keep_pointers};
