/* The program is both C and C++, so that it builds whether it is saved as .c or .cu. */
#include "probes/emit/program.h"

#include <inttypes.h>
#include <string.h>

#include "probes/replay/operands.h"
#include "probes/replay/script.h"
#include "record/call/spec.h"

#define NEWEST_MAJOR 13

static const char check_source[] = "#define CHECK(function, ...)                                     \\\n"
                                   "    do {                                                         \\\n"
                                   "        int status = (int)function(__VA_ARGS__);                 \\\n"
                                   "        if (status != 0) {                                       \\\n"
                                   "            printf(\"%s failed: status %d\\n\", #function, status); \\\n"
                                   "            exit(1);                                             \\\n"
                                   "        }                                                        \\\n"
                                   "    } while (0)\n\n";

static const char device_source[] = "static char *on_gpu(size_t bytes)\n"
                                    "{\n"
                                    "    void *memory = NULL;\n"
                                    "    if (bytes > 0) {\n"
                                    "        CHECK(cudaMalloc, &memory, bytes);\n"
                                    "        CHECK(cudaMemset, memory, 0, bytes);\n"
                                    "    }\n"
                                    "    return (char *)memory;\n"
                                    "}\n\n";

static const char host_source[] = "static char *on_host(size_t bytes)\n"
                                  "{\n"
                                  "    char *memory = (char *)calloc(bytes, 1);\n"
                                  "    if (!memory)\n"
                                  "        abort();\n"
                                  "    return memory;\n"
                                  "}\n\n";

static const char upload_source[] = "static char *upload(const void *data, size_t bytes)\n"
                                    "{\n"
                                    "    char *memory = on_gpu(bytes);\n"
                                    "    CHECK(cudaMemcpy, memory, data, bytes, cudaMemcpyHostToDevice);\n"
                                    "    return memory;\n"
                                    "}\n\n";

static const char pointers_source[] = "static char *pointers(char *first, size_t step, size_t count)\n"
                                      "{\n"
                                      "    char **list = (char **)on_host(count * sizeof(char *));\n"
                                      "    for (size_t i = 0; i < count; i++)\n"
                                      "        list[i] = first + i * step;\n"
                                      "    return upload(list, count * sizeof(char *));\n"
                                      "}\n\n";

static void print_call(struct script *script, const char *function, const struct argument *arguments,
                       size_t count)
{
    int column = fprintf(script->source, "    CHECK(%s", function);
    for (size_t i = 0; i < count; i++)
        script_list_item(script->source, &column, ",", arguments[i].text, 10);
    fputs(");\n", script->source);
}

static struct argument allocation(const char *function, const char *bytes, int64_t misalignment, int64_t lead)
{
    if (!misalignment && !lead)
        return spelled(0, "%s(%s)", function, bytes);
    return spelled(0, "%s(%s + %" PRId64 ") + %" PRId64, function, bytes, misalignment,
                   saturated_sum(misalignment, lead));
}

static struct argument print_allocation(struct script *script, const char *name, struct argument bytes,
                                        int64_t misalignment)
{
    script_line(script, "void *%s = %s;", name, allocation("on_gpu", bytes.text, misalignment, 0).text);
    return spelled(0, "%s", name);
}

static const char *const element_types[TYPE_COUNT] = {
    [TYPE_F16] = "__half",    [TYPE_F32] = "float",           [TYPE_F64] = "double",
    [TYPE_C32] = "cuComplex", [TYPE_C64] = "cuDoubleComplex",
};

/* As the entry point's prototype has it. */
static const char *element_type(const struct function *entry, bool is_scalar)
{
    bool is_typed = entry->library == LIBRARY_CUBLAS && entry->variant != TYPE_NONE &&
                    (is_scalar || !function_takes(entry, "typea"));
    return is_typed ? element_types[entry->variant] : "void";
}

