#include "record/log/packed_shape.h"

#include <string.h>

#include "record/text.h"

#define VARINT_BYTES_LIMIT 10
#define VARINT_MORE 0x80

/* A run of numbers in the model. A number is known by its place in its kind's table, counted from 1, so a
 * table can only grow at its end. */
struct field {
    uint16_t offset;
    uint8_t count;
    int8_t usual;
};

/* clang-format off */
#define NUMBER(member, usual) {offsetof(struct call, member), 1, usual}
#define NUMBERS(member, count, usual) {offsetof(struct call, member), count, usual}
/* clang-format on */
#define COMPUTATION                                                                                         \
    NUMBER(compute, 0), NUMBER(math, 0), NUMBER(algo, ALGO_DEFAULT), NUMBER(workspace, 0), NUMBER(bias, 0), \
        NUMBER(activation, 0)
#define MATRIX(name)                                                                           \
    NUMBER(gemm.name.type, 0), NUMBER(gemm.name.transpose, 0), NUMBER(gemm.name.row_major, 0), \
        NUMBER(gemm.name.ld, 0), NUMBER(gemm.name.inc, 1), NUMBER(gemm.name.stride, 0)
#define TENSOR(name)                                                                     \
    NUMBER(conv.name.type, 0), NUMBER(conv.name.rank, 0), NUMBERS(conv.name.dims, 8, 0), \
        NUMBERS(conv.name.strides, 8, 0)

_Static_assert(TENSOR_MAX_RANK == 8 && CONV_MAX_SPATIAL == 6, "further axes need fields at a table's end");

static const struct field other_fields[] = {NUMBER(bytes, 0)};

static const struct field gemm_fields[] = {
    COMPUTATION,
    NUMBER(gemm.m, 0),
    NUMBER(gemm.n, 0),
    NUMBER(gemm.k, 0),
    NUMBER(gemm.batch, 1),
    NUMBER(gemm.batching, 0),
    NUMBER(gemm.vector, 0),
    MATRIX(a),
    MATRIX(b),
    MATRIX(c),
    MATRIX(addend),
    NUMBER(gemm.scale_type, 0),
    NUMBER(gemm.device_scalars, 0),
};

static const struct field conv_fields[] = {
    COMPUTATION,
    NUMBER(conv.direction, 0),
    TENSOR(x),
    TENSOR(w),
    TENSOR(y),
    TENSOR(addend),
    NUMBER(conv.spatial_rank, 0),
    NUMBERS(conv.pad, 6, 0),
    NUMBERS(conv.pad_end, 6, 0),
    NUMBERS(conv.stride, 6, 1),
    NUMBERS(conv.dilation, 6, 1),
    NUMBER(conv.groups, 1),
    NUMBER(conv.flip, 0),
};

static const struct field copy_fields[] = {
    NUMBER(copy.kind, 0),         NUMBER(copy.width, 0),
    NUMBER(copy.height, 1),       NUMBER(copy.depth, 1),
    NUMBER(copy.source_pitch, 0), NUMBER(copy.destination_pitch, 0),
    NUMBER(copy.source_rows, 0),  NUMBER(copy.destination_rows, 0),
    NUMBER(copy.count, 1),
};

static const struct table {
    const struct field *fields;
    size_t count;
} tables[] = {
    [CALL_OTHER] = {other_fields, COUNT_OF(other_fields)},
    [CALL_GEMM] = {gemm_fields, COUNT_OF(gemm_fields)},
    [CALL_CONV] = {conv_fields, COUNT_OF(conv_fields)},
    [CALL_COPY] = {copy_fields, COUNT_OF(copy_fields)},
    [CALL_LAUNCH] = {NULL, 0},
};

/* A convolution has the most numbers. Each takes a byte and a varint, after the kind and before the padding.
 */
_Static_assert((offsetof(struct call, conv) - offsetof(struct call, compute) + sizeof(struct conv)) /
                           sizeof(int64_t) * (1 + VARINT_BYTES_LIMIT) +
                       1 + sizeof(uint64_t) <=
                   PACKED_SHAPE_WORDS * sizeof(uint64_t),
               "any shape must fit");

