/* A replay on the screen, and as JSON. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/bundle/archive.h"
#include "cli/cli.h"
#include "cli/render/describe.h"
#include "cli/render/json.h"
#include "cli/render/safe.h"
#include "cli/render/screen.h"
#include "cli/replay/replay.h"
#include "record/call/spec.h"
#include "verdict/analysis/versions.h"

#define SET(object, key, value) json_object_set_new(object, key, must(value))

struct spec_text {
    char string[SPEC_SIZE];
};

static struct spec_text spec_text(const struct call *call)
{
    struct spec_text spec;
    struct text text = TEXT_OVER(spec.string);
    spec_format(&text, call);
    return spec;
}

static void add_share(struct text *text, double share)
{
    if (share < 0.01)
        text_add(text, "under 1%");
    else
        text_printf(text, "%d%%", (int)(share * 100));
}

/* Somebody who types c64 may mean NumPy's complex64. */
static void put_complex_type(FILE *out, const struct call *call)
{
    if (call->kind == CALL_GEMM && type_is_complex(call->gemm.a.type))
        screen_line(out, "", "%s is NumPy's %s", type_name(call->gemm.a.type), type_shown(call->gemm.a.type));
}

static void put_cpu(FILE *out, const struct replay *replay)
{
    const struct reference_result *reference = &replay->reference;
    char buffer[DESCRIPTION_SIZE];
    struct text text = TEXT_OVER(buffer);
    if (reference->outcome == REFERENCE_OK && replay->plan.call.kind == CALL_COPY) {
        text_add(&text, "ok: the copy breaks no rule");
    } else if (reference->outcome == REFERENCE_OK) {
        text_printf(&text, "ok: computed from %s operands (", replay->plan.saved ? "the job's" : "generated");
        if (reference->share < 1)
            add_share(&text, reference->share);
        text_add(&text, reference->share < 1 ? " sampled, all finite)" : "all finite)");
    } else {
        text_printf(&text, "%s: %s", fact_text(&replay->judged->facts, FACT_REFERENCE_OUTCOME),
                    reference->detail);
    }
    screen_line(out, "cpu", "%s", buffer);
}

static void put_gpu(FILE *out, const struct replay *replay)
{
    const struct comparison *comparison = &replay->attempt.comparison;
    char buffer[DESCRIPTION_SIZE];
    struct text text = TEXT_OVER(buffer);
    if (replay->no_gpu[0])
        text_printf(&text, "not run: %s", replay->no_gpu);
    else
        attempt_describe(&text, &replay->plan, &replay->attempt);
    if (comparison->agreement == AGREES) {
        text_add(&text, replay->plan.call.kind == CALL_COPY ? ", and the bytes arrived intact ("
                                                            : ", and agrees with the CPU within rounding (");
        add_share(&text, comparison->share);
        text_add(&text, " compared)");
    } else if (comparison->overlap != OVERLAP_NONE) {
        text_printf(&text, ", but its numbers were not compared: %s", comparison->detail);
    } else if (comparison->agreement != DIFFERS && comparison->detail[0]) {
        text_printf(&text, ", but its numbers could not be judged: %s", comparison->detail);
    }
    screen_line(out, "gpu", "%s", buffer);
}

static void put_experiments(FILE *out, const struct experiments *experiments)
{
    const char *label = "tried";
    for (const struct experiment *item = experiments->items; item < experiments->items + experiments->count;
         item++)
        screen_row(out, &label, "%s: %s", item->text,
                   item->outcome == OUTCOME_WRONG_RESULT ? "wrong numbers" : item->result);
}

static void put_plan(FILE *out, const char *label, const struct plan *plan)
{
    if (!plan->entry || plan->entry == entry_for(&plan->call, NULL))
        screen_verbatim(out, &label, "%s", spec_text(&plan->call).string);
    else
        screen_verbatim(out, &label, "%s --api %s", spec_text(&plan->call).string, plan->entry->name);
}

