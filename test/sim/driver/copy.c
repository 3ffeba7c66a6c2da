/* Copies and memsets. Each form becomes a box of bytes, which is checked now and moved in its turn. */
#include "driver/driver.h"

#include <string.h>

struct side {
    char *address;
    enum memory_type type;
    size_t pitch, layer_pitch;
};

struct box {
    struct side to, from;
    size_t width, height, depth;
};

struct queued_copy {
    struct box box;
    bool to_pageable, from_pageable, staged, corrupts;
    char staging[];
};

struct fill {
    char *address;
    size_t pitch, count, height, element_size;
    unsigned value;
};

enum timing { SYNCHRONOUS, ASYNCHRONOUS };

static size_t extent(const struct box *box, const struct side *side)
{
    long double bytes = (long double)side->layer_pitch * (box->depth - 1) +
                        (long double)side->pitch * (box->height - 1) + box->width;
    return bytes < SIZE_MAX ? (size_t)bytes : SIZE_MAX;
}

static char *reach_side(const struct box *box, const struct side *side)
{
    return reach_for_copy(side->address, extent(box, side));
}

static bool is_pageable(const struct side *side)
{
    return !is_device_address(side->address) && !region_at(side->address);
}

static bool is_valid(const struct box *box, const struct side *side)
{
    if (!side->address || side->type < MEMORY_HOST || side->type > MEMORY_UNIFIED ||
        side->type == MEMORY_ARRAY)
        return false;
    if (box->height > 1 && (side->pitch < box->width || side->pitch > MAX_PITCH))
        return false;
    if (box->depth > 1 && side->layer_pitch < side->pitch * box->height)
        return false;
    return is_pageable(side) ? side->type != MEMORY_DEVICE : reach_side(box, side) != NULL;
}

static void move_rows(const struct box *box, char *to, const char *from, bool corrupts)
{
    for (size_t z = 0; z < box->depth; z++) {
        for (size_t y = 0; y < box->height; y++) {
            char *row = to + z * box->to.layer_pitch + y * box->to.pitch;
            memmove(row, from + z * box->from.layer_pitch + y * box->from.pitch, box->width);
            for (size_t x = 0; corrupts && x < box->width; x++)
                row[x] ^= 0x10;
        }
    }
}

static int run_copy(IGNORED struct context *context, void *payload)
{
    struct queued_copy *copy = payload;
    const struct box *box = &copy->box;
    char *to = copy->to_pageable ? box->to.address : reach_side(box, &box->to);
    char *from = copy->from_pageable ? box->from.address : reach_side(box, &box->from);
    if (!to || !from)
        return CU_ILLEGAL_ADDRESS;
    move_rows(box, to, copy->staged ? copy->staging : from, copy->corrupts);
    return 0;
}

/* The caller may reuse pageable memory as soon as the call returns, so it is staged or waited for. */
static int queue_copy(struct stream *stream, const struct box *box, enum timing timing)
{
    bool to_pageable = is_pageable(&box->to), from_pageable = is_pageable(&box->from);
    bool on_device = is_device_address(box->to.address) && is_device_address(box->from.address);
    bool waits = !stream->capture && (to_pageable || (timing == SYNCHRONOUS && !on_device));
    bool staged = from_pageable && !waits && !stream->capture;
    size_t staged_bytes = staged ? extent(box, &box->from) : 0;
    struct work *work = work_new(run_copy, NULL, sizeof(struct queued_copy) + staged_bytes);
    struct queued_copy *copy = (struct queued_copy *)work->payload;
    *copy = (struct queued_copy){*box, to_pageable, from_pageable, staged, sim_current_call()->corrupts};
    memcpy(copy->staging, box->from.address, staged_bytes);
    return submit(stream, work) ?: waits ? run_stream(stream, BLOCK) : 0;
}

static int copy_untraced(const struct box *box, struct stream *stream, enum timing timing)
{
    int status = use_stream(stream, &stream) ?: timing == SYNCHRONOUS ? refuse_if_capturing(stream) : 0;
    if (status || !box->width || !box->height || !box->depth)
        return status;
    return is_valid(box, &box->to) && is_valid(box, &box->from) ? queue_copy(stream, box, timing)
                                                                : CU_INVALID_VALUE;
}

static int copy(struct box box, void *stream, enum timing timing)
{
    return sim_trace_copy(box.width * box.height * box.depth) ?: copy_untraced(&box, stream, timing);
}

static struct box line(char *to, enum memory_type to_type, char *from, enum memory_type from_type,
                       size_t bytes)
{
    return (struct box){{to, to_type, bytes, bytes}, {from, from_type, bytes, bytes}, bytes, 1, 1};
}

