#include "verdict/analysis/successes.h"

#include <string.h>
#include <sys/param.h>

const struct shape *successes_next(const struct log *log, size_t *position)
{
    while (*position < log->shape_count) {
        const struct shape *shape = &log->shapes[(*position)++];
        if (shape->api && shape->succeeded)
            return shape;
    }
    while (*position - log->shape_count < log->call_count) {
        const struct logged_call *call = &log->calls[(*position)++ - log->shape_count];
        bool is_in_dictionary = call->shape->succeeded > 0;
        if (!call->record.status && !is_in_dictionary)
            return call->shape;
    }
    return NULL;
}

static bool is_same_call(const struct shape *a, const struct shape *b)
{
    return a->api && strcmp(a->api, b->api) == 0 && strcmp(a->spec, b->spec) == 0;
}

uint64_t successes_of(const struct log *log, const struct shape *shape)
{
    uint64_t counted = 0;
    for (size_t i = 0; i < log->shape_count; i++)
        if (is_same_call(&log->shapes[i], shape))
            counted += log->shapes[i].succeeded;
    uint64_t in_rings = 0;
    for (size_t i = 0; i < log->call_count; i++)
        if (!log->calls[i].record.status && is_same_call(log->calls[i].shape, shape))
            in_rings++;
    return MAX(counted, in_rings);
}
