#include "probes/reference/retry.h"

#include <stdio.h>

#include "record/vendor/status.h"

#define MEMORY_LIMIT ((size_t)192 << 20)
#define MILLION 1e6

static const char *const outcome_names[] = {
    [REFERENCE_OK] = "ok",           [REFERENCE_NON_FINITE] = "non-finite",
    [REFERENCE_INVALID] = "invalid", [REFERENCE_UNREADABLE] = "unreadable",
    [REFERENCE_NOT_RUN] = "not-run",
};

/* The reference knows only that a read failed. */
static const char *why_unreadable(const struct facts *facts)
{
    int64_t health = fact_value(facts, FACT_HEALTH);
    if (health != FACT_UNKNOWN && status_of_driver((int32_t)health).meaning == MEANING_STICKY)
        return "the GPU's context is dead";
    if (health == CODE_NOT_READY)
        return "earlier work on the call's stream had not finished";
    if (fact_value(facts, FACT_CAPTURES) > 0)
        return "a stream capture was under way";
    if (fact_text(facts, FACT_DRIVER_HUNG))
        return "the driver did not answer";
    return fact_value(facts, FACT_CONTEXT) == 1 ? NULL : "there is no GPU context to read from";
}

static bool was_computed(const struct reference_result *result)
{
    return result->outcome == REFERENCE_OK || result->outcome == REFERENCE_NON_FINITE;
}

void reference_add_facts(struct text *facts, const struct reference_result *result, bool has_jobs_data,
                         const char *reason)
{
    fact_add_text(facts, FACT_REFERENCE_OUTCOME, outcome_names[result->outcome]);
    if (was_computed(result)) {
        fact_add_text(facts, FACT_REFERENCE_DATA, has_jobs_data ? "job" : "generated");
        fact_add(facts, FACT_REFERENCE_SHARE, (int64_t)(result->share * MILLION));
    }
    if (reason || result->detail[0])
        fact_add_text(facts, FACT_REFERENCE_DETAIL, reason ? reason : result->detail);
}

/* The bytes past a block may be readable all the same, as another block's or the heap's. */
static void check_ends(const struct incident *incident, const uint64_t *addresses,
                       struct reference_result *result)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t end = fact_at(&incident->facts, FACT_OPERAND_END, operand);
        int64_t extent = call_extent(&incident->model, operand);
        if (end == FACT_UNKNOWN || extent <= 0 || (uint64_t)extent <= (uint64_t)end - addresses[operand] ||
            operand == OPERAND_WORKSPACE)
            continue;
        *result = (struct reference_result){.outcome = REFERENCE_UNREADABLE};
        snprintf(result->detail, sizeof result->detail, "%s runs past the end of its allocation",
                 call_operand_name(&incident->model, operand));
        return;
    }
}

void retry_probe(struct text *facts, const struct incident *incident, const struct memory_reader *reader,
                 double seconds)
{
    struct reference_request request = {.call = &incident->model,
                                        .reader = reader,
                                        .seed = 1,
                                        .seconds = seconds,
                                        .memory_limit = MEMORY_LIMIT};
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t address = fact_at(&incident->facts, FACT_OPERAND_ADDRESS, operand);
        request.addresses[operand] = address == FACT_UNKNOWN ? 0 : (uint64_t)address;
    }
    struct reference_result result;
    reference_run(&request, &result);
    if (reader && was_computed(&result))
        check_ends(incident, request.addresses, &result);

    const char *reason = result.outcome == REFERENCE_UNREADABLE ? why_unreadable(&incident->facts) : NULL;
    reference_add_facts(facts, &result, reader != NULL, reason);
}

void retry_generated(struct text *facts, const struct call *call, int64_t operations)
{
    struct reference_request request = {
        .call = call, .seed = 1, .operations = operations, .memory_limit = MEMORY_LIMIT};
    struct reference_result result;
    reference_run(&request, &result);
    reference_add_facts(facts, &result, false, NULL);
}
