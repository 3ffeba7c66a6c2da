#include "record/call/call.h"

#include <string.h>
#include <sys/param.h>

#include "record/hash.h"
#include "record/text.h"

#define POINTER_SIZE 8

const char *const data_type_names[TYPE_COUNT] = {
    [TYPE_NONE] = "none", [TYPE_F16] = "f16", [TYPE_BF16] = "bf16",      [TYPE_F32] = "f32",
    [TYPE_F64] = "f64",   [TYPE_I8] = "i8",   [TYPE_U8] = "u8",          [TYPE_I32] = "i32",
    [TYPE_C32] = "c32",   [TYPE_C64] = "c64", [TYPE_F8_E4M3] = "f8e4m3", [TYPE_F8_E5M2] = "f8e5m2",
};

static const struct {
    int8_t size;
    int8_t usual_compute;
} types[TYPE_COUNT] = {
    [TYPE_F16] = {2, TYPE_F32},     [TYPE_BF16] = {2, TYPE_F32},    [TYPE_F32] = {4, TYPE_F32},
    [TYPE_F64] = {8, TYPE_F64},     [TYPE_I8] = {1, TYPE_I32},      [TYPE_U8] = {1, TYPE_I32},
    [TYPE_I32] = {4, TYPE_I32},     [TYPE_C32] = {8, TYPE_F32},     [TYPE_C64] = {16, TYPE_F64},
    [TYPE_F8_E4M3] = {1, TYPE_F32}, [TYPE_F8_E5M2] = {1, TYPE_F32},
};

static bool is_named_type(int64_t type)
{
    return type >= 0 && type < TYPE_COUNT;
}

bool call_is_one_descriptor(const struct call *call)
{
    return strcmp(call->unmodelled, ONE_DESCRIPTOR) == 0;
}

int64_t type_size(int64_t type)
{
    return is_named_type(type) ? types[type].size : 0;
}

const char *type_name(int64_t type)
{
    return is_named_type(type) ? data_type_names[type] : "unknown";
}

const char *type_shown(int64_t type)
{
    if (type == TYPE_C32)
        return "complex64";
    return type == TYPE_C64 ? "complex128" : type_name(type);
}

int64_t type_usual_compute(int64_t type)
{
    return is_named_type(type) ? types[type].usual_compute : TYPE_F32;
}

bool type_is_complex(int64_t type)
{
    return type == TYPE_C32 || type == TYPE_C64;
}

bool type_is_fp8(int64_t type)
{
    return type == TYPE_F8_E4M3 || type == TYPE_F8_E5M2;
}

int type_ld_multiple(int64_t type)
{
    if (type_is_fp8(type))
        return 16;
    if (type == TYPE_I8)
        return 4;
    return 1;
}

void call_init(struct call *call, enum call_kind kind)
{
    /* With the size hidden, the compiler calls libc's memset, which is faster than its own string
     * instruction. A job whose shapes never repeat comes here on every call. */
    size_t size = sizeof *call;
    __asm__("" : "+r"(size));
    memset(call, 0, size);
    call->kind = kind;
    call->algo = ALGO_DEFAULT;
    if (kind == CALL_GEMM) {
        struct gemm *gemm = &call->gemm;
        gemm->batch = gemm->a.inc = gemm->b.inc = gemm->c.inc = gemm->addend.inc = 1;
    } else if (kind == CALL_CONV) {
        call->conv.groups = 1;
        for (int axis = 0; axis < CONV_MAX_SPATIAL; axis++)
            call->conv.stride[axis] = call->conv.dilation[axis] = 1;
    } else if (kind == CALL_COPY) {
        call->copy.height = call->copy.depth = call->copy.count = 1;
    }
}

bool gemm_forces_algorithm(const struct call *call)
{
    enum { CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99 };
    return call->kind == CALL_GEMM && call->algo != ALGO_DEFAULT &&
           call->algo != CUBLAS_GEMM_DEFAULT_TENSOR_OP;
}

static int64_t gemm_scalar_type(const struct call *call)
{
    const struct gemm *gemm = &call->gemm;
    if (gemm->scale_type != TYPE_NONE)
        return gemm->scale_type;
    int64_t compute = call->compute != TYPE_NONE ? call->compute : type_usual_compute(gemm->a.type);
    if (type_is_complex(gemm->c.type) && compute == TYPE_F32)
        return TYPE_C32;
    if (type_is_complex(gemm->c.type) && compute == TYPE_F64)
        return TYPE_C64;
    return compute;
}

