#include "bench/workloads.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(X)                                       \
    X(cudaMemcpyAsync, "libcudart.so.13")                  \
    X(cudaLaunchKernel, "libcudart.so.13")                 \
    X(cublasSgemm_v2, "libcublas.so.13")                   \
    X(cublasSetStream_v2, "libcublas.so.13")               \
    X(cublasSetWorkspace_v2, "libcublas.so.13")            \
    X(cublasSetMathMode, "libcublas.so.13")                \
    X(cublasLtMatmulDescCreate, "libcublasLt.so.13")       \
    X(cublasLtMatmulDescSetAttribute, "libcublasLt.so.13") \
    X(cublasLtMatmulDescDestroy, "libcublasLt.so.13")      \
    X(cublasLtMatrixLayoutCreate, "libcublasLt.so.13")     \
    X(cublasLtMatrixLayoutDestroy, "libcublasLt.so.13")    \
    X(cublasLtMatmulAlgoGetHeuristic, "libcublasLt.so.13") \
    X(cublasLtMatmul, "libcublasLt.so.13")                 \
    X(cudnnSetStream, "libcudnn.so.9")                     \
    X(cudnnBackendCreateDescriptor, "libcudnn.so.9")       \
    X(cudnnBackendSetAttribute, "libcudnn.so.9")           \
    X(cudnnBackendFinalize, "libcudnn.so.9")               \
    X(cudnnBackendExecute, "libcudnn.so.9")                \
    X(cudnnBackendDestroyDescriptor, "libcudnn.so.9")

/* The toolkit has no header for NCCL. */
enum { NCCL_FLOAT32 = 7, NCCL_SUM = 0 };
typedef int all_reduce_function(const void *input, void *output, size_t count, int type, int reduction,
                                void *communicator, cudaStream_t stream);
all_reduce_function ncclAllReduce;
int ncclCommInitAll(void **communicators, int count, const int *devices);

#define MEMBER(name, soname) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
struct api {
    FUNCTIONS(MEMBER)
    all_reduce_function *ncclAllReduce;
};

/* What nvcc's start-up code calls. Its header is for that code alone. */
void __cudaRegisterFunction(void **module, const char *kernel, const char *device_function, const char *name,
                            int thread_limit, void *thread, void *block, void *block_size, void *grid_size,
                            int *warp_size);

static struct api bare, recorded;
static cublasHandle_t cublas;
static cudnnHandle_t cudnn;
static void *communicator;
static cudnnBackendDescriptor_t plans[SHAPES];
static char kernels[SHAPES];
static const float one = 1;
static float *const a = (float *)0xa0000, *const b = (float *)0xb0000, *const c = (float *)0xc0000;
static int64_t ids[] = {'x', 'w', 'y'};

void gemm(const struct api *api, int shape)
{
    api->cublasSgemm_v2(cublas, CUBLAS_OP_N, CUBLAS_OP_N, shape + 1, 32, 64, &one, a, 1 << 30, b, 64, &one, c,
                        1 << 30);
}

void copy(const struct api *api, int shape)
{
    api->cudaMemcpyAsync(a, b, shape + 1, cudaMemcpyDeviceToDevice, NULL);
}

void launch(const struct api *api, int shape)
{
    const dim3 size = {32, 1, 1};
    api->cudaLaunchKernel(&kernels[shape], size, size, NULL, 0, NULL);
}

void all_reduce(const struct api *api, int shape)
{
    api->ncclAllReduce(a, b, shape + 1, NCCL_FLOAT32, NCCL_SUM, communicator, NULL);
}

void allocate_and_free(void)
{
    void *memory;
    cudaMalloc(&memory, 1 << 20);
    cudaFree(memory);
}

void linear(const struct api *api, int shape)
{
    const cublasOperation_t transposed = CUBLAS_OP_T, plain = CUBLAS_OP_N;
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
    const int64_t sizes[][2] = {{64, 32}, {64, shape + 1}, {32, shape + 1}};
    cublasLtMatmulDesc_t matmul;
    cublasLtMatrixLayout_t layouts[3];
    cublasLtMatmulHeuristicResult_t choice;
    int found;
    api->cublasSetStream_v2(cublas, NULL);
    api->cublasSetWorkspace_v2(cublas, a, 1 << 20);
    api->cublasSetMathMode(cublas, CUBLAS_DEFAULT_MATH);
    api->cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    api->cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed);
    api->cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_TRANSB, &plain, sizeof plain);
    api->cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
    api->cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &b, sizeof(void *));
    for (int i = 0; i < 3; i++)
        api->cublasLtMatrixLayoutCreate(&layouts[i], CUDA_R_32F, sizes[i][0], sizes[i][1], sizes[i][0]);
    api->cublasLtMatmulAlgoGetHeuristic((cublasLtHandle_t)cublas, matmul, layouts[0], layouts[1], layouts[2],
                                        layouts[2], NULL, 1, &choice, &found);
    api->cublasLtMatmul((cublasLtHandle_t)cublas, matmul, &one, a, layouts[0], b, layouts[1], &one, c,
                        layouts[2], c, layouts[2], &choice.algo, a, 1 << 20, NULL);
    for (int i = 0; i < 3; i++)
        api->cublasLtMatrixLayoutDestroy(layouts[i]);
    api->cublasLtMatmulDescDestroy(matmul);
}

