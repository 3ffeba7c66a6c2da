#include <string.h>

#include "verdict/rules/rules.h"

static bool (*const rules[])(const struct trial *) = {
#define RULE(name) rule_##name,
#include "verdict/rules/rules.def"
#undef RULE
};

static struct trial open_trial(const struct incident *incident, struct verdict *verdict)
{
    struct status status = call_status(&incident->call);
    if (fact_value(&incident->facts, FACT_FOUND_NOTHING) == 1)
        status.meaning = MEANING_NOT_SUPPORTED;
    return (struct trial){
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

static void apply_rules(const struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i](trial))
            return;
    add_gaps(trial);
}

bool rule_failed_creation(const struct trial *trial)
{
    const struct incident *creation = trial->incident->creation;
    if (!creation || fact_is(trial->facts, FACT_HANDLE, "destroyed"))
        return false;
    BECAUSE(trial, "handle-never-made", "its handle was never made: %s had failed with %s",
            creation->call.shape->api, call_status(&creation->call).name);
    struct trial earlier = open_trial(creation, trial->verdict);
    apply_rules(&earlier);
    trial->verdict->role = BLAME_VICTIM;
    return true;
}

/* The very first error is kept however many follow, since it is the likeliest to be the cause. */
static void find_preceding(const struct trial *trial)
{
    struct verdict *verdict = trial->verdict;
    for (size_t i = 0; i < trial->log->journal_count; i++) {
        const struct logged_call *error = &trial->log->journal[i];
        if (error->record.tick >= trial->call->record.tick)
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
    struct trial trial = open_trial(incident, verdict);
    find_preceding(&trial);
    if (fact_value(trial.facts, FACT_FOUND_NOTHING) == 1)
        BECAUSE(&trial, "found-nothing",
                "asked how to do this computation, %s returned success but offered no %s",
                library_title(trial.library), trial.library == LIBRARY_CUDNN ? "engine" : "algorithm");
    apply_rules(&trial);
    weigh_replay(&trial);
    add_ruled_out(&trial);
    add_advice(&trial);
    add_pinpointing(&trial);
}
