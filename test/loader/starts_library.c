/* starts-library cusolver|nccl: makes that library's first call, LINKED or looked up. It is built against
 * the mocks, and runs on NVIDIA's libraries too. */
#include <stdio.h>
#include <string.h>

#include "test/loader/mocks/mock.h"

#ifdef LINKED
#define FUNCTION(soname, name) name
#else
#define FUNCTION(soname, name) ((__typeof__(name) *)load_function(soname, #name))
#endif

int main(int count, char **arguments)
{
    void *made;
    const int device = 0;
    int status;
    if (count == 2 && strcmp(arguments[1], "nccl") == 0)
        status = FUNCTION("libnccl.so.2", ncclCommInitAll)(&made, 1, &device);
    else
        status = FUNCTION("libcusolver.so.12", cusolverDnCreate)(&made);
    printf("status %d\n", status);
    return 0;
}
