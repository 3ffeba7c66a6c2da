/* The questions that many rules ask. */
#include "verdict/analysis/successes.h"
#include "verdict/analysis/versions.h"
#include "verdict/rules/rules.h"

bool conclude(const struct triage *triage, enum cause cause, enum blame role, enum confidence confidence)
{
    triage->verdict->cause = cause;
    triage->verdict->role = role;
    triage->verdict->confidence = confidence;
    return true;
}

static struct status inner_status(const struct facts *facts, int index)
{
    const char *library = fact_text_at(facts, FACT_INNER_LIBRARY, index);
    int64_t value = fact_at(facts, FACT_INNER_STATUS, index);
    if (!library || value == FACT_UNKNOWN)
        return status_of_driver(CODE_NONE);
    return status_decode(library_identify(library), (int32_t)value);
}

int find_code(const struct triage *triage, bool (*matches)(struct status status), const char **where)
{
    *where = triage->call->shape->api;
    if (triage->status.cuda_code != CODE_NONE && matches(triage->status))
        return triage->status.cuda_code;
    for (int i = 0; (*where = fact_text_at(triage->facts, FACT_INNER_FUNCTION, i)); i++) {
        struct status status = inner_status(triage->facts, i);
        if (status.cuda_code != CODE_NONE && matches(status))
            return status.cuda_code;
    }
    return CODE_NONE;
}

bool has_code(const struct triage *triage, int code)
{
    for (int i = 0; fact_text_at(triage->facts, FACT_INNER_FUNCTION, i); i++)
        if (inner_status(triage->facts, i).cuda_code == code)
            return true;
    return triage->status.cuda_code == code;
}

bool is_math_library(enum library_kind library)
{
    return library == LIBRARY_CUBLAS || library == LIBRARY_CUBLASLT || library == LIBRARY_CUDNN;
}

bool is_computation(const struct call *model)
{
    return model->kind == CALL_GEMM || model->kind == CALL_CONV;
}

bool is_fully_modelled_computation(const struct call *model)
{
    return is_computation(model) && !model->unmodelled[0];
}

bool is_pointer_batch(const struct call *model)
{
    return model->kind == CALL_GEMM && model->gemm.batching == BATCHING_POINTERS;
}

bool context_is_healthy(const struct triage *triage)
{
    /* An empty stream says nothing of the job's work, which may still be running and may yet fault. */
    return fact_value(triage->facts, FACT_HEALTH) == CODE_SUCCESS &&
           fact_value(triage->facts, FACT_OTHER_STREAM) != 1;
}

bool cpu_computed_call(const struct triage *triage)
{
    return fact_is(triage->facts, FACT_REFERENCE_OUTCOME, "ok") ||
           fact_is(triage->facts, FACT_REFERENCE_OUTCOME, "non-finite");
}

bool is_refusal(const struct triage *triage)
{
    return triage->status.meaning == MEANING_BAD_VALUE || triage->status.meaning == MEANING_NOT_SUPPORTED;
}

bool is_lt_call(const struct triage *triage)
{
    return triage->library == LIBRARY_CUBLASLT;
}

bool is_backend_call(const struct triage *triage)
{
    return call_does(triage->call, ACTION_BACKEND);
}

int64_t gpu_capability(const struct triage *triage)
{
    int64_t capability = fact_value(triage->facts, FACT_GPU_CAPABILITY);
    if (capability <= 0)
        capability = fact_value(triage->facts, FACT_NVML_CAPABILITY);
    return capability > 0 ? capability : 0;
}

struct version library_version(const struct triage *triage, const struct shape *shape)
{
    const struct library_entry *entry = versions_find(triage->log, shape->library.kind, shape->soname);
    struct version version = version_parse(entry ? entry->version : "");
    return version.major > 0 ? version : shape->library.version;
}

bool library_has_computed(const struct triage *triage)
{
    size_t position = 0;
    for (const struct shape *shape; (shape = successes_next(triage->log, &position));)
        if (shape->library.kind == triage->library && shape->function && function_computes(shape->function))
            return true;
    return false;
}

static int64_t element_count(const struct call *model, enum operand operand)
{
    if (model->kind == CALL_CONV)
        return tensor_elements(conv_tensor(&model->conv, operand));
    return gemm_span(&model->gemm, operand);
}

enum operand oversized_operand(const struct call *model, int64_t *elements)
{
    if (!is_computation(model))
        return OPERAND_COUNT;
    for (enum operand operand = OPERAND_A; operand <= OPERAND_C; operand++) {
        *elements = element_count(model, operand);
        if (*elements > INT32_MAX)
            return operand;
    }
    return OPERAND_COUNT;
}
