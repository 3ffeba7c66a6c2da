/* The call model: what a call computes, however its entry point spelled it.
 * Every number is an int64_t so that tables can address the fields alike. The model is stored as a
 * SPEC (spec.h) or packed (record/log/packed_shape.h), never as this struct. So its layout is free to
 * change, but its enums can only grow at their ends. */
#ifndef RECORD_CALL_CALL_H
#define RECORD_CALL_CALL_H

#include <stdbool.h>
#include <stdint.h>

/* An enum field whose vendor value has no name here keeps that value, so that a report can show it. */
#define FOREIGN(vendor_value) ((INT64_C(1) << 32) | (uint32_t)(vendor_value))
#define IS_FOREIGN(field) ((field) >> 32 == 1)
#define FOREIGN_VALUE(field) ((int32_t)(field))

#define ALGO_DEFAULT (-1)
#define TENSOR_MAX_RANK 8
#define CONV_MAX_SPATIAL 6
#define KERNEL_NAME_SIZE 1024

enum call_kind { CALL_OTHER, CALL_GEMM, CALL_CONV, CALL_COPY, CALL_LAUNCH };

enum data_type {
    TYPE_NONE,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
    TYPE_I8,
    TYPE_U8,
    TYPE_I32,
    TYPE_C32, /* a pair of f32 */
    TYPE_C64,
    TYPE_F8_E4M3,
    TYPE_F8_E5M2,
    TYPE_COUNT
};

/* Precision that the caller allows the library to give up or forbids it to. */
enum math_mode {
    MATH_DEFAULT,
    MATH_PEDANTIC,
    MATH_TENSOR,
    MATH_TF32,
    MATH_FAST_F16,
    MATH_FAST_BF16,
    MATH_EMULATED
};
enum activation { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_GELU /* the tanh approximation */ };

/* Where each pointer of a call goes. The first four are kept in the rings. */
enum operand {
    OPERAND_A, /* GEMM: A.  Convolution: x or dx.  Copy: the source. */
    OPERAND_B, /* GEMM: B.  Convolution: w or dw.  Copy: the destination. */
    OPERAND_C, /* GEMM: the result.  Convolution: y or dy. */
    OPERAND_WORKSPACE,
    OPERAND_ADDEND, /* what beta scales when that is not the result itself: cuBLASLt's C, cuDNN's z */
    OPERAND_BIAS,
    OPERAND_ALPHA,
    OPERAND_BETA,
    OPERAND_SCALE_A, /* per-tensor f32 scales in device memory; a null one means 1 */
    OPERAND_SCALE_B,
    OPERAND_SCALE_C,
    OPERAND_SCALE_ADDEND,
    OPERAND_COUNT
};

enum transpose { TRANSPOSE_N, TRANSPOSE_T, TRANSPOSE_C };
enum batching { BATCHING_NONE, BATCHING_STRIDED, BATCHING_POINTERS };

struct matrix {
    int64_t type;
    int64_t transpose;
    int64_t row_major; /* cuBLASLt only */
    int64_t ld;
    int64_t inc;    /* step between a vector's elements, as in BLAS; 1 for a matrix */
    int64_t stride; /* elements between the matrices of a strided batch, else 0 */
};

/* C = activation(alpha op(A) op(B) + beta addend + bias), in cuBLAS's column-major terms. */
struct gemm {
    int64_t m, n, k, batch;
    int64_t batching;
    int64_t vector; /* GEMV: n is 1, B and C are vectors, and their ld means nothing */
    struct matrix a, b, c;
    struct matrix addend; /* TYPE_NONE: beta scales C itself */
    int64_t scale_type;   /* of alpha and beta; TYPE_NONE: it follows from the compute type */
    int64_t device_scalars;
};

/* Dimensions are N,C,spatial (filters K,C/groups,spatial) in any layout. Rank 0: it was never set. */
struct tensor {
    int64_t type;
    int64_t rank;
    int64_t dims[TENSOR_MAX_RANK];
    int64_t strides[TENSOR_MAX_RANK];
};

enum conv_direction { CONV_FORWARD, CONV_BACKWARD_DATA, CONV_BACKWARD_FILTER };

/* Forward: y = activation(alpha (x * w) + beta addend + bias). The others write x and w. */
struct conv {
    int64_t direction;
    struct tensor x, w, y;
    struct tensor addend; /* rank 0: beta scales the result itself */
    int64_t spatial_rank;
    int64_t pad[CONV_MAX_SPATIAL];
    int64_t pad_end[CONV_MAX_SPATIAL]; /* differs from pad only in a backend graph */
    int64_t stride[CONV_MAX_SPATIAL];
    int64_t dilation[CONV_MAX_SPATIAL];
    int64_t groups;
    int64_t flip;    /* true convolution, as against cross-correlation */
    int64_t backend; /* made through cuDNN's backend API, where `algo` is an engine's index */
};

/* The first five equal cudaMemcpyKind's values. */
enum copy_kind { COPY_H2H, COPY_H2D, COPY_D2H, COPY_D2D, COPY_INFERRED, COPY_PEER };

