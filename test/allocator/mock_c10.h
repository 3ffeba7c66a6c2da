/* The two reports of libc10, by their C++ names. With SIGNED_TOTALS they have those of older releases. */
#ifndef TEST_ALLOCATOR_MOCK_C10_H
#define TEST_ALLOCATOR_MOCK_C10_H

#include <stddef.h>
#include <stdint.h>

#ifdef SIGNED_TOTALS
#define TOTALS "ll"
#else
#define TOTALS "mm"
#endif

#pragma GCC visibility push(default)

enum { DEVICE_CPU, DEVICE_CUDA };

struct device {
    int8_t type, index;
};

void report_usage(void *address, int64_t size, size_t allocated, size_t reserved,
                  struct device device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvl" TOTALS
                                                "NS_6DeviceE");
void report_refusal(int64_t size, size_t allocated, size_t reserved,
                    struct device device) __asm__("_ZN3c1027reportOutOfMemoryToProfilerEl" TOTALS
                                                  "NS_6DeviceE");

/* What a profiler would have seen: how many reports, and a sum over all their arguments but the address. */
uint64_t profiler_reports(void);
uint64_t profiler_sum(void);

/* The rest is libc10_cuda's. Null is PyTorch's OutOfMemoryError. */
void *pool_allocate(int gpu, size_t size);
void pool_free(int gpu, void *address);
void pool_empty_cache(int gpu);
size_t pool_allocated(int gpu);
void pool_set_limit(int gpu, size_t limit);
void pool_skip_next_report(int gpu);
void pool_report_cpu_tensor(size_t size);
/* Allocates and frees in a loop, without returning to the caller in between. */
void pool_churn(int gpu, int rounds);
/* Makes that many tensors of 512 bytes, which are never freed. */
void pool_hoard(int gpu, size_t count);

#pragma GCC visibility pop

#endif
