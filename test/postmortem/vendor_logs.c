/* Makes the calls of one library, named in the argument, so that it logs them. None needs a device. */
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <string.h>

static const float one = 1;
static float *const data = (float *)0x10000;

static void call_cublas(void)
{
    cublasSgemv(NULL, CUBLAS_OP_T, 30, 20, &one, data, 32, data, 1, &one, data, 2);
    cublasDgemm(NULL, CUBLAS_OP_N, CUBLAS_OP_T, 8, 9, 10, NULL, NULL, 7, NULL, 9, NULL, NULL, 8);
    cublasGemmStridedBatchedEx(NULL, CUBLAS_OP_T, CUBLAS_OP_N, 16, 24, 32, &one, data, CUDA_R_16BF, 32, 512,
                               data, CUDA_R_16BF, 32, 0, &one, data, CUDA_R_32F, 16, 384, 5,
                               CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

static void call_cublaslt(void)
{
    const cublasOperation_t transpose = CUBLAS_OP_T;
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
    cublasLtMatmulDesc_t product;
    cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof transpose);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
    cublasLtMatrixLayout_t a, b, c;
    cublasLtMatrixLayoutCreate(&a, CUDA_R_32F, 24, 64, 32);
    cublasLtMatrixLayoutCreate(&b, CUDA_R_32F, 24, 40, 24);
    cublasLtMatrixLayoutCreate(&c, CUDA_R_32F, 64, 40, 64);
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulHeuristicResult_t result;
    int count;
    cublasLtMatmulAlgoGetHeuristic(NULL, product, a, b, c, c, preference, 1, &result, &count);
}

static void call_cudnn(void)
{
    cudnnTensorDescriptor_t x, y;
    cudnnFilterDescriptor_t w;
    cudnnConvolutionDescriptor_t convolution;
    cudnnCreateTensorDescriptor(&x);
    cudnnCreateTensorDescriptor(&y);
    cudnnCreateFilterDescriptor(&w);
    cudnnCreateConvolutionDescriptor(&convolution);
    cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 8, 12, 20);
    cudnnSetTensor4dDescriptor(y, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 16, 6, 20);
    cudnnSetFilter4dDescriptor(w, CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, 16, 8, 3, 5);
    cudnnSetConvolution2dDescriptor(convolution, 1, 2, 2, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
    cudnnConvolutionBackwardData(NULL, &one, w, data, y, data, convolution, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1,
                                 data, 4096, &one, x, data);
    int n, c, height, width;
    cudnnGetConvolution2dForwardOutputDim(convolution, y, w, &n, &c, &height, &width);
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    if (strcmp(arguments[1], "cublas") == 0)
        call_cublas();
    if (strcmp(arguments[1], "cublaslt") == 0)
        call_cublaslt();
    if (strcmp(arguments[1], "cudnn") == 0)
        call_cudnn();
    return 0;
}
