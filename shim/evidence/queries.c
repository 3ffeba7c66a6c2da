#include "shim/evidence/queries.h"

#include "record/clock.h"
#include "record/log/facts.h"
#include "record/vendor/status.h"
#include "record/vendor/uuid.h"
#include "shim/host/io.h"

#define CHUNK_WALK_LIMIT 65536

/* Once abandoned, the thread asks nothing more: the job may have begun a capture. */
static bool may_ask(struct queries *queries, const char *name, bool exists)
{
    if (!exists || __atomic_load_n(&queries->abandoned, __ATOMIC_ACQUIRE))
        return false;
    __atomic_store_n(&queries->asking, name, __ATOMIC_RELEASE);
    return true;
}

/* Any call may be the first to report a fault. */
static int note_health(struct queries *queries, int status)
{
    if (status_of_driver(status).meaning == MEANING_STICKY)
        queries->health = status;
    return status;
}

#define ASK(function, ...)                                             \
    (may_ask(queries, #function, queries->driver.function != NULL)     \
         ? note_health(queries, queries->driver.function(__VA_ARGS__)) \
         : CODE_NONE)

static bool is_dead(const struct queries *queries)
{
    return status_of_driver(queries->health).meaning == MEANING_STICKY;
}

static bool ask_driver(struct queries *queries)
{
    int version = 0, count = 0;
    int status = ASK(cuDriverGetVersion, &version);
    if (status == CODE_SUCCESS)
        fact_add(&queries->facts, FACT_DRIVER_CUDA, version);
    else if (status != CODE_NONE)
        fact_add(&queries->facts, FACT_DRIVER_CUDA_STATUS, status);
    if (ASK(cuDeviceGetCount, &count) != CODE_SUCCESS)
        return false;
    fact_add(&queries->facts, FACT_DEVICE_COUNT, count);
    return count > 0;
}

/* A thread that has only been handed a handle may have no context yet. One that exists is borrowed, but
 * none is ever made. */
static bool enter_context(struct queries *queries)
{
    unsigned flags;
    int active = 0;
    if (!queries->context &&
        ASK(cuDevicePrimaryCtxGetState, queries->device, &flags, &active) == CODE_SUCCESS && active)
        queries->retained_context =
            ASK(cuDevicePrimaryCtxRetain, &queries->context, queries->device) == CODE_SUCCESS;
    fact_add(&queries->facts, FACT_CONTEXT, queries->context != NULL);
    if (!queries->context || ASK(cuCtxSetCurrent, queries->context) != CODE_SUCCESS)
        return false;
    int mode = CU_STREAM_CAPTURE_MODE_RELAXED, device;
    (void)ASK(cuThreadExchangeStreamCaptureMode, &mode);
    if (ASK(cuCtxGetDevice, &device) == CODE_SUCCESS)
        queries->device = device;
    return true;
}

static void ask_uuid(struct queries *queries)
{
    unsigned char first[UUID_BYTES], second[UUID_BYTES];
    if (ASK(cuDeviceGetUuid, first, queries->device) != CODE_SUCCESS)
        return;
    bool has_second = ASK(cuDeviceGetUuid_v2, second, queries->device) == CODE_SUCCESS;
    struct gpu_uuids uuids = uuids_of(first, has_second ? second : NULL);
    fact_add_text(&queries->facts, FACT_GPU_UUID, uuids.gpu);
    if (uuids.slice[0])
        fact_add_text(&queries->facts, FACT_GPU_SLICE, uuids.slice);
}

static void ask_pci_address(struct queries *queries)
{
    int domain, bus, device;
    char buffer[32];
    struct text address = TEXT_OVER(buffer);
    if (ASK(cuDeviceGetAttribute, &domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, queries->device) !=
            CODE_SUCCESS ||
        ASK(cuDeviceGetAttribute, &bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, queries->device) != CODE_SUCCESS ||
        ASK(cuDeviceGetAttribute, &device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, queries->device) !=
            CODE_SUCCESS)
        return;
    text_printf(&address, "%04x:%02x:%02x", domain, bus, device);
    fact_add_text(&queries->facts, FACT_GPU_PCI, buffer);
}

static void ask_device(struct queries *queries)
{
    static const struct {
        int attribute;
        enum fact fact;
    } attributes[] = {
        {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, FACT_GPU_PAGEABLE_ACCESS},
        {CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, FACT_GPU_WATCHDOG},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, FACT_GPU_COMPUTE_MODE},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, FACT_GPU_SHARED_LIMIT},
    };
    char name[128] = "";
    int value, major, minor;
    size_t total;
    if (ASK(cuDeviceGetName, name, sizeof name - 1, queries->device) == CODE_SUCCESS)
        fact_add_text(&queries->facts, FACT_GPU_NAME, name);
    ask_uuid(queries);
    ask_pci_address(queries);
    if (ASK(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, queries->device) ==
            CODE_SUCCESS &&
        ASK(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, queries->device) ==
            CODE_SUCCESS)
        fact_add(&queries->facts, FACT_GPU_CAPABILITY, (int64_t)major * 10 + minor);
    if (ASK(cuDeviceTotalMem_v2, &total, queries->device) == CODE_SUCCESS)
        fact_add(&queries->facts, FACT_TOTAL_MEMORY, (int64_t)total);
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (ASK(cuDeviceGetAttribute, &value, attributes[i].attribute, queries->device) == CODE_SUCCESS)
            fact_add(&queries->facts, attributes[i].fact, value);
}

