/* What each collective takes from each member, and what it gives. */
#include "common/numbers.h"
#include "nccl/nccl.h"

#include <string.h>

enum family { SIGNED, UNSIGNED, REAL };

/* By ncclDataType_t. */
static const struct element {
    size_t size;
    enum family family;
    enum number_type real;
} elements[] = {{1, SIGNED, 0},   {1, UNSIGNED, 0},  {4, SIGNED, 0},       {4, UNSIGNED, 0},
                {8, SIGNED, 0},   {8, UNSIGNED, 0},  {2, REAL, R_16F},     {4, REAL, R_32F},
                {8, REAL, R_64F}, {2, REAL, R_16BF}, {1, REAL, R_8F_E4M3}, {1, REAL, R_8F_E5M2}};

size_t element_size(int type)
{
    return (size_t)type < COUNT(elements) ? elements[type].size : 0;
}

static size_t part_size(const struct operation *operation)
{
    return operation->intent.count * element_size(operation->intent.type);
}

size_t input_size(const struct operation *operation, int rank)
{
    const struct communicator *communicator = operation->communicator;
    size_t part = part_size(operation), whole = part * communicator->size;
    switch (operation->intent.kind) {
    case REDUCE_SCATTER:
    case ALL_TO_ALL:
        return whole;
    case SCATTER:
        return rank == operation->intent.root ? whole : 0;
    case BROADCAST:
        return rank == operation->intent.root ? part : 0;
    case RECEIVE:
        return 0;
    default:
        return part;
    }
}

size_t output_size(const struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;
    size_t part = part_size(operation), whole = part * communicator->size;
    bool is_root = communicator->rank == operation->intent.root;
    switch (operation->intent.kind) {
    case ALL_GATHER:
    case ALL_TO_ALL:
        return whole;
    case GATHER:
        return is_root ? whole : 0;
    case REDUCE:
        return is_root ? part : 0;
    case SEND:
        return 0;
    default:
        return part;
    }
}

/* Wide enough for every integer of 64 bits. */
typedef long double number;

static number load(const struct element *element, const char *from)
{
    if (element->family == REAL) {
        double value;
        load_numbers(element->real, from, 1, 1, &value);
        return value;
    }
    uint64_t bits = 0;
    memcpy(&bits, from, element->size);
    int unused_bits = 64 - 8 * (int)element->size;
    if (element->family == UNSIGNED)
        return bits;
    return (int64_t)(bits << unused_bits) >> unused_bits;
}

static void store(const struct element *element, char *to, number value)
{
    if (element->family == REAL)
        store_numbers(element->real, to, 1, 1, &(double){(double)value});
    else
        memcpy(to, &(__int128){(__int128)value}, element->size);
}

static number combine(enum reduction reduction, number a, number b)
{
    switch (reduction) {
    case PRODUCT:
        return a * b;
    case MAXIMUM:
        return fmaxl(a, b);
    case MINIMUM:
        return fminl(a, b);
    default:
        return a + b;
    }
}

/* Of the part at OFFSET in each input. */
static void reduce(const struct operation *operation, size_t offset, char *output)
{
    const struct element *element = &elements[operation->intent.type];
    int size = operation->communicator->size;
    for (size_t at = 0; at < part_size(operation); at += element->size) {
        number value = load(element, operation->inputs[0].bytes + offset + at);
        for (int rank = 1; rank < size; rank++)
            value = combine(operation->intent.reduction, value,
                            load(element, operation->inputs[rank].bytes + offset + at));
        store(element, output + at, operation->intent.reduction == AVERAGE ? value / size : value);
    }
}

static void gather(const struct operation *operation, size_t offset, char *output)
{
    size_t part = part_size(operation);
    for (int rank = 0; rank < operation->communicator->size; rank++)
        memcpy(output + rank * part, operation->inputs[rank].bytes + offset, part);
}

void compute_output(const struct operation *operation, char *output)
{
    enum kind kind = operation->intent.kind;
    size_t part = part_size(operation);
    bool takes_own_part = kind == REDUCE_SCATTER || kind == ALL_TO_ALL || kind == SCATTER;
    size_t offset = takes_own_part ? operation->communicator->rank * part : 0;
    if (kind == ALL_REDUCE || kind == REDUCE || kind == REDUCE_SCATTER)
        reduce(operation, offset, output);
    else if (kind == ALL_GATHER || kind == GATHER || kind == ALL_TO_ALL)
        gather(operation, offset, output);
    else
        memcpy(output, operation->inputs[operation->intent.root].bytes + offset, part);
}
