/* A rank that the others wait for. */
#include <string.h>

#include "verdict/ranks/rules.h"

static bool is_idle(const struct rank *rank)
{
    return rank_idle_time(rank) >= NOTABLE_WAIT || rank->stalled > rank->last_work;
}

/* A rank can be behind only because it waits, in an earlier collective, for the network or an unseen rank. */
static bool may_be_held_up(const struct rank *rank)
{
    if (rank->failure.exists || rank_ended_by_itself(rank))
        return rank_has_nccl_error(rank) && rank_wait(rank) != WAIT_NONE;
    if (rank_has_nccl_error(rank) || rank_has_given_up(rank))
        return true;
    return rank->is_blocked && rank_may_be_in_collective(rank);
}

static bool has_stopped_for_good(const struct rank *rank)
{
    return rank_ended_by_itself(rank) || (rank_has_own_failure(rank) && !rank->is_live);
}

/* How far the logs show that the awaited rank is more than slow. False if they do not. */
static bool weigh(const struct inquest *inquest, const struct awaited *awaited, enum confidence *confidence)
{
    const struct rank *rank = awaited->rank, *waiter = awaited->by->membership->owner;
    *confidence = POSSIBLE;
    if (may_be_held_up(rank))
        return !inquest->has_nccl_error && !inquest->has_unseen && awaited->wait >= WAIT_NOTABLE;
    if (has_stopped_for_good(rank)) {
        *confidence = CONFIRMED;
        /* A job may leave a receive posted that it has no more use for. */
        return !rank_ended_well(rank) || awaited->wait > WAIT_BRIEF || waiter->is_blocked;
    }
    bool has_died_alone = rank_has_vanished(rank) && !rank->job_stop_signal;
    bool has_error_alone = rank_has_nccl_error(waiter) && !has_died_alone && !is_idle(rank);
    if (has_error_alone)
        return false;
    if (awaited->wait == WAIT_LONG || (awaited->wait == WAIT_NOTABLE && has_died_alone))
        *confidence = LIKELY;
    if (awaited->wait >= WAIT_NOTABLE)
        return *confidence == LIKELY || is_idle(rank);
    /* A launcher kills the other ranks a moment after one has crashed. */
    return !rank->is_live && !waiter->is_live && waiter->is_blocked && !rank->is_blocked &&
           (awaited->wait == WAIT_UNTIMED || has_died_alone);
}

/* Where ranks wait for each other, one that is not in a call could still go on. */
static bool ends_a_chain(const struct inquest *inquest, const struct awaited *awaited, bool has_any_end)
{
    if (has_any_end)
        return awaited->is_end;
    size_t blocked = 0;
    for (size_t i = 0; !blocked && i < inquest->chains.count; i++)
        blocked += inquest->chains.items[i].rank->is_blocked;
    return blocked && !awaited->rank->is_blocked;
}

/* The members of a communicator begin to set it up at about the same time, whatever their clocks say. */
static bool find_clock_offset(const struct rank *one, const struct rank *other, int64_t *offset)
{
    *offset = 0;
    if (strcmp(one->host, other->host) == 0)
        return true;
    for (size_t i = 0; i < one->membership_count; i++) {
        const struct team *team = one->memberships[i].team;
        const struct membership *theirs = team && team->is_whole ? team_member(team, other->number) : NULL;
        if (theirs) {
            *offset = one->memberships[i].created - theirs->created;
            return true;
        }
    }
    return false;
}

static bool failed_earlier(const struct rank *one, const struct rank *other)
{
    int64_t offset;
    if (rank_has_own_failure(one) != rank_has_own_failure(other))
        return rank_has_own_failure(one);
    if (rank_has_own_failure(one))
        return one->failure.place < other->failure.place;
    /* A crash has no time, and is seldom a consequence. */
    if (!one->exited || !other->exited)
        return !one->exited && other->exited;
    return find_clock_offset(one, other, &offset) && one->exited - other->exited < offset;
}

