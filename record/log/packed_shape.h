/* The numbers of a call model in a few bytes. Packing takes a twentieth of the time that formatting a SPEC
 * does, which matters when every call of a job has a new shape.
 *
 * The first byte is the kind. Each number that differs from its usual value follows, as a byte that says
 * which it is, and then its value as a zigzag varint. A zero byte, or the end, ends the list. */
#ifndef RECORD_LOG_PACKED_SHAPE_H
#define RECORD_LOG_PACKED_SHAPE_H

#include "record/call/call.h"
#include "record/log/entries.h"

#define PACKED_SHAPE_WORDS 160

/* Returns how many words it took. The model's two strings are not packed: they have entries of their own. */
size_t shape_pack(const struct call *call, uint64_t words[PACKED_SHAPE_WORDS]);

/* The whole model, from a call's entries. False if they have no shape, or one that is not understood. */
bool shape_unpack(struct entries entries, struct call *call);

#endif
