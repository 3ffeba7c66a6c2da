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

static const char *text_of(const struct trial *trial, enum fact fact, int index)
{
    const char *text = fact_text_at(trial->facts, fact, index);
    return text ? text : "";
}

/* -1 if no experiment changed it. */
static int experiment(const struct trial *trial, const char *change)
{
    for (int i = 0;
         i < fact_value(trial->facts, FACT_REPLAY_CHANGES) && *text_of(trial, FACT_REPLAY_CHANGE, i); i++)
        if (fact_is_at(trial->facts, FACT_REPLAY_CHANGE, i, change))
            return i;
    return -1;
}

static bool worked(const struct trial *trial, const char *change)
{
    return fact_is_at(trial->facts, FACT_REPLAY_CHANGE_OUTCOME, experiment(trial, change), "worked");
}

static bool failed(const struct trial *trial, const char *change)
{
    return experiment(trial, change) >= 0 && !worked(trial, change);
}

static struct status replay_status(const struct trial *trial)
{
    return status_decode(library_identify(text_of(trial, FACT_REPLAY_LIBRARY, 0)),
                         (int32_t)fact_value(trial->facts, FACT_REPLAY_STATUS));
}

static bool ended(const struct trial *trial, const char *outcome)
{
    return fact_is(trial->facts, FACT_REPLAY_OUTCOME, outcome);
}

/* A replay is also judged for itself, as an incident that no job saved. */
static bool has_no_job(const struct trial *trial)
{
    return !fact_text(trial->facts, FACT_CALL);
}

static bool was_reproduced(const struct trial *trial)
{
    if (has_no_job(trial))
        return true;
    if (trial->status.meaning == MEANING_SUCCESS)
        return ended(trial, "wrong-result");
    return ended(trial, "failed") && strcmp(replay_status(trial).name, trial->status.name) == 0;
}

static bool is_class(const struct trial *trial, const char *class)
{
    return strcmp(cause_class(trial->verdict->cause), class) == 0;
}

/* The evidence for a cause that an experiment has overruled would only mislead. */
static void overrule(const struct trial *trial, enum cause cause, enum blame role, enum confidence confidence)
{
    struct verdict *verdict = trial->verdict;
    if (cause == verdict->cause && verdict->confidence > confidence)
        return;
    if (cause != verdict->cause) {
        verdict->evidence.count = verdict->suspect_count = 0;
        verdict->headline = NULL;
    }
    conclude(trial, cause, role, confidence);
}

static void cite_outcome(const struct trial *trial, const char *id, const char *opening)
{
    const char *difference = text_of(trial, FACT_REPLAY_DIFFERENCE, 0);
    BECAUSE(trial, id, "%s%s%s%s%s", opening, ended(trial, "worked") ? "" : ": ",
            ended(trial, "worked") ? "" : text_of(trial, FACT_REPLAY_DETAIL, 0), *difference ? "; but " : "",
            difference);
}

/* The library's limits are the same in every process, so one that a fresh process does not meet is none. */
static void soften(const struct trial *trial)
{
    struct verdict *verdict = trial->verdict;
    bool is_alike = !*text_of(trial, FACT_REPLAY_DIFFERENCE, 0);
    if (is_alike && verdict->confidence != CONFIRMED && verdict->role != BLAME_VICTIM) {
        if (is_class(trial, "unsupported-config"))
            overrule(trial, CAUSE_UNKNOWN, BLAME_UNKNOWN, POSSIBLE);
        else if (is_class(trial, "driver"))
            verdict->confidence = POSSIBLE;
    }
    cite_outcome(trial, "replay-worked",
                 fact_is(trial->facts, FACT_REPLAY_DATA, "job")
                     ? "the same call worked in a fresh process, on the job's operands"
                     : "the same call worked in a fresh process, on generated operands");
}

static bool replay_was_refused(const struct trial *trial)
{
    enum meaning meaning = replay_status(trial).meaning;
    return ended(trial, "failed") && (meaning == MEANING_NOT_SUPPORTED || meaning == MEANING_BAD_VALUE);
}

static bool applies(const struct trial *trial, const struct cure *cure)
{
    /* Where small matrices in the same batch work too, the limit is on the total. */
    if (cure->cause == CAUSE_BATCH_LIMIT && (worked(trial, "size") || trial->model->kind != CALL_GEMM))
        return false;
    /* With a batch of one the stride between matrices has no effect, which may be all that helped. */
    if (cure->cause == CAUSE_BATCH_LIMIT && (worked(trial, "layout") || worked(trial, "padding")))
        return false;
    /* Where another entry point takes the same types, they are not what is refused. */
    if (cure->cause == CAUSE_TYPE_UNSUPPORTED && worked(trial, "entry-point"))
        return false;
    return worked(trial, cure->change) && (cure->explains_any_failure || replay_was_refused(trial));
}

