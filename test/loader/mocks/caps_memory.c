/* Another interposer that answers cuGetProcAddress with a function of its own, as HAMi does. */
#include <dlfcn.h>
#include <string.h>

#include "test/loader/mocks/mock.h"

enum { OUT_OF_MEMORY = 2 };

static int refuse(uint64_t destination, const void *source, size_t bytes)
{
    (void)destination, (void)source;
    say("refused %zu", bytes);
    return OUT_OF_MEMORY;
}

__typeof__(cuMemcpyHtoD_v2) cuMemcpyHtoD_v2 __attribute__((alias("refuse")));

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *result)
{
    if (strcmp(name, "cuMemcpyHtoD") == 0) {
        *function = refuse;
        return 0;
    }
    __typeof__(cuGetProcAddress_v2) *next = dlsym(RTLD_NEXT, "cuGetProcAddress_v2");
    return next(name, function, version, flags, result);
}