int64_t call_scalar_type(const struct call *call)
{
    if (call->kind == CALL_GEMM)
        return gemm_scalar_type(call);
    if (call->kind == CALL_CONV)
        return call->conv.x.type == TYPE_F64 ? TYPE_F64 : TYPE_F32;
    return TYPE_NONE;
}

enum operand call_result_operand(const struct call *call)
{
    if (call->kind == CALL_COPY)
        return OPERAND_B;
    if (call->kind == CALL_CONV && call->conv.direction == CONV_BACKWARD_FILTER)
        return OPERAND_B;
    if (call->kind == CALL_CONV && call->conv.direction == CONV_BACKWARD_DATA)
        return OPERAND_A;
    return OPERAND_C;
}

int64_t call_result_type(const struct call *call)
{
    if (call->kind == CALL_GEMM)
        return call->gemm.c.type;
    return conv_tensor(&call->conv, call_result_operand(call))->type;
}

const struct matrix *gemm_matrix(const struct gemm *gemm, enum operand operand)
{
    if (operand == OPERAND_A || operand == OPERAND_B)
        return operand == OPERAND_A ? &gemm->a : &gemm->b;
    return operand == OPERAND_ADDEND ? &gemm->addend : &gemm->c;
}

bool gemm_is_vector(const struct gemm *gemm, enum operand operand)
{
    return gemm->vector && operand != OPERAND_A;
}

struct matrix_lines gemm_lines(const struct gemm *gemm, enum operand operand)
{
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    int64_t rows = operand == OPERAND_B ? gemm->k : gemm->m;
    int64_t columns = operand == OPERAND_A ? gemm->k : gemm->n;
    if (gemm_is_vector(gemm, operand))
        return (struct matrix_lines){rows, 1};
    bool swapped = (matrix->transpose != TRANSPOSE_N) != (matrix->row_major != 0);
    return swapped ? (struct matrix_lines){columns, rows} : (struct matrix_lines){rows, columns};
}

/* The span of `count` things that each span `span` and start `step` apart. */
static int64_t repeated(int64_t span, int64_t count, int64_t step)
{
    if (span < 0 || count < 0 || (step < 0 && count > 1))
        return -1;
    return span && count ? saturated_sum(span, saturated_product(count - 1, step)) : 0;
}

int64_t gemm_span(const struct gemm *gemm, enum operand operand)
{
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    struct matrix_lines lines = gemm_lines(gemm, operand);
    if (gemm_is_vector(gemm, operand))
        return repeated(1, lines.length, saturated_abs(matrix->inc));
    return repeated(lines.length, lines.count, matrix->ld);
}

static int clamp_rank(int64_t rank, int limit)
{
    if (rank < 0)
        return 0;
    return (int)MIN(rank, limit);
}

int tensor_rank(const struct tensor *tensor)
{
    return clamp_rank(tensor->rank, TENSOR_MAX_RANK);
}

int conv_spatial_rank(const struct conv *conv)
{
    return clamp_rank(conv->spatial_rank, CONV_MAX_SPATIAL);
}

const struct tensor *conv_tensor(const struct conv *conv, enum operand operand)
{
    if (operand == OPERAND_A || operand == OPERAND_B)
        return operand == OPERAND_A ? &conv->x : &conv->w;
    return operand == OPERAND_ADDEND ? &conv->addend : &conv->y;
}

int64_t conv_output_size(const struct conv *conv, int axis)
{
    __int128 padded = (__int128)conv->x.dims[axis + 2] + conv->pad[axis] + conv->pad_end[axis];
    __int128 window = ((__int128)conv->w.dims[axis + 2] - 1) * conv->dilation[axis] + 1;
    if (conv->stride[axis] < 1 || window < 1 || window > padded)
        return 0;
    return clamp_to_int64((padded - window) / conv->stride[axis] + 1);
}

void tensor_pack(struct tensor *tensor, bool channels_last)
{
    int rank = tensor_rank(tensor);
    bool channels_innermost = channels_last && rank > 2;
    int64_t step = 1;
    if (channels_innermost) {
        tensor->strides[1] = 1;
        step = tensor->dims[1];
    }
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (axis == 1 && channels_innermost)
            continue;
        tensor->strides[axis] = step;
        step = saturated_product(step, tensor->dims[axis]);
    }
}

