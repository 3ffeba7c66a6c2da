/* cublasLtMatmul, and the queries about one. cuBLASLt's D is the model's C, and its C is the addend. */
#include "record/hash.h"
#include "record/text.h"
#include "shim/hooks/lt_descriptor.h"
#include "shim/hooks/vendor_enums.h"

#define LAYOUT(layout, attribute) ((layout)->values[CUBLASLT_MATRIX_LAYOUT_##attribute])
#define MATMUL(matmul, attribute) ((matmul)->values[CUBLASLT_MATMUL_DESC_##attribute])

/* A descriptor that we do not know is null. */
struct arguments {
    const struct lt_descriptor *matmul, *a, *b, *c, *d;
    bool has_addend;
};

static const struct lt_descriptor *find_layout(const struct event *event, enum role role)
{
    return lt_find(LT_LAYOUT, event, role);
}

static HOT struct arguments find_arguments(const struct event *event)
{
    struct arguments found = {
        .matmul = lt_find(LT_MATMUL, event, ROLE_OBJECT),
        .a = find_layout(event, ROLE_A_LAYOUT),
        .b = find_layout(event, ROLE_B_LAYOUT),
        .d = find_layout(event, ROLE_D_LAYOUT),
    };
    found.c = event_word(event, ROLE_C_LAYOUT) ? find_layout(event, ROLE_C_LAYOUT) : found.d;
    /* Jobs pass a null C where beta is 0. */
    uint64_t addend = event_word(event, ROLE_ADDEND);
    found.has_addend = found.c && found.d && (addend || !event_has(event, ROLE_ADDEND)) &&
                       (addend != event_word(event, ROLE_C) || found.c->key != found.d->key);
    return found;
}

static bool has_null_descriptor(const struct event *event)
{
    return !event_word(event, ROLE_OBJECT) || !event_word(event, ROLE_A_LAYOUT) ||
           !event_word(event, ROLE_B_LAYOUT) || !event_word(event, ROLE_D_LAYOUT);
}

static HOT uint64_t identify(struct event *event)
{
    struct arguments found = find_arguments(event);
    const struct lt_descriptor *const descriptors[] = {found.matmul, found.a, found.b, found.c, found.d};
    uint64_t key = found.has_addend + 2 * has_null_descriptor(event);
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        key = hash_mix(key, descriptors[i] ? descriptors[i]->key : UINT64_MAX);
    return key;
}

static void describe_matrix(const struct lt_descriptor *layout, struct matrix *matrix, struct call *call)
{
    if (!layout)
        return;
    int64_t order = LAYOUT(layout, ORDER);
    bool is_batch = call->gemm.batching == BATCHING_STRIDED && LAYOUT(layout, BATCH_COUNT) != 1;
    matrix->type = type_from_cuda(LAYOUT(layout, TYPE));
    matrix->row_major = order == CUBLASLT_ORDER_ROW;
    matrix->ld = LAYOUT(layout, LD);
    matrix->stride = is_batch ? LAYOUT(layout, STRIDED_BATCH_OFFSET) : 0;

    if (layout->has_unknown_attribute)
        mark_unmodelled(call, "unknown-attribute");
    if (IS_FOREIGN(matrix->type))
        mark_unmodelled(call, "unknown-type");
    if (order != CUBLASLT_ORDER_COL && order != CUBLASLT_ORDER_ROW)
        mark_unmodelled(call,
                        (uint64_t)order <= CUBLASLT_ORDER_COL32_2R_4R4 ? "tiled-layout" : "unknown-order");
    if (LAYOUT(layout, PLANE_OFFSET))
        mark_unmodelled(call, "planar-complex");
    if ((uint64_t)LAYOUT(layout, BATCH_MODE) > CUBLASLT_BATCH_MODE_POINTER_ARRAY)
        mark_unmodelled(call, "unknown-batch-mode");
    else if (LAYOUT(layout, BATCH_MODE) != (call->gemm.batching == BATCHING_POINTERS))
        mark_unmodelled(call, "mixed-batch-modes");
}

static int64_t rows_of(const struct lt_descriptor *layout, const struct matrix *matrix)
{
    return matrix->transpose == TRANSPOSE_N ? LAYOUT(layout, ROWS) : LAYOUT(layout, COLS);
}

static int64_t columns_of(const struct lt_descriptor *layout, const struct matrix *matrix)
{
    return matrix->transpose == TRANSPOSE_N ? LAYOUT(layout, COLS) : LAYOUT(layout, ROWS);
}

