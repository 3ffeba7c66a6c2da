/* The call is sound, but larger than this library can do. */
#include <string.h>

#include "verdict/rules/rules.h"

/* A launch grid's second and third dimensions end here. One cuBLAS took 161280, so it is only a hint. */
#define GRID_LIMIT 65535
#define LARGE_BATCH 32

static bool is_unsupported(const struct triage *triage)
{
    return triage->status.meaning == MEANING_NOT_SUPPORTED;
}

/* The largest batch of this function and these types that succeeded; with `same_sizes`, of these sizes too.
 */
static int64_t largest_good_batch(const struct triage *triage, bool same_sizes)
{
    const struct gemm *failed = &triage->model->gemm;
    const struct shape *previous = NULL;
    int64_t largest = 0;
    for (const struct logged_call *call = triage->log->calls;
         call < triage->log->calls + triage->log->call_count; call++) {
        if (call->record.status || call->shape == previous ||
            strcmp(call->shape->api, triage->call->shape->api) != 0)
            continue;
        previous = call->shape;
        struct call model;
        shape_model(call->shape, &model);
        const struct gemm *good = &model.gemm;
        if (model.kind == CALL_GEMM && good->a.type == failed->a.type && good->c.type == failed->c.type &&
            good->batch > largest &&
            (!same_sizes || (good->m == failed->m && good->n == failed->n && good->k == failed->k)))
            largest = good->batch;
    }
    return largest;
}

bool rule_batch_limit(const struct triage *triage)
{
    if (!is_unsupported(triage) || triage->model->kind != CALL_GEMM)
        return false;
    int64_t batch = triage->model->gemm.batch, worked = largest_good_batch(triage, true);
    if (batch < 2 || largest_good_batch(triage, false) >= batch || (!worked && batch < LARGE_BATCH))
        return false;
    if (worked)
        BECAUSE(triage, "smaller-batch-worked",
                "the same product succeeded with a batch of %" PRId64 ", and was refused with %" PRId64,
                worked, batch);
    if (batch > GRID_LIMIT)
        BECAUSE(
            triage, "batch-size",
            "the arguments break no rule, and some cuBLAS releases are reported to refuse batches as large as %" PRId64,
            batch);
    else if (!worked)
        BECAUSE(triage, "batch-size",
                "the arguments break no rule, and the batch of %" PRId64
                " is the only unusual thing about them",
                batch);
    return conclude(triage, CAUSE_BATCH_LIMIT, BLAME_CULPRIT,
                    worked || batch > GRID_LIMIT ? LIKELY : POSSIBLE);
}

bool rule_size_limit(const struct triage *triage)
{
    int64_t elements;
    enum operand operand = oversized_operand(triage->model, &elements);
    if (operand == OPERAND_COUNT || triage->status.meaning == MEANING_NO_MEMORY ||
        triage->status.meaning == MEANING_NOT_INITIALIZED)
        return false;
    BECAUSE(triage, "element-count", "%s has %" PRId64 " elements, more than a 32-bit index can count",
            triage->class == CLASS_DESCRIBE ? "the tensor" : call_operand_name(triage->model, operand),
            elements);
    bool is_known_limit = triage->model->kind == CALL_CONV && is_refusal(triage);
    return conclude(triage, CAUSE_SIZE_LIMIT, BLAME_CULPRIT, is_known_limit ? LIKELY : POSSIBLE);
}
