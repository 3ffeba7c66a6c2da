/* The course of a replay: the CPU, the GPU, the experiments, and the facts that they add. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/render/safe.h"
#include "cli/replay/replay.h"
#include "probes/reference/retry.h"
#include "record/clock.h"
#include "record/quantity.h"
#include "verdict/analysis/versions.h"

#define DEFAULT_TIME_LIMIT (10 * SECOND)
#define REFERENCE_SECONDS 2
#define COMPARE_SECONDS 2
#define FACTS_SIZE 32768

struct replay *replay_new(int64_t time_limit)
{
    struct replay *replay = must(calloc(1, sizeof *replay));
    replay->rig.time_limit = time_limit;
    return replay;
}

void replay_free(struct replay *replay)
{
    incident_free(replay->incident);
    incident_free(replay->judged);
    saved_free(&replay->saved);
    free(replay->process);
    free(replay);
}

int64_t replay_time_limit(const char *option)
{
    const char *text = option ? option : getenv("CUTRIAGE_TIMEOUT");
    if (!option && (!text || !*text))
        return DEFAULT_TIME_LIMIT;
    int64_t limit;
    if (!seconds_parse(text, &limit) || (option && !limit)) {
        complain("the timeout must be a number of seconds, such as 10, 0.5 or 30s, not \"%s\"", text);
        return 0;
    }
    return limit ? limit : DEFAULT_TIME_LIMIT;
}

static void load_operands(struct replay *replay)
{
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    const char *why = fact_text(&replay->incident->facts, FACT_DATA_DETAIL);
    if (saved_read(&replay->saved, replay->incident, &error))
        replay->plan.saved = &replay->saved;
    else if (error.length || why)
        note_add(&replay->remarks, "operands-not-saved", "the job's operands are not used: %s",
                 error.length ? buffer : why);
}

static void run_reference(struct replay *replay)
{
    struct operands operands;
    if (!operands_open(&operands, &replay->plan))
        must(NULL);
    struct reference_request request = operands_request(&operands, REFERENCE_SECONDS);
    /* The reference's own generated operands have no limit on their size. */
    if (!replay->plan.saved || replay->plan.call.kind == CALL_COPY)
        request.reader = NULL;
    reference_run(&request, &replay->reference);
    operands_close(&operands);
}

static void show_progress(int number, const char *size, int64_t value, const struct tried *tried)
{
    char buffer[1024];
    struct text result = TEXT_OVER(buffer);
    attempt_describe(&result, &tried->plan, &tried->attempt);
    print_line(stderr, "cutriage: shrinking, replay %d: %s=%" PRId64 ": %s", number, size, value, buffer);
}

static bool says_something(const struct attempt *attempt)
{
    return attempt->reached && attempt->outcome != OUTCOME_NOT_RUN;
}

/* Null if it can be. */
static const char *why_not_shrunk(const struct replay *replay)
{
    if (replay->reference.outcome == REFERENCE_INVALID)
        return "the call breaks a rule";
    if (!says_something(&replay->attempt))
        return "the call did not run on a GPU";
    if (replay->attempt.outcome == OUTCOME_WORKED)
        return "the call works";
    if (experiments_cured_by(&replay->experiments, "nothing"))
        return "the call does not fail every time, so the failure is not monotonic";
    if (experiments_cured_by(&replay->experiments, "data"))
        return "it fails only on the job's own operands, which have one size";
    return NULL;
}

static void run_on_gpu(struct replay *replay)
{
    struct text why = TEXT_OVER(replay->no_gpu);
    struct attempt *attempt = &replay->attempt;
    const char *obstacle = plan_obstacle(&replay->plan);
    bool is_valid = replay->reference.outcome != REFERENCE_INVALID;
    attempt->outcome = OUTCOME_NOT_RUN;
    if (replay->cpu_only || obstacle)
        text_add(&why, replay->cpu_only ? "--cpu was given" : obstacle);
    else if (replay->live_pid)
        text_printf(&why, "the job is still running (pid %d), and a replay could disturb it",
                    replay->live_pid);
    else
        attempt_run(&replay->rig, &replay->plan, is_valid ? COMPARE_SECONDS : 0, attempt);
    if (attempt->outcome == OUTCOME_NO_GPU)
        text_printf(&why, "there is no GPU to use: %s", attempt->detail);
    if (!attempt->reached || !outcome_is_failure(attempt->outcome) || !is_valid)
        return;
    experiments_run(&replay->rig, &replay->plan, attempt, &replay->experiments);
    replay->shrunk = replay->shrinks && !why_not_shrunk(replay);
    replay->shrinking.progress = show_progress;
    if (replay->shrunk)
        shrink(&replay->rig, &replay->plan, attempt, &replay->shrinking);
}

static void begin_clause(struct text *text)
{
    if (text->length)
        text_add(text, "; ");
}

/* Either may be null or empty, if it is not known. */
static void add_difference(struct text *text, const char *what, const char *here, const char *there)
{
    if (!here)
        here = "";
    if (!there)
        there = "";
    if (strcmp(here, there) == 0)
        return;
    begin_clause(text);
    text_printf(text, "the %s was %s, and the job's was %s", what, here, *there ? there : "not recorded");
}

