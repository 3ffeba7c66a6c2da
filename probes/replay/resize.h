/* A call's sizes, to be changed one at a time while the rest of the call keeps its character. */
#ifndef PROBES_REPLAY_RESIZE_H
#define PROBES_REPLAY_RESIZE_H

#include "record/call/call.h"

#define SIZES_MAX (3 + CONV_MAX_SPATIAL)

/* In the order in which to shrink them: the batch comes first. */
int size_count(const struct call *call);
/* "batch", "k", "channels". */
const char *size_name(const struct call *call, int size);
int64_t size_of(const struct call *call, int size);
/* The values that make sense are the multiples of `step` from `least`. */
int64_t size_step(const struct call *call, int size);
int64_t size_least(const struct call *call, int size);

/* What was packed stays packed, and a matrix's padding stays as large. */
struct call resized(const struct call *call, int size, int64_t value);

/* Dense, and in column order or with channels first. */
void call_pack(struct call *call);

#endif
