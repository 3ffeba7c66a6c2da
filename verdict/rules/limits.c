/* The call is sound, but larger than this library can do. */
#include <string.h>
#include <sys/param.h>

#include "verdict/analysis/successes.h"
#include "verdict/rules/rules.h"

/* A launch grid's second and third dimensions end here. One cuBLAS took 161280, so it is only a hint. */
#define GRID_LIMIT 65535
#define LARGE_BATCH 32

/* The largest batches that succeeded with the failing call's function and types. 0 if none did. */
struct good_batches {
    int64_t of_any_size;
    int64_t of_same_size;
};

static struct good_batches find_good_batches(const struct triage *triage)
{
    const struct gemm *failed = &triage->model->gemm;
    struct good_batches largest = {0};
    size_t position = 0;
    for (const struct shape *shape; (shape = successes_next(triage->log, &position));) {
        if (strcmp(shape->api, triage->call->shape->api) != 0)
            continue;
        struct call model;
        shape_model(shape, &model);
        const struct gemm *good = &model.gemm;
        if (model.kind != CALL_GEMM || good->a.type != failed->a.type || good->c.type != failed->c.type)
            continue;
        largest.of_any_size = MAX(largest.of_any_size, good->batch);
        if (good->m == failed->m && good->n == failed->n && good->k == failed->k)
            largest.of_same_size = MAX(largest.of_same_size, good->batch);
    }
    return largest;
}

/* cuBLAS refuses a batched product whose batch is larger than any that it has accepted from this job. */
bool rule_batch_limit(const struct triage *triage)
{
    if (triage->status.meaning != MEANING_NOT_SUPPORTED || triage->model->kind != CALL_GEMM)
        return false;
    int64_t batch = triage->model->gemm.batch;
    struct good_batches good = find_good_batches(triage);
    int64_t worked = good.of_same_size;
    if (batch < 2 || good.of_any_size >= batch)
        return false;
    if (!worked && batch < LARGE_BATCH)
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

/* An operand has 2^31 elements or more. cuDNN documents that it refuses those; elsewhere it is a suspicion.
 */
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
