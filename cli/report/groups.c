#include "cli/report/groups.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/report/arrange.h"
#include "record/log/stored.h"

struct rank *groups_gather(struct findings *findings, struct sources *sources, const struct log *log)
{
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    struct collectives collectives;
    bool is_readable = collectives_read(&collectives, log, ALL_RECENT, &error);
    if (!is_readable) {
        sources_complain(sources, buffer);
        collectives = (struct collectives){0};
    }
    struct facts ending = {0};
    char *stored = stored_read_text(log->folder, ENDING_FILE, &error);
    if (stored)
        facts_parse(&ending, stored);

    struct rank_evidence evidence = {log, &collectives, &ending, clock_read(CLOCK_REALTIME)};
    struct rank *rank = rank_gather(&findings->memory, &evidence);
    rank->process = findings->process_count;
    rank->is_outdated |= !is_readable;
    free(stored);
    facts_free(&ending);
    collectives_free(&collectives);
    return rank;
}

static void form_groups(struct findings *findings)
{
    struct rank_list all = rank_list_new(&findings->memory, findings->process_count);
    for (size_t i = 0; i < findings->process_count; i++)
        rank_list_add(&all, findings->processes[i].facts);
    findings->groups = groups_form(&findings->memory, all);
    for (size_t i = 0; i < findings->process_count; i++) {
        struct seen_process *process = &findings->processes[i];
        const struct group *group = process->facts->group;
        process->rank = group ? process->facts->number : NO_RANK;
        process->job = group ? group->job : process->facts->job;
    }
}

/* NCCL's own error says only that a peer is gone. It was judged before anything was known of the peers. */
static void give_group_cause(struct findings *findings, struct finding_entry *entry,
                             const struct group_verdict *verdict)
{
    entry->digest.cause = verdict->cause;
    entry->digest.role = BLAME_VICTIM;
    if (!entry->json)
        return;
    json_t *json = must(json_loads(entry->json, JSON_ALLOW_NUL, NULL));
    json_object_set_new(json, "class", json_text(cause_class(verdict->cause)));
    json_object_set_new(json, "cause", json_text(cause_name(verdict->cause)));
    json_object_set_new(json, "role", json_text(role_name(BLAME_VICTIM)));
    json_object_set_new(json, "confidence", json_text(confidence_name(verdict->confidence)));
    json_object_set_new(json, "summary", json_text(verdict->headline));
    json_object_set_new(json, "advice", json_notes(&verdict->advice));
    char *text = json_serialise(json, false);
    entry->json = obstack_copy0(&findings->memory, text, strlen(text));
    free(text);
}

static bool mark_followers(struct findings *findings)
{
    bool has_any = false;
    for (size_t i = 0; i < findings->count; i++) {
        struct finding_entry *entry = &findings->entries[i];
        const struct rank *rank = findings->processes[entry->digest.process].facts;
        if (!digest_is_in_last_chain(&entry->digest) || !incident_follows_from_group(rank, &entry->digest))
            continue;
        if (!entry->digest.is_unfinished)
            give_group_cause(findings, entry, rank->group->verdict);
        digest_mark_follower(&entry->digest);
        has_any = true;
    }
    return has_any;
}

void groups_judge(struct findings *findings)
{
    form_groups(findings);
    arrange_findings(findings);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding_entry *entry = &findings->entries[i];
        rank_note_incident(findings->processes[entry->digest.process].facts, &entry->digest, i,
                           entry->headline, entry->source);
    }
    for (size_t i = 0; i < findings->groups.count; i++)
        group_judge(&findings->memory, &findings->groups.items[i]);
    if (mark_followers(findings))
        arrange_findings(findings);
}

const struct group *groups_find_troubled(const struct findings *findings,
                                         bool (*counts)(const struct group *group, const void *context),
                                         const void *context)
{
    for (size_t i = findings->groups.count; i-- > 0;) {
        const struct group *group = &findings->groups.items[i];
        if (group_is_troubled(group) && (!counts || counts(group, context)))
            return group;
    }
    return NULL;
}
