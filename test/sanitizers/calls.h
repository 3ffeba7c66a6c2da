/* A thread's seeded calls, and what a log has to say about each. */
#ifndef TEST_SANITIZERS_CALLS_H
#define TEST_SANITIZERS_CALLS_H

#include "record/log/format.h"
#include "test/reference/random_call.h"

#define EXPECTED_SPEC_SIZE 160

struct expected {
    const char *api;
    struct record record;          /* but for the tick and the shape */
    char spec[EXPECTED_SPEC_SIZE]; /* empty where the shape says nothing */
};

struct allocation {
    uint64_t address, size;
    bool freed;
};

struct caller {
    struct dice dice;
    int failures_per_thousand;
    uint32_t thread;
    int16_t device;
    uint64_t handle, stream;
    struct expected *calls; /* both with room for every call */
    struct allocation *allocations;
    size_t call_count, allocation_count;
};

void calls_begin(struct caller *caller);
/* Makes at most one call that is logged. */
void calls_make_one(struct caller *caller);

#endif
