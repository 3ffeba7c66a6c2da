#include "test/loader/mocks/mock.h"

int cusparseCreate(void **handle)
{
    *handle = NULL;
    say("create");
    return planned_status();
}

int cusparseDnnz_compress(void *handle, int m, void *descriptor, const double *values, const int *rows,
                          int *per_row, int *total, double tolerance)
{
    say("compress %p %d %p %p %p %p %p %g", handle, m, descriptor, (const void *)values, (const void *)rows,
        (void *)per_row, (void *)total, tolerance);
    return planned_status();
}