void conv2d(const struct api *api, int shape)
{
    void *pointers[] = {a, b, c}, *workspace = NULL;
    cudnnBackendDescriptor_t pack;
    api->cudnnSetStream(cudnn, NULL);
    api->cudnnBackendCreateDescriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &pack);
    api->cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, 3,
                                  pointers);
    api->cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, 3, ids);
    api->cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1,
                                  &workspace);
    api->cudnnBackendFinalize(pack);
    api->cudnnBackendExecute(cudnn, plans[shape], pack);
    api->cudnnBackendDestroyDescriptor(pack);
}

struct setting {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *values;
};

#define CHILD(name, descriptor)                                             \
    {                                                                       \
        name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &(cudnnBackendDescriptor_t) \
        {                                                                   \
            descriptor                                                      \
        }                                                                   \
    }
#define BUILD(type, ...) build(type, (const struct setting[]){__VA_ARGS__, {0}})

static cudnnBackendDescriptor_t build(cudnnBackendDescriptorType_t type, const struct setting *settings)
{
    cudnnBackendDescriptor_t descriptor;
    cudnnBackendCreateDescriptor(type, &descriptor);
    for (; settings->values; settings++)
        cudnnBackendSetAttribute(descriptor, settings->name, settings->type, settings->count,
                                 settings->values);
    cudnnBackendFinalize(descriptor);
    return descriptor;
}

static const cudnnDataType_t f32 = CUDNN_DATA_FLOAT;

static cudnnBackendDescriptor_t build_tensor(int which, int64_t batch, int64_t side)
{
    const int64_t dims[] = {batch, 8, side, side}, strides[] = {8 * side * side, side * side, side, 1};
    return BUILD(CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                 {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &f32},
                 {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, dims},
                 {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 4, strides},
                 {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &ids[which]});
}

static cudnnBackendDescriptor_t build_plan(int batch)
{
    const int64_t ones[] = {1, 1}, two = 2;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    cudnnBackendDescriptor_t convolution =
        BUILD(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
              {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &f32},
              {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode},
              {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &two},
              {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, 2, ones},
              {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, 2, ones},
              {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, 2, ones},
              {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, 2, ones});
    cudnnBackendDescriptor_t operation =
        BUILD(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
              CHILD(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, build_tensor(0, batch, 16)),
              CHILD(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, build_tensor(1, 8, 3)),
              CHILD(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, build_tensor(2, batch, 16)),
              CHILD(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, convolution));
    cudnnBackendDescriptor_t graph =
        BUILD(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, CHILD(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation));
    cudnnBackendDescriptor_t engine =
        BUILD(CUDNN_BACKEND_ENGINE_DESCRIPTOR, CHILD(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph));
    cudnnBackendDescriptor_t config =
        BUILD(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, CHILD(CUDNN_ATTR_ENGINECFG_ENGINE, engine));
    return BUILD(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                 CHILD(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config));
}

/* The shim leaves dlvsym alone, so this is the way past it. */
static void *find_bare(const char *name, const char *soname, const void *linked)
{
    void *function = dlvsym(dlopen(soname, RTLD_LAZY), name, soname);
    if (!function || function == linked)
        errx(EXIT_FAILURE, "%s is not hooked: preload the shim", name);
    return function;
}

/* NCCL's names have no version, so there is no way past the shim. This does as little as the stand-in. */
static int bare_all_reduce(const void *input, void *output, size_t count, int type, int reduction,
                           void *among, cudaStream_t stream)
{
    (void)input, (void)output, (void)count, (void)type, (void)reduction, (void)among, (void)stream;
    return 0;
}

void workloads_prepare(void)
{
    static char names[SHAPES][16];
#define FIND(name, soname) bare.name = find_bare(#name, soname, recorded.name = (name));
    FUNCTIONS(FIND)
    cublasCreate_v2(&cublas);
    cudnnCreate(&cudnn);
    for (int i = 0; i < SHAPES; i++) {
        snprintf(names[i], sizeof names[i], "kernel_%d", i);
        __cudaRegisterFunction(NULL, &kernels[i], names[i], names[i], -1, NULL, NULL, NULL, NULL, NULL);
    }
}

void workloads_join_ranks(void)
{
    bare.ncclAllReduce = bare_all_reduce;
    recorded.ncclAllReduce = ncclAllReduce;
    ncclCommInitAll(&communicator, 1, NULL);
}

void workloads_build_plans(void)
{
    for (int i = 0; i < SHAPES; i++)
        plans[i] = build_plan(i + 1);
}

const struct api *api_of(bool through_shim)
{
    return through_shim ? &recorded : &bare;
}
