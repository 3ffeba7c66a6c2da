#include "cli/render/reference_row.h"

#include <inttypes.h>

#include "cli/render/rows.h"

#define LABEL "on the CPU"

bool reference_has_answer(const struct incident *incident)
{
    const struct facts *facts = &incident->facts;
    return fact_is(facts, FACT_REFERENCE_OUTCOME, "ok") ||
           fact_is(facts, FACT_REFERENCE_OUTCOME, "invalid") ||
           fact_is(facts, FACT_REFERENCE_OUTCOME, "non-finite");
}

static void put_computed(FILE *out, const struct facts *facts, const char *result)
{
    int64_t percent = fact_value(facts, FACT_REFERENCE_SHARE) / 10000;
    char buffer[32];
    struct text share = TEXT_OVER(buffer);
    if (percent < 1)
        text_add(&share, "under 1% sampled, ");
    else if (percent < 100)
        text_printf(&share, "%" PRId64 "%% sampled, ", percent);
    screen_line(out, LABEL, "the same call works with %s operands (%s%s)",
                fact_is(facts, FACT_REFERENCE_DATA, "job") ? "the job's" : "generated", buffer, result);
}

void screen_reference(FILE *out, const struct incident *incident)
{
    const struct facts *facts = &incident->facts;
    const char *detail = fact_text(facts, FACT_REFERENCE_DETAIL);
    enum call_kind kind = incident->model.kind;
    if (kind == CALL_OTHER || kind == CALL_LAUNCH || !call_returned(&incident->call) ||
        call_is_one_descriptor(&incident->model))
        return;
    if (fact_is(facts, FACT_REFERENCE_OUTCOME, "ok") && kind == CALL_COPY)
        screen_line(out, LABEL, "the check found %s",
                    detail ?: "the copy sound: both ranges are there, and they do not overlap");
    else if (fact_is(facts, FACT_REFERENCE_OUTCOME, "ok"))
        put_computed(out, facts, "all finite");
    else if (fact_is(facts, FACT_REFERENCE_OUTCOME, "non-finite"))
        put_computed(out, facts, detail ?: "not all finite");
    else if (fact_is(facts, FACT_REFERENCE_OUTCOME, "invalid"))
        screen_line(out, LABEL, "these arguments are rejected too, so the GPU is not to blame");
    else if (fact_is(facts, FACT_REFERENCE_OUTCOME, "unreadable"))
        screen_line(out, LABEL, "the operands could not be read: %s", detail ?: "no reason was stored");
    else if (detail)
        screen_line(out, LABEL, "not tried: %s", detail);
    else
        screen_line(out, LABEL, "not tried");
}