/* For a capture that began where we could not see it. Any error counts as one, short of a dead context. */
static bool is_capturing(struct queries *queries)
{
    int capture = 0;
    int status = ASK(cuStreamIsCapturing, queries->can_poll_stream ? queries->stream : NULL, &capture);
    bool capturing = capture || (status >= CODE_CAPTURE_FIRST && status <= CODE_CAPTURE_LAST);
    if (capturing)
        fact_add(&queries->facts, FACT_CAPTURES, 1);
    if (status == CODE_STREAM_CAPTURE_IMPLICIT && queries->can_poll_stream)
        fact_add(&queries->facts, FACT_CAPTURE_BARS_STREAM, true);
    return capturing;
}

static bool open_private_stream(struct queries *queries)
{
    if (!queries->private_stream &&
        ASK(cuStreamCreate, &queries->private_stream, CU_STREAM_NON_BLOCKING) != CODE_SUCCESS)
        queries->private_stream = NULL;
    return queries->private_stream != NULL;
}

/* Blocking on the stream could deadlock behind a collective, so it is polled. */
static void ask_health(struct queries *queries)
{
    if (!queries->can_poll_stream && !open_private_stream(queries))
        return;
    void *stream = queries->can_poll_stream ? queries->stream : queries->private_stream;
    int status;
    while ((status = ASK(cuStreamQuery, stream)) == CODE_NOT_READY && time_left(queries->poll_until))
        pause_for(MILLISECOND);
    if (!is_dead(queries))
        queries->health = status;
}

/* Mapped chunks that follow each other within one reservation are one buffer to the job. */
static void ask_extent(struct queries *queries, enum operand operand)
{
    uint64_t address = queries->addresses[operand], base = 0, reservation = 0;
    size_t size = 0, reserved = 0;
    if (ASK(cuMemGetAddressRange_v2, &base, &size, address) != CODE_SUCCESS)
        return;
    int attributes[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&reservation, &reserved};
    (void)ASK(cuPointerGetAttributes, COUNT_OF(attributes), attributes, values, address);

    uint64_t end = base + size, next_base;
    for (int steps = 0; (int64_t)(end - address) < queries->extents[operand] && end - reservation < reserved;
         steps++) {
        if (steps == CHUNK_WALK_LIMIT)
            return;
        if (ASK(cuMemGetAddressRange_v2, &next_base, &size, end) != CODE_SUCCESS)
            break;
        end = next_base + size;
    }
    if (__atomic_load_n(&queries->abandoned, __ATOMIC_ACQUIRE))
        return;
    fact_add_at(&queries->facts, FACT_OPERAND_BASE, operand, (int64_t)base);
    fact_add_at(&queries->facts, FACT_OPERAND_END, operand, (int64_t)end);
}

struct owner {
    unsigned type, managed;
    int device;
};

static bool ask_owner(struct queries *queries, uint64_t address, struct owner *owner)
{
    *owner = (struct owner){.device = -1};
    int attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *values[] = {&owner->type, &owner->managed, &owner->device};
    /* Drivers before 9.2 do not know the last one. */
    return ASK(cuPointerGetAttributes, COUNT_OF(attributes), attributes, values, address) == CODE_SUCCESS ||
           ASK(cuPointerGetAttributes, COUNT_OF(attributes) - 1, attributes, values, address) == CODE_SUCCESS;
}

