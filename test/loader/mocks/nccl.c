#include "test/loader/mocks/mock.h"

int ncclCommInitAll(void **communicators, int count, const int *devices)
{
    say("%d communicators (%d %d)", count, communicators != NULL, devices[0]);
    __typeof__(cuMemcpyHtoD_v2) *copy = load_function("libcuda.so.1", "cuMemcpyHtoD_v2");
    copy(0x1000, devices, sizeof *devices);
    return planned_status();
}

int ncclGetUniqueId(struct nccl_id *id)
{
    for (size_t i = 0; i < sizeof id->bytes; i++)
        id->bytes[i] = (unsigned char)i;
    return 0;
}

int ncclCommInitRank(void **communicator, int size, struct nccl_id id, int rank)
{
    static char made;
    say("rank %d of %d, with an id from %d to %d", rank, size, id.bytes[0], id.bytes[sizeof id.bytes - 1]);
    *communicator = &made;
    return 0;
}

int ncclAllReduce(const void *input, void *output, size_t count, int type, int reduction, void *communicator,
                  void *stream)
{
    say("%p %p %zu %d %d %d %p", input, output, count, type, reduction, communicator != NULL, stream);
    return planned_status();
}

int ncclGroupEnd(void)
{
    return planned_status();
}

const char *ncclGetLastError(void *communicator)
{
    return communicator ? "" : "the mock's last error";
}

int ncclPermute(void)
{
    return 0;
}
