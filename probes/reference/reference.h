/* The CPU reference: computes a call in fp64 to learn whether it describes a sound computation. */
#ifndef PROBES_REFERENCE_REFERENCE_H
#define PROBES_REFERENCE_REFERENCE_H

#include <stddef.h>

#include "record/call/call.h"

enum memory_space {
    SPACE_DEVICE, /* anything that the driver knows, which includes managed and pinned memory */
    SPACE_HOST,   /* what the CPU can read */
};

/* The job's memory. A read costs a round trip to another process, and fails whole. */
struct memory_reader {
    bool (*read)(void *context, enum memory_space space, uint64_t address, void *buffer, size_t size);
    void *context;
};

struct reference_request {
    const struct call *call;
    /* NULL: the operands are generated from `seed`, and `addresses` is ignored. */
    const struct memory_reader *reader;
    uint64_t addresses[OPERAND_COUNT];
    uint64_t seed;
    double seconds; /* past either budget it computes a sample */
    /* If not 0, the budget in multiply-adds, in place of `seconds`: the same request then gives the same
     * sample on any machine. Loads and results are charged at what they cost beside one. */
    int64_t operations;
    size_t memory_limit;
    /* Optional. Gets each computed value, before rounding to the result's type, with its batch and its
     * offset in elements from the start of that batch's matrix or of the tensor. */
    void (*result)(void *context, int64_t batch, int64_t offset, double real, double imaginary);
    void *result_context;
    /* Computes each element's sum of magnitudes in its place, with the floor added to those of the factors.
     */
    bool magnitudes;
    double magnitude_floor;
};

enum reference_outcome {
    REFERENCE_OK,
    REFERENCE_NON_FINITE,
    REFERENCE_INVALID,
    REFERENCE_UNREADABLE,
    REFERENCE_NOT_RUN,
};

struct reference_result {
    enum reference_outcome outcome;
    double share;       /* of the result that was computed, 0 to 1 */
    int operand;        /* the unreadable or non-finite one, else -1 */
    char detail[256];   /* for any outcome but OK: the broken rule, the operand or the reason */
    bool has_both_ends; /* the share includes the first tile of the first batch, and the last of the last */
};

void reference_run(const struct reference_request *request, struct reference_result *result);

#endif