static void describe_sizes(const struct arguments *found, struct gemm *gemm)
{
    if (found->matmul) {
        gemm->a.transpose = transpose_from_cublas(MATMUL(found->matmul, TRANSA));
        gemm->b.transpose = transpose_from_cublas(MATMUL(found->matmul, TRANSB));
    }
    if (found->a)
        gemm->k = columns_of(found->a, &gemm->a);
    if (!found->d)
        return;
    gemm->m = LAYOUT(found->d, ROWS);
    gemm->n = LAYOUT(found->d, COLS);
    gemm->batch = LAYOUT(found->d, BATCH_COUNT);
    if (LAYOUT(found->d, BATCH_MODE) == CUBLASLT_BATCH_MODE_POINTER_ARRAY)
        gemm->batching = BATCHING_POINTERS;
    else if (gemm->batch != 1)
        gemm->batching = BATCHING_STRIDED;
}

static bool fits(const struct lt_descriptor *layout, const struct matrix *matrix, int64_t rows,
                 int64_t columns, int64_t batch)
{
    return rows_of(layout, matrix) == rows && columns_of(layout, matrix) == columns &&
           (LAYOUT(layout, BATCH_COUNT) == batch || LAYOUT(layout, BATCH_COUNT) == 1);
}

static bool layouts_agree(const struct arguments *found, const struct gemm *gemm)
{
    return fits(found->a, &gemm->a, gemm->m, gemm->k, gemm->batch) &&
           fits(found->b, &gemm->b, gemm->k, gemm->n, gemm->batch) &&
           (!found->has_addend || fits(found->c, &gemm->addend, gemm->m, gemm->n, gemm->batch));
}

static int64_t bias_type(const struct arguments *found, const struct gemm *gemm)
{
    if (MATMUL(found->matmul, BIAS_DATA_TYPE) != LT_BIAS_TYPE_DEFAULT)
        return type_from_cuda(MATMUL(found->matmul, BIAS_DATA_TYPE));
    if (type_is_fp8(gemm->a.type))
        return LAYOUT(found->c, TYPE) == CUDA_R_16F ? TYPE_F16 : TYPE_BF16;
    return gemm->c.type == TYPE_I8 ? gemm->scale_type : gemm->c.type;
}

static const struct epilogue {
    uint16_t vendor;
    bool bias;
    uint8_t activation;
    const char *unmodelled;
} epilogues[] = {
    {CUBLASLT_EPILOGUE_DEFAULT, false, ACTIVATION_NONE, NULL},
    {CUBLASLT_EPILOGUE_BIAS, true, ACTIVATION_NONE, NULL},
    {CUBLASLT_EPILOGUE_RELU, false, ACTIVATION_RELU, NULL},
    {CUBLASLT_EPILOGUE_RELU_BIAS, true, ACTIVATION_RELU, NULL},
    {CUBLASLT_EPILOGUE_GELU, false, ACTIVATION_GELU, NULL},
    {CUBLASLT_EPILOGUE_GELU_BIAS, true, ACTIVATION_GELU, NULL},
    {CUBLASLT_EPILOGUE_RELU_AUX, false, ACTIVATION_RELU, "auxiliary-output"},
    {CUBLASLT_EPILOGUE_RELU_AUX_BIAS, true, ACTIVATION_RELU, "auxiliary-output"},
    {CUBLASLT_EPILOGUE_GELU_AUX, false, ACTIVATION_GELU, "auxiliary-output"},
    {CUBLASLT_EPILOGUE_GELU_AUX_BIAS, true, ACTIVATION_GELU, "auxiliary-output"},
    {CUBLASLT_EPILOGUE_DRELU, false, ACTIVATION_NONE, "gradient-epilogue"},
    {CUBLASLT_EPILOGUE_DRELU_BGRAD, false, ACTIVATION_NONE, "gradient-epilogue"},
    {CUBLASLT_EPILOGUE_DGELU, false, ACTIVATION_NONE, "gradient-epilogue"},
    {CUBLASLT_EPILOGUE_DGELU_BGRAD, false, ACTIVATION_NONE, "gradient-epilogue"},
    {CUBLASLT_EPILOGUE_BGRADA, false, ACTIVATION_NONE, "gradient-epilogue"},
    {CUBLASLT_EPILOGUE_BGRADB, false, ACTIVATION_NONE, "gradient-epilogue"},
};

static const struct epilogue *find_epilogue(const struct lt_descriptor *matmul)
{
    static const struct epilogue unknown = {.unmodelled = "unknown-epilogue"};
    for (size_t i = 0; i < COUNT_OF(epilogues); i++)
        if (epilogues[i].vendor == MATMUL(matmul, EPILOGUE))
            return &epilogues[i];
    return &unknown;
}