static bool is_better_suspect(const struct rank *one, const struct rank *other)
{
    if (one->failure.exists != other->failure.exists)
        return one->failure.exists;
    if (one->failure.exists)
        return one->failure.place < other->failure.place;
    if (rank_ended_badly(one) != rank_ended_badly(other))
        return rank_ended_badly(one);
    if (rank_ended_badly(one) && failed_earlier(one, other) != failed_earlier(other, one))
        return failed_earlier(one, other);
    if (one->is_blocked != other->is_blocked)
        return other->is_blocked;
    return one->number < other->number;
}

static bool waits_on(const struct rank *rank, const struct dependency *like)
{
    for (size_t i = 0; i < rank->dependency_count; i++) {
        const struct dependency *each = &rank->dependencies[i];
        if (each->membership->team == like->membership->team && each->kind == like->kind &&
            each->peer == like->peer)
            return true;
    }
    return false;
}

static void tell_waiters(const struct inquest *inquest, const struct awaited *awaited)
{
    struct rank_list direct = rank_list_new(inquest->memory, inquest->group->ranks.count);
    struct rank_list others = rank_list_new(inquest->memory, inquest->waiting.count);
    for (size_t i = 0; i < inquest->group->ranks.count; i++) {
        struct rank *rank = inquest->group->ranks.items[i];
        if (waits_on(rank, awaited->by))
            rank_list_add(&direct, rank);
        else if (rank != awaited->rank && rank->dependency_count && rank_wait(rank) != WAIT_NONE)
            rank_list_add(&others, rank);
    }
    const struct operation *operation = dependency_operation(awaited->by);
    if (operation)
        EVIDENCE(inquest, "waiting", "%s queued %s", name_ranks(direct).string,
                 name_operation(operation).string);
    else if (awaited->by->kind == NEEDS_SET_UP)
        EVIDENCE(inquest, "waiting", "%s began to set it up%s", name_ranks(direct).string,
                 name_source(awaited->by->membership->source).string);
    else
        EVIDENCE(inquest, "waiting", "%s queued that, and much after it", name_ranks(direct).string);
    int64_t patience = rank_time_until_giving_up(awaited->by->membership->owner);
    if (patience)
        EVIDENCE(inquest, "gave-up", "%s gave up after %s, and aborted its communicator",
                 name_rank(awaited->by->membership->owner).string, name_duration(patience).string);
    if (others.count)
        EVIDENCE(inquest, "waiting-in-turn", "held up in turn: %s", name_ranks(others).string);
}

/* A launcher that sees a rank die stops the others at once, so one that they waited for was probably alive.
 */
static bool was_probably_stalled(const struct inquest *inquest, const struct rank *rank)
{
    if (rank->job_stop_signal || rank->seen - rank->last_work >= NOTABLE_WAIT)
        return true;
    return rank_has_vanished(rank) && !rank->was_outlived && inquest->longest_wait >= WAIT_NOTABLE;
}

static void advise_on(const struct inquest *inquest, const struct rank *rank)
{
    if (rank->failure.exists)
        ADVISE(inquest, "mend-first-rank",
               "mend that failure: the other ranks' timeouts only follow from it");
    else if (rank_ended_well(rank))
        ADVISE(
            inquest, "same-collectives",
            "give every rank the same number of batches, and look for a collective that only some ranks make");
    else if (rank->is_blocked && !rank_ended_by_itself(rank))
        ADVISE(inquest, "find-stuck-kernel", "its own GPU work may be stuck: --marks names the kernel");
    else if (rank->is_live)
        ADVISE(inquest, "dump-stack", "see what it is doing, on %s: %s %d", rank->host,
               rank->source ? "py-spy dump --pid" : "gdb -p", rank->pid);
    else if (rank->has_exited && rank_ended_by_itself(rank))
        ADVISE(inquest, "read-first-rank", "read %s's own error, above the other ranks' timeouts",
               name_rank(rank).string);
    else if (was_probably_stalled(inquest, rank))
        ADVISE(inquest, "read-on",
               "look at what follows its last GPU call: a data loader, a checkpoint, or a branch of its own");
    else
        ADVISE(inquest, "find-killer",
               "read %s's own output; if it has none, see in dmesg on %s whether CPU memory ran out",
               name_rank(rank).string, rank->host);
}