static bool follow_cure(const struct trial *trial)
{
    for (const struct cure *cure = cures; cure < cures + COUNT_OF(cures); cure++) {
        if (!applies(trial, cure))
            continue;
        /* Smaller sizes change several things at once, so that cure needs a boundary to be sure. */
        bool is_sure = cure->cause != CAUSE_SIZE_LIMIT || *text_of(trial, FACT_REPLAY_BOUNDARY, 0);
        bool is_limit = cure->cause == CAUSE_SIZE_LIMIT || cure->cause == CAUSE_BATCH_LIMIT;
        is_sure &= !is_limit || fact_value(trial->facts, FACT_REPLAY_MONOTONIC) != 0;
        overrule(trial, cure->cause, BLAME_CULPRIT, is_sure ? CONFIRMED : LIKELY);
        return true;
    }
    return false;
}

/* The experiments show that the library fails, but a rule may know why. */
static void blame_library(const struct trial *trial)
{
    bool has_reason = is_class(trial, "driver") && trial->verdict->cause != CAUSE_LIBRARY_FAILURE;
    if (has_reason || (fact_value(trial->facts, FACT_REPLAY_FREE) < AMPLE_MEMORY) ||
        replay_status(trial).meaning == MEANING_NO_MEMORY)
        return;
    if (replay_was_refused(trial) && !failed(trial, "control") && !worked(trial, "entry-point"))
        return;
    bool is_shown = worked(trial, "control") && reference_is_ok(trial) && !replay_was_refused(trial) &&
                    !ended(trial, "hung");
    overrule(trial, CAUSE_LIBRARY_FAILURE, BLAME_CULPRIT, is_shown ? CONFIRMED : LIKELY);
}

static void firm_up(const struct trial *trial)
{
    const struct verdict *verdict = trial->verdict;
    /* A refusal that a rule has proved is as it was, whichever change gets round it. */
    bool is_settled = verdict->confidence == CONFIRMED && verdict->role == BLAME_CULPRIT;
    if (ended(trial, "wrong-result"))
        overrule(trial, CAUSE_WRONG_RESULT, BLAME_CULPRIT,
                 fact_value(trial->facts, FACT_REPLAY_ESTIMATED) == 1 ? LIKELY : CONFIRMED);
    else if (!is_settled && !worked(trial, "nothing") && !follow_cure(trial))
        blame_library(trial);
}

static void cite_experiments(const struct trial *trial)
{
    char buffers[2][NOTE_SIZE];
    struct text works = TEXT_OVER(buffers[0]), fails = TEXT_OVER(buffers[1]);
    const char *change;
    for (int i = 0; i < fact_value(trial->facts, FACT_REPLAY_CHANGES) &&
                    *(change = text_of(trial, FACT_REPLAY_CHANGE, i));
         i++) {
        struct text *list = worked(trial, change) ? &works : &fails;
        if (strcmp(change, "control") != 0 && strcmp(change, "nothing") != 0)
            text_printf(list, "%s%s", list->length ? "; " : "", text_of(trial, FACT_REPLAY_CHANGE_TEXT, i));
    }
    if (worked(trial, "nothing"))
        BECAUSE(trial, "replay-intermittent", "it worked when it was repeated unchanged");
    if (failed(trial, "control"))
        BECAUSE(trial, "replay-control-failed", "a small, ordinary call to the same library fails too");
    if (works.length)
        BECAUSE(trial, "replay-cures", "it works %s", works.data);
    if (fails.length)
        BECAUSE(trial, "replay-no-cure", "it still fails %s", fails.data);
    const char *size = text_of(trial, FACT_REPLAY_BOUNDARY, 0);
    if (*size)
        BECAUSE(trial, "replay-boundary", "it works at %s=%" PRId64 " and fails at %s=%" PRId64 "%s", size,
                fact_value(trial->facts, FACT_REPLAY_BOUNDARY_WORKS), size,
                fact_value(trial->facts, FACT_REPLAY_BOUNDARY_FAILS),
                fact_value(trial->facts, FACT_REPLAY_MONOTONIC) == 0 ? ", but the failure is not monotonic"
                                                                     : "");
}

/* The rules for a call that never returned, or that met a dead context, assume a job's earlier work. */
static void forget_the_job(const struct trial *trial)
{
    bool is_invalid = fact_is(trial->facts, FACT_REFERENCE_OUTCOME, "invalid");
    if (!is_invalid && call_returned(trial->call) && trial->status.meaning != MEANING_SUCCESS &&
        trial->verdict->role != BLAME_VICTIM && trial->verdict->cause != CAUSE_UNKNOWN)
        return;
    *trial->verdict = (struct verdict){0};
    if (is_invalid)
        conclude(trial, rule_broken_argument_rule(trial) ? trial->verdict->cause : CAUSE_BAD_ARGUMENT,
                 BLAME_CULPRIT, CONFIRMED);
}

void weigh_replay(const struct trial *trial)
{
    if (!fact_text(trial->facts, FACT_REPLAY_OUTCOME))
        return;
    if (has_no_job(trial))
        forget_the_job(trial);
    if (ended(trial, "not-run"))
        return;
    if (ended(trial, "worked")) {
        soften(trial);
    } else if (!was_reproduced(trial)) {
        cite_outcome(trial, "replay-differed", "in a fresh process the call failed in another way");
    } else {
        firm_up(trial);
        cite_outcome(trial, "replay-failed",
                     has_no_job(trial) ? "it failed in a fresh process"
                                       : "it failed alike in a fresh process");
        cite_experiments(trial);
    }
}
