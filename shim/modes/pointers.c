/* Part of CUTRIAGE_MARKS: keeps the addresses that each kernel was given, so that after a fault they can be
 * looked up in the ledger. */
#include "shim/modes/pointers.h"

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

static bool is_known(const struct given_pointers *given, uint64_t address)
{
    for (size_t i = 0; i < given->count; i++)
        if (kernel_pointer_unpack(given->words[i]).address == address)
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

static void search_parameter(struct given_pointers *given, unsigned index, const char *bytes, size_t size)
{
    struct kernel_pointer pointer = {.parameter = index, .is_in_large_struct = size > SMALL_STRUCT_BYTES};
    for (size_t at = 0; at + sizeof(uint64_t) <= size && given->count < given->limit;
         at += sizeof(uint64_t)) {
        memcpy(&pointer.address, bytes + at, sizeof pointer.address);
        if (may_be_pointer(pointer.address, size) && !is_known(given, pointer.address))
            given->words[given->count++] = kernel_pointer_pack(pointer);
    }
}

static void search(const struct event *event, const struct parameter_layout *layout, unsigned count,
                   struct arguments arguments, bool of_large_structs, struct given_pointers *given)
{
    for (unsigned i = 0; i < count; i++) {
        size_t size = layout->parameters[i].size;
        if (size < sizeof(uint64_t) || (size > SMALL_STRUCT_BYTES) != of_large_structs)
            continue;
        uint64_t address =
            arguments.each ? arguments.each[i] : arguments.buffer + layout->parameters[i].offset;
        const char *bytes = event_readable_at(event, address, size);
        if (bytes)
            search_parameter(given, i, bytes, size);
    }
}

bool pointers_find(const struct event *event, struct given_pointers *given)
{
    if (!event_has(event, ROLE_VALUES))
        return false;
    const struct parameter_layout *layout = parameter_layout_of(event);
    unsigned count = layout ? __atomic_load_n(&layout->count, __ATOMIC_ACQUIRE) : 0;
    if (!count)
        return false;
    struct arguments arguments = {
        .each = event_readable(event, ROLE_VALUES, count * sizeof(void *)),
        .buffer = find_packed_buffer(event),
    };
    if (!arguments.each && !arguments.buffer)
        return false;
    given->count = 0;
    given->limit = KERNEL_POINTERS_MAX;
    /* Valgrind would blame the job for our look at the padding of its structs. */
    valgrind_hush();
    search(event, layout, count, arguments, false, given);
    if (given->count + WORDS_OF_LARGE_STRUCTS < given->limit)
        given->limit = given->count + WORDS_OF_LARGE_STRUCTS;
    search(event, layout, count, arguments, true, given);
    valgrind_unhush();
    return true;
}

static void keep_pointers(const struct mode_call *call)
{
    struct given_pointers given;
    if (call->event->site->function->action != ACTION_LAUNCH_KERNEL)
        return;
    if (pointers_find(call->event, &given) && given.count)
        ring_add_late_entry(call->record, ENTRY_KERNEL_POINTERS, given.words, given.count);
}

const struct mode pointers_mode = {.variable = "CUTRIAGE_MARKS", .note = keep_pointers};