static const char *memory_name(const struct owner *owner)
{
    if (owner->managed)
        return "managed";
    return owner->type == CU_MEMORYTYPE_HOST ? "pinned" : "device";
}

static void ask_operand(struct queries *queries, enum operand operand)
{
    struct owner owner;
    char byte;
    if (!queries->addresses[operand] || !ask_owner(queries, queries->addresses[operand], &owner))
        return;
    if (!owner.type) {
        bool readable = memory_read(&byte, queries->addresses[operand], 1);
        fact_add_text_at(&queries->facts, FACT_OPERAND_MEMORY, operand, readable ? "host" : "nothing");
        return;
    }
    fact_add_text_at(&queries->facts, FACT_OPERAND_MEMORY, operand, memory_name(&owner));
    if (owner.device >= 0)
        fact_add_at(&queries->facts, FACT_OPERAND_DEVICE, operand, owner.device);
    ask_extent(queries, operand);
}

static void ask_workspace(struct queries *queries)
{
    const struct workspace_query *query = &queries->workspace;
    int64_t needed = may_ask(queries, query->name, query->function != NULL) ? workspace_ask(query) : -1;
    if (needed >= 0)
        fact_add(&queries->facts, FACT_WORKSPACE_NEEDED, needed);
}

static void ask_context(struct queries *queries)
{
    size_t free_bytes, total;
    if (ASK(cuMemGetInfo_v2, &free_bytes, &total) == CODE_SUCCESS) {
        fact_add(&queries->facts, FACT_FREE_MEMORY, (int64_t)free_bytes);
        fact_add(&queries->facts, FACT_TOTAL_MEMORY, (int64_t)total);
    }
    ask_health(queries);
    if (queries->health != CODE_NONE)
        fact_add(&queries->facts, FACT_HEALTH, queries->health);
    if (!queries->can_poll_stream)
        fact_add(&queries->facts, FACT_OTHER_STREAM, true);
    for (enum operand operand = 0; queries->thorough && operand < OPERAND_COUNT; operand++)
        ask_operand(queries, operand);
    /* Work that is still running may yet write the operands. */
    queries->can_read = !is_dead(queries) && queries->health != CODE_NOT_READY;
    if (!is_dead(queries))
        ask_workspace(queries);
}

static void ask_log(struct queries *queries)
{
    size_t size = DRIVER_LOG_SIZE;
    char *log = queries->read_buffer;
    if (!queries->log_filter.thread || ASK(cuLogsDumpToMemory, NULL, log, &size, 0) != CODE_SUCCESS ||
        size > DRIVER_LOG_SIZE)
        return;
    log[size] = '\0';
    driver_log_quote(&queries->facts, log, &queries->log_filter);
}

void queries_rehearse(struct queries *queries)
{
    void *context;
    (void)ASK(cuCtxGetCurrent, &context);
}

void queries_gather(struct queries *queries)
{
    /* First, before our own questions add to it. */
    ask_log(queries);
    if (!ask_driver(queries))
        return;
    bool has_context = enter_context(queries);
    ask_device(queries);
    if (has_context && !is_capturing(queries))
        ask_context(queries);
    else if (is_dead(queries))
        fact_add(&queries->facts, FACT_HEALTH, queries->health);
}

/* The driver would take an unknown address for host memory, and might crash on it. */
void queries_read(struct queries *queries)
{
    struct owner first, last;
    uint64_t address = queries->read_address;
    size_t size = queries->read_size;
    queries->read_succeeded = false;
    if (!queries->can_read || !size || !ask_owner(queries, address, &first) || !first.type ||
        !ask_owner(queries, address + size - 1, &last) || !last.type)
        return;
    if (first.type == CU_MEMORYTYPE_HOST && !first.managed) {
        queries->read_succeeded = memory_read(queries->read_buffer, address, size);
        return;
    }
    queries->read_succeeded = open_private_stream(queries) &&
                              ASK(cuMemcpyDtoHAsync_v2, queries->read_buffer, address, size,
                                  queries->private_stream) == CODE_SUCCESS &&
                              ASK(cuStreamSynchronize, queries->private_stream) == CODE_SUCCESS;
}

void queries_clean_up(struct queries *queries)
{
    if (queries->private_stream)
        (void)ASK(cuStreamDestroy_v2, queries->private_stream);
    if (queries->context)
        (void)ASK(cuCtxSetCurrent, NULL);
    if (queries->retained_context)
        (void)ASK(cuDevicePrimaryCtxRelease, queries->device);
}
