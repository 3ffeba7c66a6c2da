/* What `cutriage replay` found, weighed against the verdict that the job's own facts gave. */
#include <string.h>

#include "verdict/rules/rules.h"

#define AMPLE_MEMORY (256 * MIB)

/* A change that makes a refused call work names the limit. The first that did so wins, since the later ones
 * disturb more: a new type brings another entry point, and smaller sizes cure any lack of workspace. */
static const struct cure {
    const char *change;
    enum cause cause;
    bool explains_any_failure; /* and not only a refusal */
} cures[] = {
    {"workspace", CAUSE_WORKSPACE_TOO_SMALL, true},
    {"alignment", CAUSE_MISALIGNED, true},
    {"algorithm", CAUSE_ALGORITHM_UNSUPPORTED, false},
    {"batch", CAUSE_BATCH_LIMIT, false},
    {"layout", CAUSE_LAYOUT_UNSUPPORTED, false},
    {"padding", CAUSE_MISALIGNED, false},
    {"transposition", CAUSE_LAYOUT_UNSUPPORTED, false},
    {"size", CAUSE_SIZE_LIMIT, false},
    {"math", CAUSE_TYPE_UNSUPPORTED, false},
    {"type", CAUSE_TYPE_UNSUPPORTED, false},
};

static const char *text_of(const struct triage *triage, enum fact fact, int index)
{
    const char *text = fact_text_at(triage->facts, fact, index);
    return text ? text : "";
}

/* -1 if no experiment changed it. */
static int experiment(const struct triage *triage, const char *change)
{
    for (int i = 0;
         i < fact_value(triage->facts, FACT_REPLAY_CHANGES) && *text_of(triage, FACT_REPLAY_CHANGE, i); i++)
        if (fact_is_at(triage->facts, FACT_REPLAY_CHANGE, i, change))
            return i;
    return -1;
}

static bool worked(const struct triage *triage, const char *change)
{
    return fact_is_at(triage->facts, FACT_REPLAY_CHANGE_OUTCOME, experiment(triage, change), "worked");
}

static bool failed(const struct triage *triage, const char *change)
{
    return experiment(triage, change) >= 0 && !worked(triage, change);
}

static struct status replay_status(const struct triage *triage)
{
    return status_decode(library_identify(text_of(triage, FACT_REPLAY_LIBRARY, 0)),
                         (int32_t)fact_value(triage->facts, FACT_REPLAY_STATUS));
}

static bool ended(const struct triage *triage, const char *outcome)
{
    return fact_is(triage->facts, FACT_REPLAY_OUTCOME, outcome);
}

/* A replay is also judged for itself, as an incident that no job saved. */
static bool has_no_job(const struct triage *triage)
{
    return !fact_text(triage->facts, FACT_CALL);
}

static bool was_reproduced(const struct triage *triage)
{
    if (has_no_job(triage))
        return true;
    if (triage->status.meaning == MEANING_SUCCESS)
        return ended(triage, "wrong-result");
    return ended(triage, "failed") && strcmp(replay_status(triage).name, triage->status.name) == 0;
}

static bool is_class(const struct triage *triage, const char *class)
{
    return strcmp(cause_class(triage->verdict->cause), class) == 0;
}

/* The evidence for a cause that an experiment has overruled would only mislead. */
static void overrule(const struct triage *triage, enum cause cause, enum blame role,
                     enum confidence confidence)
{
    struct verdict *verdict = triage->verdict;
    if (cause == verdict->cause && verdict->confidence > confidence)
        return;
    if (cause != verdict->cause) {
        verdict->evidence.count = verdict->suspect_count = 0;
        verdict->headline = NULL;
    }
    conclude(triage, cause, role, confidence);
}

