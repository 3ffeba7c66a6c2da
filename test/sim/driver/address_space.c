/*
 * Every range that the driver knows. Device addresses lie in an arena that the host cannot touch; their
 * bytes lie at the same offset in a second arena, where a page costs nothing until it is written.
 */
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const int lazy = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

static char *arena, *backing, *cursor;
static size_t arena_size;
static struct region last_freed;
/* For each device, where the next small allocation goes, within the page that they are filling. */
static char *small_cursors[SIM_MAX_GPUS];

/* Sorted by address. */
static struct region **regions;
static size_t region_count, region_capacity;

static bool map_arenas(void)
{
    for (size_t size = (size_t)1 << 40; !arena && size >= 64 * MIB; size /= 2) {
        char *both = mmap(NULL, 2 * size, PROT_NONE, lazy, -1, 0);
        if (both == MAP_FAILED)
            continue;
        if (mprotect(both + size, size, PROT_READ | PROT_WRITE)) {
            munmap(both, 2 * size);
            continue;
        }
        madvise(both, 2 * size, MADV_DONTDUMP);
        arena = cursor = both;
        backing = both + size;
        arena_size = size;
    }
    return arena != NULL;
}

bool is_device_address(const void *address)
{
    return (uintptr_t)address - (uintptr_t)arena < arena_size;
}

char *backing_of(const char *address)
{
    return backing + (address - arena);
}

void backing_clear(const char *address, size_t size)
{
    if ((uintptr_t)address % (size_t)getpagesize() || size % (size_t)getpagesize()) {
        memset(backing_of(address), 0, size);
        return;
    }
    if (mmap(backing_of(address), size, PROT_READ | PROT_WRITE, lazy | MAP_FIXED, -1, 0) == MAP_FAILED)
        abort();
    madvise(backing_of(address), size, MADV_DONTDUMP);
}

/* The index of the first region that ends after ADDRESS. */
static size_t search(const char *address)
{
    size_t low = 0, high = region_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle]->start + regions[middle]->size <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct region *region_overlapping(const char *start, size_t size)
{
    size_t index = search(start);
    if (index == region_count)
        return NULL;
    struct region *region = regions[index];
    return region->start <= start || (size_t)(region->start - start) < size ? region : NULL;
}

struct region *region_at(const void *address)
{
    return region_overlapping(address, 1);
}

struct region *region_of_context(const struct context *context)
{
    for (size_t i = region_count; i--;)
        if (regions[i]->context == context)
            return regions[i];
    return NULL;
}

static char *page_of(const char *address)
{
    return (char *)address - (uintptr_t)address % GPU_PAGE;
}

/* Whole pages, and an unmapped one after them, so that a test can count on a long overrun to fault. */
static char *find_pages_from(char *start, size_t size, size_t alignment)
{
    size_t needed = round_up(size, GPU_PAGE) + GPU_PAGE;
    for (;;) {
        start += round_up((uintptr_t)start, alignment) - (uintptr_t)start;
        if (!is_device_address(start + needed))
            return NULL;
        const struct region *obstacle = region_overlapping(start, needed);
        if (!obstacle)
            return start;
        start = obstacle->start + obstacle->size + GPU_PAGE;
    }
}

static char *find_pages(size_t size, size_t alignment)
{
    alignment = alignment > GPU_PAGE ? alignment : GPU_PAGE;
    char *start = find_pages_from(cursor, size, alignment) ?: find_pages_from(arena, size, alignment);
    if (start)
        cursor = start + round_up(size, GPU_PAGE) + GPU_PAGE;
    return start;
}

static char *find_room_in_shared_page(int device, size_t size, size_t alignment)
{
    char *start = small_cursors[device];
    size = round_up(size, alignment);
    bool fits = page_of(start) != start && page_of(start + size - 1) == page_of(start);
    if (!fits || region_overlapping(start, size))
        start = find_pages(size, alignment);
    small_cursors[device] = start ? start + size : NULL;
    return start;
}

