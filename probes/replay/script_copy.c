/* Copies. Both sides of a peer copy are on the one GPU. */
#include "probes/replay/script.h"
#include "record/vendor/abi/copies.h"

static struct argument copy_kind(const struct copy *copy)
{
    static const struct argument kinds[] = {NAMED(cudaMemcpyHostToHost), NAMED(cudaMemcpyHostToDevice),
                                            NAMED(cudaMemcpyDeviceToHost), NAMED(cudaMemcpyDeviceToDevice),
                                            NAMED(cudaMemcpyDefault)};
    return TRANSLATED(kinds, copy->kind, "enum cudaMemcpyKind");
}

static struct runtime_side side(struct script *script, enum operand operand, int64_t pitch, int64_t rows)
{
    int64_t width = script->plan->call.copy.width;
    script_line(script, "copy.%s = make_cudaPitchedPtr(%s, %s, %s, %s);",
                operand == OPERAND_A ? "srcPtr" : "dstPtr", script->operands[operand].text,
                number(pitch).text, number(width).text, number(rows).text);
    return (struct runtime_side){
        .pointer = script->operands[operand].value, .pitch = pitch, .row_length = width, .rows = rows};
}

static void copy_3d(struct script *script, const struct copy *copy)
{
    struct runtime_copy_3d *parameters = script_store(script, sizeof *parameters);
    struct argument kind = copy_kind(copy);
    script_line(script, "static struct cudaMemcpy3DParms copy;");
    *parameters = (struct runtime_copy_3d){.extent = {copy->width, copy->height, copy->depth},
                                           .kind = (int32_t)kind.value};
    parameters->source = side(script, OPERAND_A, copy->source_pitch, copy->source_rows);
    parameters->destination = side(script, OPERAND_B, copy->destination_pitch, copy->destination_rows);
    script_line(script, "copy.extent = make_cudaExtent(%s, %s, %s);", number(copy->width).text,
                number(copy->height).text, number(copy->depth).text);
    script_line(script, "copy.kind = %s;", kind.text);
    CALL(script, "cudaMemcpy3D", spelled((uintptr_t)parameters, "&copy"));
}

void script_copy(struct script *script)
{
    const struct copy *copy = &script->plan->call.copy;
    struct argument source = script->operands[OPERAND_A], destination = script->operands[OPERAND_B];
    int64_t source_pitch = copy->source_pitch, destination_pitch = copy->destination_pitch;
    if (copy_is_linear(copy) && !source_pitch && !destination_pitch)
        source_pitch = destination_pitch = copy->width;
    const struct role roles[] = {
        {"a", source},
        {"b", destination},
        {"bytes", number(copy->width)},
        {"height", number(copy->height)},
        {"spitch", number(source_pitch)},
        {"dpitch", number(destination_pitch)},
        {"kind", copy_kind(copy)},
        {"stream", NO_POINTER},
    };
    struct argument device = number(script->device);
    if (script->plan->entry == &functions[FUNCTION_cudaMemcpy3D])
        copy_3d(script, copy);
    else if (script->plan->entry == &functions[FUNCTION_cudaMemcpyPeer])
        CALL(script, "cudaMemcpyPeer", destination, device, source, device, number(copy->width));
    else
        script_call_entry(script, roles, COUNT_OF(roles));
}
