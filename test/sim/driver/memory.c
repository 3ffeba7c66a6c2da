/* Device, managed, pinned and registered memory, and the questions that can be asked about a pointer. */
#include "driver/driver.h"

#include <string.h>
#include <sys/mman.h>

enum { ALLOCATION_ALIGNMENT = 512, PITCH_ALIGNMENT = 512, ACCESS_READ_WRITE = 3 };

int allocate_on_device(struct context *context, int device, char **address, size_t size)
{
    if (!address || !size)
        return CU_INVALID_VALUE;
    if (!sim_ledger_charge(gpu_of(device), size))
        return CU_OUT_OF_MEMORY;
    struct region wanted = {.size = size, .kind = REGION_DEVICE, .context = context, .device = device};
    const struct region *region = region_add(wanted, ALLOCATION_ALIGNMENT);
    if (!region) {
        sim_ledger_refund(gpu_of(device), size);
        return CU_OUT_OF_MEMORY;
    }
    *address = region->start;
    return 0;
}

void release_region(struct region *region)
{
    if (region->kind == REGION_DEVICE && !region->is_imported)
        sim_ledger_refund(gpu_of(region->device), region->size);
    if (region->kind == REGION_MANAGED || region->kind == REGION_PINNED)
        munmap(region->start, region->size);
    region_remove(region);
}

static int may_allocate(void)
{
    return need_healthy_context() ?: refuse_unsafe_call();
}

static int allocate(char **address, size_t size)
{
    return may_allocate() ?: allocate_on_device(current_context(), current_context()->device, address, size);
}

static int allocate_pitched(char **address, size_t *pitch, size_t width, size_t height)
{
    size_t size;
    if (__builtin_mul_overflow(round_up(width, PITCH_ALIGNMENT), height, &size))
        return CU_OUT_OF_MEMORY;
    return STORE(pitch, round_up(width, PITCH_ALIGNMENT)) ?: allocate(address, size);
}

static int add_host_region(char *start, size_t size, enum region_kind kind)
{
    struct context *context = current_context();
    region_add(
        (struct region){
            .start = start, .size = size, .kind = kind, .context = context, .device = context->device},
        0);
    return 0;
}

static int allocate_on_host(char **address, size_t size, enum region_kind kind)
{
    int status = may_allocate() ?: STORE(address, NULL);
    if (status || !size)
        return status;
    char *start =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return CU_OUT_OF_MEMORY;
    *address = start;
    return add_host_region(start, size, kind);
}

static int register_on_host(char *start, size_t size)
{
    if (!start || !size || is_device_address(start))
        return CU_INVALID_VALUE;
    return region_overlapping(start, size) ? CU_ALREADY_REGISTERED
                                           : add_host_region(start, size, REGION_REGISTERED);
}

/* Freeing waits for the device, so queued work never sees its memory vanish. KINDS is a bit mask. */
static int release(char *address, unsigned kinds, int refusal)
{
    int status = may_allocate() ?: address ? run_context(current_context()) : 0;
    if (status || !address)
        return status;
    struct region *region = region_at(address);
    if (!region || region->start != address || region->is_imported || !(kinds & (1U << region->kind)))
        return refusal;
    release_region(region);
    return 0;
}

static int get_info(size_t *free_bytes, size_t *total_bytes)
{
    if (free_bytes)
        *free_bytes = sim_ledger_free(gpu_of(current_context()->device));
    if (total_bytes)
        *total_bytes = sim_settings.memory;
    return 0;
}

/* An allocation, or one mapped chunk of a reservation. Its size is 0 if nothing is mapped there. */
static struct chunk mapping_at(const char *address)
{
    const struct region *region = region_at(address);
    if (region && region->kind != REGION_RESERVED)
        return (struct chunk){.start = region->start, .size = region->size};
    const struct chunk *chunk = region ? chunk_at(region, address) : NULL;
    return chunk ? *chunk : (struct chunk){0};
}

static int get_range(char **start, size_t *size, const char *address)
{
    struct chunk mapping = mapping_at(address);
    if (!mapping.size)
        return CU_NOT_FOUND;
    if (start)
        *start = mapping.start;
    if (size)
        *size = mapping.size;
    return 0;
}

static bool is_on_host(const struct region *region)
{
    return region && (region->kind == REGION_PINNED || region->kind == REGION_REGISTERED);
}