static struct side side_3d(const struct side_3d *side)
{
    char *start = side->type == MEMORY_HOST ? side->host : side->device;
    size_t offset = (side->z * side->height + side->y) * side->pitch + side->x;
    return (struct side){start ? start + offset : NULL, side->type, side->pitch, side->pitch * side->height};
}

static struct side side_2d(const struct side_2d *side)
{
    struct side_3d flat = {side->x,    side->y,      .type = side->type,
                           side->host, side->device, .pitch = side->pitch};
    return side_3d(&flat);
}

static int copy_2d(const struct copy_2d *p, void *stream, enum timing timing)
{
    if (!p)
        return sim_trace_copy(0) ?: CU_INVALID_VALUE;
    return copy((struct box){side_2d(&p->to), side_2d(&p->from), p->width, p->height, 1}, stream, timing);
}

static int copy_3d(const struct copy_3d *p, void *stream, enum timing timing)
{
    if (!p)
        return sim_trace_copy(0) ?: CU_INVALID_VALUE;
    return copy((struct box){side_3d(&p->to), side_3d(&p->from), p->width, p->height, p->depth}, stream,
                timing);
}

/* A batch may not be empty or use the legacy stream. */
static int begin_batch(size_t bytes, bool has_lists, size_t *failed, struct stream *stream)
{
    if (failed)
        *failed = SIZE_MAX;
    return sim_trace_copy(bytes) ?: find_stream(stream, &stream) ?: has_lists && stream->kind != STREAM_LEGACY ? 0 : CU_INVALID_VALUE;
}

static int copy_in_batch(struct box box, size_t index, size_t *failed, void *stream)
{
    int status = copy_untraced(&box, stream, ASYNCHRONOUS);
    if (failed && status)
        *failed = index;
    return status;
}

static int copy_batch(char **to, char **from, const size_t *sizes, size_t count, size_t *failed, void *stream)
{
    int status = begin_batch(total_size(sizes, count), to && from && sizes && count, failed, stream);
    for (size_t i = 0; i < count && !status; i++)
        status =
            copy_in_batch(line(to[i], MEMORY_UNIFIED, from[i], MEMORY_UNIFIED, sizes[i]), i, failed, stream);
    return status;
}

static struct side batch_side(const struct copy_3d_operation *operation, const struct batch_operand *operand)
{
    size_t pitch = operand->row_length ?: operation->width;
    return (struct side){operand->address, operand->type == OPERAND_POINTER ? MEMORY_UNIFIED : MEMORY_ARRAY,
                         pitch, pitch * (operand->layer_height ?: operation->height)};
}

static int copy_3d_batch(size_t count, const struct copy_3d_operation *operations, size_t *failed,
                         void *stream)
{
    int status = begin_batch(total_volume(operations, count), operations && count, failed, stream);
    for (size_t i = 0; i < count && !status; i++) {
        const struct copy_3d_operation *p = &operations[i];
        struct box box = {batch_side(p, &p->to), batch_side(p, &p->from), p->width, p->height, p->depth};
        status = copy_in_batch(box, i, failed, stream);
    }
    return status;
}

static char *reach_fill(const struct fill *fill)
{
    if (fill->count > SIZE_MAX / fill->element_size)
        return NULL;
    struct box box = {.to = {fill->address, .pitch = fill->pitch},
                      .width = fill->count * fill->element_size,
                      fill->height,
                      1};
    return reach_side(&box, &box.to);
}

static int run_fill(IGNORED struct context *context, void *payload)
{
    const struct fill *fill = payload;
    char *row = reach_fill(fill);
    if (!row)
        return CU_ILLEGAL_ADDRESS;
    size_t width = fill->count * fill->element_size;
    for (size_t y = 0; y < fill->height; y++, row += fill->pitch) {
        /* Zeroing memory that is already zero would give every page of a large pool real backing. */
        if (!fill->value && !row[0] && !memcmp(row, row + 1, width - 1))
            continue;
        memcpy(row, &fill->value, fill->element_size);
        for (size_t done = fill->element_size; done < width; done *= 2)
            memcpy(row + done, row, done < width - done ? done : width - done);
    }
    return 0;
}

static int fill(struct fill fill, struct stream *stream)
{
    int status = use_stream(stream, &stream);
    if (status || !fill.count || !fill.height)
        return status;
    if (!reach_fill(&fill) || (uintptr_t)fill.address % fill.element_size)
        return CU_INVALID_VALUE;
    return submit(stream, work_new(run_fill, &fill, sizeof fill));
}

