#include "test/loader/mocks/mock.h"

/* Works through cuBLAS, as the real one does. */
int cusolverDnCreate(void **handle)
{
    static const float one = 1;
    cublasCreate_v2(handle);
    cublasSgemm_v2(*handle, 0, 0, 5, 3, 2, &one, NULL, 5, NULL, 2, &one, NULL, 5);
    return planned_status();
}

int cusolverSpCcsreigvsi(long handle, int m, int count, long descriptor, long values, long rows, long columns,
                         struct complex_float shift, long start, int steps, float tolerance, long value,
                         long vector)
{
    say("eigenvalue %ld %d %d %ld %ld %ld %ld %g %g %ld %d %g %ld %ld", handle, m, count, descriptor, values,
        rows, columns, shift.real, shift.imaginary, start, steps, tolerance, value, vector);
    return planned_status();
}
