/* Copies whose arguments lie in a struct or in arrays. The variant is the kind, unless the struct gives it.
 */
#include "record/hash.h"
#include "record/vendor/abi/copies.h"
#include "record/vendor/abi/cuda.h"
#include "shim/hooks/readable.h"
#include "shim/hooks/vendor_enums.h"

/* A count beyond this is a mistake, and the arrays are not as long. */
#define BATCH_LIMIT (1 << 20)

struct transfer {
    struct copy copy;
    uint64_t source, destination; /* with their offsets applied; 0 for an array */
    const char *unmodelled;
};

static const void *argument(const struct event *event, enum role role, size_t size, struct transfer *transfer)
{
    const void *readable = event_readable(event, role, size);
    if (!readable)
        transfer->unmodelled = "unreadable-arguments";
    return readable;
}

static uint64_t offset_address(uint64_t base, struct triple position, uint64_t pitch, uint64_t rows)
{
    return base ? base + (position.z * rows + position.y) * pitch + position.x : 0;
}

static void set_extent(struct copy *copy, struct triple extent)
{
    copy->width = (int64_t)extent.x;
    copy->height = (int64_t)extent.y;
    copy->depth = (int64_t)extent.z;
    if (extent.z <= 1)
        copy->source_rows = copy->destination_rows = 0;
}

static uint64_t driver_base(const struct driver_memory *memory, struct transfer *transfer)
{
    if (memory->type == CU_MEMORYTYPE_HOST)
        return memory->host;
    if (memory->type == CU_MEMORYTYPE_DEVICE || memory->type == CU_MEMORYTYPE_UNIFIED)
        return memory->device;
    transfer->unmodelled = memory->type == CU_MEMORYTYPE_ARRAY ? "cuda-array" : "unknown-memory-type";
    return 0;
}

static enum copy_kind driver_kind(const struct driver_memory *from, const struct driver_memory *to)
{
    if (from->type == CU_MEMORYTYPE_UNIFIED || to->type == CU_MEMORYTYPE_UNIFIED)
        return COPY_INFERRED;
    if (from->type == CU_MEMORYTYPE_HOST)
        return to->type == CU_MEMORYTYPE_HOST ? COPY_H2H : COPY_H2D;
    return to->type == CU_MEMORYTYPE_HOST ? COPY_D2H : COPY_D2D;
}

static void read_driver_sides(const struct driver_side_3d *from, const struct driver_side_3d *to,
                              struct transfer *transfer)
{
    struct copy *copy = &transfer->copy;
    enum copy_kind kind = driver_kind(&from->memory, &to->memory);
    copy->kind = kind == COPY_D2D && copy->kind == COPY_PEER ? COPY_PEER : kind;
    copy->source_pitch = (int64_t)from->pitch;
    copy->source_rows = (int64_t)from->rows;
    copy->destination_pitch = (int64_t)to->pitch;
    copy->destination_rows = (int64_t)to->rows;
    transfer->source =
        offset_address(driver_base(&from->memory, transfer), from->position, from->pitch, from->rows);
    transfer->destination =
        offset_address(driver_base(&to->memory, transfer), to->position, to->pitch, to->rows);
}

static struct driver_side_3d widen(const struct driver_side_2d *side)
{
    return (struct driver_side_3d){
        .position = {side->x, side->y, 0}, .memory = side->memory, .pitch = side->pitch};
}

static void read_driver_2d(const struct event *event, struct transfer *transfer)
{
    const struct driver_copy_2d *parameters = argument(event, ROLE_PARAMETERS, sizeof *parameters, transfer);
    if (!parameters)
        return;
    struct driver_side_3d from = widen(&parameters->source), to = widen(&parameters->destination);
    read_driver_sides(&from, &to, transfer);
    set_extent(&transfer->copy, (struct triple){parameters->width, parameters->height, 1});
}

static void read_driver_3d(const struct event *event, struct transfer *transfer)
{
    const struct driver_copy_3d *parameters = argument(event, ROLE_PARAMETERS, sizeof *parameters, transfer);
    if (!parameters)
        return;
    read_driver_sides(&parameters->source, &parameters->destination, transfer);
    set_extent(&transfer->copy, parameters->extent);
}

static void read_runtime_sides(const struct runtime_side *from, const struct runtime_side *to,
                               struct transfer *transfer)
{
    struct copy *copy = &transfer->copy;
    copy->source_pitch = (int64_t)from->pitch;
    copy->source_rows = (int64_t)from->rows;
    copy->destination_pitch = (int64_t)to->pitch;
    copy->destination_rows = (int64_t)to->rows;
    transfer->source = offset_address(from->pointer, from->position, from->pitch, from->rows);
    transfer->destination = offset_address(to->pointer, to->position, to->pitch, to->rows);
    /* The width then counts the array's elements, whose size we do not know. */
    if (from->array || to->array)
        transfer->unmodelled = "cuda-array";
}

