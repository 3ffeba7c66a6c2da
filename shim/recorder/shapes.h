/* The dictionary of distinct shapes. A shape is found by a hash of the call's raw arguments, so the call
 * model is built only the first time. Nothing here takes a lock. */
#ifndef SHIM_RECORDER_SHAPES_H
#define SHIM_RECORDER_SHAPES_H

#include "shim/recorder/ring.h"

/* An entry of the index is the key's low bits above the shape's number plus one. */
#define SHAPE_NUMBER_BITS 14
#define SHAPE_NUMBER_MASK ((1U << SHAPE_NUMBER_BITS) - 1)
#define SHAPE_INDEX_MASK ((1U << SHAPE_INDEX_BITS) - 1)
#define SHAPE_NOT_FOUND UINT32_MAX

_Static_assert(SHAPES_CAPACITY <= SHAPE_NUMBER_MASK, "a number must fit its bits");
_Static_assert(SHAPES_CAPACITY <= SHAPE_INDEX_MASK, "a search must end");

static inline uint32_t shape_find(const struct process *process, uint64_t key)
{
    for (uint32_t position = key >> (64 - SHAPE_INDEX_BITS);; position = (position + 1) & SHAPE_INDEX_MASK) {
        uint64_t entry = __atomic_load_n(&process->shape_index[position], __ATOMIC_ACQUIRE);
        if (!entry)
            return SHAPE_NOT_FOUND;
        if (__builtin_expect((entry & ~(uint64_t)SHAPE_NUMBER_MASK) == key << SHAPE_NUMBER_BITS, 1))
            return (entry & SHAPE_NUMBER_MASK) - 1;
    }
}

/* Builds the call model and the shape line in this thread's slot. A long kernel name is cut in both. */
void shape_describe(const struct event *event);

/* Adds the event's shape. If the dictionary is full, it spills it into the entries of the call that is about
 * to be appended, and formats no text. A spilled call's model is left in the slot. */
uint32_t shape_add(const struct event *event, uint64_t key);

void shape_count_failure(uint32_t shape);

#endif
