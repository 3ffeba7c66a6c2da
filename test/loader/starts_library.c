/* starts-library CALL [TIMES]: makes a library's first call, LINKED or looked up, and exits with 1 if that
 * fails. It is built against the mocks, and runs on NVIDIA's libraries too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/loader/mocks/mock.h"

#ifdef LINKED
#define FUNCTION(soname, name) name
#else
#define FUNCTION(soname, name) ((__typeof__(name) *)load_function(soname, #name))
#endif

#define NCCL(name) FUNCTION("libnccl.so.2", name)

/* With no device the communicator stays null, which NCCL refuses. */
static int join_and_reduce(void)
{
    struct nccl_id id;
    void *communicator = NULL;
    int status = NCCL(ncclGetUniqueId)(&id) ?: NCCL(ncclCommInitRank)(&communicator, 3, id, 2);
    printf("joined with %d\n", status);
    return NCCL(ncclAllReduce)((void *)0x1000, (void *)0x2000, 5000000000, 9, 2, communicator, (void *)2);
}

static int call(const char *which)
{
    static void *made;
    const int device = 0;
    if (strcmp(which, "nccl") == 0)
        return FUNCTION("libnccl.so.2", ncclCommInitAll)(&made, 1, &device);
    if (strcmp(which, "nccl-rank") == 0)
        return join_and_reduce();
    if (strcmp(which, "nccl-group") == 0)
        return NCCL(ncclGroupEnd)();
    if (strcmp(which, "cusolver") == 0)
        return FUNCTION("libcusolver.so.12", cusolverDnCreate)(&made);
    if (strcmp(which, "cufft") == 0)
        return FUNCTION("libcufft.so.12", cufftPlan1d)((int *)&made, 64, 0x29, 3);
    if (strcmp(which, "cusparse") == 0)
        return FUNCTION("libcusparse.so.12", cusparseCreate)(&made);
    if (strcmp(which, "complex") == 0)
        return FUNCTION("libcusolver.so.12", cusolverSpCcsreigvsi)(
            1, 2, 3, 4, 5, 6, 7, (struct complex_float){8.5F, 9.5F}, 10, 11, 12.5F, 13, 14);
    if (strcmp(which, "struct") == 0)
        return FUNCTION("libcudart.so.12", cudaMallocMipmappedArray)(1, 2, (struct extent){3, 4, 5}, 6, 7);
    return FUNCTION("libcusparse.so.12", cusparseDnnz_compress)((void *)1, 2, (void *)3, (void *)4, (void *)5,
                                                                (void *)6, (void *)7, 8.5);
}

int main(int count, char **arguments)
{
    int status = 0;
    for (long times = count > 2 ? strtol(arguments[2], NULL, 10) : 1; times > 0; times--)
        status = call(arguments[1]);
    printf("status %d\n", status);
    return status != 0 && !getenv("IGNORE_STATUS");
}
