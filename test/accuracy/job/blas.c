/* The steps of cuBLAS and cuBLASLt. */
#include <cublasLt.h>
#include <cublas_v2.h>
#include <stdlib.h>

#include "test/accuracy/job/job.h"

#define PRODUCT "m n k batch transa transb lda type out compute a b c alpha "

static cublasHandle_t handle;
static cublasLtHandle_t lt_handle;

static struct product {
    int m, n, k, batch, lda, ldb;
    cublasOperation_t op_a, op_b;
    const struct number_type *in, *out;
    cublasComputeType_t compute;
    long long elements[3];
    void *a, *b, *c, *workspace, *bias, *scalars;
} p;

/* No step reads its results, so any bits do for alpha, as long as they are not 0 in any type. */
static const unsigned long long not_zero = 0x3c003c003c003c00, zero = 0;

static void create(void)
{
    CHECK(cublasCreate, &handle);
    if (handle && stream)
        CHECK(cublasSetStream, handle, stream);
}

static void destroy(void)
{
    CHECK(cublasDestroy, handle);
}

static void *matrices(const char *name, long long elements, size_t size)
{
    char *data = operand(name, "device", elements * p.batch * size);
    if (!option_is("api", "pointers"))
        return data;
    size_t bytes = p.batch * sizeof(void *);
    void **host = calloc(bytes, 1), *array;
    if (!host)
        abort();
    for (int i = 0; i < p.batch; i++)
        host[i] = data + i * elements * size;
    if (option_is("arrays", "host"))
        return host;
    CHECK(cudaMalloc, &array, bytes);
    CHECK(cudaMemcpy, array, host, bytes, cudaMemcpyHostToDevice);
    free(host);
    return array;
}

static void prepare_product(void)
{
    p = (struct product){
        .m = option("m", 64),
        .n = option("n", 48),
        .k = option("k", 32),
        .batch = option("batch", 1),
        .op_a = option_is("transa", "t") ? CUBLAS_OP_T : CUBLAS_OP_N,
        .op_b = option_is("transb", "t") ? CUBLAS_OP_T : CUBLAS_OP_N,
        .in = type_option("type", "f32"),
        .out = type_option("out", option_text("type", "f32")),
        .compute = option("compute", option_is("out", "i32") ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F),
        .workspace = option("workspace", 0) ? operand("scratch", "device", option("workspace", 0)) : NULL,
    };
    p.lda = option("lda", p.op_a == CUBLAS_OP_N ? p.m : p.k);
    p.ldb = option("ldb", p.op_b == CUBLAS_OP_N ? p.k : p.n);
    p.elements[0] = (long long)p.lda * (p.op_a == CUBLAS_OP_N ? p.k : p.m);
    p.elements[1] = (long long)p.k * p.n;
    p.elements[2] = (long long)p.m * p.n;
    if (*option_text("bias", ""))
        p.bias = operand("bias", "device", p.m * p.out->size);
    if (*option_text("scalars", ""))
        p.scalars = operand("scalars", "device", sizeof not_zero);
    p.b = matrices("b", p.elements[1], p.in->size);
    p.c = matrices("c", p.elements[2], p.out->size);
    p.a = matrices("a", p.elements[0], p.in->size);
}

static void multiply(void)
{
    const void *alpha = option_is("alpha", "null") ? NULL : &not_zero, *beta = &zero;
    if (p.scalars) {
        CHECK(cublasSetPointerMode, handle, CUBLAS_POINTER_MODE_DEVICE);
        alpha = beta = p.scalars;
    }
    cudaDataType in = p.in->cuda, out = p.out->cuda;
    cublasGemmAlgo_t algo = option("algo", CUBLAS_GEMM_DEFAULT);
    if (option_is("api", "gemv"))
        CHECK(cublasSgemv, handle, CUBLAS_OP_N, p.m, p.k, alpha, p.a, p.lda, p.b, 1, beta, p.c, 1);
    else if (option_is("api", "ex"))
        CHECK(cublasGemmEx, handle, p.op_a, p.op_b, p.m, p.n, p.k, alpha, p.a, in, p.lda, p.b, in, p.ldb,
              beta, p.c, out, p.m, p.compute, algo);
    else if (option_is("api", "pointers"))
        CHECK(cublasGemmBatchedEx, handle, p.op_a, p.op_b, p.m, p.n, p.k, alpha, p.a, in, p.lda, p.b, in,
              p.ldb, beta, p.c, out, p.m, p.batch, p.compute, algo);
    else if (option_is("api", "strided"))
        CHECK(cublasGemmStridedBatchedEx, handle, p.op_a, p.op_b, p.m, p.n, p.k, alpha, p.a, in, p.lda,
              p.elements[0], p.b, in, p.ldb, p.elements[1], beta, p.c, out, p.m, p.elements[2], p.batch,
              p.compute, algo);
    else
        CHECK(cublasSgemm, handle, p.op_a, p.op_b, p.m, p.n, p.k, alpha, p.a, p.lda, p.b, p.ldb, beta, p.c,
              p.m);
}

