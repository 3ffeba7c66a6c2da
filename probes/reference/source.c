#include "probes/reference/source.h"

#include <stdlib.h>
#include <sys/param.h>

#include "record/hash.h"

/* A round trip costs as much as moving 100 KB, so pages are large unless most of each would be wasted. */
#define LARGE_PAGE ((uint64_t)256 << 10)
#define SMALL_PAGE ((uint64_t)16 << 10)
#define WIDEST_BRIDGE ((uint64_t)32 << 10)
/* Enough that the matrices of a chunk may come in any order. */
#define LEAST_CACHE ((uint64_t)16 << 20)
#define LEAST_PAGES 8
/* A misaligned element may begin in one page and end in the next. */
#define OVERHANG 16

struct range {
    uint64_t start, end;
};

struct source {
    struct reference_run *run;
    struct placement placement;
    uint64_t element_size;
    uint64_t span_bytes;

    int64_t first_batch, batch_count;
    uint64_t matrices[SOURCE_CHUNK];

    /* What may be read: the located matrices, sorted and merged. */
    struct range regions[SOURCE_CHUNK];
    int64_t region_count;
    bool may_bridge, has_bridges;

    /* A direct-mapped cache. */
    uint64_t page_size, page_count;
    struct range *pages;
    unsigned char *bytes;
    uint64_t recent_page;
};

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return MIN(a, b);
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return MAX(a, b);
}

static bool allocate_cache(struct source *source, int64_t pitch, size_t memory_limit)
{
    uint64_t capacity = smaller(memory_limit, larger(source->span_bytes + 4 * LARGE_PAGE, LEAST_CACHE));
    bool is_sparse = source->span_bytes > capacity && (uint64_t)pitch >= LARGE_PAGE / source->element_size;
    source->page_size = is_sparse ? SMALL_PAGE : LARGE_PAGE;
    while (source->page_size * LEAST_PAGES > capacity)
        source->page_size /= 2;
    /* Odd, so that lines a power of two apart do not all meet in one slot. */
    source->page_count = (capacity / (source->page_size + OVERHANG + sizeof(struct range)) - 1) | 1;
    source->pages = calloc(source->page_count, sizeof *source->pages);
    source->bytes = malloc(source->page_count * (source->page_size + OVERHANG));
    return source->pages && source->bytes;
}

struct source *source_open(struct reference_run *run, const struct placement *placement, int64_t pitch,
                           size_t memory_limit)
{
    struct source *source = calloc(1, sizeof *source);
    if (!source)
        return NULL;
    source->run = run;
    source->placement = *placement;
    source->element_size = type_size(placement->type);
    source->span_bytes = placement->span * source->element_size;
    source->may_bridge = true;
    if (run->request->reader && !allocate_cache(source, pitch, memory_limit)) {
        source_close(source);
        return NULL;
    }
    return source;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    free(source->pages);
    free(source->bytes);
    free(source);
}