/* Zigzag order (0, -1, 1, -2, ...) keeps small negative numbers short. */
static inline uint8_t *put_varint(uint8_t *out, int64_t value)
{
    uint64_t rest = (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
    for (; rest >= VARINT_MORE; rest >>= 7)
        *out++ = (uint8_t)rest | VARINT_MORE;
    *out++ = (uint8_t)rest;
    return out;
}

/* With a constant table, this unrolls to a comparison for each number. */
static inline __attribute__((always_inline)) uint8_t *put_fields(uint8_t *out, const struct call *call,
                                                                 struct table table)
{
    uint8_t place = 1;
#pragma GCC unroll 40
    for (size_t i = 0; i < table.count; i++) {
        const struct field field = table.fields[i];
        const int64_t *numbers = (const void *)((const char *)call + field.offset);
        for (int j = 0; j < field.count; j++, place++) {
            if (__builtin_expect(numbers[j] == field.usual, 1))
                continue;
            *out = place;
            out = put_varint(out + 1, numbers[j]);
        }
    }
    return out;
}

size_t shape_pack(const struct call *call, uint64_t words[PACKED_SHAPE_WORDS])
{
    uint8_t *start = (uint8_t *)words, *out = start;
    *out++ = (uint8_t)call->kind;
    if (call->kind == CALL_GEMM)
        out = put_fields(out, call, tables[CALL_GEMM]);
    else if (call->kind == CALL_CONV)
        out = put_fields(out, call, tables[CALL_CONV]);
    else if (call->kind == CALL_COPY)
        out = put_fields(out, call, tables[CALL_COPY]);
    else if (call->kind == CALL_OTHER)
        out = put_fields(out, call, tables[CALL_OTHER]);
    memset(out, 0, sizeof(uint64_t));
    return words_for((size_t)(out - start));
}

/* Null if the bytes end first. */
static const uint8_t *take_varint(const uint8_t *in, const uint8_t *end, int64_t *value)
{
    uint64_t zigzag = 0;
    for (int i = 0; i < VARINT_BYTES_LIMIT && in + i < end; i++) {
        zigzag |= (uint64_t)(in[i] & ~VARINT_MORE) << (7 * i);
        if (in[i] & VARINT_MORE)
            continue;
        *value = (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
        return in + i + 1;
    }
    return NULL;
}

/* Sets each number to its usual value, and says where it is. Places past the table stay null. */
static void locate_numbers(struct call *call, int64_t *places[UINT8_MAX + 1])
{
    const struct table *table = &tables[call->kind];
    size_t place = 1;
    for (size_t i = 0; i < table->count; i++) {
        int64_t *numbers = (void *)((char *)call + table->fields[i].offset);
        for (int j = 0; j < table->fields[i].count; j++) {
            numbers[j] = (int64_t)table->fields[i].usual;
            places[place++] = &numbers[j];
        }
    }
}

bool shape_unpack(struct entries entries, struct call *call)
{
    struct typed_entry entry;
    if (!entries_find(entries, ENTRY_SHAPE, &entry) || !entry.words)
        return false;
    const uint8_t *in = (const uint8_t *)entry.payload, *end = in + entry.words * sizeof *entry.payload;
    if (*in >= COUNT_OF(tables))
        return false;
    call_init(call, *in++);
    int64_t *places[UINT8_MAX + 1] = {0};
    locate_numbers(call, places);
    while (in < end && *in) {
        int64_t *number = places[*in], value;
        in = take_varint(in + 1, end, &value);
        if (!in)
            return false;
        if (number)
            *number = value;
    }
    entries_read_text(entries, ENTRY_UNMODELLED, call->unmodelled, sizeof call->unmodelled);
    if (call->kind == CALL_LAUNCH)
        entries_read_text(entries, ENTRY_KERNEL, call->kernel, sizeof call->kernel);
    return true;
}
