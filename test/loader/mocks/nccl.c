#include "test/loader/mocks/mock.h"

int ncclCommInitAll(void **communicators, int count, const int *devices)
{
    say("%d communicators (%d %d)", count, communicators != NULL, devices[0]);
    __typeof__(cuMemcpyHtoD_v2) *copy = load_function("libcuda.so.1", "cuMemcpyHtoD_v2");
    copy(0x1000, devices, sizeof *devices);
    return planned_status();
}
