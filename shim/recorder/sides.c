#include "shim/recorder/sides.h"

#include "record/log/sides.h"

static unsigned sides_of(uint32_t shape)
{
    if (shape & SHAPE_SPILLED)
        return sides_used(&this_thread.slot->call);
    return this_thread.process->shape_sides[shape];
}

HOT void sides_keep(const struct event *event, uint32_t shape)
{
    unsigned used = sides_of(shape);
    if (!used)
        return;
    uint64_t addresses[OPERAND_COUNT] = {0};
    event_locate(event, addresses);
    uint64_t *sides = addresses + FIRST_SIDE;
    size_t count = 0;
    for (; used; used >>= 1, count++)
        if (!(used & 1))
            sides[count] = 0;
    ring_add_entry(ENTRY_SIDES, sides, count);
}
