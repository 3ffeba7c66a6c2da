/* A SPEC is a call on one line. It is both what people type and how a log stores a shape. */
#ifndef RECORD_CALL_SPEC_H
#define RECORD_CALL_SPEC_H

#include "record/call/call.h"
#include "record/text.h"

/* Room for any SPEC, with its terminator. */
#define SPEC_SIZE 4096

/* Writes the sizes, the type and whatever differs from its default. Neither allocates nor locks. */
void spec_format(struct text *text, const struct call *call);

/* Accepts any line that spec_format writes, valid as a computation or not. On failure `error` names the
 * key, and the nearest known one where that helps. */
bool spec_parse(const char *spec, struct call *call, struct text *error);

#endif
