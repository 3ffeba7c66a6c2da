#include "record/text.h"
#include "verdict/tables/tables.h"

/* clang-format off */
/* Later releases relax some limits, so a limit explains a refusal but does not predict one. */
#define MANUAL .provenance = {"cuDNN 7 API reference", true}
#define BIT(number) (1U << (number))
#define F16 BIT(TYPE_F16)
#define F32 BIT(TYPE_F32)
#define F64 BIT(TYPE_F64)
#define I32 BIT(TYPE_I32)

static const struct algorithm algorithms[] = {
    {"implicit GEMM", {0, 0, 0}, .dilates = true, .compute_types = F32 | F64, MANUAL},
    {"precomputed GEMM", {1, 1, 1}, .needs_workspace = true, .compute_types = F16 | F32 | F64 | I32, MANUAL},
    {"GEMM", {2, -1, 3}, .needs_workspace = true, .compute_types = F32 | F64, MANUAL},
    {"direct", {3, -1, -1}, .not_implemented = true, MANUAL},
    {"FFT", {4, 2, 2}, .needs_workspace = true, .needs_nchw = true, .needs_pad_below_filter = true,
     .compute_types = F32, .max_stride = 1, .max_padded_input = 256, MANUAL},
    {"tiled FFT", {5, 3, 6}, .needs_workspace = true, .needs_nchw = true, .needs_pad_below_filter = true,
     .compute_types = F32, .max_stride = 2, .max_filter = 32, MANUAL},
    {"Winograd", {6, 4, -1}, .needs_workspace = true, .compute_types = F32, .square_filters = BIT(3),
     .max_stride = 1, MANUAL},
    {"Winograd", {-1, -1, 4}, .not_implemented = true, MANUAL},
    {"non-fused Winograd", {7, 5, 5}, .needs_workspace = true, .compute_types = F16 | F32,
     .square_filters = BIT(3) | BIT(5), .max_stride = 1, MANUAL},
};
/* clang-format on */

const struct algorithm *algorithm_find(int64_t direction, int64_t number)
{
    for (size_t i = 0; i < COUNT_OF(algorithms) && number >= 0 && (uint64_t)direction <= CONV_BACKWARD_FILTER;
         i++)
        if (algorithms[i].numbers[direction] == number)
            return &algorithms[i];
    return NULL;
}
