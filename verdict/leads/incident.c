/* A call in a text, as an incident for the judge. */
#include <stdio.h>
#include <string.h>

#include "record/call/validate.h"
#include "verdict/analysis/versions.h"
#include "verdict/leads/inside.h"

/* No library has this status, so it decodes as a failure of no particular kind. */
#define STATUS_NOT_TOLD INT32_MAX
#define CUBLAS_NOT_SUPPORTED 15
#define CUDNN_NOT_SUPPORTED 3000
#define LIBRARIES_MAX 3

static void add_library(struct log *log, const char *soname, struct version version)
{
    if (version.major <= 0)
        return;
    struct library_entry *entry = &log->libraries[log->library_count++];
    text_copy(entry->soname, sizeof entry->soname, soname);
    text_copy(entry->version, sizeof entry->version, versions_text(version).string);
}

static void add_libraries(struct log *log, const struct text_facts *text, enum library_kind called)
{
    /* A toolkit that is given as 11.0 is that one, unlike the soname of any 11.x. */
    struct version toolkit = text->installation.toolkit;
    if (toolkit.major == 11 && toolkit.minor == 0)
        toolkit.patch = 0;
    if (!text->toolkit_is_the_compilers)
        add_library(log, "libcudart.so", toolkit);
    add_library(log, called == LIBRARY_CUBLASLT ? "libcublasLt.so" : "libcublas.so", text->cublas);
    add_library(log, "libcudnn.so", text->installation.cudnn);
}

static void add_facts(struct facts *facts, const struct installation *installation)
{
    char buffer[256];
    struct text lines = TEXT_OVER(buffer);
    struct version cuda = installation->driver_cuda;
    if (installation->capability)
        fact_add(&lines, FACT_GPU_CAPABILITY, installation->capability);
    if (cuda.major > 0 && cuda.minor >= 0)
        fact_add(&lines, FACT_DRIVER_CUDA, (int64_t)cuda.major * 1000 + (int64_t)cuda.minor * 10);
    if (installation->driver.major > 0)
        fact_add_text(&lines, FACT_NVML_DRIVER, versions_driver_text(installation->driver).string);
    facts_parse(facts, buffer);
}

/* The verdict keeps no pointer that is used afterwards: with no log, it has no suspects. */
static void judge_as_incident(const struct text_facts *text, const struct text_call *call, int32_t status,
                              struct verdict *verdict)
{
    char api[128];
    text_copy(api, sizeof api, call->api[0] ? call->api : "the call");
    struct library_entry libraries[LIBRARIES_MAX] = {0};
    struct incident incident = {.state.count = 1, .log.libraries = libraries};
    if (!text_call_model(call, &incident.model))
        call_init(&incident.model, CALL_OTHER);
    incident.shape = (struct shape){
        .api = api,
        .soname = "",
        .spec = call->spec,
        .function = text_call_function(call),
        .library = {.kind = call->library, .version = version_parse("")},
        .kind = incident.model.kind,
    };
    incident.call = (struct logged_call){.shape = &incident.shape, .record.status = status, .count = 1};
    add_libraries(&incident.log, text, call->library);
    add_facts(&incident.facts, &text->installation);
    judge(&incident, verdict);
    facts_free(&incident.facts);
}

/* With the padding and stride assumed, only a clash of channels proves anything. */
static bool breaks_a_rule_by_assumption(const struct text_call *call)
{
    struct call model;
    struct violation violation;
    return call->assumes_geometry && text_call_model(call, &model) && !call_validate(&model, &violation) &&
           strcmp(violation.rule, "input-channels") != 0;
}

/* Where the text gives only the type, a small and sound call of that type shows whether the GPU has it. */
static void lead_by_type(struct leads *leads, const struct text_facts *text, const struct text_call *call)
{
    char spec[128];
    snprintf(spec, sizeof spec, "gemm m=16 n=16 k=16 transa=t type=%s", type_name(call->type));
    struct text_call stand_in = *call;
    stand_in.spec = spec;
    /* Which library took the call is not always told, and cuBLASLt takes the most types. */
    if (call->library == LIBRARY_CUBLAS)
        stand_in.library = LIBRARY_CUBLASLT;
    struct verdict verdict;
    judge_as_incident(text, &stand_in, call->value, &verdict);
    if (verdict.cause == CAUSE_TYPE_UNSUPPORTED)
        lead_add_verdict(leads, &verdict, LIKELY);
}

/* The call may have failed or been refused, so only what would be likely then is worth a lead. */
static void lead_without_status(struct leads *leads, const struct text_facts *text,
                                const struct text_call *call, enum confidence most)
{
    struct verdict verdict;
    judge_as_incident(text, call, STATUS_NOT_TOLD, &verdict);
    if (!text_rules_out(text, call, verdict.cause) || verdict.confidence > POSSIBLE)
        lead_add_verdict(leads, &verdict, most);
    if (!call->spec[0] || !text_call_is_a_librarys(call))
        return;
    int32_t refusal = call->library == LIBRARY_CUDNN ? CUDNN_NOT_SUPPORTED : CUBLAS_NOT_SUPPORTED;
    judge_as_incident(text, call, refusal, &verdict);
    if (verdict.confidence > POSSIBLE)
        lead_add_verdict(leads, &verdict, POSSIBLE);
}

/* The rules blame the algorithm when nothing else is wrong with a call, but without its sizes nothing was
 * checked. */
static bool is_only_what_was_left(const struct text_call *call, const struct verdict *verdict)
{
    return !call->spec[0] && verdict->cause == CAUSE_ALGORITHM_UNSUPPORTED && verdict->confidence == POSSIBLE;
}

void lead_by_rules(struct leads *leads, const struct text_facts *text, const struct text_call *told)
{
    struct text_call call = *told;
    if (breaks_a_rule_by_assumption(&call))
        call.spec = "";
    enum confidence most = call.assumes_layout ? POSSIBLE : LIKELY;
    if (!call.status.name) {
        lead_without_status(leads, text, &call, most);
        return;
    }
    struct verdict verdict;
    judge_as_incident(text, &call, call.value, &verdict);
    /* For CUDA's own statuses the table has said all that a text can show. */
    if (!text_call_is_a_librarys(&call))
        most = POSSIBLE;
    if (!is_only_what_was_left(&call, &verdict))
        lead_add_verdict(leads, &verdict, most);
    if (!call.spec[0] && call.type != TYPE_NONE && text_call_is_a_librarys(&call))
        lead_by_type(leads, text, &call);
}
