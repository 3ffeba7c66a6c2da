/* Tries the rules across ranks in their order, and has the last ones, for ranks that all agree. */
#include <stdarg.h>
#include <stdio.h>

#include "verdict/ranks/rules.h"
#include "verdict/text/causes.h"

void set_headline(const struct inquest *inquest, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(inquest->verdict->headline, sizeof inquest->verdict->headline, format, arguments);
    va_end(arguments);
}

bool conclude_across_ranks(const struct inquest *inquest, enum cause cause, enum confidence confidence,
                           const struct rank *first)
{
    struct group_verdict *verdict = inquest->verdict;
    verdict->cause = verdict->first_cause = cause;
    verdict->confidence = verdict->first_confidence = confidence;
    verdict->has_first = true;
    verdict->first = first;
    const struct advice *advice = cause_text(cause)->advice;
    if (!verdict->advice.count)
        ADVISE(inquest, advice->id, "%s", advice->text);
    return true;
}

void adopt_failure(const struct inquest *inquest, const struct rank *first)
{
    struct group_verdict *verdict = inquest->verdict;
    verdict->has_first = true;
    verdict->first = first;
    verdict->first_cause = first->failure.cause;
    verdict->first_confidence = first->failure.confidence;
}

struct rank_list ranks_where(const struct inquest *inquest, bool (*holds)(const struct rank *))
{
    const struct rank_list *all = &inquest->group->ranks;
    struct rank_list found = rank_list_new(inquest->memory, all->count);
    for (size_t i = 0; i < all->count; i++)
        if (holds(all->items[i]))
            rank_list_add(&found, all->items[i]);
    return found;
}

static bool hides_waits(const struct membership *membership)
{
    const struct team *team = membership->team;
    if (membership->is_abandoned)
        return false;
    if (!team || team->has_captures || !membership->has_peer_counts)
        return true;
    if (membership->state == COMMUNICATOR_SETTING_UP)
        return team->count < (size_t)team->size;
    return membership->state == COMMUNICATOR_CLOSING;
}

bool counts_show_all_waits(const struct inquest *inquest)
{
    const struct group *group = inquest->group;
    for (size_t i = 0; i < inquest->waiting.count; i++) {
        const struct rank *rank = inquest->waiting.items[i];
        if (rank->has_unlisted_calls || !rank->membership_count)
            return false;
        for (size_t each = 0; each < rank->membership_count; each++)
            if (hides_waits(&rank->memberships[each]))
                return false;
    }
    return group->team_count && !inquest->unknown_collective;
}

static bool is_stuck(const struct inquest *inquest)
{
    if (inquest->group->size < 2)
        return false;
    bool do_all_wait = inquest->waiting.count == inquest->group->ranks.count;
    return inquest->longest_wait == WAIT_LONG || (inquest->longest_wait == WAIT_NOTABLE && do_all_wait);
}

static bool rule_unknown_collective(const struct inquest *inquest)
{
    if (!inquest->unknown_collective || inquest->longest_wait < WAIT_NOTABLE || inquest->group->size < 2)
        return false;
    set_headline(inquest, "ranks are waiting, and their collectives cannot be compared");
    EVIDENCE(inquest, "unknown-collective",
             "this NCCL has %s, which cutriage does not record: a rank that calls it would seem to skip one",
             inquest->unknown_collective);
    ADVISE(inquest, "run-ncclras",
           "while the job hangs, run `ncclras` on one of its hosts (NCCL 2.24 or later)");
    return true;
}

static bool rule_unseen_ranks(const struct inquest *inquest)
{
    if (!inquest->has_unseen || !inquest->group->team_count || !is_stuck(inquest))
        return false;
    struct phrase unseen = name_unseen(inquest->group);
    set_headline(inquest, "the ranks that have a log may be waiting for one that has none");
    EVIDENCE(inquest, "unseen", "nothing is known of %s, so no rank is blamed",
             unseen.string[0] ? unseen.string : "some members of their communicators");
    EVIDENCE(inquest, "no-log-yet", "a rank that stalls or fails before its first CUDA call has no log");
    ADVISE(inquest, "gather-logs",
           "report on the logs of all hosts together; --hang-after brings them to a shared folder");
    return true;
}

static void point_to_network(const struct inquest *inquest)
{
    ADVISE(inquest, "run-ncclras",
           "while the job hangs, run `ncclras` on one of its hosts (NCCL 2.24 or later)");
    ADVISE(inquest, "check-network", "check the links between the hosts, and run again with NCCL_DEBUG=INFO");
}

static bool rule_network_error(const struct inquest *inquest)
{
    const struct rank *first = NULL;
    for (size_t i = 0; i < inquest->waiting.count; i++) {
        const struct rank *rank = inquest->waiting.items[i];
        if (rank->nccl_error.exists && (!first || rank->nccl_error.place < first->nccl_error.place))
            first = rank;
    }
    if (!first || inquest->has_unseen)
        return false;
    if (inquest->group->size > 1) {
        set_headline(inquest, "NCCL failed, and the ranks agree on their collectives");
        EVIDENCE(inquest, "ranks-agree",
                 "%s got the error; no rank is missing, and none made a different call",
                 name_ranks(ranks_where(inquest, rank_has_nccl_error)).string);
    }
    point_to_network(inquest);
    return conclude_across_ranks(inquest, CAUSE_COMMUNICATION_FAILURE, first->nccl_error.confidence, first);
}