int64_t tensor_elements(const struct tensor *tensor)
{
    int64_t elements = tensor_rank(tensor) > 0;
    for (int axis = 0; axis < tensor_rank(tensor); axis++)
        elements = saturated_product(elements, MAX(tensor->dims[axis], 0));
    return elements;
}

bool copy_is_linear(const struct copy *copy)
{
    return copy->height == 1 && copy->depth == 1;
}

/* A copy's sizes are unsigned in the API, so a negative one stands for more than INT64_MAX. */
static int64_t unsigned_size(int64_t size)
{
    return size < 0 ? INT64_MAX : size;
}

int64_t copy_bytes(const struct copy *copy)
{
    int64_t rows = saturated_product(unsigned_size(copy->height), unsigned_size(copy->depth));
    return saturated_product(unsigned_size(copy->width), rows);
}

static int64_t in_bytes(int64_t elements, int64_t type)
{
    if (elements == 0)
        return 0;
    return elements < 0 || !type_size(type) ? -1 : saturated_product(elements, type_size(type));
}

static int64_t matrix_extent(const struct gemm *gemm, enum operand operand)
{
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    int64_t span = gemm_span(gemm, operand);
    if (gemm->batching == BATCHING_POINTERS)
        return span ? saturated_product(gemm->batch, POINTER_SIZE) : 0;
    /* With a negative stride the later matrices lie before the pointer. */
    return in_bytes(repeated(span, gemm->batch, MAX(matrix->stride, 0)), matrix->type);
}

static int64_t gemm_extent(const struct call *call, enum operand operand)
{
    const struct gemm *gemm = &call->gemm;
    if (gemm->m < 0 || gemm->n < 0 || gemm->k < 0 || gemm->batch < 0)
        return -1;
    if (!gemm->m || !gemm->n || !gemm->batch || (gemm->vector && !gemm->k))
        return 0;
    if (operand == OPERAND_BIAS)
        return in_bytes(gemm->m, call->bias);
    return matrix_extent(gemm, operand);
}

static int64_t conv_extent(const struct call *call, enum operand operand)
{
    const struct tensor *tensor = conv_tensor(&call->conv, operand);
    if (!tensor_rank(tensor))
        return -1;
    if (operand == OPERAND_BIAS)
        return tensor_rank(tensor) > 1 ? in_bytes(tensor->dims[1], call->bias) : -1;
    int64_t span = 1;
    for (int axis = 0; axis < tensor_rank(tensor); axis++)
        span = repeated(span, tensor->dims[axis], tensor->strides[axis]);
    return in_bytes(span, tensor->type);
}

static int64_t copy_extent(const struct copy *copy, enum operand operand)
{
    if (copy->count != 1)
        return -1;
    int64_t pitch = unsigned_size(operand == OPERAND_A ? copy->source_pitch : copy->destination_pitch);
    int64_t rows = unsigned_size(operand == OPERAND_A ? copy->source_rows : copy->destination_rows);
    int64_t slice = repeated(unsigned_size(copy->width), unsigned_size(copy->height), pitch);
    return repeated(slice, unsigned_size(copy->depth), saturated_product(pitch, rows));
}

static bool uses_operand(const struct call *call, enum operand operand)
{
    if (call->kind != CALL_GEMM && call->kind != CALL_CONV)
        return call->kind == CALL_COPY && (operand == OPERAND_A || operand == OPERAND_B);
    if (operand == OPERAND_BIAS)
        return call->bias != TYPE_NONE;
    if (operand == OPERAND_ADDEND)
        return call->kind == CALL_GEMM ? call->gemm.addend.type != TYPE_NONE : call->conv.addend.rank > 0;
    if (operand >= OPERAND_SCALE_A)
        return call->kind == CALL_GEMM && (type_is_fp8(call->gemm.a.type) || type_is_fp8(call->gemm.b.type));
    return true;
}