/* A replay gives each operand memory of its own. */
static void add_aliasing(struct text *text, const struct incident *incident)
{
    char buffer[256];
    struct text why = TEXT_OVER(buffer);
    struct reference_request request = {.call = &incident->model};
    if (overlap_find(&request, &why) != OVERLAP_NONE)
        return;
    for (enum operand operand = 0; operand <= OPERAND_BIAS; operand++)
        request.addresses[operand] = incident_address(incident, operand);
    if (request.addresses[call_result_operand(request.call)] && overlap_find(&request, &why) == OVERLAP_FOUND)
        text_printf(text, "%sthe operands lay apart, and in the job %s", text->length ? "; " : "", buffer);
}

/* What the job chose and its log does not hold, or NULL. */
static const char *choice_left_to_library(const struct plan *plan)
{
    if (plan->entry->library == LIBRARY_CUBLASLT)
        return "cuBLASLt chose the algorithm, since the job's is not recorded";
    if (plan->entry->action != ACTION_BACKEND)
        return NULL;
    if (plan->call.algo == ALGO_DEFAULT)
        return "cuDNN chose the engine, since the job never asked which it had";
    return "cuDNN set the engine's knobs, since the job's are not recorded";
}

static void describe_difference(struct text *text, const struct replay *replay)
{
    const struct incident *incident = replay->incident;
    const struct function *entry = replay->plan.entry;
    const struct library_entry *library =
        versions_find(&incident->log, entry->library, incident->call.shape->soname);
    const char *gpu = fact_text(&incident->facts, FACT_GPU_NAME);
    const char *here = fact_text(&replay->judged->facts, FACT_GPU_NAME);
    add_difference(text, "GPU", here, gpu);
    const char *slice = fact_text(&incident->facts, FACT_GPU_SLICE);
    if (slice && !fact_is(&replay->judged->facts, FACT_GPU_SLICE, slice)) {
        begin_clause(text);
        text_add(text, "the job's MIG slice was not the one used");
    }
    if (entry->library != LIBRARY_DRIVER)
        add_difference(text, library_title(entry->library), replay->attempt.library.version,
                       library ? library->version : "");
    add_difference(text, "entry point", entry->name, incident->call.shape->api);
    add_aliasing(text, incident);
    const char *left_open = choice_left_to_library(&replay->plan);
    if (left_open) {
        begin_clause(text);
        text_add(text, left_open);
    }
}

static void add_findings(struct text *facts, const struct replay *replay, const char *difference)
{
    const struct attempt *attempt = &replay->attempt;
    const struct shrinking *shrinking = &replay->shrinking;
    char buffer[1024];
    struct text detail = TEXT_OVER(buffer);
    attempt_describe(&detail, &replay->plan, attempt);
    fact_add_text(facts, FACT_REPLAY_FUNCTION, attempt->function);
    fact_add_text(facts, FACT_REPLAY_LIBRARY, attempt_soname(attempt));
    fact_add(facts, FACT_REPLAY_STATUS, attempt->status);
    fact_add_text(facts, FACT_REPLAY_DETAIL, buffer);
    fact_add_text(facts, FACT_REPLAY_DATA, replay->plan.saved ? "job" : "generated");
    fact_add_text(facts, FACT_REPLAY_DIFFERENCE, difference);
    fact_add(facts, FACT_REPLAY_FREE, fact_value(&replay->judged->facts, FACT_FREE_MEMORY));
    fact_add(facts, FACT_REPLAY_ESTIMATED, attempt->comparison.estimated);
    fact_add(facts, FACT_REPLAY_CHANGES, replay->experiments.count);
    for (int i = 0; i < replay->experiments.count; i++) {
        const struct experiment *experiment = &replay->experiments.items[i];
        fact_add_text_at(facts, FACT_REPLAY_CHANGE, i, experiment->change);
        fact_add_text_at(facts, FACT_REPLAY_CHANGE_TEXT, i, experiment->text);
        fact_add_text_at(facts, FACT_REPLAY_CHANGE_OUTCOME, i, outcome_name(experiment->outcome));
    }
    fact_add_text(facts, FACT_REPLAY_BOUNDARY, shrinking->boundary ? shrinking->boundary : "");
    fact_add(facts, FACT_REPLAY_BOUNDARY_WORKS, shrinking->works);
    fact_add(facts, FACT_REPLAY_BOUNDARY_FAILS, shrinking->fails);
    fact_add(facts, FACT_REPLAY_MONOTONIC, !shrinking->irregularity[0]);
    fact_add_text(facts, FACT_REPLAY_OUTCOME, outcome_name(attempt->outcome));
}

static bool store(const struct incident *incident, const struct text *facts)
{
    char *path = path_join(incident->path, FACTS_FILE);
    int descriptor = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    free(path);
    if (descriptor < 0)
        return false;
    bool written = write(descriptor, facts->data, facts->length) == (ssize_t)facts->length;
    return close(descriptor) == 0 && written;
}

