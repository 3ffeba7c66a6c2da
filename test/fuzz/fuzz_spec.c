/* A SPEC. One that parses must print a SPEC of the same call, and be safe to check and to compute. */
#include <stdlib.h>
#include <string.h>

#include "probes/reference/reference.h"
#include "record/call/spec.h"
#include "record/call/validate.h"
#include "test/fuzz/harness.h"

#define REFERENCE_SECONDS 0.001
#define REFERENCE_MEMORY (4 << 20)

static void require_round_trip(const struct call *call, struct text *error)
{
    char buffer[SPEC_SIZE];
    struct text spec = TEXT_OVER(buffer);
    struct call again;
    spec_format(&spec, call);
    require(!spec.truncated && spec_parse(buffer, &again, error));
    require(memcmp(call, &again, offsetof(struct call, kernel)) == 0 &&
            memcmp(call->kernel, again.kernel, sizeof again.kernel) == 0);
}

static void examine(const struct call *call)
{
    struct violation violation;
    require(call_validate(call, &violation) || (violation.rule && violation.text[0]));
    require(call_problem_hash(call) != 0);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        require(call_extent(call, operand) >= -1);
    struct reference_request request = {
        .call = call, .seed = 1, .seconds = REFERENCE_SECONDS, .memory_limit = REFERENCE_MEMORY};
    struct reference_result result;
    reference_run(&request, &result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *spec = must(strndup((const char *)data, size)), buffer[256];
    struct text error = TEXT_OVER(buffer);
    struct call call;
    if (spec_parse(spec, &call, &error)) {
        require_round_trip(&call, &error);
        examine(&call);
    } else {
        require(error.length > 0);
    }
    free(spec);
    return 0;
}
