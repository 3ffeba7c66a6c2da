/* A copy of a call's output as it was before the call, for a call that adds to it. */
#ifndef SHIM_MODES_KEEP_H
#define SHIM_MODES_KEEP_H

#include "record/log/checks.h"
#include "shim/evidence/inquiry.h"

struct keep {
    struct check_order *order; /* has the ranges */
    char *bytes;               /* the ranges' contents, one after another */
};

bool keep_is_needed(const struct check_order *order);

/* Of a large output it keeps both ends. False if the memory could not be read, or there is no room. */
bool keep_take(struct keep *keep, struct inquiry *inquiry, int64_t deadline);
void keep_release(struct keep *keep);

/* Turns bytes that were read at `address` after the call into what they were before it, and returns them. */
char *keep_restore(const struct keep *keep, uint64_t address, char *bytes, size_t size);

#endif
