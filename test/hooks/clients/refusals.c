/* Calls that are refused for their numbers: launches, cuDNN's other calls, and backend descriptors. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/hooks/clients/client.h"

/* The program is not linked with the driver, so that it also starts where there is none. */
#define DRIVER(name) ((__typeof__(&(name)))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

static const float one = 1;

/* A variable holds them, such as "1x16x20x20". Returns how many there are. */
static int read_sizes(const char *variable, int *sizes)
{
    int count = 0;
    for (char *at = getenv(variable); at && *at; at += *at == 'x')
        sizes[count++] = (int)strtol(at, &at, 10);
    return count;
}

static int launch(CUstream stream)
{
    int grid[3] = {1, 1, 1}, block[3] = {32, 1, 1}, shared = 0;
    CUmodule module;
    CUfunction kernel;
    read_sizes("GRID", grid);
    read_sizes("BLOCK", block);
    read_sizes("SHARED", &shared);
    MUST(cudaFree(NULL));
    MUST(DRIVER(cuModuleLoadData)(&module, "no code"));
    MUST(DRIVER(cuModuleGetFunction)(&kernel, module, "tile_sum"));
    if (has("raised"))
        MUST(DRIVER(cuFuncSetAttribute)(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared));
    return DRIVER(cuLaunchKernel)(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared,
                                  stream, NULL, NULL);
}

static cudnnTensorDescriptor_t tensor_of(const char *variable)
{
    int dims[4] = {1, 1, 1, 1};
    cudnnTensorDescriptor_t tensor;
    read_sizes(variable, dims);
    MUST(cudnnCreateTensorDescriptor(&tensor));
    cudnnTensorFormat_t format = has("nhwc") ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    MUST(cudnnSetTensor4dDescriptor(tensor, format, CUDNN_DATA_FLOAT, dims[0], dims[1], dims[2], dims[3]));
    return tensor;
}

static int compute(cudaStream_t stream)
{
    cudnnHandle_t handle;
    MUST(cudnnCreate(&handle));
    MUST(cudnnSetStream(handle, stream));
    cudnnTensorDescriptor_t first = tensor_of("FIRST"), second = tensor_of("SECOND");
    void *x = operand(0), *y = operand(1);
    if (has("softmax"))
        return cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_FAST, CUDNN_SOFTMAX_MODE_CHANNEL, &one, first, x,
                                   &one, second, y);
    if (has("pooling"))
        return cudnnPoolingForward(handle, NULL, &one, first, x, &one, second, y);
    if (has("normalise"))
        return cudnnBatchNormalizationForwardInference(handle, CUDNN_BATCHNORM_SPATIAL, &one, &one, first, x,
                                                       first, y, second, x, x, x, x, 0.001);
    return cudnnAddTensor(handle, &one, first, x, &one, second, y);
}

/* The kernel may never end, and exit() would wait for it. */
static int compute_behind_a_kernel(void)
{
    operand(0);
    operand(1);
    MUST(launch(CU_STREAM_PER_THREAD));
    _exit(compute(cudaStreamPerThread) != 0);
}

static void set_list(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                     const char *variable, int count)
{
    int given[4] = {1, 1, 1, 1};
    read_sizes(variable, given);
    int64_t values[4] = {given[0], given[1], given[2], given[3]};
    MUST(cudnnBackendSetAttribute(descriptor, name, CUDNN_TYPE_INT64, count, values));
}

static int finalise_tensor(void)
{
    cudnnBackendDescriptor_t tensor;
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    int64_t alignment = 16;
    MUST(cudnnBackendCreateDescriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR, &tensor));
    MUST(cudnnBackendSetAttribute(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type));
    MUST(cudnnBackendSetAttribute(tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &alignment));
    set_list(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, "ID", 1);
    set_list(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, "DIMS", 4);
    set_list(tensor, CUDNN_ATTR_TENSOR_STRIDES, "STRIDES", 4);
    return cudnnBackendFinalize(tensor);
}

static int finalise_convolution(void)
{
    cudnnBackendDescriptor_t conv;
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    int64_t rank = 2;
    MUST(cudnnBackendCreateDescriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, &conv));
    MUST(cudnnBackendSetAttribute(conv, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type));
    MUST(cudnnBackendSetAttribute(conv, CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1,
                                  &mode));
    MUST(cudnnBackendSetAttribute(conv, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &rank));
    set_list(conv, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, "PAD", 2);
    set_list(conv, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, "PAD_END", 2);
    set_list(conv, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, "STRIDES", 2);
    set_list(conv, CUDNN_ATTR_CONVOLUTION_DILATIONS, "DILATIONS", 2);
    return cudnnBackendFinalize(conv);
}

int run_case(void)
{
    if (has("launch"))
        MUST(launch(NULL));
    else if (has("tensor"))
        MUST(finalise_tensor());
    else if (has("convolution"))
        MUST(finalise_convolution());
    else if (has("per-thread"))
        MUST(compute_behind_a_kernel());
    else
        MUST(compute(NULL));
    return 0;
}
