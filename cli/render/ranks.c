#include "cli/render/ranks.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/rows.h"
#include "verdict/ranks/describe.h"

#define SET(object, key, value) json_object_set_new(object, key, must(value))

static void put_first_rank(FILE *out, const struct group_verdict *verdict)
{
    const struct rank *first = verdict->first;
    const char *label = "first";
    struct phrase name = name_rank(first);
    bool has_own_cause = verdict->first_cause != verdict->cause && first->failure.exists;
    /* How it ended only follows from the mismatch. */
    if (!has_own_cause && verdict->is_mismatch) {
        screen_row(out, &label, "%s (pid %d on %s)", name.string, first->pid, first->host);
        return;
    }
    if (!has_own_cause) {
        screen_row(out, &label, "%s (pid %d on %s) %s", name.string, first->pid, first->host,
                   name_activity(first).string);
        return;
    }
    screen_row(out, &label, "%s (pid %d on %s) failed%s: %s [%s, %s]", name.string, first->pid, first->host,
               name_source(first->failure.source).string, first->failure.headline,
               cause_name(verdict->first_cause), confidence_name(verdict->first_confidence));
}

void ranks_put_first(FILE *out, const struct group *group)
{
    const struct rank *first = group->verdict->first;
    if (first && first->number != NO_RANK)
        screen_line(out, "first", "%s (pid %d on %s)", name_rank(first).string, first->pid, first->host);
}

void ranks_put_verdict(FILE *out, const struct group *group)
{
    const struct group_verdict *verdict = group->verdict;
    screen_headline(out, "%s [%s: %s, %s]", verdict->headline, cause_class(verdict->cause),
                    cause_name(verdict->cause), confidence_name(verdict->confidence));
    if (group->launch_count > 1)
        screen_line(out, "launch", "%zu of the %zu that have this job id", group->launch,
                    group->launch_count);
    if (verdict->first)
        put_first_rank(out, verdict);
    screen_notes(out, "because", &verdict->evidence);
    screen_notes(out, "perhaps", &verdict->leads);
    screen_notes(out, "try", &verdict->advice);
}

static json_t *json_number(int32_t number)
{
    return number == NO_RANK ? json_null() : json_integer(number);
}

static json_t *json_first(const struct findings *findings, const struct group_verdict *verdict)
{
    if (!verdict->has_first)
        return json_null();
    const struct rank *first = verdict->first;
    json_t *json = must(json_object());
    SET(json, "rank", json_number(first ? first->number : NO_RANK));
    SET(json, "process", json_text(first ? findings->processes[first->process].id : NULL));
    SET(json, "cause", json_text(cause_name(verdict->first_cause)));
    SET(json, "confidence", json_text(confidence_name(verdict->first_confidence)));
    return json;
}

static json_t *json_source(const struct python_frame *frame)
{
    if (!frame)
        return json_null();
    return json_pack("{s:o, s:i, s:o}", "file", json_text(frame->file), "line", frame->line, "function",
                     json_text(frame->function));
}

/* `rank` is null if it has no log. */
static json_t *json_rank(const struct findings *findings, int32_t number, const struct rank *rank)
{
    int64_t idle = rank ? rank_idle_time(rank) : TIME_UNKNOWN;
    int64_t milliseconds = idle / MILLISECOND;
    json_t *json = must(json_object());
    SET(json, "rank", json_number(number));
    SET(json, "process", json_text(rank ? findings->processes[rank->process].id : NULL));
    SET(json, "state", json_text(rank_state_name(rank ? rank_state(rank) : RANK_UNSEEN)));
    SET(json, "idle_seconds", idle == TIME_UNKNOWN ? json_null() : json_real((double)milliseconds / 1000));
    SET(json, "source", json_source(rank ? rank->source : NULL));
    SET(json, "call", json_text(rank ? rank->in_call : NULL));
    return json;
}

/* A job's size comes from its logs, so without a limit one forged log could ask for a million rows. */
#define UNSEEN_LISTED 16384

static json_t *json_ranks(const struct findings *findings, const struct group *group)
{
    json_t *array = must(json_array());
    int32_t next = 0;
    size_t unseen = 0;
    for (size_t i = 0; i <= group->ranks.count; i++) {
        const struct rank *rank = i < group->ranks.count ? group->ranks.items[i] : NULL;
        int32_t number = rank ? rank->number : group->size;
        for (; next < number && unseen < UNSEEN_LISTED; unseen++)
            json_array_append_new(array, json_rank(findings, next++, NULL));
        if (rank)
            json_array_append_new(array, json_rank(findings, number, rank));
        next = number + 1;
    }
    return array;
}

static json_t *json_group(const struct findings *findings, const struct group *group)
{
    static const struct group_verdict nothing;
    const struct group_verdict *verdict = group->verdict ?: &nothing;
    json_t *json = must(json_object());
    SET(json, "id", json_text(group->job[0] ? group->job : NULL));
    SET(json, "launch", json_integer((json_int_t)group->launch));
    SET(json, "first", json_first(findings, verdict));
    SET(json, "cause", json_text(verdict_has_cause(verdict) ? cause_name(verdict->cause) : NULL));
    SET(json, "summary", json_text(verdict->headline[0] ? verdict->headline : NULL));
    SET(json, "evidence", json_notes(&verdict->evidence));
    SET(json, "leads", json_notes(&verdict->leads));
    SET(json, "advice", json_notes(&verdict->advice));
    SET(json, "ranks", json_ranks(findings, group));
    return json;
}

static void put_groups(FILE *out, const struct findings *findings, bool troubled, size_t *written,
                       bool on_one_line)
{
    for (const struct seen_job *job = findings->jobs; job < findings->jobs + findings->job_count; job++)
        for (size_t i = job->groups.count; i-- > 0;) {
            if (group_is_troubled(&job->groups.items[i]) != troubled)
                continue;
            char *text = json_serialise(json_group(findings, &job->groups.items[i]), false);
            json_put_piece(out, (*written)++ ? ",\n" : "\n", 4, on_one_line);
            json_put_piece(out, text, 4, on_one_line);
            free(text);
        }
}

void ranks_put_json(FILE *out, const struct findings *findings, bool on_one_line)
{
    size_t written = 0;
    put_groups(out, findings, true, &written, on_one_line);
    put_groups(out, findings, false, &written, on_one_line);
}