static bool blame_absence(const struct inquest *inquest, const struct rank *rank, enum confidence confidence)
{
    advise_on(inquest, rank);
    conclude_across_ranks(inquest, CAUSE_RANK_MISSING, confidence, rank);
    if (rank->failure.exists)
        adopt_failure(inquest, rank);
    return true;
}

static bool find_missing(const struct inquest *inquest, bool must_be_sure)
{
    const struct chains *chains = &inquest->chains;
    const struct awaited *best = NULL;
    enum confidence best_confidence = POSSIBLE;
    struct rank_list missing = rank_list_new(inquest->memory, chains->count);
    bool has_any_end = false;
    for (size_t i = 0; i < chains->count; i++)
        has_any_end |= chains->items[i].is_end;
    for (const struct awaited *each = chains->items; each < chains->items + chains->count; each++) {
        enum confidence confidence;
        if (!ends_a_chain(inquest, each, has_any_end) || !weigh(inquest, each, &confidence))
            continue;
        rank_list_add(&missing, each->rank);
        if (!best || confidence > best_confidence ||
            (confidence == best_confidence && is_better_suspect(each->rank, best->rank))) {
            best = each;
            best_confidence = confidence;
        }
    }
    if (!best)
        return false;
    bool is_sure = best_confidence == CONFIRMED || (best_confidence == LIKELY && best->wait == WAIT_LONG);
    if (must_be_sure && !is_sure)
        return false;
    set_headline(inquest, "%s did not %s", name_rank(best->rank).string,
                 name_need(inquest->memory, best->by).string);
    tell_waiters(inquest, best);
    rank_list_sort(&missing);
    if (missing.count > 1)
        EVIDENCE(inquest, "more-missing", "in all, the others wait for %s", name_ranks(missing).string);
    if (best->wait < WAIT_NOTABLE && best_confidence == POSSIBLE)
        EVIDENCE(inquest, "untimed",
                 "no long wait was seen, and a healthy job that is killed in mid-step looks the same");
    if (may_be_held_up(best->rank))
        EVIDENCE(inquest, "held-up", "it may itself be held up in an earlier collective, by the network");
    return blame_absence(inquest, best->rank, best_confidence);
}

bool rule_surely_missing(const struct inquest *inquest)
{
    return find_missing(inquest, true);
}

bool rule_probably_missing(const struct inquest *inquest)
{
    return find_missing(inquest, false);
}

/* Without its counts, a rank that timed out cannot be told from one that the others timed out on. */
static bool has_failed_alone(const struct rank *rank)
{
    bool has_ended_badly = rank_ended_badly(rank) && !rank->is_outdated;
    return (rank_has_own_failure(rank) || has_ended_badly) && rank_wait(rank) == WAIT_NONE;
}

static void tell_uncounted_waiters(const struct inquest *inquest, struct rank_list waiting)
{
    const struct rank *one = waiting.items[0];
    if (rank_has_nccl_error(one))
        EVIDENCE(inquest, "waiting", "%s got an error from NCCL", name_ranks(waiting).string);
    else if (one->in_call)
        EVIDENCE(inquest, "waiting", "%s waited in %s%s", name_ranks(waiting).string, one->in_call,
                 name_source(one->source).string);
    else
        EVIDENCE(inquest, "waiting", "%s waited for queued work%s", name_ranks(waiting).string,
                 name_source(one->source).string);
    if (!inquest->group->team_count)
        EVIDENCE(inquest, "no-collectives", "no NCCL call was seen, so what they waited for is not known");
}

static bool was_cut_short(const struct rank *rank)
{
    return !rank->is_outdated && !rank_ended_by_itself(rank) && !rank_has_own_failure(rank);
}

