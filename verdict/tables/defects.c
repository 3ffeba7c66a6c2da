#include <sys/param.h>

#include "record/text.h"
#include "verdict/tables/tables.h"

#define GRID_LIMIT 65535
#define CUBLAS_ALGO2_TENSOR_OP 102

static int64_t longest_side(const struct call *call)
{
    if (call->kind != CALL_GEMM)
        return 0;
    return MAX(call->gemm.m, MAX(call->gemm.n, call->gemm.k));
}

static bool is_thin(const struct call *call)
{
    return call->kind == CALL_GEMM && (call->gemm.m == 1 || call->gemm.n == 1);
}

static bool side_past_2_to_21(const struct call *call)
{
    return longest_side(call) > 1 << 21;
}

static bool thin_and_long(const struct call *call)
{
    return is_thin(call) && longest_side(call) > 1000000;
}

static bool thin_and_past_32_bits(const struct call *call)
{
    return is_thin(call) &&
           (gemm_span(&call->gemm, OPERAND_A) > INT32_MAX || gemm_span(&call->gemm, OPERAND_B) > INT32_MAX);
}

static bool tensor_algorithm_2(const struct call *call)
{
    return call->kind == CALL_GEMM && call->algo == CUBLAS_ALGO2_TENSOR_OP;
}

static bool batch_past_the_grid(const struct call *call)
{
    return call->kind == CALL_GEMM && call->gemm.batch > GRID_LIMIT;
}

static bool strided_batch(const struct call *call)
{
    return call->kind == CALL_GEMM && call->gemm.batching == BATCHING_STRIDED;
}

static bool wide_or_batched_int8(const struct call *call)
{
    return call->kind == CALL_GEMM && call->gemm.a.type == TYPE_I8 && call->gemm.c.type == TYPE_I32 &&
           (call->gemm.n > 65536 || call->gemm.batch > 1);
}

static bool tiled_fft_at_width_1(const struct call *call)
{
    const struct algorithm *algorithm =
        call->kind == CALL_CONV ? algorithm_find(call->conv.direction, call->algo) : NULL;
    return algorithm == algorithm_find(CONV_FORWARD, 5) && call->conv.x.dims[3] == 1;
}

static bool any_convolution(const struct call *call)
{
    return call->kind == CALL_CONV;
}

/* The notes say only "large". */
static bool large_input_gradient(const struct call *call)
{
    return call->kind == CALL_CONV && call->conv.direction == CONV_BACKWARD_DATA && call->algo == 0 &&
           tensor_elements(&call->conv.x) > 1 << 24;
}

/* clang-format off */
#define TOOLKIT_NOTES {"CUDA Toolkit release notes", true}
#define CUDNN_NOTES {"cuDNN release notes", true}
#define REPORT(where) {where, true}
#define ANY_GPU 0, 0
#define ANY_STATUS (SYMPTOM_REFUSAL | SYMPTOM_FAILURE)

/* The notes name toolkits. Which cuBLAS 11 or 13 each of those shipped is recalled, so such a row does not
 * decide without its trigger. */
