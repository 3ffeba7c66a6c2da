/* The few vendor functions that the mocks offer. Enums are ints and handles are plain pointers, so that
 * no toolkit is needed. Each mock prints the calls that reach it, which shows any that is misrouted. */
#ifndef LOADER_MOCK_H
#define LOADER_MOCK_H

#include <stddef.h>
#include <stdint.h>

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the process if the library or the name is missing. */
void *load_function(const char *library, const char *name);

/* The number in MOCK_STATUS, or 0. */
int planned_status(void);

struct complex_float {
    float real, imaginary;
};

struct extent {
    size_t width, height, depth;
};

#pragma GCC visibility push(default)

/* A name that no shim hooks, and that every mock and plug-in has. It returns the file's name. */
const char *which_library(void);

int cublasCreate_v2(void **handle);
int cublasGetProperty(int type, int *value);
int cublasSgemm_v2(void *handle, int transa, int transb, int m, int n, int k, const float *alpha,
                   const float *a, int lda, const float *b, int ldb, const float *beta, float *c, int ldc);
int cublasGemmBatchedEx(void *handle, int transa, int transb, int m, int n, int k, const void *alpha,
                        const void *const *a, int a_type, int lda, const void *const *b, int b_type, int ldb,
                        const void *beta, void *const *c, int c_type, int ldc, int batch, int compute,
                        int algo);

int cudnnCreate(void **object);
int cudnnCreateTensorDescriptor(void **object);
int cudnnSetTensor4dDescriptor(void *tensor, int format, int type, int n, int c, int h, int w);
int cudnnCreateFilterDescriptor(void **object);
int cudnnSetFilter4dDescriptor(void *filter, int type, int format, int k, int c, int h, int w);
int cudnnCreateConvolutionDescriptor(void **object);
int cudnnSetConvolution2dDescriptor(void *conv, int pad_h, int pad_w, int stride_h, int stride_w,
                                    int dilation_h, int dilation_w, int mode, int type);
int cudnnConvolutionForward(void *handle, const void *alpha, void *x_desc, const void *x, void *w_desc,
                            const void *w, void *conv, int algo, void *workspace, size_t workspace_bytes,
                            const void *beta, void *y_desc, void *y);

int cuMemcpyHtoD(uint32_t destination, const void *source, uint32_t bytes);
int cuMemcpyHtoD_v2(uint64_t destination, const void *source, size_t bytes);
int cuMemcpyHtoD_v2_ptds(uint64_t destination, const void *source, size_t bytes);
int cuProfilerStart(void);
int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags);
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *result);

int cudaMemcpy(void *destination, const void *source, size_t bytes, int kind);
int cudaMallocMipmappedArray(long array, long format, struct extent extent, unsigned levels, unsigned flags);
int cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags, int *result);
int cudaGetDriverEntryPoint_ptsz(const char *name, void **function, unsigned long long flags, int *result);
int cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                     unsigned long long flags, int *result);

int cusolverDnCreate(void **handle);
int cusolverSpCcsreigvsi(long handle, int m, int count, long descriptor, long values, long rows, long columns,
                         struct complex_float shift, long start, int steps, float tolerance, long value,
                         long vector);
int cusparseCreate(void **handle);
int cusparseDnnz_compress(void *handle, int m, void *descriptor, const double *values, const int *rows,
                          int *per_row, int *total, double tolerance);
int cufftPlan1d(int *plan, int length, int type, int batch);
struct nccl_id {
    unsigned char bytes[128];
};
int ncclGetUniqueId(struct nccl_id *id);
int ncclCommInitRank(void **communicator, int size, struct nccl_id id, int rank);
int ncclAllReduce(const void *input, void *output, size_t count, int type, int reduction, void *communicator,
                  void *stream);
int ncclGroupEnd(void);
const char *ncclGetLastError(void *communicator);
/* No release has this. */
int ncclPermute(void);
int ncclCommInitAll(void **communicators, int count, const int *devices);

#pragma GCC visibility pop

enum { PER_THREAD_STREAM = 2, HOST_TO_DEVICE = 1 };

#endif