static void cite_outcome(const struct triage *triage, const char *id, const char *opening)
{
    const char *difference = text_of(triage, FACT_REPLAY_DIFFERENCE, 0);
    BECAUSE(triage, id, "%s%s%s%s%s", opening, ended(triage, "worked") ? "" : ": ",
            ended(triage, "worked") ? "" : text_of(triage, FACT_REPLAY_DETAIL, 0),
            *difference ? "; but " : "", difference);
}

/* The library's limits are the same in every process, so one that a fresh process does not meet is none. */
static void soften(const struct triage *triage)
{
    struct verdict *verdict = triage->verdict;
    bool is_alike = !*text_of(triage, FACT_REPLAY_DIFFERENCE, 0);
    if (is_alike && verdict->confidence != CONFIRMED && verdict->role != BLAME_VICTIM) {
        if (is_class(triage, "unsupported-config"))
            overrule(triage, CAUSE_UNKNOWN, BLAME_UNKNOWN, POSSIBLE);
        else if (is_class(triage, "driver"))
            verdict->confidence = POSSIBLE;
    }
    cite_outcome(triage, "replay-worked",
                 fact_is(triage->facts, FACT_REPLAY_DATA, "job")
                     ? "the same call worked in a fresh process, on the job's operands"
                     : "the same call worked in a fresh process, on generated operands");
}

static bool replay_was_refused(const struct triage *triage)
{
    enum meaning meaning = replay_status(triage).meaning;
    return ended(triage, "failed") && (meaning == MEANING_NOT_SUPPORTED || meaning == MEANING_BAD_VALUE);
}

static bool applies(const struct triage *triage, const struct cure *cure)
{
    /* Where small matrices in the same batch work too, the limit is on the total. */
    if (cure->cause == CAUSE_BATCH_LIMIT && (worked(triage, "size") || triage->model->kind != CALL_GEMM))
        return false;
    /* With a batch of one the stride between matrices has no effect, which may be all that helped. */
    if (cure->cause == CAUSE_BATCH_LIMIT && (worked(triage, "layout") || worked(triage, "padding")))
        return false;
    /* Where another entry point takes the same types, they are not what is refused. */
    if (cure->cause == CAUSE_TYPE_UNSUPPORTED && worked(triage, "entry-point"))
        return false;
    return worked(triage, cure->change) && (cure->explains_any_failure || replay_was_refused(triage));
}

static bool follow_cure(const struct triage *triage)
{
    for (const struct cure *cure = cures; cure < cures + COUNT_OF(cures); cure++) {
        if (!applies(triage, cure))
            continue;
        /* Smaller sizes change several things at once, so that cure needs a boundary to be sure. */
        bool is_sure = cure->cause != CAUSE_SIZE_LIMIT || *text_of(triage, FACT_REPLAY_BOUNDARY, 0);
        bool is_limit = cure->cause == CAUSE_SIZE_LIMIT || cure->cause == CAUSE_BATCH_LIMIT;
        is_sure &= !is_limit || fact_value(triage->facts, FACT_REPLAY_MONOTONIC) != 0;
        overrule(triage, cure->cause, BLAME_CULPRIT, is_sure ? CONFIRMED : LIKELY);
        return true;
    }
    return false;
}

/* The experiments show that the library fails, but a rule may know why. */
static void blame_library(const struct triage *triage)
{
    bool has_reason = is_class(triage, "driver") && triage->verdict->cause != CAUSE_LIBRARY_FAILURE;
    if (has_reason || (fact_value(triage->facts, FACT_REPLAY_FREE) < AMPLE_MEMORY) ||
        replay_status(triage).meaning == MEANING_NO_MEMORY)
        return;
    if (replay_was_refused(triage) && !failed(triage, "control") && !worked(triage, "entry-point"))
        return;
    bool is_shown = worked(triage, "control") && cpu_computed_call(triage) && !replay_was_refused(triage) &&
                    !ended(triage, "hung");
    overrule(triage, CAUSE_LIBRARY_FAILURE, BLAME_CULPRIT, is_shown ? CONFIRMED : LIKELY);
}