static void weigh_in_incident(struct replay *replay, struct text *facts)
{
    char buffer[NOTE_SIZE];
    struct text difference = TEXT_OVER(buffer);
    struct incident *incident = replay->incident;
    judge(incident, &replay->before);
    replay->after = replay->before;
    if (!says_something(&replay->attempt))
        return;
    describe_difference(&difference, replay);
    if (difference.length)
        note_add(&replay->remarks, "replay-difference", "in this replay %s", buffer);
    /* A call that never returned has no facts to add to. */
    if (!fact_text(&incident->facts, FACT_CALL))
        return;
    add_findings(facts, replay, buffer);
    replay->was_weighed = facts_parse(&incident->facts, facts->data);
    replay->was_stored = replay->may_store && store(incident, facts);
    judge(incident, &replay->after);
}

static void conclude_replay(struct replay *replay)
{
    static char buffer[FACTS_SIZE];
    struct text facts = TEXT_OVER(buffer);
    const struct attempt *attempt = &replay->attempt;
    bool is_invalid = replay->reference.outcome == REFERENCE_INVALID;
    bool did_not_start = outcome_is_failure(attempt->outcome) && !attempt->reached && !is_invalid;
    replay->judged = must(attempt_as_incident(&replay->plan, attempt, did_not_start));
    replay->failed = is_invalid || outcome_is_failure(attempt->outcome);
    reference_add_facts(&facts, &replay->reference, replay->plan.saved != NULL, NULL);
    if (is_invalid)
        fact_add_text(&facts, FACT_REPLAY_OUTCOME, outcome_name(OUTCOME_NOT_RUN));
    else if (says_something(attempt))
        add_findings(&facts, replay, "");
    facts_parse(&replay->judged->facts, buffer);
    if (replay->failed)
        judge(replay->judged, &replay->verdict);
    facts = TEXT_OVER(buffer);
    if (replay->incident)
        weigh_in_incident(replay, &facts);
}

static void remark_on_what_stands(struct replay *replay)
{
    const struct verdict *verdict = &replay->after;
    if (replay->incident && replay->attempt.outcome == OUTCOME_WORKED &&
        (verdict->role == BLAME_VICTIM || !call_returned(&replay->incident->call)))
        note_add(
            &replay->remarks, "only-this-call",
            "this clears only this call, made without the job's earlier work; the job's verdict stands: %s",
            verdict_headline(verdict));
}

static void remark_on_limits(struct replay *replay)
{
    const struct incident *incident = replay->incident;
    if (replay->shrinks && !replay->shrunk)
        note_add(&replay->remarks, "not-shrunk", "there is nothing to shrink: %s", why_not_shrunk(replay));
    if (incident && !replay->rig.libraries.may_use_paths && says_something(&replay->attempt))
        note_add(&replay->remarks, "default-libraries",
                 "the log is a bundle or not your own, so no library was loaded from a path that it names");

    if (replay->plan.call.kind == CALL_COPY && replay->plan.call.copy.kind == COPY_PEER)
        note_add(&replay->remarks, "one-gpu", "both sides of the copy are on one GPU");
}

static const char *summarise_success(const struct replay *replay)
{
    if (replay->incident && !call_returned(&replay->incident->call))
        return "the call works on its own, which does not explain why it never returned in the job";
    if (replay->incident && replay->after.role == BLAME_VICTIM)
        return "the call works on its own, but in the job it only reported an earlier failure";
    if (replay->attempt.comparison.overlap == OVERLAP_FOUND)
        return "the call succeeds on this GPU, but its result is undefined";
    return "the call works on this GPU";
}

static const char *summarise(const struct replay *replay)
{
    if (replay->failed)
        return verdict_headline(&replay->verdict);
    if (replay->attempt.outcome == OUTCOME_WORKED)
        return summarise_success(replay);
    if (replay->reference.outcome == REFERENCE_NOT_RUN)
        return "the call breaks no rule; it did not run on a GPU";
    return "the CPU can do this call; it did not run on a GPU";
}

bool replay_investigate(struct replay *replay, struct text *error)
{
    const struct call *call = &replay->plan.call;
    const char *obstacle = plan_obstacle(&replay->plan);
    if (replay->incident)
        load_operands(replay);
    run_reference(replay);
    bool is_empty = !obstacle && call_extent(call, call_result_operand(call)) == 0;
    if (replay->reference.outcome == REFERENCE_NOT_RUN && obstacle) {
        text_printf(error, "%s%s%s", obstacle, call->unmodelled[0] ? ": " : "", call->unmodelled);
        return false;
    }
    run_on_gpu(replay);
    if (replay->reference.outcome == REFERENCE_NOT_RUN && !is_empty && !says_something(&replay->attempt) &&
        !outcome_is_failure(replay->attempt.outcome)) {
        text_printf(error, "the CPU cannot compute it (%s), and it did not run on a GPU (%s)",
                    replay->reference.detail, replay->no_gpu[0] ? replay->no_gpu : replay->attempt.detail);
        return false;
    }
    conclude_replay(replay);
    replay->summary = summarise(replay);
    remark_on_what_stands(replay);
    remark_on_limits(replay);
    return true;
}
