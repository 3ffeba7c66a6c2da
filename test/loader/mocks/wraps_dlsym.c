/* Another preload, in the manner of the GPU-sharing ones: it swaps one of dlsym's answers for its own. */
#include "test/loader/mocks/mock.h"

#include <dlfcn.h>
#include <string.h>

#include "shim/arch/arch.h"
#include "shim/bind/exports.h"

static __typeof__(cuMemcpyHtoD_v2) *real_copy;

static int metered_copy(uint64_t destination, const void *source, size_t bytes)
{
    say("wrapped cuMemcpyHtoD_v2");
    return real_copy(destination, source, bytes);
}

__attribute__((visibility("default"))) void *dlsym(void *handle, const char *name)
{
    __typeof__(dlsym) *real_dlsym = dlvsym(RTLD_NEXT, "dlsym", NODE_NAME(GLIBC_FIRST_NODE));
    void *answer = real_dlsym(handle, name);
    if (!answer || strcmp(name, "cuMemcpyHtoD_v2") != 0)
        return answer;
    real_copy = answer;
    return metered_copy;
}
