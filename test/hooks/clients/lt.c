/* One cublasLtMatmul of 32 x 64 by 64 x 16, changed by the words of the case. */
#include <cublasLt.h>
#include <cublas_v2.h>
#include <stdint.h>
#include <sys/mman.h>

#include "test/hooks/clients/client.h"

enum { M = 32, N = 16, K = 64 };
enum target { A = 1, B = 2, C = 4, D = 8, EVERY_LAYOUT = 15, MATMUL = 16 };

static const struct setting {
    const char *word;
    int targets, attribute;
    size_t size;
    int64_t value;
} settings[] = {
    {"transa", MATMUL, CUBLASLT_MATMUL_DESC_TRANSA, 4, CUBLAS_OP_T},
    {"transa", A, CUBLASLT_MATRIX_LAYOUT_ROWS, 8, K},
    {"transa", A, CUBLASLT_MATRIX_LAYOUT_COLS, 8, M},
    {"transa", A, CUBLASLT_MATRIX_LAYOUT_LD, 8, K},
    {"row-major-b", B, CUBLASLT_MATRIX_LAYOUT_ORDER, 4, CUBLASLT_ORDER_ROW},
    {"batch", EVERY_LAYOUT, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 4, 3},
    {"batch", A | C | D, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 8, 4096},
    {"pointers", EVERY_LAYOUT, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, 4, CUBLASLT_BATCH_MODE_POINTER_ARRAY},
    {"half", EVERY_LAYOUT, CUBLASLT_MATRIX_LAYOUT_TYPE, 4, CUDA_R_16F},
    {"fp8", A | B, CUBLASLT_MATRIX_LAYOUT_TYPE, 4, CUDA_R_8F_E4M3},
    {"fp4", A | B, CUBLASLT_MATRIX_LAYOUT_TYPE, 4, CUDA_R_4F_E2M1},
    {"tf32", MATMUL, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, 4, CUBLAS_COMPUTE_32F_FAST_TF32},
    {"bias", MATMUL, CUBLASLT_MATMUL_DESC_EPILOGUE, 4, CUBLASLT_EPILOGUE_BIAS},
    {"gelu-bias", MATMUL, CUBLASLT_MATMUL_DESC_EPILOGUE, 4, CUBLASLT_EPILOGUE_GELU_BIAS},
    {"relu", MATMUL, CUBLASLT_MATMUL_DESC_EPILOGUE, 4, CUBLASLT_EPILOGUE_RELU},
    {"float-bias", MATMUL, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, 4, CUDA_R_32F},
    {"aux", MATMUL, CUBLASLT_MATMUL_DESC_EPILOGUE, 4, CUBLASLT_EPILOGUE_RELU_AUX},
    {"gradient", MATMUL, CUBLASLT_MATMUL_DESC_EPILOGUE, 4, CUBLASLT_EPILOGUE_BGRADB},
    {"new-epilogue", MATMUL, CUBLASLT_MATMUL_DESC_EPILOGUE, 4, 1 << 20},
    {"device-scalars", MATMUL, CUBLASLT_MATMUL_DESC_POINTER_MODE, 4, CUBLASLT_POINTER_MODE_DEVICE},
    {"vector-alpha", MATMUL, CUBLASLT_MATMUL_DESC_POINTER_MODE, 4, CUBLASLT_POINTER_MODE_DEVICE_VECTOR},
    {"block-scales", MATMUL, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, 4, CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0},
    {"tiled", A, CUBLASLT_MATRIX_LAYOUT_ORDER, 4, CUBLASLT_ORDER_COL32},
    {"wide-c", C, CUBLASLT_MATRIX_LAYOUT_LD, 8, 48},
    {"short-b", B, CUBLASLT_MATRIX_LAYOUT_ROWS, 8, K - 1},
    {"short-c", C, CUBLASLT_MATRIX_LAYOUT_COLS, 8, N - 1},
};