static void firm_up(const struct triage *triage)
{
    const struct verdict *verdict = triage->verdict;
    /* A refusal that a rule has proved is as it was, whichever change gets round it. */
    bool is_settled = verdict->confidence == CONFIRMED && verdict->role == BLAME_CULPRIT;
    if (ended(triage, "wrong-result"))
        overrule(triage, CAUSE_WRONG_RESULT, BLAME_CULPRIT,
                 fact_value(triage->facts, FACT_REPLAY_ESTIMATED) == 1 ? LIKELY : CONFIRMED);
    else if (!is_settled && !worked(triage, "nothing") && !follow_cure(triage))
        blame_library(triage);
}

static void cite_experiments(const struct triage *triage)
{
    char buffers[2][NOTE_SIZE];
    struct text works = TEXT_OVER(buffers[0]), fails = TEXT_OVER(buffers[1]);
    const char *change;
    for (int i = 0; i < fact_value(triage->facts, FACT_REPLAY_CHANGES) &&
                    *(change = text_of(triage, FACT_REPLAY_CHANGE, i));
         i++) {
        struct text *list = worked(triage, change) ? &works : &fails;
        if (strcmp(change, "control") != 0 && strcmp(change, "nothing") != 0)
            text_printf(list, "%s%s", list->length ? "; " : "", text_of(triage, FACT_REPLAY_CHANGE_TEXT, i));
    }
    if (worked(triage, "nothing"))
        BECAUSE(triage, "replay-intermittent", "it worked when it was repeated unchanged");
    if (failed(triage, "control"))
        BECAUSE(triage, "replay-control-failed", "a small, ordinary call to the same library fails too");
    if (works.length)
        BECAUSE(triage, "replay-cures", "it works %s", works.data);
    if (fails.length)
        BECAUSE(triage, "replay-no-cure", "it still fails %s", fails.data);
    const char *size = text_of(triage, FACT_REPLAY_BOUNDARY, 0);
    if (*size)
        BECAUSE(triage, "replay-boundary", "it works at %s=%" PRId64 " and fails at %s=%" PRId64 "%s", size,
                fact_value(triage->facts, FACT_REPLAY_BOUNDARY_WORKS), size,
                fact_value(triage->facts, FACT_REPLAY_BOUNDARY_FAILS),
                fact_value(triage->facts, FACT_REPLAY_MONOTONIC) == 0 ? ", but the failure is not monotonic"
                                                                      : "");
}

/* The rules for a call that never returned, or that met a dead context, assume a job's earlier work. */
static void forget_the_job(const struct triage *triage)
{
    bool is_invalid = fact_is(triage->facts, FACT_REFERENCE_OUTCOME, "invalid");
    if (!is_invalid && call_returned(triage->call) && triage->status.meaning != MEANING_SUCCESS &&
        triage->verdict->role != BLAME_VICTIM && triage->verdict->cause != CAUSE_UNKNOWN)
        return;
    *triage->verdict = (struct verdict){0};
    if (is_invalid)
        conclude(triage, rule_broken_argument_rule(triage) ? triage->verdict->cause : CAUSE_BAD_ARGUMENT,
                 BLAME_CULPRIT, CONFIRMED);
}

void weigh_replay(const struct triage *triage)
{
    if (!fact_text(triage->facts, FACT_REPLAY_OUTCOME))
        return;
    if (has_no_job(triage))
        forget_the_job(triage);
    if (ended(triage, "not-run"))
        return;
    if (ended(triage, "worked")) {
        soften(triage);
    } else if (!was_reproduced(triage)) {
        cite_outcome(triage, "replay-differed", "in a fresh process the call failed in another way");
    } else {
        firm_up(triage);
        cite_outcome(triage, "replay-failed",
                     has_no_job(triage) ? "it failed in a fresh process"
                                        : "it failed alike in a fresh process");
        cite_experiments(triage);
    }
}
