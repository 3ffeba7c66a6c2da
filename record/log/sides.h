/* The device addresses of a computation that have no room in its record: the bias, the scales, and alpha
 * and beta. An incident has them as facts, for recent calls only. */
#ifndef RECORD_LOG_SIDES_H
#define RECORD_LOG_SIDES_H

#include "record/call/call.h"
#include "record/log/facts.h"

/* The addend is left out, since it is not read when beta is 0. */
#define FIRST_SIDE OPERAND_BIAS
#define SIDE_COUNT (OPERAND_COUNT - FIRST_SIDE)

struct sides {
    uint64_t tick; /* of the call's record */
    uint64_t addresses[SIDE_COUNT];
};

/* A bit for each that the call reads on the device, from FIRST_SIDE up. */
uint8_t sides_used(const struct call *call);

void sides_add(struct text *facts, int index, const struct sides *sides);
bool sides_find(const struct facts *facts, uint64_t tick, struct sides *sides);
/* Whether all that the shim kept are there. */
bool sides_are_whole(const struct facts *facts);

#endif
