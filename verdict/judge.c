/* Tries the rules in their order, and then adds to the verdict what every verdict has. */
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
    /* cuDNN's backend API sets up descriptors and searches for engines through the same functions. */
    bool only_describes = call_is_one_descriptor(&incident->model);
    return (struct triage){
        .incident = incident,
        .facts = &incident->facts,
        .log = &incident->log,
        .call = &incident->call,
        .model = &incident->model,
        .status = status,
        .class = only_describes ? CLASS_DESCRIBE : call_class(&incident->call),
        .library = incident->call.shape->library.kind,
        .verdict = verdict,
    };
}

/* The very first error is kept however many follow, since it is the likeliest to be the cause. */
static void find_preceding(const struct triage *triage)
{
    struct verdict *verdict = triage->verdict;
    for (size_t i = 0; i < triage->log->journal_count; i++) {
        const struct logged_call *error = &triage->log->journal[i];
        if (error->record.tick >= triage->call->record.tick ||
            is_attempt_for_request(triage->incident, error))
            continue;
        if (error->is_probe) {
            verdict->had_failed_probes = true;
            continue;
        }
        if (verdict->preceding_count == PRECEDING_MAX) {
            memmove(verdict->preceding + 1, verdict->preceding + 2, (PRECEDING_MAX - 2) * sizeof(void *));
            verdict->preceding_count--;
        }
        verdict->preceding[verdict->preceding_count++] = error;
    }
}

static void apply_rules(const struct triage *triage)
{
    if (fact_value(triage->facts, FACT_FOUND_NOTHING) == 1)
        BECAUSE(triage, "found-nothing",
                "asked how to do this computation, %s returned success but offered no %s",
                library_title(triage->library), triage->library == LIBRARY_CUDNN ? "engine" : "algorithm");
    if (fact_value(triage->facts, FACT_UNSEEN_ORIGIN) == 1)
        BECAUSE(
            triage, "unseen-origin",
            "%s only hands over the error of an earlier call on this thread, which cutriage did not see fail",
            triage->call->shape->api);
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i](triage))
            return;
    add_gaps(triage);
}

static struct triage begin_verdict(const struct incident *incident, struct verdict *verdict)
{
    memset(verdict, 0, sizeof *verdict);
    verdict->fate = fate_of(&incident->state, &incident->process);
    verdict->probe = probe_of(incident);
    struct triage triage = open_triage(incident, verdict);
    find_preceding(&triage);
    return triage;
}

void diagnose(const struct incident *incident, struct verdict *verdict)
{
    struct triage triage = begin_verdict(incident, verdict);
    apply_rules(&triage);
}

static void add_notes(struct notes *notes, const struct notes *more)
{
    for (size_t i = 0; i < more->count; i++)
        note_add(notes, more->items[i].id, "%s", more->items[i].text);
}

void adopt_reasons(const struct triage *triage, const struct verdict *other)
{
    struct verdict *verdict = triage->verdict;
    verdict->headline = other->headline;
    add_notes(&verdict->evidence, &other->evidence);
    add_notes(&verdict->advice, &other->advice);
    verdict->progress = other->progress;
    verdict->memory = other->memory;
    memcpy(verdict->suspects, other->suspects, sizeof verdict->suspects);
    verdict->suspect_count = other->suspect_count;
    verdict->lineup = other->lineup;
}

/* The job went on after it failed to make a handle, and has now used that. The cause is that failure's. */
bool rule_failed_creation(const struct triage *triage)
{
    const struct incident *creation = triage->incident->creation;
    if (!creation || fact_is(triage->facts, FACT_HANDLE, "destroyed"))
        return false;
    struct verdict earlier;
    diagnose(creation, &earlier);
    bool is_kernel = call_class(&creation->call) == CLASS_LOAD;
    BECAUSE(triage, "handle-never-made", "its %s: %s had failed with %s",
            is_kernel ? "GPU code was never loaded" : "handle was never made", creation->call.shape->api,
            call_status(&creation->call).name);
    adopt_reasons(triage, &earlier);
    return conclude(triage, earlier.cause, BLAME_VICTIM, earlier.confidence);
}

void judge(const struct incident *incident, struct verdict *verdict)
{
    struct triage triage = begin_verdict(incident, verdict);
    if (!conclude_from_replay(&triage))
        apply_rules(&triage);
    add_tensors(&triage);
    add_ruled_out(&triage);
    add_advice(&triage);
    add_pinpointing(&triage);
}