#define LINEAR_COPY(name, version, to_type, from_type)                                          \
    COPY_ENTRY(name##version, _ptds, (char *to, char *from, size_t bytes),                      \
               copy(line(to, to_type, from, from_type, bytes), NULL, SYNCHRONOUS));             \
    COPY_ENTRY(name##Async##version, _ptsz, (char *to, char *from, size_t bytes, void *stream), \
               copy(line(to, to_type, from, from_type, bytes), stream, ASYNCHRONOUS))
LINEAR_COPY(cuMemcpy, , MEMORY_UNIFIED, MEMORY_UNIFIED);
LINEAR_COPY(cuMemcpyHtoD, _v2, MEMORY_DEVICE, MEMORY_HOST);
LINEAR_COPY(cuMemcpyDtoH, _v2, MEMORY_HOST, MEMORY_DEVICE);
LINEAR_COPY(cuMemcpyDtoD, _v2, MEMORY_DEVICE, MEMORY_DEVICE);

#define PEER char *to, IGNORED void *to_context, char *from, IGNORED void *from_context, size_t bytes
COPY_ENTRY(cuMemcpyPeer, _ptds, (PEER),
           copy(line(to, MEMORY_DEVICE, from, MEMORY_DEVICE, bytes), NULL, SYNCHRONOUS));
COPY_ENTRY(cuMemcpyPeerAsync, _ptsz, (PEER, void *stream),
           copy(line(to, MEMORY_DEVICE, from, MEMORY_DEVICE, bytes), stream, ASYNCHRONOUS));
COPY_ENTRY(cuMemcpy2D_v2, _ptds, (void *p), copy_2d(p, NULL, SYNCHRONOUS));
COPY_ENTRY(cuMemcpy2DUnaligned_v2, _ptds, (void *p), copy_2d(p, NULL, SYNCHRONOUS));
COPY_ENTRY(cuMemcpy2DAsync_v2, _ptsz, (void *p, void *stream), copy_2d(p, stream, ASYNCHRONOUS));
COPY_ENTRY(cuMemcpy3D_v2, _ptds, (void *p), copy_3d(p, NULL, SYNCHRONOUS));
COPY_ENTRY(cuMemcpy3DAsync_v2, _ptsz, (void *p, void *stream), copy_3d(p, stream, ASYNCHRONOUS));
COPY_ENTRY(cuMemcpy3DPeer, _ptds, (void *p), copy_3d(p, NULL, SYNCHRONOUS));
COPY_ENTRY(cuMemcpy3DPeerAsync, _ptsz, (void *p, void *stream), copy_3d(p, stream, ASYNCHRONOUS));

#define BATCH                                                                                          \
    char **to, char **from, size_t *sizes, size_t count, IGNORED void *hints, IGNORED size_t *indices, \
        IGNORED size_t hint_count
COPY_ENTRY(cuMemcpyBatchAsync, _ptsz, (BATCH, size_t *failed, void *stream),
           copy_batch(to, from, sizes, count, failed, stream));
COPY_ENTRY(cuMemcpyBatchAsync_v2, _ptsz, (BATCH, void *stream),
           copy_batch(to, from, sizes, count, NULL, stream));
COPY_ENTRY(cuMemcpy3DBatchAsync, _ptsz,
           (size_t count, void *list, size_t *failed, IGNORED uint64_t flags, void *stream),
           copy_3d_batch(count, list, failed, stream));
COPY_ENTRY(cuMemcpy3DBatchAsync_v2, _ptsz, (size_t count, void *list, IGNORED uint64_t flags, void *stream),
           copy_3d_batch(count, list, NULL, stream));

#define MEMSET(bits)                                                                                        \
    STREAM_ENTRY(cuMemsetD##bits##_v2, _ptds, (char *to, uint##bits##_t value, size_t count),               \
                 fill((struct fill){to, 0, count, 1, sizeof value, value}, NULL));                          \
    STREAM_ENTRY(cuMemsetD##bits##Async, _ptsz,                                                             \
                 (char *to, uint##bits##_t value, size_t count, void *stream),                              \
                 fill((struct fill){to, 0, count, 1, sizeof value, value}, stream));                        \
    STREAM_ENTRY(cuMemsetD2D##bits##_v2, _ptds,                                                             \
                 (char *to, size_t pitch, uint##bits##_t value, size_t count, size_t height),               \
                 fill((struct fill){to, pitch, count, height, sizeof value, value}, NULL));                 \
    STREAM_ENTRY(cuMemsetD2D##bits##Async, _ptsz,                                                           \
                 (char *to, size_t pitch, uint##bits##_t value, size_t count, size_t height, void *stream), \
                 fill((struct fill){to, pitch, count, height, sizeof value, value}, stream))
MEMSET(8);
MEMSET(16);
MEMSET(32);