static void put_shrinking(FILE *out, const struct shrinking *shrinking)
{
    const char *label = "boundary";
    if (shrinking->boundary)
        screen_row(out, &label, "%s=%" PRId64 " works and %s=%" PRId64 " fails (%d replays)",
                   shrinking->boundary, shrinking->works, shrinking->boundary, shrinking->fails,
                   shrinking->replays);
    else
        screen_row(out, &label, "none: no smaller call that was tried works (%d replays)",
                   shrinking->replays);
    if (shrinking->irregularity[0])
        screen_row(out, &label, "the failure is not monotonic: %s", shrinking->irregularity);
    put_plan(out, "fails", &shrinking->failing.plan);
    if (shrinking->boundary)
        put_plan(out, "works", &shrinking->working.plan);
}

/* The rows above have already told what the replay's own notes do. */
static void put_other_evidence(FILE *out, const struct replay *replay)
{
    const struct notes *evidence = &replay->verdict.evidence;
    const char *label = "because";
    for (const struct note *note = evidence->items; note < evidence->items + evidence->count; note++)
        if (!text_starts_with(note->id, "replay-") && strcmp(note->text, replay->reference.detail) != 0)
            screen_row(out, &label, "%s", note->text);
}

static void put_incident(FILE *out, const struct replay *replay)
{
    const struct verdict *before = &replay->before, *after = &replay->after;
    const char *label = "incident";
    char *path = bundle_shown(replay->incident->path);
    screen_verbatim(out, &label, "%s", path);
    free(path);
    if (before->cause == after->cause && before->confidence == after->confidence)
        screen_row(out, &label, "its verdict stays %s, %s", cause_name(after->cause),
                   confidence_name(after->confidence));
    else
        screen_row(out, &label, "its verdict was %s, %s, and is now %s, %s", cause_name(before->cause),
                   confidence_name(before->confidence), cause_name(after->cause),
                   confidence_name(after->confidence));
    if (replay->was_weighed && !replay->was_stored)
        screen_row(out, &label, "this replay could not be added to the log, so `report` will not show it");
}

void replay_print(FILE *out, const struct replay *replay)
{
    const struct verdict *verdict = &replay->verdict;
    char buffer[DESCRIPTION_SIZE];
    struct text versions = TEXT_OVER(buffer);
    if (replay->failed)
        screen_headline(out, "%s [%s: %s, %s]", replay->summary, cause_class(verdict->cause),
                        cause_name(verdict->cause), confidence_name(verdict->confidence));
    else
        screen_headline(out, "%s", replay->summary);
    if (replay->plan.entry)
        screen_verbatim(out, &(const char *){"call"}, "%s: %s", replay->plan.entry->name,
                        spec_text(&replay->plan.call).string);
    else
        screen_verbatim(out, &(const char *){"call"}, "%s", spec_text(&replay->plan.call).string);
    put_complex_type(out, &replay->plan.call);
    put_cpu(out, replay);
    put_gpu(out, replay);
    put_experiments(out, &replay->experiments);
    if (replay->shrunk)
        put_shrinking(out, &replay->shrinking);
    put_other_evidence(out, replay);
    screen_notes(out, "note", &replay->remarks);
    if (!replay->no_gpu[0])
        versions_describe(&versions, replay->judged);
    if (versions.length)
        screen_line(out, "versions", "%s", buffer);
    screen_notes(out, "try", &verdict->advice);
    if (replay->incident)
        put_incident(out, replay);
}

static json_t *json_unless_empty(const char *text)
{
    return json_text(*text ? text : NULL);
}

static json_t *json_gpu(const struct replay *replay)
{
    const struct attempt *attempt = &replay->attempt;
    const struct comparison *comparison = &attempt->comparison;
    const struct library_entry *library = attempt->library.path[0] ? &attempt->library : &attempt->driver;
    bool has_status = attempt->outcome != OUTCOME_NOT_RUN && attempt->status != STATUS_NEVER_RETURNED;
    json_t *json = must(json_object());
    SET(json, "outcome", json_text(outcome_name(attempt->outcome)));
    SET(json, "api", json_unless_empty(attempt->outcome == OUTCOME_NOT_RUN ? "" : attempt->function));
    SET(json, "status", has_status ? json_integer(attempt->status) : json_null());
    SET(json, "status_name", json_text(has_status ? attempt_status(attempt).name : NULL));
    SET(json, "detail", json_unless_empty(attempt->detail));
    SET(json, "name", json_text(fact_text(&replay->judged->facts, FACT_GPU_NAME)));
    SET(json, "library",
        json_pack("{s:o, s:o}", "path", json_unless_empty(library->path), "version",
                  json_unless_empty(library->version)));
    SET(json, "comparison",
        json_pack("{s:s, s:I, s:I, s:f, s:o}", "outcome", agreement_name(comparison->agreement), "compared",
                  (json_int_t)comparison->compared, "wrong", (json_int_t)comparison->wrong, "share",
                  comparison->share, "detail", json_unless_empty(comparison->detail)));
    return json;
}

