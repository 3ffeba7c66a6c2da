#include "shim/modes/gates.h"

#include "record/log/launch_sizes.h"
#include "shim/modes/pointers.h"
#include "shim/modes/waiting.h"
#include "shim/recorder/ring.h"

#define ENTRY_WORDS_READ 128

static bool read_sizes(struct launch_sizes *sizes)
{
    uint64_t words[ENTRY_WORDS_READ], end = this_thread.file->ring.used;
    struct entries entries;
    entries_split(ring_latest_entries(words, COUNT_OF(words)), end - 1, end, &entries);
    return launch_sizes_read(entries, sizes);
}

static bool launches_one_thread(const struct mode_call *call)
{
    struct launch_sizes sizes;
    if (call->event->site->function->action != ACTION_LAUNCH_KERNEL || !read_sizes(&sizes))
        return false;
    for (int axis = 0; axis < 3; axis++)
        if (sizes.grid[axis] != 1 || sizes.block[axis] != 1)
            return false;
    return true;
}

/* The driver answers with zeros for an address that it does not know. */
static bool host_can_write(const struct driver *driver, uint64_t address)
{
    unsigned type = 0, is_managed = 0;
    int attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    void *values[] = {&type, &is_managed};
    if (!driver->cuPointerGetAttributes ||
        driver->cuPointerGetAttributes(COUNT_OF(attributes), attributes, values, address) != CODE_SUCCESS)
        return false;
    return type == CU_MEMORYTYPE_HOST || is_managed;
}

bool may_be_gate(const struct mode_call *call)
{
    struct given_pointers given;
    if (!launches_one_thread(call))
        return false;
    if (!pointers_find(call->event, &given))
        return true;
    for (size_t i = 0; i < given.count; i++)
        if (host_can_write(call->driver, kernel_pointer_unpack(given.words[i]).address))
            return true;
    return false;
}

static void hold_if_gate(struct mode_call *call)
{
    if (may_be_gate(call))
        stream_await(call, 0);
}

/* --verify waits for no launch of its own accord, but must not wait behind a gate. */
const struct mode gates_mode = {
    .variable = "CUTRIAGE_VERIFY", .wants = launches_one_thread, .after = hold_if_gate};