bool rule_failed_first(const struct inquest *inquest)
{
    struct rank_list failed = ranks_where(inquest, has_failed_alone);
    if (!failed.count)
        return false;
    const struct rank *first = failed.items[0];
    for (size_t i = 1; i < failed.count; i++)
        if (failed_earlier(failed.items[i], first))
            first = failed.items[i];
    bool has_ranks = first->number != NO_RANK;
    bool has_stopped = !first->is_live || inquest->longest_wait >= WAIT_NOTABLE;
    if (has_ranks && has_stopped && inquest->waiting.count) {
        set_headline(inquest, "%s failed, and left the others waiting", name_rank(first).string);
        tell_uncounted_waiters(inquest, inquest->waiting);
        if (failed.count > 1)
            EVIDENCE(inquest, "more-failed", "in all, %s failed", name_ranks(failed).string);
        return blame_absence(inquest, first, LIKELY);
    }
    if (rank_has_own_failure(first)) {
        adopt_failure(inquest, first);
        return true;
    }
    struct rank_list others = ranks_where(inquest, was_cut_short);
    if (!has_ranks || !others.count)
        return false;
    set_headline(inquest, "%s failed before the others ended", name_rank(first).string);
    EVIDENCE(inquest, "not-waiting", "%s had not ended, but no wait in a GPU call was seen there",
             name_ranks(others).string);
    return blame_absence(inquest, first, POSSIBLE);
}

static bool has_waited(const struct rank *rank)
{
    return rank_wait(rank) >= WAIT_NOTABLE;
}

static bool was_outlived(const struct rank *rank)
{
    return rank->was_outlived;
}

static bool has_left(const struct rank *rank)
{
    return rank_ended_well(rank) && rank_ended_by_itself(rank);
}

static bool stands_still(const struct rank *rank)
{
    return !rank->is_outdated && !has_left(rank) && rank_wait(rank) == WAIT_NONE && is_idle(rank);
}

/* Of ranks that were killed, only one that others are seen to have outlived can be told from the rest. */
static const struct rank *find_outlived(const struct inquest *inquest)
{
    struct rank_list dead = ranks_where(inquest, was_outlived);
    bool is_lone_death = dead.count == 1 && !inquest->has_nccl_error;
    for (size_t i = 0; i < dead.count; i++)
        if (!dead.items[i]->is_blocked || is_lone_death)
            return dead.items[i];
    return NULL;
}

static struct rank_list without(const struct inquest *inquest, struct rank_list ranks,
                                const struct rank *rank)
{
    struct rank_list rest = rank_list_new(inquest->memory, ranks.count);
    for (size_t i = 0; i < ranks.count; i++)
        if (ranks.items[i] != rank)
            rank_list_add(&rest, ranks.items[i]);
    return rest;
}

/* No count shows who is awaited, so this goes by who is not waiting. */
bool rule_left_or_idle(const struct inquest *inquest)
{
    struct rank_list waiting = ranks_where(inquest, has_waited);
    if (!waiting.count || !inquest->group->size || inquest->unknown_collective)
        return false;
    const struct rank *dead = find_outlived(inquest);
    struct rank_list survivors = without(inquest, waiting, dead);
    if (dead && survivors.count) {
        set_headline(inquest, "%s ended, and left the others waiting", name_rank(dead).string);
        tell_uncounted_waiters(inquest, survivors);
        return blame_absence(inquest, dead, LIKELY);
    }
    if (counts_show_all_waits(inquest) || inquest->has_unseen)
        return false;
    struct rank_list odd = ranks_where(inquest, stands_still);
    const char *what = "stood still";
    /* Ranks that do not depend on each other finish at different times. */
    if (!odd.count && (inquest->longest_wait == WAIT_LONG || !waiting.items[0]->is_live)) {
        odd = ranks_where(inquest, has_left);
        what = "ended";
    }
    /* If few wait, their own GPU work is likelier to be stuck. */
    if (!odd.count || odd.count > waiting.count)
        return false;
    set_headline(inquest, "%s %s while the others waited", name_ranks(odd).string, what);
    tell_uncounted_waiters(inquest, waiting);
    return blame_absence(inquest, odd.items[0], POSSIBLE);
}