/* An unknown pointer reads as zeros. */
static int get_attribute(void *answer, enum pointer_attribute attribute, const char *address)
{
    static const struct region nothing;
    const struct region *region = region_at(address) ?: &nothing;
    struct chunk mapping = mapping_at(address);
    bool mapped = mapping.size != 0, managed = region->kind == REGION_MANAGED;
    bool is_accessible = mapped && (!current_context() || reach_for_kernel(current_context(), address, 1));
    const struct {
        size_t size;
        uint64_t value;
    } values[] = {
        [POINTER_CONTEXT] = {8, region->pool ? 0 : (uintptr_t)region->context},
        [POINTER_MEMORY_TYPE] = {4, mapped ? (is_on_host(region) ? MEMORY_HOST : MEMORY_DEVICE) : 0},
        [POINTER_DEVICE_POINTER] = {8, mapped ? (uintptr_t)address : 0},
        [POINTER_HOST_POINTER] = {8, is_on_host(region) || managed ? (uintptr_t)address : 0},
        [POINTER_SYNC_MEMOPS] = {4, 0},
        [POINTER_BUFFER_ID] = {8, region->id},
        [POINTER_IS_MANAGED] = {4, managed},
        [POINTER_DEVICE] = {4, region->device},
        [POINTER_RANGE_START] = {8, (uintptr_t)region->start},
        [POINTER_RANGE_SIZE] = {8, region->size},
        [POINTER_MAPPED] = {4, mapped},
        [POINTER_ACCESS_FLAGS] = {4, is_accessible ? ACCESS_READ_WRITE : 0},
        [POINTER_POOL] = {8, (uintptr_t)region->pool},
        [POINTER_MAPPING_SIZE] = {8, mapping.size},
        [POINTER_MAPPING_START] = {8, (uintptr_t)mapping.start},
    };
    if (!answer || attribute >= COUNT(values) || !values[attribute].size)
        return CU_INVALID_VALUE;
    memcpy(answer, &values[attribute].value, values[attribute].size);
    return 0;
}

static int get_attributes(unsigned count, const int *attributes, void **answers, const char *address)
{
    int status = attributes && answers ? 0 : CU_INVALID_VALUE;
    for (unsigned i = 0; i < count && !status; i++)
        status = get_attribute(answers[i], attributes[i], address);
    return status;
}

ENTRY(cuMemAlloc_v2, (char **address, size_t size), allocate(address, size));
ENTRY(cuMemAllocPitch_v2, (char **address, size_t *pitch, size_t width, size_t height),
      allocate_pitched(address, pitch, width, height));
ENTRY(cuMemAllocManaged, (char **address, size_t size), allocate_on_host(address, size, REGION_MANAGED));
ENTRY(cuMemAllocHost_v2, (char **address, size_t size), allocate_on_host(address, size, REGION_PINNED));
ENTRY(cuMemHostAlloc, (char **address, size_t size), allocate_on_host(address, size, REGION_PINNED));
ENTRY(cuMemHostRegister_v2, (char *address, size_t size), may_allocate() ?: register_on_host(address, size));
ENTRY(cuMemFree_v2, (char *address),
      release(address, 1U << REGION_DEVICE | 1U << REGION_MANAGED, CU_INVALID_VALUE));
ENTRY(cuMemFreeHost, (char *address), release(address, 1U << REGION_PINNED, CU_INVALID_VALUE));
ENTRY(cuMemHostUnregister, (char *address), release(address, 1U << REGION_REGISTERED, CU_NOT_REGISTERED));
ENTRY(cuMemHostGetDevicePointer_v2, (char **address, char *host),
      need_context()
          ?: is_on_host(region_at(host)) ? STORE(address, host)
                                         : CU_INVALID_VALUE);
ENTRY(cuMemGetInfo_v2, (size_t * free_bytes, size_t *total_bytes),
      need_healthy_context() ?: get_info(free_bytes, total_bytes));
ENTRY(cuMemGetAddressRange_v2, (char **start, size_t *size, char *address),
      need_context() ?: get_range(start, size, address));
ENTRY(cuPointerGetAttribute, (void *answer, int attribute, char *address),
      need_driver()
          ?: region_at(address) ? get_attribute(answer, attribute, address)
                                : CU_INVALID_VALUE);
ENTRY(cuPointerGetAttributes, (unsigned count, int *attributes, void **answers, char *address),
      need_driver() ?: get_attributes(count, attributes, answers, address));
