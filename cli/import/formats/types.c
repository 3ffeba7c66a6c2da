#include <strings.h>

#include "cli/import/formats.h"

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
    /* cudaDataType, after CUDA_. */
    {"R_16BF", TYPE_BF16},
    {"R_16F", TYPE_F16},
    {"R_32F", TYPE_F32},
    {"R_64F", TYPE_F64},
    {"R_8I", TYPE_I8},
    {"R_8U", TYPE_U8},
    {"R_32I", TYPE_I32},
    {"C_32F", TYPE_C32},
    {"C_64F", TYPE_C64},
    {"R_8F_E4M3", TYPE_F8_E4M3},
    {"R_8F_E5M2", TYPE_F8_E5M2},
};

int64_t field_type(const struct match *match, int field)
{
    struct word name = field_name(match, field);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strncasecmp(name.text, types[i].name, strlen(types[i].name)) == 0)
            return types[i].type;
    return TYPE_NONE;
}