static void apply(const struct setting *setting, cublasLtMatmulDesc_t matmul, cublasLtMatrixLayout_t *layouts)
{
    if (setting->targets == MATMUL)
        MUST(cublasLtMatmulDescSetAttribute(matmul, setting->attribute, &setting->value, setting->size));
    for (int i = 0; i < 4; i++)
        if (setting->targets >> i & 1)
            MUST(cublasLtMatrixLayoutSetAttribute(layouts[i], setting->attribute, &setting->value,
                                                  setting->size));
}

static void set_pointer(cublasLtMatmulDesc_t matmul, int attribute, void *pointer)
{
    MUST(cublasLtMatmulDescSetAttribute(matmul, attribute, &pointer, sizeof pointer));
}

static cublasLtHandle_t handle(void)
{
    static cublasLtHandle_t own;
    static cublasHandle_t borrowed;
    if (with_device && !own) {
        MUST(cublasLtCreate(&own));
        MUST(cublasCreate(&borrowed));
    }
    return has("cublas-handle") ? (cublasLtHandle_t)borrowed : own;
}

static int call(cublasLtMatmulDesc_t matmul, cublasLtMatrixLayout_t *layouts)
{
    static const float alpha = 1, beta = 0;
    cublasLtMatmulHeuristicResult_t result;
    int count;
    if (has("unused"))
        return 0;
    if (has("wild-value"))
        return cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_TRANSA, WILD, 1);
    if (has("heuristic"))
        return cublasLtMatmulAlgoGetHeuristic(handle(), matmul, layouts[0], layouts[1], layouts[2],
                                              layouts[3], NULL, 1, &result, &count);
    void *c = has("no-c") ? NULL : operand(has("own-c") ? 4 : 2);
    return cublasLtMatmul(handle(), matmul, &alpha, operand(0), has("null-layout") ? NULL : layouts[0],
                          operand(1), layouts[1], &beta, c, layouts[2], operand(2), layouts[3],
                          has("wild-algorithm") ? WILD : NULL, operand(3), has("workspace") ? 1024 : 0, NULL);
}

/* The job's own storage for a layout, which is unmapped before the call. */
static cublasLtMatrixLayout_t vanished_layout(void)
{
    const size_t size = sizeof(cublasLtMatrixLayoutOpaque_t);
    void *storage = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(storage == MAP_FAILED);
    MUST(cublasLtMatrixLayoutInit(storage, CUDA_R_32F, M, K, M));
    MUST(mprotect(storage, size, PROT_NONE));
    return storage;
}

int run_case(void)
{
    static const int sizes[4][2] = {{M, K}, {K, N}, {M, N}, {M, N}};
    cublasLtMatrixLayoutOpaque_t storage[4];
    cublasLtMatrixLayout_t layouts[4] = {storage, storage + 1, storage + 2, storage + 3};
    cublasLtMatmulDescOpaque_t matmul_storage;
    cublasLtMatmulDesc_t matmul = &matmul_storage;
    bool on_stack = has("on-stack");
    MUST(on_stack ? cublasLtMatmulDescInit(matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F)
                  : cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    for (int i = 0; i < 4; i++)
        MUST(
            on_stack
                ? cublasLtMatrixLayoutInit(layouts[i], CUDA_R_32F, sizes[i][0], sizes[i][1], sizes[i][0])
                : cublasLtMatrixLayoutCreate(&layouts[i], CUDA_R_32F, sizes[i][0], sizes[i][1], sizes[i][0]));
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (has(settings[i].word))
            apply(&settings[i], matmul, layouts);
    set_pointer(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, operand(has("other-bias") ? 12 : 5));
    if (has("scales")) {
        set_pointer(matmul, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, operand(8));
        set_pointer(matmul, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, operand(9));
        set_pointer(matmul, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, operand(10));
        set_pointer(matmul, CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, operand(11));
    }
    if (has("overwritten"))
        storage[1] = storage[0];
    if (has("vanished"))
        layouts[0] = vanished_layout();

    int status = call(matmul, layouts);
    for (int i = 0; i < 4 && !on_stack; i++)
        MUST(cublasLtMatrixLayoutDestroy(layouts[i]));
    if (!on_stack)
        MUST(cublasLtMatmulDescDestroy(matmul));
    return status;
}
