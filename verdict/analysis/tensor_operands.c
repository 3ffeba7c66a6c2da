#include "verdict/analysis/tensor_operands.h"

#include "verdict/analysis/tensor_place.h"
#include "verdict/rules/rules.h"

static bool is_worth_checking(const struct pointer *pointer)
{
    /* A cuBLAS handle may name a workspace that it has since been told not to use. */
    if (pointer->operand == OPERAND_WORKSPACE && pointer->model->kind == CALL_GEMM)
        return false;
    return is_computation(pointer->model) && pointer_must_be_on_device(pointer) && pointer->extent > 0;
}

bool check_against_tensors(const struct log *log, const struct pointer *pointer, struct finding *finding)
{
    if (!log->blocks.count || !is_worth_checking(pointer))
        return false;
    struct place place = place_address(log, pointer->address, pointer->call);
    if (!place.tensor || place.allocation_was_freed)
        return false;
    if (place.tensor_was_freed)
        return finding_set(finding, CAUSE_FREED_BUFFER, POSSIBLE, "operand-freed-tensor",
                           "%s is in %s; PyTorch keeps that memory, so the harm is wrong data, and a fault "
                           "only through that",
                           pointer->name, tensor_text(log, place.tensor, pointer->call).string);
    int64_t available = (int64_t)(place.tensor->address + place.tensor->size - pointer->address);
    if (pointer->extent <= available)
        return false;
    return finding_set(finding, CAUSE_BUFFER_TOO_SHORT, POSSIBLE, "operand-overruns-tensor",
                       "%s reaches %s past the end of %s, into the rest of PyTorch's pool", pointer->name,
                       size_text(pointer->extent - available).string,
                       tensor_text(log, place.tensor, pointer->call).string);
}
