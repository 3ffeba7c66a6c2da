#include "test/allocator/mock_c10.h"

static _Atomic uint64_t reports, sum;

static void count(int64_t size, size_t allocated, size_t reserved, struct device device)
{
    reports++;
    sum += (uint64_t)size + 3 * allocated + 5 * reserved + 7 * (uint64_t)device.type +
           11 * (uint64_t)device.index;
}

void report_usage(void *address, int64_t size, size_t allocated, size_t reserved, struct device device)
{
    if (address)
        count(size, allocated, reserved, device);
}

void report_refusal(int64_t size, size_t allocated, size_t reserved, struct device device)
{
    count(2 * size, allocated, reserved, device);
}

uint64_t profiler_reports(void)
{
    return reports;
}

uint64_t profiler_sum(void)
{
    return sum;
}