int64_t call_extent(const struct call *call, enum operand operand)
{
    if (!uses_operand(call, operand))
        return 0;
    if (operand == OPERAND_WORKSPACE)
        return unsigned_size(call->workspace);
    if (call->unmodelled[0])
        return -1;
    if (operand == OPERAND_ALPHA || operand == OPERAND_BETA)
        return in_bytes(1, call_scalar_type(call));
    if (operand >= OPERAND_SCALE_A)
        return type_size(TYPE_F32);
    if (call->kind == CALL_COPY)
        return copy_extent(&call->copy, operand);
    return call->kind == CALL_GEMM ? gemm_extent(call, operand) : conv_extent(call, operand);
}

static const char *main_operand_name(const struct call *call, enum operand operand)
{
    static const char *const gemm[] = {"A", "B", "C"};
    static const char *const gemv[] = {"A", "x", "y"};
    static const char *const gemm_with_addend[] = {"A", "B", "D"};
    static const char *const copy[] = {"the source", "the destination", "the third operand"};
    static const char *const conv[][3] = {{"x", "w", "y"}, {"dx", "w", "dy"}, {"x", "dw", "dy"}};
    if (call->kind == CALL_COPY)
        return copy[operand];
    if (call->kind == CALL_CONV)
        return conv[(uint64_t)call->conv.direction < COUNT_OF(conv) ? call->conv.direction : 0][operand];
    if (call->kind == CALL_GEMM && call->gemm.vector)
        return gemv[operand];
    return uses_operand(call, OPERAND_ADDEND) ? gemm_with_addend[operand] : gemm[operand];
}

const char *call_operand_name(const struct call *call, enum operand operand)
{
    static const char *const names[OPERAND_COUNT] = {
        [OPERAND_WORKSPACE] = "the workspace",
        [OPERAND_BIAS] = "the bias",
        [OPERAND_ALPHA] = "alpha",
        [OPERAND_BETA] = "beta",
        [OPERAND_SCALE_A] = "the scale of A",
        [OPERAND_SCALE_B] = "the scale of B",
        [OPERAND_SCALE_C] = "the scale of D",
        [OPERAND_SCALE_ADDEND] = "the scale of C",
    };
    if ((unsigned)operand >= OPERAND_COUNT)
        return "an operand";
    if (operand == OPERAND_ADDEND)
        return call->kind == CALL_CONV ? "z" : "C";
    return names[operand] ? names[operand] : main_operand_name(call, operand);
}

static uint64_t hash_numbers(uint64_t hash, const int64_t *numbers, size_t count)
{
    return hash_bytes(hash, numbers, count * sizeof *numbers);
}

static uint64_t hash_gemm(uint64_t hash, const struct gemm *gemm)
{
    const int64_t problem[] = {gemm->m,      gemm->n,      gemm->k,     gemm->batch,
                               gemm->a.type, gemm->b.type, gemm->c.type};
    return hash_numbers(hash, problem, COUNT_OF(problem));
}

static uint64_t hash_conv(uint64_t hash, const struct conv *conv)
{
    for (enum operand operand = OPERAND_A; operand <= OPERAND_C; operand++) {
        const struct tensor *tensor = conv_tensor(conv, operand);
        hash = hash_numbers(hash_mix(hash, tensor->type), tensor->dims, tensor_rank(tensor));
    }
    const int64_t *const lists[] = {conv->pad, conv->pad_end, conv->stride, conv->dilation};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        hash = hash_numbers(hash, lists[i], conv_spatial_rank(conv));
    return hash_mix(hash_mix(hash, conv->direction), conv->groups);
}

static uint64_t hash_copy(uint64_t hash, const struct copy *copy)
{
    const int64_t problem[] = {copy->kind, copy->width, copy->height, copy->depth, copy->count};
    return hash_numbers(hash, problem, COUNT_OF(problem));
}

uint64_t call_problem_hash(const struct call *call)
{
    uint64_t hash = hash_mix(0, call->kind);
    if (call->kind == CALL_GEMM)
        hash = hash_gemm(hash, &call->gemm);
    else if (call->kind == CALL_CONV)
        hash = hash_conv(hash, &call->conv);
    else if (call->kind == CALL_COPY)
        hash = hash_copy(hash, &call->copy);
    else if (call->kind == CALL_LAUNCH)
        hash = hash_bytes(hash, call->kernel, strnlen(call->kernel, sizeof call->kernel));
    else
        hash = hash_mix(hash, call->bytes);
    return hash ? hash : 1;
}
