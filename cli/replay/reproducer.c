#include "cli/replay/reproducer.h"

#include "cli/cli.h"
#include "cli/render/circumstances.h"
#include "cli/render/describe.h"
#include "probes/emit/program.h"
#include "probes/emit/python.h"

static bool job_had_success(const struct replay *replay)
{
    return replay->incident && call_returned(&replay->incident->call) &&
           !replay->incident->call.record.status && !fact_text(&replay->incident->facts, FACT_FOUND_NOTHING);
}

/* Null if a replay with the program's own operands failed every time. */
static const char *doubt_about(const struct replay *replay, const struct attempt *attempt)
{
    if (attempt->outcome == OUTCOME_WORKED)
        return "the replay worked";
    if (!outcome_is_failure(attempt->outcome))
        return "its operands are not the job's, and no GPU has tried them; add --shrink to do so";
    if (experiments_cured_by(&replay->experiments, "nothing"))
        return "the call does not fail every time";
    return experiments_cured_by(&replay->experiments, "data")
               ? "the call fails only on the job's own operands"
               : NULL;
}

/* What the replay itself saw of this very call, or else what the job did. */
static struct origin origin_of(const struct replay *replay, const struct plan *plan,
                               const struct attempt *attempt)
{
    struct origin origin;
    struct text seen = TEXT_OVER(origin.seen), versions = TEXT_OVER(origin.versions);
    const struct incident *witness = replay->incident;
    bool was_tried = attempt->outcome >= OUTCOME_WORKED && replay->judged;
    if (was_tried && (outcome_is_failure(attempt->outcome) || !witness)) {
        witness = replay->judged;
        text_printf(&seen, "in a replay, %s: ", plan->entry->name);
        attempt_describe(&seen, plan, attempt);
    } else if (witness) {
        text_printf(&seen, "in a job, %s: ", witness->call.shape->api);
        describe_status(&seen, &witness->call);
    }
    if (witness)
        describe_versions(&versions, witness, false);
    return origin;
}

const char *reproducer_obstacle(const struct plan *plan, enum language language)
{
    if (plan_obstacle(plan) || language != LANGUAGE_PYTHON)
        return plan_obstacle(plan);
    return python_obstacle(plan);
}

char *reproducer_write(const struct replay *replay, enum language language)
{
    const struct plan *plan = replay->shrunk ? &replay->shrinking.failing.plan : &replay->plan;
    const struct attempt *attempt = replay->shrunk ? &replay->shrinking.failing.attempt : &replay->attempt;
    if (reproducer_obstacle(plan, language))
        return NULL;
    char buffer[ERROR_SIZE];
    struct text why = TEXT_OVER(buffer);
    bool has_failed = outcome_is_failure(attempt->outcome),
         was_wrong = attempt->outcome == OUTCOME_WRONG_RESULT;
    bool is_about_numbers = was_wrong || job_had_success(replay);
    /* A failure that is known to show in a status gets the shorter program. */
    bool checks_numbers = is_about_numbers || (!has_failed && !replay->incident);
    if (language == LANGUAGE_PYTHON)
        text_add(&why, "only --emit-c checks them");
    checks_numbers = checks_numbers && language == LANGUAGE_C && emit_can_check_numbers(plan, &why);
    const char *doubt = is_about_numbers || has_failed ? doubt_about(replay, attempt) : NULL;
    if (is_about_numbers && !checks_numbers)
        complain("the program checks this call's status but not its numbers, so it will not show that they "
                 "are wrong: %s",
                 buffer);
    else if (doubt)
        complain("the program may not show the failure: %s", doubt);

    struct origin origin = origin_of(replay, plan, attempt);
    char *program;
    size_t size;
    FILE *out = must(open_memstream(&program, &size));
    if (language == LANGUAGE_PYTHON)
        emit_python(out, plan, &origin);
    else
        emit_program(out, plan, &origin, checks_numbers, was_wrong ? &attempt->comparison.first : NULL);
    fclose(out);
    return program;
}
