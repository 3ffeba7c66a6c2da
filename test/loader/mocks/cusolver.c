#include "test/loader/mocks/mock.h"

/* Works through cuBLAS, as the real one does. */
int cusolverDnCreate(void **handle)
{
    static const float one = 1;
    cublasCreate_v2(handle);
    cublasSgemm_v2(*handle, 0, 0, 5, 3, 2, &one, NULL, 5, NULL, 2, &one, NULL, 5);
    return planned_status();
}
