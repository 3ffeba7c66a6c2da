#include <strings.h>

#include "cli/import/formats.h"
#include "record/vendor/abi/cublas.h"

/* A name that begins with another comes before it. */
static const struct {
    const char *name;
    int64_t type;
} types[] = {
    /* The frameworks, and cuDNN after CUDNN_DATA_. */
    {"bfloat16", TYPE_BF16},
    {"float16", TYPE_F16},
    {"float64", TYPE_F64},
    {"float", TYPE_F32},
    {"half", TYPE_F16},
    {"double", TYPE_F64},
    {"int8", TYPE_I8},
    {"int32", TYPE_I32},
    {"complex64", TYPE_C32},
    {"complex128", TYPE_C64},
    /* XLA. */
    {"bf16", TYPE_BF16},
    {"f16", TYPE_F16},
    {"f32", TYPE_F32},
    {"f64", TYPE_F64},
    {"s8", TYPE_I8},
    {"s32", TYPE_I32},
    {"f8e4m3fn", TYPE_F8_E4M3},
    {"f8e5m2", TYPE_F8_E5M2},
};

#define DATA_TYPE(name, type)           \
    {                                   \
#name, CUDA_##name, TYPE_##type \
    }
static const struct {
    const char *name;
    int value;
    int64_t type;
} data_types[] = {
    DATA_TYPE(R_16BF, BF16),       DATA_TYPE(R_16F, F16),         DATA_TYPE(R_32F, F32),
    DATA_TYPE(R_64F, F64),         DATA_TYPE(R_8I, I8),           DATA_TYPE(R_8U, U8),
    DATA_TYPE(R_32I, I32),         DATA_TYPE(C_32F, C32),         DATA_TYPE(C_64F, C64),
    DATA_TYPE(R_8F_E4M3, F8_E4M3), DATA_TYPE(R_8F_E5M2, F8_E5M2),
};

#define COMPUTE_TYPE(name, words)           \
    {                                       \
#name, CUBLAS_COMPUTE_##name, words \
    }
static const struct {
    const char *name;
    int value;
    const char *words;
} compute_types[] = {
    COMPUTE_TYPE(16F, "f16"),
    COMPUTE_TYPE(16F_PEDANTIC, "f16 math=pedantic"),
    COMPUTE_TYPE(32F, "f32"),
    COMPUTE_TYPE(32F_PEDANTIC, "f32 math=pedantic"),
    COMPUTE_TYPE(32F_FAST_16F, "f32 math=fast-f16"),
    COMPUTE_TYPE(32F_FAST_16BF, "f32 math=fast-bf16"),
    COMPUTE_TYPE(32F_FAST_TF32, "f32 math=tf32"),
    COMPUTE_TYPE(32F_EMULATED_16BFX9, "f32 math=emulated"),
    COMPUTE_TYPE(64F, "f64"),
    COMPUTE_TYPE(64F_PEDANTIC, "f64 math=pedantic"),
    COMPUTE_TYPE(32I, "i32"),
    COMPUTE_TYPE(32I_PEDANTIC, "i32 math=pedantic"),
};

static bool begins_with(const struct word *word, const char *name)
{
    return strncasecmp(word->text, name, strlen(name)) == 0;
}

int64_t field_type(const struct match *match, int field)
{
    struct word word = field_name(match, field);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (begins_with(&word, types[i].name))
            return types[i].type;
    for (size_t i = 0; i < COUNT_OF(data_types); i++)
        if (begins_with(&word, data_types[i].name))
            return data_types[i].type;
    return TYPE_NONE;
}

void spec_add_data_type(struct text *spec, const char *key, int64_t data_type)
{
    for (size_t i = 0; i < COUNT_OF(data_types); i++)
        if (data_types[i].value == data_type) {
            text_printf(spec, " %s=%s", key, type_name(data_types[i].type));
            return;
        }
    text_printf(spec, " %s=vendor:%d", key, (int)data_type);
}

bool spec_add_compute_type(struct text *spec, int64_t compute_type)
{
    for (size_t i = 0; i < COUNT_OF(compute_types); i++)
        if (compute_types[i].value == compute_type) {
            text_printf(spec, " compute=%s", compute_types[i].words);
            return true;
        }
    return false;
}

int64_t compute_type_named(const char *name)
{
    /* Before cuBLAS 11 it was a cudaDataType, such as R_32F. */
    if (text_starts_with(name, "R_"))
        name += strlen("R_");
    for (size_t i = 0; i < COUNT_OF(compute_types); i++)
        if (strcmp(name, compute_types[i].name) == 0)
            return compute_types[i].value;
    return -1;
}
