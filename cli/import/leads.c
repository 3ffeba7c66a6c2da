#include "cli/import/leads.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "verdict/analysis/versions.h"

static int32_t latest_value(const struct reading *reading, const struct failure *failure)
{
    if (failure->status.cuda_code != CODE_NONE)
        return failure->status.cuda_code;
    if (failure->status.cudnn_code != CODE_NONE)
        return failure->status.cudnn_code;
    return (int32_t)failure_status_number(reading, failure);
}

static struct text_call call_of(const struct reading *reading, const struct failure *failure)
{
    unsigned assumed = failure->spec[0] ? failure->assumed : 0;
    struct text_call call = {
        .library = failure->library,
        .api = failure->api.text,
        .framework = failure->framework ?: "",
        .status = failure->status,
        .value = latest_value(reading, failure),
        .signal = failure->signal,
        .kind = failure->kind,
        .type = failure->type,
        .spec = failure->spec,
        .assumes_type = assumed & ASSUMED_TYPE,
        .assumes_geometry = assumed & ASSUMED_GEOMETRY,
        .assumes_layout = assumed & ASSUMED_LAYOUT,
        .assumes_batch = assumed & ASSUMED_BATCH,
        .was_retried = failure->standing == STANDING_RETRIED,
        .was_stopped = failure->standing == STANDING_NOT_CALLED,
    };
    /* A reading files both under cuBLAS, since they share their statuses. */
    if (call.library == LIBRARY_CUBLAS && text_starts_with(call.api, "cublasLt"))
        call.library = LIBRARY_CUBLASLT;
    return call;
}

static void set_versions(struct text_facts *facts, const struct reading *reading)
{
    facts->cublas = reading->versions[PART_CUBLAS];
    facts->installation = (struct installation){
        .capability = reading->capability,
        .toolkit = reading->versions[PART_TOOLKIT],
        .cudnn = reading->versions[PART_CUDNN],
        .driver = reading->versions[PART_DRIVER],
        .driver_cuda = reading->versions[PART_DRIVER_CUDA],
    };
    facts->toolkit_is_the_compilers = reading->bases[PART_TOOLKIT] == BASIS_SYSTEM;
    /* The framework's own cuBLAS says more about its toolkit than the compiler does. */
    if (reading->bases[PART_TOOLKIT] <= BASIS_SYSTEM && reading->bases[PART_CUBLAS] > BASIS_SYSTEM) {
        facts->installation.toolkit = versions_toolkit_of(facts->cublas, version_parse(""));
        facts->toolkit_is_the_compilers = false;
    }
}

void leads_find(const struct reading *reading, struct leads *leads)
{
    /* The model's layers come last, and are not known to have failed. */
    size_t count = reading->failure_count - reading->layer_count;
    struct text_call *calls = must(calloc(count + 1, sizeof *calls));
    for (size_t i = 0; i < count; i++)
        calls[i] = call_of(reading, &reading->failures[i]);
    struct text_facts facts = {
        .calls = calls,
        .call_count = count,
        .messages = reading->messages,
        .message_count = reading->message_count,
        .xids = reading->xids,
        .xid_count = reading->xid_count,
        .uses_memory_pools = reading->uses_memory_pools,
    };
    set_versions(&facts, reading);
    judge_text(&facts, leads);
    free(calls);
}
