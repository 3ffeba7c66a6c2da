#include <inttypes.h>
#include <stdlib.h>

#include "probes/emit/python_script.h"
#include "probes/replay/operands.h"
#include "record/call/spec.h"
#include "record/call/validate.h"

static const char tensor_source[] =
    "def tensor(sizes, strides, dtype, offset=0):\n"
    "    length = offset + 1 + sum(max(size - 1, 0) * step for size, step in zip(sizes, strides))\n"
    "    return torch.zeros(length, dtype=dtype, device=\"cuda\").as_strided(sizes, strides, offset)\n\n\n";

const char *python_type(int64_t type)
{
    static const char *const names[TYPE_COUNT] = {
        [TYPE_F16] = "torch.float16",
        [TYPE_BF16] = "torch.bfloat16",
        [TYPE_F32] = "torch.float32",
        [TYPE_F64] = "torch.float64",
        [TYPE_I8] = "torch.int8",
        [TYPE_U8] = "torch.uint8",
        [TYPE_I32] = "torch.int32",
        [TYPE_C32] = "torch.complex64",
        [TYPE_C64] = "torch.complex128",
        [TYPE_F8_E4M3] = "torch.float8_e4m3fn",
        [TYPE_F8_E5M2] = "torch.float8_e5m2",
    };
    return (uint64_t)type < TYPE_COUNT ? names[type] : NULL;
}

void python_differs(struct python_script *script, bool differs, const char *what)
{
    if (differs && script->difference_count < DIFFERENCES_MAX)
        script->differences[script->difference_count++] = what;
}

void python_print_tuple(FILE *out, const int64_t *values, int64_t count)
{
    fputc('(', out);
    for (int64_t i = 0; i < count; i++)
        fprintf(out, "%s%" PRId64, i ? ", " : "", values[i]);
    fputs(count == 1 ? ",)" : ")", out);
}

void python_print_tensor(struct python_script *script, const char *name, enum operand operand,
                         const struct tensor *layout)
{
    int64_t misalignment = script->plan->misalignment[operand], element = type_size(layout->type);
    fprintf(script->body, "%s = tensor(", name);
    python_print_tuple(script->body, layout->dims, layout->rank);
    fputs(", ", script->body);
    python_print_tuple(script->body, layout->strides, layout->rank);
    fprintf(script->body, ", %s", python_type(layout->type));
    if (misalignment >= element)
        fprintf(script->body, ", offset=%" PRId64, misalignment / element);
    fputs(")\n", script->body);
    python_differs(script, misalignment % element != 0, "a pointer into the middle of an element");
}

void python_print_bias(struct python_script *script, int64_t length)
{
    const struct call *call = &script->plan->call;
    int64_t type = call_result_type(call);
    python_differs(script, call->bias != type, "a bias of another type than the result");
    python_print_tensor(script, "bias", OPERAND_BIAS,
                        &(struct tensor){.type = type, .rank = 1, .dims = {length}, .strides = {1}});
}

static void print_copy(struct python_script *script)
{
    const struct call *call = &script->plan->call;
    const char *const names[] = {[OPERAND_A] = "source", [OPERAND_B] = "destination"};
    for (enum operand operand = OPERAND_A; operand <= OPERAND_B; operand++) {
        const char *device = buffer_of(call, operand).on_host ? "cpu" : "cuda";
        if (operand == OPERAND_B && call->copy.kind == COPY_PEER)
            device = "cuda:1";
        fprintf(script->body, "%s = torch.zeros(%" PRId64 ", dtype=torch.uint8, device=\"%s\")\n",
                names[operand], copy_bytes(&call->copy), device);
    }
    fputs("destination.copy_(source)\n", script->body);
    python_differs(script, !copy_is_linear(&call->copy), "rows with gaps between them");
    python_differs(script, call->copy.count > 1, "a batch of copies");
    python_differs(script, call->copy.kind == COPY_INFERRED, "a direction that CUDA infers");
}

static bool goes_backwards(const struct call *call)
{
    for (enum operand operand = OPERAND_A; operand <= OPERAND_C; operand++) {
        if (call->kind == CALL_GEMM) {
            const struct matrix *matrix = gemm_matrix(&call->gemm, operand);
            if (matrix->stride < 0 || matrix->inc < 0)
                return true;
        }
        for (int i = 0; call->kind == CALL_CONV && i < tensor_rank(conv_tensor(&call->conv, operand)); i++)
            if (conv_tensor(&call->conv, operand)->strides[i] < 0)
                return true;
    }
    return false;
}

const char *python_obstacle(const struct plan *plan)
{
    const struct call *call = &plan->call;
    struct violation violation;
    if (!call_validate(call, &violation))
        return "its arguments are invalid, and PyTorch would refuse or mend them itself";
    if (goes_backwards(call))
        return "PyTorch has no negative strides";
    if (call->kind == CALL_GEMM)
        return python_gemm_obstacle(call);
    return call->kind == CALL_CONV ? python_conv_obstacle(call) : NULL;
}

static void print_head(FILE *out, const struct python_script *script, const struct origin *origin)
{
    char buffer[SPEC_SIZE];
    struct text text = TEXT_OVER(buffer);
    spec_format(&text, &script->plan->call);
    fprintf(out, "# %s\n#\n", buffer);
    origin_print(out, "# ", origin);
    fputs(
        "#\n# Written by `cutriage replay`. It makes this call on operands of zeros, and raises an error if the\n"
        "# call fails. It does not check the numbers.\n#\n",
        out);
    text = TEXT_OVER(buffer);
    text_printf(&text, "PyTorch cannot be asked for the entry point %s", script->plan->entry->name);
    for (size_t i = 0; i < script->difference_count; i++)
        text_printf(&text, "; nor for %s", script->differences[i]);
    text_add(&text, ". If the script works, try `cutriage replay --emit-c`, which makes the exact call.");
    comment_print(out, "# ", "", buffer);
}

void emit_python(FILE *out, const struct plan *plan, const struct origin *origin)
{
    const struct call *call = &plan->call;
    char *body = NULL;
    size_t size;
    struct python_script script = {.plan = plan, .body = open_memstream(&body, &size)};
    if (!script.body)
        abort();
    if (call->kind == CALL_GEMM)
        python_print_gemm(&script);
    else if (call->kind == CALL_CONV)
        python_print_conv(&script);
    else
        print_copy(&script);
    fclose(script.body);
    python_differs(&script, call->workspace > 0, "the workspace's size");

    print_head(out, &script, origin);
    /* PyTorch reads it at its first convolution, so it may be set after the import. */
    bool is_legacy = call->kind == CALL_CONV && !call->conv.backend;
    fprintf(out, "%simport torch\n\n", is_legacy ? "import os\n\n" : "");
    if (call->kind != CALL_COPY)
        fprintf(out, "\n%s", tensor_source);
    fputs("print(torch.__version__, torch.version.cuda, torch.cuda.get_device_name())\n", out);
    if (is_legacy)
        fputs("os.environ[\"TORCH_CUDNN_V8_API_DISABLED\"] = \"1\"  # the call uses cuDNN's legacy API\n",
              out);
    fprintf(out, "%storch.cuda.synchronize()\nprint(\"the call succeeded\")\n", body);
    free(body);
}
