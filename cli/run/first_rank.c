#include "cli/run/first_rank.h"

#include "cli/render/ranks.h"
#include "cli/report/groups.h"
#include "cli/run/own_logs.h"

static bool has_own_rank(const struct group *group, const void *job)
{
    const struct runs *runs = &((const struct ended_job *)job)->runs;
    for (size_t i = 0; group->size > 1 && i < group->ranks.count; i++)
        if (runs_include(runs, group->ranks.items[i]->run))
            return true;
    return false;
}

static bool lacks_ranks(const struct findings *findings)
{
    for (size_t i = 0; i < findings->groups.count; i++) {
        const struct group *group = &findings->groups.items[i];
        /* Unless the launcher says how many there are, rank 0 cannot tell that it is not alone. */
        if (group_has_unseen(group) || group->size == 1)
            return true;
    }
    return false;
}

/* A job that exits with 0 has got past whatever else its ranks show, as by a restart. */
static bool may_have_wrong_numbers(const struct group *group)
{
    return group->verdict->is_mismatch && group->launch == group->launch_count;
}

void first_rank_find(struct first_rank *first, const struct ended_job *job, const struct findings *own)
{
    *first = (struct first_rank){.findings = own, .with_peers.is_among_output = true};
    if (job->wait_status && lacks_ranks(own)) {
        struct sources sources = own_logs_list(job, true);
        findings_collect(&first->with_peers, &sources);
        sources_free(&sources);
        first->findings = &first->with_peers;
    }
    const struct group *group = groups_find_troubled(first->findings, has_own_rank, job);
    if (group && (job->wait_status || may_have_wrong_numbers(group)))
        first->group = group;
}

bool first_rank_explains(const struct first_rank *first, const struct finding_entry *entry)
{
    bool is_wait = entry->digest.follows_rank || entry->digest.is_unfinished;
    return is_wait && first->group && verdict_has_cause(first->group->verdict);
}

static void print_own_failure(FILE *out, const struct first_rank *first)
{
    const struct findings *findings = first->findings;
    const struct rank *rank = first->group->verdict->first;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding_entry *entry = &findings->entries[i];
        if (entry->digest.process == rank->process) {
            fputs(entry->recap, out);
            return;
        }
    }
}

void first_rank_print(FILE *out, const struct first_rank *first)
{
    if (group_has_headline(first->group)) {
        ranks_put_verdict(out, first->group);
        return;
    }
    ranks_put_first(out, first->group);
    print_own_failure(out, first);
}

void first_rank_free(struct first_rank *first)
{
    if (first->findings == &first->with_peers)
        findings_free(&first->with_peers);
}