static json_t *json_experiments(const struct experiments *experiments)
{
    json_t *array = must(json_array());
    for (const struct experiment *item = experiments->items; item < experiments->items + experiments->count;
         item++)
        json_array_append_new(
            array, json_pack("{s:s, s:s, s:s, s:s, s:s, s:o}", "change", item->change, "text", item->text,
                             "api", item->plan.entry->name, "spec", spec_text(&item->plan.call).string,
                             "outcome", outcome_name(item->outcome), "result", json_text(item->result)));
    return array;
}

static json_t *json_tried(const struct plan *plan, const struct attempt *attempt)
{
    struct incident *incident = must(attempt_as_incident(plan, attempt, false));
    json_t *json = json_call(&incident->log, &incident->call);
    incident_free(incident);
    return json;
}

static void add_shrinking(json_t *json, const struct replay *replay)
{
    const struct shrinking *shrinking = &replay->shrinking;
    SET(json, "smallest_failing",
        replay->shrunk ? json_tried(&shrinking->failing.plan, &shrinking->failing.attempt) : json_null());
    SET(json, "nearest_working",
        shrinking->boundary ? json_tried(&shrinking->working.plan, &shrinking->working.attempt)
                            : json_null());
    SET(json, "boundary", json_text(shrinking->boundary));
    SET(json, "monotonic", replay->shrunk ? json_boolean(!shrinking->irregularity[0]) : json_null());
    SET(json, "irregularity", json_unless_empty(shrinking->irregularity));
    SET(json, "replays", json_integer(shrinking->replays));
}

static void add_verdict(json_t *json, const struct replay *replay)
{
    static const char *const verdict_keys[] = {"class", "cause", "confidence"};
    json_t *judged = json_incident(replay->judged, &replay->verdict, NULL);
    json_object_set(json, "reference", json_object_get(judged, "reference"));
    SET(json, "gpu", replay->no_gpu[0] ? json_null() : json_gpu(replay));
    SET(json, "no_gpu", json_unless_empty(replay->no_gpu));
    for (size_t i = 0; i < COUNT_OF(verdict_keys); i++)
        json_object_set(json, verdict_keys[i],
                        replay->failed ? json_object_get(judged, verdict_keys[i]) : json_null());
    SET(json, "summary", json_text(replay->summary));
    json_object_set(json, "evidence", json_object_get(judged, "evidence"));
    json_object_set(json, "advice", json_object_get(judged, "advice"));
    json_decref(judged);
}

static json_t *json_replayed_incident(const struct replay *replay)
{
    json_t *json = json_incident(replay->incident, &replay->after, replay->process);
    char *path = bundle_shown(replay->incident->path);
    SET(json, "path", json_text(path));
    free(path);
    return json;
}

void replay_print_json(FILE *out, const struct replay *replay, const char *program)
{
    json_t *json = must(json_pack("{s:i}", "format", JSON_FORMAT));
    SET(json, "call", json_tried(&replay->plan, &replay->attempt));
    add_verdict(json, replay);
    SET(json, "experiments", json_experiments(&replay->experiments));
    if (replay->shrinks)
        add_shrinking(json, replay);
    SET(json, "remarks", json_notes(&replay->remarks));
    SET(json, "incident", replay->incident ? json_replayed_incident(replay) : json_null());
    if (program)
        SET(json, "program", json_text(program));
    json_print(out, json, false);
}