/* Each run is one column narrower, as with dynamic shapes. */
static void multiply_narrower(void)
{
    multiply();
    p.n--;
}

static void set_workspace(void)
{
    CHECK(cublasSetWorkspace, handle, operand("scratch", "device", MIB), MIB);
}

static void create_lt(void)
{
    CHECK(cublasLtCreate, &lt_handle);
}

static cublasLtMatrixLayout_t layout(cudaDataType type, cublasOperation_t op, int rows, int columns, int ld)
{
    cublasLtMatrixLayout_t made;
    CHECK(cublasLtMatrixLayoutCreate, &made, type, op ? columns : rows, op ? rows : columns, ld);
    return made;
}

static cublasLtMatmulDesc_t describe_operation(void)
{
    cublasLtMatmulDesc_t made;
    cublasLtEpilogue_t epilogue = option_is("epilogue", "relu") ? CUBLASLT_EPILOGUE_RELU
                                  : p.bias                      ? CUBLASLT_EPILOGUE_BIAS
                                                                : CUBLASLT_EPILOGUE_DEFAULT;
    CHECK(cublasLtMatmulDescCreate, &made, p.compute,
          p.compute == CUBLAS_COMPUTE_32I ? CUDA_R_32I : CUDA_R_32F);
    CHECK(cublasLtMatmulDescSetAttribute, made, CUBLASLT_MATMUL_DESC_TRANSA, &p.op_a, sizeof p.op_a);
    CHECK(cublasLtMatmulDescSetAttribute, made, CUBLASLT_MATMUL_DESC_TRANSB, &p.op_b, sizeof p.op_b);
    CHECK(cublasLtMatmulDescSetAttribute, made, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
    CHECK(cublasLtMatmulDescSetAttribute, made, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &p.bias, sizeof p.bias);
    return made;
}

/* `promise` is the workspace that the heuristic is told of, and `b_rows` may contradict k. */
static void multiply_lt(void)
{
    cublasLtMatmulDesc_t operation = describe_operation();
    int b_rows = option("b_rows", p.k), count;
    bool by_rows = option_is("order", "row");
    cublasLtMatrixLayout_t a = layout(p.in->cuda, p.op_a, p.m, p.k, p.lda),
                           b = layout(p.in->cuda, p.op_b, b_rows, p.n, p.ldb),
                           c = layout(p.out->cuda, CUBLAS_OP_N, p.m, p.n, by_rows ? p.n : p.m);
    cublasLtOrder_t order = by_rows ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL;
    CHECK(cublasLtMatrixLayoutSetAttribute, c, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);

    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t best;
    size_t bytes = option("workspace", 0), promised = option("promise", (int)bytes);
    CHECK(cublasLtMatmulPreferenceCreate, &preference);
    CHECK(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
          &promised, sizeof promised);
    CHECK(cublasLtMatmulAlgoGetHeuristic, lt_handle, operation, a, b, c, c, preference, 1, &best, &count);
    CHECK(cublasLtMatmul, lt_handle, operation, &not_zero, p.a, a, p.b, b, &zero, p.c, c, p.c, c, &best.algo,
          p.workspace, bytes, stream);
}

const struct step blas_steps[] = {
    {"blas", "", NULL, create},
    {"destroy-blas", "", NULL, destroy},
    {"gemm", PRODUCT "api ldb algo arrays scalars", prepare_product, multiply},
    {"narrowing-gemm", PRODUCT, prepare_product, multiply_narrower},
    {"blas-workspace", "scratch", NULL, set_workspace},
    {"lt", "", NULL, create_lt},
    {"matmul", PRODUCT "workspace scratch promise b_rows order epilogue bias", prepare_product, multiply_lt},
    {NULL, NULL, NULL, NULL},
};