/* A freed address comes back at once for the same size, as on a GPU, and otherwise stays invalid for long. */
static char *find_room(const struct region *wanted, size_t alignment)
{
    if (!map_arenas() || wanted->size >= arena_size)
        return NULL;
    struct region freed = last_freed;
    last_freed.size = 0;
    if (wanted->kind != REGION_DEVICE)
        return find_pages(wanted->size, alignment);
    if (wanted->size == freed.size && wanted->device == freed.device)
        return freed.start;
    if (wanted->size <= GPU_PAGE / 2)
        return find_room_in_shared_page(wanted->device, wanted->size, alignment);
    return find_pages(wanted->size, alignment);
}

struct region *region_add(struct region region, size_t alignment)
{
    static uint64_t last_id;
    region.start = region.start ?: find_room(&region, alignment);
    if (!region.start)
        return NULL;
    if (region_count == region_capacity) {
        region_capacity = 2 * region_capacity + 64;
        regions = realloc(regions, region_capacity * sizeof(void *));
        if (!regions)
            abort();
    }
    region.id = ++last_id;
    size_t index = search(region.start);
    memmove(regions + index + 1, regions + index, (region_count++ - index) * sizeof(void *));
    regions[index] = memcpy(sim_allocate(sizeof region), &region, sizeof region);
    return regions[index];
}

void region_remove(struct region *region)
{
    size_t index = search(region->start);
    memmove(regions + index, regions + index + 1, (--region_count - index) * sizeof(void *));
    if (region->kind == REGION_DEVICE) {
        bool shares_a_page = region->size <= GPU_PAGE / 2;
        backing_clear(region->start, shares_a_page ? region->size : round_up(region->size, GPU_PAGE));
        last_freed = *region;
    }
    free(region);
}

struct chunk *chunk_at(const struct region *region, const char *address)
{
    struct chunk *chunk = region->chunks;
    while (chunk && (address < chunk->start || address >= chunk->start + chunk->size))
        chunk = chunk->next;
    return chunk;
}

static bool chunks_cover(const struct region *region, const char *address, size_t bytes, unsigned devices)
{
    for (const char *end = address + bytes; address < end;) {
        const struct chunk *chunk = chunk_at(region, address);
        if (!chunk || !(chunk->devices & devices))
            return false;
        address = chunk->start + chunk->size;
    }
    return true;
}

static bool is_mapped_on_host(const char *address, size_t bytes)
{
    size_t lead = (uintptr_t)address % (size_t)getpagesize();
    return msync((void *)(address - lead), lead + bytes, MS_ASYNC) == 0;
}

void *reach_for_copy(const void *address, size_t bytes)
{
    const struct region *region = region_at(address);
    if (!region || bytes > (size_t)(region->start + region->size - (const char *)address))
        return NULL;
    if (region->kind == REGION_RESERVED && !chunks_cover(region, address, bytes, ~0U))
        return NULL;
    return is_device_address(address) ? backing_of(address) : (void *)address;
}

static bool page_is_mapped(const struct context *context, const char *page)
{
    const struct region *region = region_overlapping(page, GPU_PAGE);
    unsigned own = 1U << context->device;
    if (region && region->kind == REGION_RESERVED)
        return chunks_cover(region, page, GPU_PAGE, own);
    return region && (own | context->peers) & (1U << region->device);
}

void *reach_for_kernel(const struct context *context, const void *address, size_t bytes)
{
    if (!is_device_address(address))
        return sim_settings.hmm && is_mapped_on_host(address, bytes) ? (void *)address
                                                                     : reach_for_copy(address, bytes);
    if (bytes > arena_size)
        return NULL;
    const char *page = page_of(address);
    do {
        if (!page_is_mapped(context, page))
            return NULL;
        page += GPU_PAGE;
    } while (page < (const char *)address + bytes);
    return backing_of(address);
}
