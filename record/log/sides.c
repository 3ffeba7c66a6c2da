#include "record/log/sides.h"

uint8_t sides_used(const struct call *call)
{
    if (call->kind != CALL_GEMM && call->kind != CALL_CONV)
        return 0;
    bool has_device_scalars = call->kind == CALL_GEMM && call->gemm.device_scalars;
    unsigned used = 0;
    for (enum operand operand = FIRST_SIDE; operand < OPERAND_COUNT; operand++) {
        bool is_scalar = operand == OPERAND_ALPHA || operand == OPERAND_BETA;
        if (call_extent(call, operand) > 0 && (!is_scalar || has_device_scalars))
            used |= 1U << (operand - FIRST_SIDE);
    }
    return (uint8_t)used;
}