static bool rule_all_agree(const struct inquest *inquest)
{
    if (!is_stuck(inquest) || !inquest->group->team_count || inquest->chains.count)
        return false;
    if (!ranks_where(inquest, rank_may_be_in_collective).count)
        return false;
    set_headline(inquest, "ranks are waiting, though all made the same collectives: look at the network");
    EVIDENCE(inquest, "ranks-agree", "no rank is missing and none made a different call, yet %s waited",
             name_ranks(inquest->waiting).string);
    if (!counts_show_all_waits(inquest))
        EVIDENCE(inquest, "not-all-counted", "some calls could not be counted, such as those in CUDA graphs");
    point_to_network(inquest);
    ADVISE(inquest, "find-stuck-kernel", "a kernel that never ends looks the same: --marks names it");
    return true;
}

static bool (*const rules[])(const struct inquest *) = {
    rule_different_collectives,
    rule_different_transfers,
    rule_surely_missing,
    /* The launcher kills the rest at any point, so a rank that is then a little behind is not to blame. */
    rule_failed_first,
    rule_probably_missing,
    rule_waiting_for_each_other,
    rule_left_or_idle,
    rule_unknown_collective,
    rule_opposite_orders,
    rule_unseen_ranks,
    rule_network_error,
    rule_all_agree,
};

static bool is_waiting(const struct rank *rank)
{
    return rank_wait(rank) != WAIT_NONE;
}

/* A rank that is still alive has outlived the dead, and so has one that NCCL told of a lost peer. */
static void mark_outlived(const struct group *group)
{
    bool has_witness = false;
    for (size_t i = 0; i < group->ranks.count; i++)
        has_witness |= group->ranks.items[i]->is_live || rank_has_remote_error(group->ranks.items[i]);
    for (size_t i = 0; has_witness && i < group->ranks.count; i++) {
        struct rank *rank = group->ranks.items[i];
        rank->was_outlived |= rank_has_vanished(rank) && !rank->job_stop_signal && !rank_has_nccl_error(rank);
    }
}

static void open_inquest(struct inquest *inquest)
{
    const struct group *group = inquest->group;
    mark_outlived(group);
    for (size_t i = 0; i < group->ranks.count; i++)
        if (group->ranks.items[i]->unknown_collective)
            inquest->unknown_collective = group->ranks.items[i]->unknown_collective;
    if (!inquest->unknown_collective && group->size) {
        waits_find(inquest->memory, group);
        inquest->chains = waits_follow(inquest->memory, group);
    }
    inquest->has_unseen = group_has_unseen(group);
    inquest->waiting = ranks_where(inquest, is_waiting);
    for (size_t i = 0; i < inquest->waiting.count; i++) {
        const struct rank *rank = inquest->waiting.items[i];
        inquest->has_nccl_error |= rank_has_nccl_error(rank);
        if (rank_wait(rank) > inquest->longest_wait)
            inquest->longest_wait = rank_wait(rank);
    }
}

static bool was_refused_memory(const struct rank *rank)
{
    return rank->was_refused_memory && !rank->failure.exists;
}

/* A loop that catches an out-of-memory error and skips the batch also skips that step's collectives. */
static void add_memory_lead(const struct inquest *inquest)
{
    struct rank_list refused = ranks_where(inquest, was_refused_memory);
    if (verdict_has_cause(inquest->verdict) && refused.count && refused.count < inquest->group->ranks.count)
        note_add(
            &inquest->verdict->leads, "refused-memory",
            "%s ran out of GPU memory earlier and went on; a step that was skipped then puts it out of step",
            name_ranks(refused).string);
}

static bool is_alive_and_well(const struct rank *rank)
{
    return rank->is_live && !rank_has_own_failure(rank);
}

static bool may_pass(const struct inquest *inquest)
{
    return inquest->verdict->confidence != CONFIRMED && inquest->longest_wait < WAIT_LONG &&
           ranks_where(inquest, is_alive_and_well).count == inquest->group->ranks.count;
}

void group_judge(struct obstack *memory, struct group *group)
{
    struct group_verdict verdict = {0};
    struct inquest inquest = {.memory = memory, .group = group, .verdict = &verdict};
    open_inquest(&inquest);
    bool has_concluded = false;
    for (size_t i = 0; i < COUNT_OF(rules) && !has_concluded; i++)
        has_concluded = rules[i](&inquest);
    add_line_lead(&inquest);
    add_memory_lead(&inquest);
    verdict.may_pass = may_pass(&inquest);
    if (has_concluded || verdict.leads.count)
        group->verdict = obstack_copy(memory, &verdict, sizeof verdict);
}

bool group_has_headline(const struct group *group)
{
    return group->verdict && group->verdict->headline[0];
}

bool group_is_troubled(const struct group *group)
{
    return group_has_headline(group) || (group->verdict && group->verdict->has_first);
}

bool verdict_has_cause(const struct group_verdict *verdict)
{
    return verdict && verdict->cause != CAUSE_UNKNOWN;
}

bool incident_follows_from_group(const struct rank *rank, const struct digest *digest)
{
    const struct group_verdict *verdict = rank->group ? rank->group->verdict : NULL;
    if (!verdict_has_cause(verdict) || !digest_is_of_waiting(digest))
        return false;
    if (verdict->cause == CAUSE_COLLECTIVE_MISMATCH)
        return true;
    return rank != verdict->first && (verdict->cause == CAUSE_RANK_MISSING || digest->is_unfinished);
}