static void read_runtime_3d(const struct event *event, struct transfer *transfer)
{
    const struct runtime_copy_3d *parameters = argument(event, ROLE_PARAMETERS, sizeof *parameters, transfer);
    if (!parameters)
        return;
    transfer->copy.kind = copy_kind_from_cuda(parameters->kind);
    read_runtime_sides(&parameters->source, &parameters->destination, transfer);
    set_extent(&transfer->copy, parameters->extent);
}

static void read_runtime_peer(const struct event *event, struct transfer *transfer)
{
    const struct runtime_copy_peer *parameters =
        argument(event, ROLE_PARAMETERS, sizeof *parameters, transfer);
    if (!parameters)
        return;
    read_runtime_sides(&parameters->source, &parameters->destination, transfer);
    set_extent(&transfer->copy, parameters->extent);
}

static bool read_count(const struct event *event, struct transfer *transfer)
{
    uint64_t count = event_word(event, ROLE_COUNT_IN);
    transfer->copy.count = (int64_t)count;
    if (count > BATCH_LIMIT)
        transfer->unmodelled = "unreadable-arguments";
    return count && count <= BATCH_LIMIT;
}

/* The operands are those of the first copy. */
static void read_batch(const struct event *event, struct transfer *transfer)
{
    if (!read_count(event, transfer))
        return;
    const uint64_t *sources = argument(event, ROLE_SOURCES, sizeof *sources, transfer);
    const uint64_t *destinations = argument(event, ROLE_DESTINATIONS, sizeof *destinations, transfer);
    const uint64_t *sizes = argument(event, ROLE_SIZES, transfer->copy.count * sizeof *sizes, transfer);
    if (!sources || !destinations || !sizes)
        return;
    transfer->source = sources[0];
    transfer->destination = destinations[0];
    for (int64_t i = 0; i < transfer->copy.count; i++)
        transfer->copy.width = saturated_sum(transfer->copy.width, clamp_to_int64(sizes[i]));
}

static void read_batch_3d(const struct event *event, struct transfer *transfer)
{
    transfer->unmodelled = "batch-of-3d-copies";
    if (!read_count(event, transfer))
        return;
    const struct batched_copy_3d *copies =
        argument(event, ROLE_PARAMETERS, transfer->copy.count * sizeof *copies, transfer);
    if (!copies)
        return;
    for (int64_t i = 0; i < transfer->copy.count; i++) {
        struct copy one = {0};
        set_extent(&one, copies[i].extent);
        transfer->copy.width = saturated_sum(transfer->copy.width, copy_bytes(&one));
    }
}

typedef void transfer_reader(const struct event *event, struct transfer *transfer);

static struct transfer read_transfer(const struct event *event, transfer_reader *read)
{
    struct transfer transfer = {
        .copy = {.kind = event->site->function->variant, .height = 1, .depth = 1, .count = 1}};
    read(event, &transfer);
    return transfer;
}

static uint64_t identify(struct event *event, transfer_reader *read)
{
    struct transfer transfer = read_transfer(event, read);
    event->operands[OPERAND_A] = transfer.source;
    event->operands[OPERAND_B] = transfer.destination;
    return hash_bytes((uintptr_t)transfer.unmodelled, &transfer.copy, sizeof transfer.copy);
}

static void describe(const struct event *event, struct call *call, transfer_reader *read)
{
    struct transfer transfer = read_transfer(event, read);
    call_init(call, CALL_COPY);
    call->copy = transfer.copy;
    if (transfer.unmodelled)
        mark_unmodelled(call, transfer.unmodelled);
}

#define COPY_HANDLER(name)                                                    \
    static uint64_t identify_##name(struct event *event)                      \
    {                                                                         \
        return identify(event, read_##name);                                  \
    }                                                                         \
    static void describe_##name(const struct event *event, struct call *call) \
    {                                                                         \
        describe(event, call, read_##name);                                   \
    }                                                                         \
    const struct handler copy_##name##_handler = {.identify = identify_##name, .describe = describe_##name}

COPY_HANDLER(driver_2d);
COPY_HANDLER(driver_3d);
COPY_HANDLER(runtime_3d);
COPY_HANDLER(runtime_peer);
COPY_HANDLER(batch);
COPY_HANDLER(batch_3d);
