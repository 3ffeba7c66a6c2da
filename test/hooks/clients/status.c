/* Calls of which only the status is kept, and GEMMs under their rarer names. */
#include <cublas_v2.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <stdio.h>

#include "test/hooks/clients/client.h"

/* It takes as many floating-point arguments as the shim forwards, and has a getter to prove that it did. */
static int set_lrn(void)
{
    cudnnLRNDescriptor_t lrn;
    unsigned width;
    double alpha, beta, k;
    MUST(cudnnCreateLRNDescriptor(&lrn));
    MUST(cudnnSetLRNDescriptor(lrn, 5, 0.125, 0.75, 2.5));
    MUST(cudnnGetLRNDescriptor(lrn, &width, &alpha, &beta, &k));
    printf("%u %g %g %g\n", width, alpha, beta, k);
    return cudnnDestroyLRNDescriptor(lrn);
}

static void print_last_error(size_t size)
{
    char message[256] = "untouched";
    cudnnGetLastErrorString(message, size);
    puts(message);
}

static int read_last_error(void)
{
    cudnnTensorDescriptor_t tensor;
    MUST(cudnnCreateTensorDescriptor(&tensor));
    int status = cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, -1, 2, 3, 4);
    if (has("same-failure"))
        cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, -1, 2, 3, 4);
    if (has("later-failure"))
        cudnnGetTensorSizeInBytes(NULL, NULL);
    if (has("dlerror")) {
        dlopen("libnot-installed.so", RTLD_LAZY);
        cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, -2, 2, 3, 4);
        printf("%d\n", dlerror() != NULL);
    }
    if (has("no-buffer"))
        print_last_error(0);
    print_last_error(has("short-buffer") ? 10 : 256);
    print_last_error(256);
    return status;
}

int run_case(void)
{
    static const cuComplex one = {1, 0};
    void *a = operand(0), *b = operand(1), *c = operand(2);
    if (has("lrn"))
        return set_lrn();
    if (has("last-error"))
        return read_last_error();
    if (has("pooling"))
        return cudnnPoolingForward(NULL, NULL, &one, NULL, a, &one, NULL, c);
    if (has("3m"))
        return cublasCgemm3m(NULL, CUBLAS_OP_N, CUBLAS_OP_C, 4, 5, 6, &one, a, 4, b, 5, &one, c, 4);
    return cublasStrsm(NULL, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, 4, 4,
                       &one.x, a, 4, b, 4);
}