static void declare_scalar(struct script *script, enum operand operand, const struct buffer *buffer)
{
    const char *name = operand == OPERAND_ALPHA ? "alpha" : "beta";
    int value = generated_scalar(&script->plan->call, operand);
    if (type_is_complex(buffer->type))
        script_line(script, "const %s %s = {%d, 0};", element_types[buffer->type], name, value);
    else if (buffer->type == TYPE_F16)
        script_line(script, "const unsigned short %s = %s; /* %d in half precision */", name,
                    value ? "0x3c00" : "0", value);
    else
        script_line(script, "const %s %s = %d;",
                    element_types[buffer->type] ? element_types[buffer->type] : "int", name, value);
    const char *type = element_type(script->plan->entry, true);
    if (!buffer->on_host)
        script->operands[operand] = spelled(0, "(const %s *)upload(&%s, sizeof %s)", type, name, name);
    else if (buffer->type == TYPE_F16)
        script->operands[operand] = spelled(0, "(const %s *)(const void *)&%s", type, name);
    else
        script->operands[operand] = spelled(0, "&%s", name);
}

/* Gives the memory a name, and an input its numbers. */
static struct argument declare_checked(struct script *script, enum operand operand,
                                       const struct buffer *buffer)
{
    const struct call *call = &script->plan->call;
    struct argument memory =
        allocation("on_gpu", number(buffer->size).text, script->plan->misalignment[operand], 0);
    bool is_result = operand == call_result_operand(call);
    struct argument name =
        is_result ? spelled(0, "result") : spelled(0, "%s_data", operand_label(call, operand));
    if (is_result)
        script_line(script, "char *%s = %s;", name.text, memory.text);
    else
        script_line(script, "char *%s = fill(%s, %s);", name.text, memory.text,
                    emit_fill_arguments(call, operand).text);
    return buffer->lead ? spelled(0, "%s + %" PRId64, name.text, buffer->lead) : name;
}

static void declare_buffer(struct script *script, enum operand operand, const struct buffer *buffer,
                           bool checks_numbers)
{
    const struct plan *plan = script->plan;
    const char *name = operand_label(&plan->call, operand), *type = element_type(plan->entry, false);
    const char *constness = operand == OPERAND_C ? "" : "const ";
    const char *allocator = buffer->on_host ? "on_host" : "on_gpu";
    struct argument memory;
    if (checks_numbers)
        memory = declare_checked(script, operand, buffer);
    else
        memory = allocation(allocator, number(buffer->size).text, plan->misalignment[operand], buffer->lead);
    if (buffer->pitch)
        script_line(script, "%s%s **%s = (%s%s **)pointers(%s, %" PRId64 ", %" PRId64 ");", constness, type,
                    name, constness, type, memory.text, buffer->pitch, buffer->size / buffer->pitch);
    else if (strcmp(type, "void") == 0)
        script_line(script, "void *%s = %s;", name, memory.text);
    else
        script_line(script, "%s *%s = (%s *)(%s);", type, name, type, memory.text);
    script->operands[operand] = spelled(0, "%s", name);
}

/* The header hides these from C. */
static void declare_half_gemm(FILE *out, const struct function *entry)
{
    const char *size = entry->flags & FUNCTION_WIDE ? "int64_t" : "int";
    const char *stride = function_takes(entry, "stridea") ? ", long long" : "";
    struct argument batch = spelled(0, "%s", "");
    if (function_takes(entry, "batch"))
        batch = spelled(0, ", %s", size);
    fprintf(out,
            "#ifndef __cplusplus\n#define __half unsigned short\n"
            "cublasStatus_t %s(cublasHandle_t, cublasOperation_t, cublasOperation_t, %s, %s, %s,\n"
            "    const void *, const void *, %s%s, const void *, %s%s, const void *, void *, %s%s%s);\n"
            "#endif\n\n",
            entry->name, size, size, size, size, stride, size, stride, size, stride, batch.text);
}