static int compare_starts(const void *first, const void *second)
{
    const struct range *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

static void merge_regions(struct source *source)
{
    struct range *regions = source->regions;
    bool is_sorted = true;
    for (int64_t i = 0; i < source->batch_count; i++) {
        regions[i] = (struct range){source->matrices[i], source->matrices[i] + source->span_bytes};
        is_sorted &= !i || regions[i - 1].start <= regions[i].start;
    }
    if (!is_sorted)
        qsort(regions, source->batch_count, sizeof *regions, compare_starts);

    int64_t last = 0;
    source->has_bridges = false;
    for (int64_t i = 1; i < source->batch_count; i++) {
        uint64_t gap = regions[i].start > regions[last].end ? regions[i].start - regions[last].end : 0;
        if (gap > (source->may_bridge ? WIDEST_BRIDGE : 0)) {
            regions[++last] = regions[i];
        } else {
            regions[last].end = regions[i].end;
            source->has_bridges |= gap > 0;
        }
    }
    source->region_count = last + 1;
}

static bool read_pointers(struct source *source)
{
    struct reference_run *run = source->run;
    enum operand operand = source->placement.operand;
    uint64_t address = run->request->addresses[operand] + source->first_batch * sizeof(uint64_t);
    if (reference_read(run, SPACE_DEVICE, address, source->matrices, source->batch_count * sizeof(uint64_t)))
        return true;
    return reference_conclude(run, REFERENCE_UNREADABLE, operand,
                              "the array of pointers to %s could not be read; it must be in device memory",
                              call_operand_name(run->call, operand));
}

bool source_locate(struct source *source, int64_t first_batch, int64_t count)
{
    const struct placement *placement = &source->placement;
    const struct reference_request *request = source->run->request;
    source->first_batch = first_batch;
    source->batch_count = count;

    uint64_t base = request->reader ? request->addresses[placement->operand] : 0;
    uint64_t stride =
        placement->through_pointers ? source->span_bytes : placement->stride * source->element_size;
    for (int64_t i = 0; i < count; i++)
        source->matrices[i] = base + (first_batch + i) * stride;
    if (!request->reader)
        return true;
    if (placement->through_pointers && !read_pointers(source))
        return false;
    for (int64_t i = 0; i < count; i++)
        if (source->matrices[i] > UINT64_MAX - source->span_bytes)
            return reference_unreadable(source->run, placement->operand, source->matrices[i],
                                        source->span_bytes);
    merge_regions(source);
    return true;
}

static struct range page_around(const struct source *source, uint64_t address)
{
    int64_t low = 0;
    for (int64_t high = source->region_count; high - low > 1;) {
        int64_t middle = (low + high) / 2;
        if (source->regions[middle].start <= address)
            low = middle;
        else
            high = middle;
    }
    struct range region = source->regions[low];
    uint64_t boundary = address & ~(source->page_size - 1);
    return (struct range){larger(region.start, boundary),
                          boundary + smaller(region.end - boundary, source->page_size + OVERHANG)};
}

static unsigned char *page_bytes(const struct source *source, uint64_t slot)
{
    return source->bytes + slot * (source->page_size + OVERHANG);
}

static bool read_page(struct source *source, uint64_t slot, uint64_t address)
{
    struct range page = page_around(source, address);
    source->pages[slot] = page;
    return reference_read(source->run, SPACE_DEVICE, page.start, page_bytes(source, slot),
                          page.end - page.start);
}

static bool fetch_page(struct source *source, uint64_t slot, uint64_t address)
{
    if (reference_is_late(source->run))
        return false;
    if (read_page(source, slot, address))
        return true;
    /* The gaps between matrices are not the call's, and need not be mapped. */
    if (source->has_bridges) {
        source->may_bridge = false;
        merge_regions(source);
        if (read_page(source, slot, address))
            return true;
    }
    struct range page = source->pages[slot];
    return reference_unreadable(source->run, source->placement.operand, page.start, page.end - page.start);
}

static bool page_holds(const struct source *source, uint64_t slot, uint64_t address)
{
    return address >= source->pages[slot].start && address + source->element_size <= source->pages[slot].end;
}

static bool turn_to_page(struct source *source, uint64_t address)
{
    if (page_holds(source, source->recent_page, address))
        return true;
    uint64_t slot = address / source->page_size % source->page_count;
    source->recent_page = slot;
    return page_holds(source, slot, address) || fetch_page(source, slot, address);
}

static int64_t elements_in_page(const struct source *source, uint64_t address, int64_t byte_step,
                                int64_t wanted)
{
    struct range page = source->pages[source->recent_page];
    uint64_t room = byte_step < 0 ? address - page.start : page.end - source->element_size - address;
    uint64_t distance = saturated_abs(byte_step);
    return (wanted - 1) * distance <= room ? wanted : (int64_t)(room / distance + 1);
}

uint64_t source_address(const struct source *source, int64_t batch, int64_t offset)
{
    return source->matrices[batch - source->first_batch] + offset * source->element_size;
}

bool source_load(struct source *source, int64_t batch, int64_t offset, int64_t step, struct destination to)
{
    const struct reference_request *request = source->run->request;
    int64_t type = source->placement.type;
    uint64_t address = source_address(source, batch, offset);
    int64_t byte_step = to.count > 1 ? step * (int64_t)source->element_size : 0;
    if (!request->reader) {
        numbers_generate(type, hash_mix(request->seed, source->placement.operand), address, byte_step, to);
        return true;
    }
    for (int64_t done = 0; done < to.count;) {
        if (!turn_to_page(source, address))
            return false;
        uint64_t slot = source->recent_page;
        struct destination part = {to.values + done * to.step * (type_is_complex(type) ? 2 : 1),
                                   elements_in_page(source, address, byte_step, to.count - done), to.step};
        numbers_decode(type, page_bytes(source, slot) + (address - source->pages[slot].start), byte_step,
                       part);
        done += part.count;
        address += (uint64_t)part.count * byte_step;
    }
    return true;
}
