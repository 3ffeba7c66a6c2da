/* An incident that was replayed. The facts of `cutriage replay` are weighed against what the job's own facts
 * give, and the verdict is drawn once, from both. */
#include <string.h>

#include "verdict/rules/rules.h"

#define AMPLE_MEMORY (256 * MIB)

struct conclusion {
    enum cause cause;
    enum blame role;
    enum confidence confidence;
};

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

/* Empty for a fact that is missing. */
static const char *text_of(const struct triage *triage, enum fact fact, int index)
{
    const char *text = fact_text_at(triage->facts, fact, index);
    return text ? text : "";
}

/* What an experiment changed; null past the last. An earlier replay may have left more lines than this one.
 */
static const char *change_at(const struct triage *triage, int index)
{
    if (index >= fact_value(triage->facts, FACT_REPLAY_CHANGES))
        return NULL;
    return fact_text_at(triage->facts, FACT_REPLAY_CHANGE, index);
}

/* -1 if no experiment changed it. */
static int experiment(const struct triage *triage, const char *change)
{
    for (int i = 0; change_at(triage, i); i++)
        if (strcmp(change_at(triage, i), change) == 0)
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

static bool replay_was_refused(const struct triage *triage)
{
    enum meaning meaning = replay_status(triage).meaning;
    return ended(triage, "failed") && (meaning == MEANING_NOT_SUPPORTED || meaning == MEANING_BAD_VALUE);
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

static bool is_of_class(enum cause cause, const char *class)
{
    return strcmp(cause_class(cause), class) == 0;
}

/* An experiment that points to the same cause as a rule cannot make it less sure. */
static struct conclusion shown(struct conclusion own, enum cause cause, enum confidence confidence)
{
    if (cause == own.cause && own.confidence > confidence)
        return own;
    return (struct conclusion){cause, BLAME_CULPRIT, confidence};
}

/* A library's limits are the same in every process, so one that a fresh process does not meet is none. */
static struct conclusion after_success(const struct triage *triage, struct conclusion own)
{
    bool was_alike = !*text_of(triage, FACT_REPLAY_DIFFERENCE, 0);
    if (!was_alike || own.confidence == CONFIRMED || own.role == BLAME_VICTIM)
        return own;
    if (is_of_class(own.cause, "unsupported-config"))
        return (struct conclusion){CAUSE_UNKNOWN, BLAME_UNKNOWN, POSSIBLE};
    if (is_of_class(own.cause, "driver"))
        return (struct conclusion){own.cause, own.role, POSSIBLE};
    return own;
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

static enum confidence confidence_in_cure(const struct triage *triage, const struct cure *cure)
{
    /* Smaller sizes change several things at once, so that cure needs a boundary to be sure. */
    if (cure->cause == CAUSE_SIZE_LIMIT && !*text_of(triage, FACT_REPLAY_BOUNDARY, 0))
        return LIKELY;
    bool is_limit = cure->cause == CAUSE_SIZE_LIMIT || cure->cause == CAUSE_BATCH_LIMIT;
    if (is_limit && fact_value(triage->facts, FACT_REPLAY_MONOTONIC) == 0)
        return LIKELY;
    return CONFIRMED;
}

/* No change cures it. That points to the library, unless a rule knows why it fails, or memory was short. */
static struct conclusion with_no_cure(const struct triage *triage, struct conclusion own)
{
    bool has_reason = is_of_class(own.cause, "driver") && own.cause != CAUSE_LIBRARY_FAILURE;
    bool memory_was_short = fact_value(triage->facts, FACT_REPLAY_FREE) < AMPLE_MEMORY ||
                            replay_status(triage).meaning == MEANING_NO_MEMORY;
    if (has_reason || memory_was_short)
        return own;
    /* A library that does other calls may have a reason of its own to refuse this one. */
    if (replay_was_refused(triage) && !failed(triage, "control") && !worked(triage, "entry-point"))
        return own;
    bool is_proved = worked(triage, "control") && cpu_computed_call(triage) && !replay_was_refused(triage) &&
                     !ended(triage, "hung");
    return shown(own, CAUSE_LIBRARY_FAILURE, is_proved ? CONFIRMED : LIKELY);
}

static struct conclusion after_same_failure(const struct triage *triage, struct conclusion own)
{
    if (ended(triage, "wrong-result")) {
        bool bound_was_estimated = fact_value(triage->facts, FACT_REPLAY_ESTIMATED) == 1;
        return shown(own, CAUSE_WRONG_RESULT, bound_was_estimated ? LIKELY : CONFIRMED);
    }
    /* A refusal that a rule has proved stands, whichever change gets round it. */
    if (own.confidence == CONFIRMED && own.role == BLAME_CULPRIT)
        return own;
    /* If the call sometimes works unchanged, no change can be called its cure. */
    if (worked(triage, "nothing"))
        return own;
    for (const struct cure *cure = cures; cure < cures + COUNT_OF(cures); cure++)
        if (applies(triage, cure))
            return shown(own, cure->cause, confidence_in_cure(triage, cure));
    return with_no_cure(triage, own);
}

static struct conclusion weigh(const struct triage *triage, struct conclusion own)
{
    if (ended(triage, "not-run"))
        return own;
    if (ended(triage, "worked"))
        return after_success(triage, own);
    return was_reproduced(triage) ? after_same_failure(triage, own) : own;
}

static void cite_outcome(const struct triage *triage, const char *id, const char *opening)
{
    char buffer[NOTE_SIZE];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, opening);
    if (!ended(triage, "worked"))
        text_printf(&text, ": %s", text_of(triage, FACT_REPLAY_DETAIL, 0));
    const char *difference = text_of(triage, FACT_REPLAY_DIFFERENCE, 0);
    if (*difference)
        text_printf(&text, "; but %s", difference);
    BECAUSE(triage, id, "%s", buffer);
}

/* The changes with which it worked, or those with which it did not. */
static void cite_changes(const struct triage *triage, bool cured, const char *id, const char *opening)
{
    char buffer[NOTE_SIZE];
    struct text list = TEXT_OVER(buffer);
    const char *change;
    for (int i = 0; (change = change_at(triage, i)); i++) {
        bool changes_the_call = strcmp(change, "control") != 0 && strcmp(change, "nothing") != 0;
        if (changes_the_call && worked(triage, change) == cured)
            text_printf(&list, "%s%s", list.length ? "; " : "", text_of(triage, FACT_REPLAY_CHANGE_TEXT, i));
    }
    if (list.length)
        BECAUSE(triage, id, "%s %s", opening, buffer);
}

static void cite_experiments(const struct triage *triage)
{
    if (worked(triage, "nothing"))
        BECAUSE(triage, "replay-intermittent", "it worked when it was repeated unchanged");
    if (failed(triage, "control"))
        BECAUSE(triage, "replay-control-failed", "a small, ordinary call to the same library fails too");
    cite_changes(triage, true, "replay-cures", "it works");
    cite_changes(triage, false, "replay-no-cure", "it still fails");
    const char *size = text_of(triage, FACT_REPLAY_BOUNDARY, 0);
    bool is_irregular = fact_value(triage->facts, FACT_REPLAY_MONOTONIC) == 0;
    if (*size)
        BECAUSE(triage, "replay-boundary", "it works at %s=%" PRId64 " and fails at %s=%" PRId64 "%s", size,
                fact_value(triage->facts, FACT_REPLAY_BOUNDARY_WORKS), size,
                fact_value(triage->facts, FACT_REPLAY_BOUNDARY_FAILS),
                is_irregular ? ", but the failure is not monotonic" : "");
}

static void cite_replay(const struct triage *triage)
{
    if (ended(triage, "not-run"))
        return;
    if (ended(triage, "worked")) {
        cite_outcome(triage, "replay-worked",
                     fact_is(triage->facts, FACT_REPLAY_DATA, "job")
                         ? "the same call worked in a fresh process, on the job's operands"
                         : "the same call worked in a fresh process, on generated operands");
        return;
    }
    if (!was_reproduced(triage)) {
        cite_outcome(triage, "replay-differed", "in a fresh process the call failed in another way");
        return;
    }
    cite_outcome(triage, "replay-failed",
                 has_no_job(triage) ? "it failed in a fresh process" : "it failed alike in a fresh process");
    cite_experiments(triage);
}

/* What the rules say of a call that was only ever made in a replay. */
static void diagnose_lone_call(const struct triage *triage, struct verdict *own)
{
    if (fact_is(triage->facts, FACT_REFERENCE_OUTCOME, "invalid")) {
        *own = (struct verdict){0};
        struct triage lone = *triage;
        lone.verdict = own;
        enum cause cause = CAUSE_BAD_ARGUMENT;
        if (rule_broken_argument_rule(&lone))
            cause = own->cause;
        conclude(&lone, cause, BLAME_CULPRIT, CONFIRMED);
        return;
    }
    diagnose(triage->incident, own);
    /* The rules for a call that never returned, or that met a dead context, assume a job's earlier work. */
    bool was_refused_outright = call_returned(triage->call) && triage->status.meaning != MEANING_SUCCESS;
    if (!was_refused_outright || own->role == BLAME_VICTIM || own->cause == CAUSE_UNKNOWN)
        *own = (struct verdict){0};
}

bool conclude_from_replay(const struct triage *triage)
{
    if (!fact_text(triage->facts, FACT_REPLAY_OUTCOME))
        return false;
    struct verdict own;
    if (has_no_job(triage))
        diagnose_lone_call(triage, &own);
    else
        diagnose(triage->incident, &own);
    struct conclusion conclusion = weigh(triage, (struct conclusion){own.cause, own.role, own.confidence});
    /* The reasons for a cause that an experiment has overruled would only mislead. */
    if (conclusion.cause == own.cause)
        adopt_reasons(triage, &own);
    cite_replay(triage);
    return conclude(triage, conclusion.cause, conclusion.role, conclusion.confidence);
}
