#include "shim/modes/keep.h"

#include <string.h>
#include <sys/mman.h>

#include "record/log/protocol.h"
#include "shim/host/io.h"
#include "shim/recorder/mapping.h"

#define KEEP_LIMIT ((uint64_t)64 << 20)

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static bool is_pointer_batch(const struct call *call)
{
    return call->kind == CALL_GEMM && call->gemm.batching == BATCHING_POINTERS;
}

static bool beta_may_matter(const struct check_order *order)
{
    static const char zero[2 * sizeof(double)];
    const struct call *call = &order->call;
    char beta[sizeof zero];
    size_t size = (size_t)type_size(call_scalar_type(call));
    return (call->kind == CALL_GEMM && call->gemm.device_scalars) ||
           !memory_read(beta, order->addresses[OPERAND_BETA], size) || memcmp(beta, zero, size) != 0;
}

static bool addend_may_be_overwritten(const struct check_order *order)
{
    const struct call *call = &order->call;
    enum operand result = call_result_operand(call);
    uint64_t addend = order->addresses[OPERAND_ADDEND], output = order->addresses[result];
    int64_t extent = call_extent(call, OPERAND_ADDEND);
    return !extent || is_pointer_batch(call) || output - addend < (uint64_t)extent ||
           addend - output < (uint64_t)call_extent(call, result);
}

bool keep_is_needed(const struct check_order *order)
{
    return beta_may_matter(order) && addend_may_be_overwritten(order);
}

static void add_range(struct check_order *order, uint64_t start, uint64_t size)
{
    order->kept[order->kept_count++] = (struct address_range){start, size};
}

static void choose_ends(struct check_order *order, uint64_t first, uint64_t last, uint64_t size)
{
    order->is_partly_kept = true;
    add_range(order, first, KEEP_LIMIT / 2);
    add_range(order, last + size - KEEP_LIMIT / 2, KEEP_LIMIT / 2);
}

static bool read_pointer(struct inquiry *inquiry, uint64_t array, uint64_t index, uint64_t *pointer,
                         int64_t deadline)
{
    const void *bytes = inquiry_read(inquiry, array + index * sizeof *pointer, sizeof *pointer, deadline);
    if (bytes)
        memcpy(pointer, bytes, sizeof *pointer);
    return bytes != NULL;
}

static bool choose_matrices(struct check_order *order, struct inquiry *inquiry, int64_t deadline)
{
    const struct gemm *gemm = &order->call.gemm;
    uint64_t array = order->addresses[OPERAND_C], batch = (uint64_t)gemm->batch, first, last;
    uint64_t size = (uint64_t)saturated_product(gemm_span(gemm, OPERAND_C), type_size(gemm->c.type));
    if (!size)
        return false;
    uint64_t count = smaller(smaller(batch, KEPT_RANGES_MAX), KEEP_LIMIT / size);
    if (count < smaller(batch, 2)) {
        if (!read_pointer(inquiry, array, 0, &first, deadline) ||
            !read_pointer(inquiry, array, batch - 1, &last, deadline))
            return false;
        choose_ends(order, first, last, size);
        return true;
    }
    order->is_partly_kept = count < batch;
    for (uint64_t i = 0; i < count; i++) {
        /* Half come from each end of the batch. */
        uint64_t index = i < count / 2 ? i : batch - count + i;
        if (!read_pointer(inquiry, array, index, &first, deadline))
            return false;
        add_range(order, first, size);
    }
    return true;
}

static bool choose_ranges(struct check_order *order, struct inquiry *inquiry, int64_t deadline)
{
    enum operand result = call_result_operand(&order->call);
    uint64_t start = order->addresses[result];
    int64_t size = call_extent(&order->call, result);
    if (size <= 0)
        return false;
    if (is_pointer_batch(&order->call))
        return choose_matrices(order, inquiry, deadline);
    if ((uint64_t)size > KEEP_LIMIT)
        choose_ends(order, start, start, (uint64_t)size);
    else
        add_range(order, start, (uint64_t)size);
    return true;
}

static bool copy_range(char *to, struct address_range range, struct inquiry *inquiry, int64_t deadline)
{
    for (uint64_t done = 0; done < range.size; done += REQUEST_MAX_SIZE) {
        size_t size = smaller(range.size - done, REQUEST_MAX_SIZE);
        const void *bytes = inquiry_read(inquiry, range.start + done, size, deadline);
        if (!bytes)
            return false;
        memcpy(to + done, bytes, size);
    }
    return true;
}

bool keep_take(struct keep *keep, struct inquiry *inquiry, int64_t deadline)
{
    const struct check_order *order = keep->order;
    if (!choose_ranges(keep->order, inquiry, deadline) || !(keep->bytes = map_private(KEEP_LIMIT)))
        return false;
    char *to = keep->bytes;
    for (int i = 0; i < order->kept_count; to += order->kept[i++].size)
        if (!copy_range(to, order->kept[i], inquiry, deadline))
            return false;
    return true;
}

void keep_release(struct keep *keep)
{
    if (keep->bytes)
        munmap(keep->bytes, KEEP_LIMIT);
    keep->bytes = NULL;
}

char *keep_restore(const struct keep *keep, uint64_t address, char *bytes, size_t size)
{
    const struct check_order *order = keep->order;
    const char *from = keep->bytes;
    for (int i = 0; from && i < order->kept_count; from += order->kept[i++].size) {
        struct address_range range = order->kept[i];
        uint64_t start = address > range.start ? address : range.start;
        uint64_t end = smaller(address + size, range.start + range.size);
        if (start < end)
            memcpy(bytes + (start - address), from + (start - range.start), end - start);
    }
    return bytes;
}
