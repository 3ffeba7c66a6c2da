#include "test/loader/mocks/mock.h"

enum { RUNTIME_VERSION = 12090 };

/* As the real runtime does, it opens the driver itself and asks for cuGetProcAddress before all else. */
static int ask_driver(const char *name, void **function, int version, uint64_t flags, int *result)
{
    __typeof__(cuGetProcAddress_v2) *ask = load_function("libcuda.so.1", "cuGetProcAddress_v2");
    ask("cuGetProcAddress", (void **)&ask, 12000, 0, NULL);
    return ask(name, function, version, flags, result);
}

int cudaMemcpy(void *destination, const void *source, size_t bytes, int kind)
{
    __typeof__(cuMemcpyHtoD_v2) *copy;
    say("runtime-copy %zu (%d)", bytes, kind);
    ask_driver("cuMemcpyHtoD", (void **)&copy, 3020, 0, NULL);
    return copy((uintptr_t)destination, source, bytes);
}

int cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags, int *result)
{
    return ask_driver(name, function, RUNTIME_VERSION, flags, result);
}

int cudaGetDriverEntryPoint_ptsz(const char *name, void **function, unsigned long long flags, int *result)
{
    return ask_driver(name, function, RUNTIME_VERSION, flags ? flags : PER_THREAD_STREAM, result);
}

int cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                     unsigned long long flags, int *result)
{
    return ask_driver(name, function, (int)version, flags, result);
}

int cudaMallocMipmappedArray(long array, long format, struct extent extent, unsigned levels, unsigned flags)
{
    say("array %ld %ld %zu %zu %zu %u %u", array, format, extent.width, extent.height, extent.depth, levels,
        flags);
    return planned_status();
}
