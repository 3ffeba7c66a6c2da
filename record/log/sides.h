/* The device addresses of a computation that have no room in its record: the bias, the scales, and alpha
 * and beta. */
#ifndef RECORD_LOG_SIDES_H
#define RECORD_LOG_SIDES_H

#include "record/call/call.h"
#include "record/log/entries.h"

/* The addend is left out, since it is not read when beta is 0. */
#define FIRST_SIDE OPERAND_BIAS
#define SIDE_COUNT (OPERAND_COUNT - FIRST_SIDE)

/* The payload of ENTRY_SIDES, which ends after the last address that the call uses. */
struct sides {
    uint64_t addresses[SIDE_COUNT];
};

/* A bit for each that the call reads on the device, from FIRST_SIDE up. */
uint8_t sides_used(const struct call *call);

/* False if the call's entries have none: it uses none, or they have been overwritten. */
static inline bool sides_read(struct entries entries, struct sides *sides)
{
    return entries_read(entries, ENTRY_SIDES, sides, sizeof *sides);
}

#endif