static void print_head(FILE *out, const struct plan *plan, const struct origin *origin, bool checks_numbers)
{
    static const struct {
        const char *include, *link;
    } libraries[LIBRARY_KIND_COUNT] = {
        [LIBRARY_CUDART] = {"", ""},
        [LIBRARY_CUBLAS] = {"#include <cublas_v2.h>\n", " -lcublas"},
        [LIBRARY_CUBLASLT] = {"#include <cublasLt.h>\n", " -lcublasLt"},
        [LIBRARY_CUDNN] = {"#include <cudnn.h>\n", " -lcudnn"},
    };
    char buffer[SPEC_SIZE];
    struct text spec = TEXT_OVER(buffer);
    spec_format(&spec, &plan->call);
    fprintf(out, "/* %s\n *\n", buffer);
    origin_print(out, " * ", origin);
    fputs(" *\n * Written by `cutriage replay`. It makes this call on ", out);
    if (checks_numbers)
        fputs("generated operands, and exits with 1 if\n"
              " * a status says that it failed, or if the result is wrong.\n",
              out);
    else
        fputs("operands of zeros, and exits with 1 if\n"
              " * a status says that it failed. It does not check the numbers.\n",
              out);
    fprintf(out, " *\n *     nvcc -cudart shared repro.c%s -o repro && ./repro\n */\n",
            libraries[plan->entry->library].link);
    if (checks_numbers)
        fputs("#include <math.h>\n", out);
    fputs("#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n", out);
    if (checks_numbers)
        fputs("#include <string.h>\n", out);
    fprintf(out, "\n#include <cuda_runtime.h>\n%s\n", libraries[plan->entry->library].include);
    if (plan->entry->library == LIBRARY_CUBLAS && plan->entry->variant == TYPE_F16)
        declare_half_gemm(out, plan->entry);
}

static void print_helpers(FILE *out, const struct call *call, bool checks_numbers)
{
    bool is_copy = call->kind == CALL_COPY;
    bool has_pointers = call->kind == CALL_GEMM && call->gemm.batching == BATCHING_POINTERS;
    bool source_on_host = is_copy && buffer_of(call, OPERAND_A).on_host;
    bool destination_on_host = is_copy && buffer_of(call, OPERAND_B).on_host;
    fputs(check_source, out);
    if (!source_on_host || !destination_on_host)
        fputs(device_source, out);
    if (source_on_host || destination_on_host || has_pointers || checks_numbers)
        fputs(host_source, out);
    if (has_pointers || (call->kind == CALL_GEMM && call->gemm.device_scalars))
        fputs(upload_source, out);
    if (has_pointers)
        fputs(pointers_source, out);
}

void emit_program(FILE *out, const struct plan *original, const struct origin *origin, bool checks_numbers,
                  const struct mismatch *known)
{
    /* The driver's copies and the per-thread twins would need another header, and do the same. */
    struct plan plan = *original;
    if (plan.entry->library == LIBRARY_DRIVER || plan.entry->flags & FUNCTION_PER_THREAD)
        plan.entry = entry_for(&plan.call, NULL);
    struct script script = {.plan = &plan,
                            .major = NEWEST_MAJOR,
                            .call = print_call,
                            .allocate = print_allocation,
                            .source = out};
    print_head(out, &plan, origin, checks_numbers);
    print_helpers(out, &plan.call, checks_numbers);
    if (checks_numbers)
        emit_number_helpers(out, &plan.call, known);
    fputs("int main(void)\n{\n", out);
    for (enum operand operand = 0; operand < OPERAND_SCALE_A; operand++) {
        struct buffer buffer = buffer_of(&plan.call, operand);
        if (buffer.size && operand >= OPERAND_ALPHA)
            declare_scalar(&script, operand, &buffer);
        else if (buffer.size)
            declare_buffer(&script, operand, &buffer, checks_numbers);
    }
    script_perform(&script);
    script_line(&script, "CHECK(cudaDeviceSynchronize, );");
    if (checks_numbers)
        emit_number_check(&script);
    fputs("    puts(\"the call succeeded\");\n    return 0;\n}\n", out);
}