const struct defect defects[] = {
    {LIBRARY_CUBLAS, {9, 0, 0}, {9, 2, 0}, 50, 62, ANY_STATUS | SYMPTOM_WRONG_RESULT, side_past_2_to_21,
     "products with a dimension above 2^21 misbehave on Maxwell and Pascal GPUs",
     REPORT("PyTorch's workaround for it")},
    {LIBRARY_CUBLAS, {9, 2, 0}, {9, 3, 0}, ANY_GPU, SYMPTOM_WRONG_RESULT, tensor_algorithm_2,
     "ALGO2_TENSOR_OP gives wrong numbers", TOOLKIT_NOTES},
    {LIBRARY_CUBLAS, {9, 2, 0}, {9, 3, 0}, ANY_GPU, SYMPTOM_CRASH_OR_HANG, NULL,
     "sharing a handle between threads can crash", TOOLKIT_NOTES},
    {LIBRARY_CUBLAS, {10, 2, 2}, {10, 2, 3}, 70, 75, SYMPTOM_WRONG_RESULT, batch_past_the_grid,
     "batches above 65535 can give wrong numbers on Volta and Turing GPUs", TOOLKIT_NOTES},
    {LIBRARY_CUBLAS, {10, 2, 2}, {10, 2, 3}, 70, 75, SYMPTOM_MISALIGNED_ADDRESS, strided_batch,
     "strided batches can read misaligned addresses", TOOLKIT_NOTES},
    {LIBRARY_CUBLAS, {11, 0, 0}, {11, 3, 0}, ANY_GPU, SYMPTOM_BAD_ADDRESS, NULL,
     "cublasSgemm can read outside its operands", TOOLKIT_NOTES},
    {LIBRARY_CUBLAS, {11, 3, 1}, {11, 5, 2}, ANY_GPU, ANY_STATUS, thin_and_long,
     "a legal matrix-vector product with over a million rows fails", REPORT("TensorFlow issue 54463")},
    {LIBRARY_CUBLAS, {11, 6, 1}, {11, 6, 2}, ANY_GPU, SYMPTOM_REFUSAL, NULL,
     "batched calls wrongly check the alignment of the array of pointers", TOOLKIT_NOTES},
    {LIBRARY_CUBLASLT, {10, 1, 0}, {12, 2, 5}, ANY_GPU, SYMPTOM_REFUSAL, side_past_2_to_21,
     "very large products are refused where they should be split", TOOLKIT_NOTES},
    {LIBRARY_CUBLAS, {11, 11, 0}, {12, 5, 0}, 90, 90, SYMPTOM_SIGFPE, NULL,
     "cuBLASLt can end the process with SIGFPE on some Hopper GPUs", TOOLKIT_NOTES},
    {LIBRARY_CUBLAS, {12, 2, 0}, {12, 3, 0}, 90, 90, SYMPTOM_FAILURE, NULL,
     "making a handle fails on Hopper under MPS with a thread limit", TOOLKIT_NOTES},
    {LIBRARY_CUBLAS, {12, 6, 3}, {12, 6, 4}, ANY_GPU, SYMPTOM_CRASH_OR_HANG, NULL,
     "it can hang with several contexts, on a 535 driver below 535.91", TOOLKIT_NOTES},
    {LIBRARY_CUBLASLT, {10, 1, 0}, {12, 8, 4}, ANY_GPU, SYMPTOM_BAD_ADDRESS, thin_and_past_32_bits,
     "a matrix-vector product that spans over 2^31 elements uses a bad address", TOOLKIT_NOTES},
    {LIBRARY_CUBLASLT, {13, 0, 1}, {13, 1, 1}, ANY_GPU, SYMPTOM_REFUSAL, wide_or_batched_int8,
     "int8 products are refused with n above 65536, or in a batch", TOOLKIT_NOTES},
    {LIBRARY_CUDNN, {7, 0, 3}, {7, 0, 4}, ANY_GPU, SYMPTOM_BAD_ADDRESS, tiled_fft_at_width_1,
     "the tiled FFT uses a bad address at a width of 1", CUDNN_NOTES},
    {LIBRARY_CUDNN, {7, 6, 0}, {7, 6, 1}, ANY_GPU, SYMPTOM_REFUSAL, large_input_gradient,
     "algorithm 0 refuses the gradient of a large input", CUDNN_NOTES},
    {LIBRARY_CUDNN, {8, 0, 5}, {8, 1, 0}, ANY_GPU, SYMPTOM_FAILURE, any_convolution,
     "some sound convolutions give INTERNAL_ERROR, which 8.1 cured",
     {"PyTorch issue 52263; which convolutions is not known", false}},
};
/* clang-format on */

const size_t defect_count = COUNT_OF(defects);

bool defect_is_in(const struct defect *defect, enum library_kind library, struct version version,
                  int64_t capability)
{
    bool is_its_library =
        library == defect->library || (library == LIBRARY_CUBLASLT && defect->library == LIBRARY_CUBLAS);
    struct version oldest = {version.major, version.minor, version.patch < 0 ? 0 : version.patch};
    return is_its_library && version.minor >= 0 && version_compare(oldest, defect->from) >= 0 &&
           version_compare(version, defect->before) < 0 &&
           (!defect->last_capability ||
            (capability >= defect->first_capability && capability <= defect->last_capability));
}
