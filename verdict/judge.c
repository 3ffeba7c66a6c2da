#include <string.h>

#include "verdict/rules/rules.h"

static bool (*const rules[])(const struct triage *) = {
#define RULE(name) rule_##name,
#include "verdict/rules/rules.def"
#undef RULE
};

static struct triage open_triage(const struct incident *incident, struct verdict *verdict)
{
    struct status status = call_status(&incident->call);
    if (fact_value(&incident->facts, FACT_FOUND_NOTHING) == 1)
        status.meaning = MEANING_NOT_SUPPORTED;
    return (struct triage){
        .incident = incident,
        .facts = &incident->facts,
        .log = &incident->log,
        .call = &incident->call,
        .model = &incident->model,
        .status = status,
        .class = call_class(&incident->call),
        .library = incident->call.shape->library.kind,
        .verdict = verdict,
    };
}

static void apply_rules(const struct triage *triage)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i](triage))
            return;
    add_gaps(triage);
}

bool rule_failed_creation(const struct triage *triage)
{
    const struct incident *creation = triage->incident->creation;
    if (!creation || fact_is(triage->facts, FACT_HANDLE, "destroyed"))
        return false;
    BECAUSE(triage, "handle-never-made", "its handle was never made: %s had failed with %s",
            creation->call.shape->api, call_status(&creation->call).name);
    struct triage earlier = open_triage(creation, triage->verdict);
    apply_rules(&earlier);
    triage->verdict->role = BLAME_VICTIM;
    return true;
}

/* The very first error is kept however many follow, since it is the likeliest to be the cause. */
static void find_preceding(const struct triage *triage)
{
    struct verdict *verdict = triage->verdict;
    for (size_t i = 0; i < triage->log->journal_count; i++) {
        const struct logged_call *error = &triage->log->journal[i];
        if (error->record.tick >= triage->call->record.tick)
            continue;
        if (verdict->preceding_count == PRECEDING_MAX)
            memmove(verdict->preceding + 1, verdict->preceding + 2,
                    (--verdict->preceding_count - 1) * sizeof(void *));
        verdict->preceding[verdict->preceding_count++] = error;
    }
}

void judge(const struct incident *incident, struct verdict *verdict)
{
    memset(verdict, 0, sizeof *verdict);
    struct triage triage = open_triage(incident, verdict);
    find_preceding(&triage);
    if (fact_value(triage.facts, FACT_FOUND_NOTHING) == 1)
        BECAUSE(&triage, "found-nothing",
                "asked how to do this computation, %s returned success but offered no %s",
                library_title(triage.library), triage.library == LIBRARY_CUDNN ? "engine" : "algorithm");
    apply_rules(&triage);
    weigh_replay(&triage);
    add_ruled_out(&triage);
    add_advice(&triage);
    add_pinpointing(&triage);
}
