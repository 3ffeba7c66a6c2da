/* Every cuBLAS GEMM and GEMV. The signature says which arguments a variant has. */
#include "shim/hooks/handler.h"
#include "shim/hooks/vendor_enums.h"

static inline __attribute__((always_inline)) void describe_matrix(const struct event *event,
                                                                  struct matrix *matrix, enum role type,
                                                                  enum role ld, enum role stride)
{
    matrix->type = event_has(event, type) ? type_from_cuda(event_number(event, type)) : event->site->variant;
    matrix->ld = event_number(event, ld);
    matrix->stride = event_number(event, stride);
}

/* GEMV's m and n are A's rows and columns as stored. */
static void describe_vectors(const struct event *event, struct gemm *gemm)
{
    bool transposed = gemm->a.transpose != TRANSPOSE_N;
    int64_t rows = event_number(event, ROLE_M), columns = event_number(event, ROLE_N);
    gemm->vector = true;
    gemm->m = transposed ? columns : rows;
    gemm->k = transposed ? rows : columns;
    gemm->n = 1;
    gemm->b.inc = event_number(event, ROLE_INCX);
    gemm->c.inc = event_number(event, ROLE_INCY);
}

static void describe(const struct event *event, struct call *call)
{
    call_init(call, CALL_GEMM);
    struct gemm *gemm = &call->gemm;
    gemm->m = event_number(event, ROLE_M);
    gemm->n = event_number(event, ROLE_N);
    gemm->k = event_number(event, ROLE_K);
    gemm->a.transpose = transpose_from_cublas(event_number(event, ROLE_TRANSA));
    gemm->b.transpose = transpose_from_cublas(event_number(event, ROLE_TRANSB));
    describe_matrix(event, &gemm->a, ROLE_TYPEA, ROLE_LDA, ROLE_STRIDEA);
    describe_matrix(event, &gemm->b, ROLE_TYPEB, ROLE_LDB, ROLE_STRIDEB);
    describe_matrix(event, &gemm->c, ROLE_TYPEC, ROLE_LDC, ROLE_STRIDEC);
    if (event_has(event, ROLE_INCX))
        describe_vectors(event, gemm);
    if (event_has(event, ROLE_BATCH)) {
        gemm->batch = event_number(event, ROLE_BATCH);
        gemm->batching = event_has(event, ROLE_STRIDEA) ? BATCHING_STRIDED : BATCHING_POINTERS;
    }
    if (event->handle) {
        gemm->device_scalars = event->handle->pointer_mode != 0;
        call->math = math_from_cublas(event->handle->math);
        call->workspace = (int64_t)event->handle->workspace_bytes;
    }

    int64_t named_type = event->site->variant;
    call->compute = named_type == TYPE_F16 ? TYPE_F16 : type_usual_compute(named_type);
    if (event_has(event, ROLE_COMPUTE))
        compute_from_cublas(event_number(event, ROLE_COMPUTE), call);
    if (event_has(event, ROLE_ALGO))
        call->algo = event_number(event, ROLE_ALGO);
}

const struct handler gemm_handler = {.describe = describe};