static void mark_scales(const struct lt_descriptor *matmul, struct call *call)
{
    for (int id = CUBLASLT_MATMUL_DESC_A_SCALE_MODE; id <= CUBLASLT_MATMUL_DESC_D_SCALE_MODE; id++) {
        uint64_t mode = (uint64_t)matmul->values[id];
        if (mode)
            mark_unmodelled(call, mode <= CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F ? "block-scales"
                                                                                      : "unknown-scale-mode");
    }
    if (MATMUL(matmul, D_OUT_SCALE_POINTER))
        mark_unmodelled(call, "block-scales");
    bool is_fp8 = type_is_fp8(call->gemm.a.type) || type_is_fp8(call->gemm.b.type);
    for (int id = CUBLASLT_MATMUL_DESC_A_SCALE_POINTER; id <= CUBLASLT_MATMUL_DESC_AMAX_D_POINTER; id++)
        if (matmul->values[id] && !is_fp8)
            mark_unmodelled(call, "scales-without-fp8");
}

static void describe_operation(const struct arguments *found, struct call *call)
{
    const struct lt_descriptor *matmul = found->matmul;
    const struct epilogue *epilogue = find_epilogue(matmul);
    uint64_t pointer_mode = (uint64_t)MATMUL(matmul, POINTER_MODE);
    compute_from_cublas(MATMUL(matmul, COMPUTE_TYPE), call);
    call->gemm.scale_type = type_from_cuda(MATMUL(matmul, SCALE_TYPE));
    call->gemm.device_scalars = pointer_mode != CUBLASLT_POINTER_MODE_HOST;
    call->activation = epilogue->activation;
    call->bias = epilogue->bias ? bias_type(found, &call->gemm) : TYPE_NONE;

    if (matmul->has_unknown_attribute)
        mark_unmodelled(call, "unknown-attribute");
    if (IS_FOREIGN(call->compute) || IS_FOREIGN(call->gemm.scale_type) || IS_FOREIGN(call->bias))
        mark_unmodelled(call, "unknown-type");
    if (epilogue->unmodelled)
        mark_unmodelled(call, epilogue->unmodelled);
    if (pointer_mode > CUBLASLT_POINTER_MODE_DEVICE)
        mark_unmodelled(call, pointer_mode <= CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST
                                  ? "vector-alpha"
                                  : "unknown-pointer-mode");
    if (MATMUL(matmul, TRANSC) != CUBLAS_OP_N)
        mark_unmodelled(call, "transposed-addend");
    if (MATMUL(matmul, FILL_MODE) != CUBLAS_FILL_MODE_FULL)
        mark_unmodelled(call, "triangular-result");
    if (epilogue->bias && call->gemm.batch > 1 && MATMUL(matmul, BIAS_BATCH_STRIDE))
        mark_unmodelled(call, "batched-bias");
    mark_scales(matmul, call);
}

static void describe(const struct event *event, struct call *call)
{
    struct arguments found = find_arguments(event);
    struct gemm *gemm = &call->gemm;
    call_init(call, CALL_GEMM);
    call->workspace = event_number(event, ROLE_WORKSPACE_BYTES);
    describe_sizes(&found, gemm);
    bool complete = found.matmul && found.a && found.b && found.c && found.d;
    if (!complete)
        mark_unmodelled(call, has_null_descriptor(event) ? "null-descriptor" : "unknown-descriptor");
    describe_matrix(found.a, &gemm->a, call);
    describe_matrix(found.b, &gemm->b, call);
    describe_matrix(found.d, &gemm->c, call);
    describe_matrix(found.has_addend ? found.c : NULL, &gemm->addend, call);
    if (!complete)
        return;
    describe_operation(&found, call);
    if (!layouts_agree(&found, gemm))
        mark_unmodelled(call, "mismatched-layouts");
}

static HOT void locate(const struct event *event, uint64_t addresses[OPERAND_COUNT])
{
    struct arguments found = find_arguments(event);
    if (!found.has_addend)
        addresses[OPERAND_ADDEND] = 0;
    if (!found.matmul)
        return;
    if (find_epilogue(found.matmul)->bias)
        addresses[OPERAND_BIAS] = (uint64_t)MATMUL(found.matmul, BIAS_POINTER);
    addresses[OPERAND_SCALE_A] = (uint64_t)MATMUL(found.matmul, A_SCALE_POINTER);
    addresses[OPERAND_SCALE_B] = (uint64_t)MATMUL(found.matmul, B_SCALE_POINTER);
    addresses[OPERAND_SCALE_C] = (uint64_t)MATMUL(found.matmul, D_SCALE_POINTER);
    addresses[OPERAND_SCALE_ADDEND] = (uint64_t)MATMUL(found.matmul, C_SCALE_POINTER);
}

static HOT bool finds_no_algorithm(const struct event *event)
{
    const int *count = event_pointer(event, ROLE_OFFERED_OUT);
    return count && !*count;
}

const struct handler lt_matmul_handler = {.identify = identify, .describe = describe, .locate = locate};
const struct handler lt_query_handler = {.describe = describe, .finds_nothing = finds_no_algorithm};