/* A linear copy has a height and depth of 1 and pitches of 0. */
struct copy {
    int64_t kind;
    int64_t width; /* bytes in a row */
    int64_t height, depth;
    int64_t source_pitch, destination_pitch;
    int64_t source_rows, destination_rows; /* rows in a slice, where depth is above 1 */
    int64_t count;                         /* above 1 for a batch, whose total is `width` */
};

struct call {
    int64_t kind;
    /* A feature that the model lacks, as one hyphenated word ("tiled-layout"). The sizes still hold. */
    char unmodelled[40];

    /* GEMM and convolution. */
    int64_t compute; /* the accumulator's type */
    int64_t math;
    int64_t algo;
    int64_t workspace;
    int64_t bias; /* its type, or TYPE_NONE. One value for each row of C or channel of y */
    int64_t activation;

    union {
        struct gemm gemm;
        struct conv conv;
        struct copy copy;
        char kernel[KERNEL_NAME_SIZE]; /* the start of its name; a log's shape has all of it */
        int64_t bytes;                 /* CALL_OTHER: the size of an allocation that failed, else 0 */
    };
};

/* Zeroes the call, then sets the neutral values: batch, inc, groups, stride, dilation, height, depth and
 * count of 1, and ALGO_DEFAULT. */
void call_init(struct call *call, enum call_kind kind);

/* A descriptor that cuDNN refused is kept as a convolution that has only that part, and this reason. */
#define ONE_DESCRIPTOR "unknown-beyond-one-descriptor"
bool call_is_one_descriptor(const struct call *call);

/* 0 for TYPE_NONE and foreign types. */
int64_t type_size(int64_t type);
/* "f32"; "unknown" for a foreign type. */
const char *type_name(int64_t type);
/* For people. The complex types get NumPy's names, since its complex64 is our c32 and not our c64. */
const char *type_shown(int64_t type);

/* Whether the job, not the library, chose a GEMM's algorithm. */
bool gemm_forces_algorithm(const struct call *call);

/* The type of alpha and beta. */
int64_t call_scalar_type(const struct call *call);

/* Bytes from an operand's pointer to the end of what the call touches there: 0 if it does not use the
 * operand, -1 if that cannot be told, and INT64_MAX on overflow. For a pointer batch it is the array's. */
int64_t call_extent(const struct call *call, enum operand operand);

/* The operand as its API's users know it: "A", "dx", "the source". */
const char *call_operand_name(const struct call *call, enum operand operand);

/* Fills in dense strides, channels first or last. */
void tensor_pack(struct tensor *tensor, bool channels_last);
/* Saturates at INT64_MAX. */
int64_t tensor_elements(const struct tensor *tensor);

/* Bytes that a copy moves. Saturates at INT64_MAX. */
int64_t copy_bytes(const struct copy *copy);

/* Equal for calls of the same sizes and types, however they are run: the entry point, algorithm,
 * workspace, math mode, layout, leading dimensions and epilogue are left out, so that a fall-back from a
 * fused call to a plain one counts as the same problem. Never 0. */
uint64_t call_problem_hash(const struct call *call);

/* Sizes come from broken programs and from other people's logs, so arithmetic on them saturates. */
static inline int64_t clamp_to_int64(__int128 value)
{
    if (value > INT64_MAX)
        return INT64_MAX;
    if (value < INT64_MIN)
        return INT64_MIN;
    return (int64_t)value;
}

static inline int64_t saturated_sum(int64_t a, int64_t b)
{
    return clamp_to_int64((__int128)a + b);
}

static inline int64_t saturated_product(int64_t a, int64_t b)
{
    return clamp_to_int64((__int128)a * b);
}

static inline int64_t saturated_abs(int64_t value)
{
    return value < 0 ? saturated_product(value, -1) : value;
}

extern const char *const data_type_names[TYPE_COUNT];

bool type_is_complex(int64_t type);
bool type_is_fp8(int64_t type);
/* The accumulator that frameworks choose for inputs of this type. */
int64_t type_usual_compute(int64_t type);

/* A matrix as it lies in memory: `count` lines (columns, or rows if row-major) of `length` elements. */
struct matrix_lines {
    int64_t length, count;
};

/* For A, B, C and the addend. */
const struct matrix *gemm_matrix(const struct gemm *gemm, enum operand operand);
struct matrix_lines gemm_lines(const struct gemm *gemm, enum operand operand);
bool gemm_is_vector(const struct gemm *gemm, enum operand operand);
/* Elements from the first to the last of one matrix of the batch; -1 if its sizes or ld are negative. */
int64_t gemm_span(const struct gemm *gemm, enum operand operand);

/* For A, B, C and the addend. */
const struct tensor *conv_tensor(const struct conv *conv, enum operand operand);
/* What x, w and the descriptor make of y along a spatial axis; 0 if they make nothing. */
int64_t conv_output_size(const struct conv *conv, int axis);
/* The operand that the call writes. */
enum operand call_result_operand(const struct call *call);

/* The type of the operand that a GEMM or convolution writes. */
int64_t call_result_type(const struct call *call);
/* The number of elements that a leading dimension must be a multiple of, for inputs of this type. */
int type_ld_multiple(int64_t type);

/* The ranks, held within their arrays. */
int tensor_rank(const struct tensor *tensor);
int conv_spatial_rank(const struct conv *conv);

bool copy_is_linear(const struct copy *copy);

#endif
