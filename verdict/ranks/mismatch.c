/* Ranks that did different things at the same point. */
#include <inttypes.h>

#include "verdict/ranks/rules.h"

#define SIDES_SHOWN 4

static size_t sides_shown(const struct difference *difference)
{
    return difference->side_count < SIDES_SHOWN ? difference->side_count : SIDES_SHOWN;
}

static void tell_sides(const struct inquest *inquest, const struct difference *difference)
{
    /* The largest side is the one to compare with, so it is never left out. */
    size_t shown = sides_shown(difference);
    for (size_t i = 0; i < shown; i++) {
        const struct side *side = &difference->sides[i + 1 < shown ? i : difference->side_count - 1];
        if (side->operation)
            EVIDENCE(inquest, "made", "%s: %s", name_ranks(side->ranks).string,
                     name_operation(side->operation).string);
    }
    if (difference->side_count > shown)
        EVIDENCE(inquest, "more-sides", "other ranks differ in %zu more ways",
                 difference->side_count - shown);
}

/* A failure after the collective may only be what the mismatch did to it. */
static bool had_failed_before(const struct side *side)
{
    const struct rank *rank = side->ranks.items[0];
    return side->ranks.count == 1 && rank->failure.exists && side->operation &&
           rank->failure.time < side->operation->time;
}

/* Null in a tie, unless just one side had failed and so probably went into an error handler. */
static const struct side *odd_side(const struct difference *difference)
{
    if (difference_has_minority(difference))
        return &difference->sides[0];
    const struct side *failed = NULL;
    for (const struct side *side = difference->sides; side < difference->sides + difference->side_count;
         side++) {
        if (!had_failed_before(side))
            continue;
        if (failed)
            return NULL;
        failed = side;
    }
    return failed;
}

static bool conclude_mismatch(const struct inquest *inquest, const struct side *odd,
                              enum confidence confidence)
{
    const struct rank *first = odd ? odd->ranks.items[0] : NULL;
    inquest->verdict->is_mismatch = true;
    conclude_across_ranks(inquest, CAUSE_COLLECTIVE_MISMATCH, confidence, first);
    if (odd && had_failed_before(odd))
        adopt_failure(inquest, first);
    return true;
}

bool rule_different_collectives(const struct inquest *inquest)
{
    if (inquest->unknown_collective)
        return false;
    struct difference difference = difference_in_collectives(inquest->memory, inquest->group);
    if (!difference.side_count)
        return false;
    const struct side *odd = odd_side(&difference);
    struct phrase team = name_team(inquest->memory, difference.team);
    if (odd)
        set_headline(inquest, "%s made a different collective from the others",
                     name_ranks(odd->ranks).string);
    else
        set_headline(inquest, "the ranks made different collectives at the same point");
    if (!difference_is_in_sight(&difference)) {
        EVIDENCE(inquest, "differed-earlier",
                 "%s and %s differ in a collective%s before number %" PRIu64 ", which has left the logs",
                 name_ranks(difference.sides[0].ranks).string,
                 name_ranks(difference.sides[difference.side_count - 1].ranks).string, team.string,
                 difference.number);
        return conclude_mismatch(inquest, odd, LIKELY);
    }
    EVIDENCE(inquest, "differs", "collective %" PRIu64 "%s is the first that differs%s", difference.number,
             team.string, odd ? "" : ", and neither side is the larger");
    tell_sides(inquest, &difference);
    return conclude_mismatch(inquest, odd, CONFIRMED);
}

/* A running rank's counts and digests cannot be read at one instant, so only a stopped job is judged. */
bool rule_different_transfers(const struct inquest *inquest)
{
    bool is_running = false;
    for (size_t i = 0; i < inquest->group->ranks.count; i++)
        is_running |= rank_state(inquest->group->ranks.items[i]) == RANK_RUNNING;
    if (inquest->unknown_collective || (is_running && inquest->longest_wait < WAIT_NOTABLE))
        return false;
    struct difference difference = difference_in_transfers(inquest->memory, inquest->group);
    if (!difference.side_count || (!inquest->waiting.count && !ranks_where(inquest, rank_ended_badly).count))
        return false;
    set_headline(inquest, "a send and its receive differ in size or type");
    EVIDENCE(inquest, "transfers-differ", "they are between %s and %s, and the latest of each were:",
             name_ranks(difference.sides[0].ranks).string, name_ranks(difference.sides[1].ranks).string);
    tell_sides(inquest, &difference);
    ADVISE(inquest, "same-transfer", "give the receiving tensor the shape and type of the one that is sent");
    return conclude_mismatch(inquest, NULL, LIKELY);
}

static struct vote vote_on_wait(const struct dependency *dependency)
{
    const struct membership *own = dependency->membership;
    struct vote vote = {hash_mix(own->id, dependency->kind), own, dependency_operation(dependency)};
    /* A transfer concerns two ranks alone, so those that wait in one form no side. */
    if (dependency->peer)
        vote.key = hash_mix(vote.key, (uint64_t)own->rank);
    return vote;
}

static void tell_wait(const struct inquest *inquest, const struct side *side)
{
    const struct dependency *dependency = side->ranks.items[0]->dependencies;
    struct rank_list needed = rank_list_new(inquest->memory, dependency->needed.count);
    for (size_t i = 0; i < dependency->needed.count; i++)
        rank_list_add(&needed, dependency->needed.items[i]);
    rank_list_sort(&needed);
    struct phrase source = name_source(side->operation ? side->operation->source : NULL);
    if (dependency->peer)
        EVIDENCE(inquest, "waits-for", "%s waited%s to %s %s", name_ranks(side->ranks).string, source.string,
                 dependency->kind == NEEDS_SEND ? "receive from" : "send to", name_ranks(needed).string);
    else
        EVIDENCE(inquest, "waits-for", "%s waited%s for %s to %s", name_ranks(side->ranks).string,
                 source.string, name_ranks(needed).string, name_need(inquest->memory, dependency).string);
}

/* Every chain of waiting leads back into itself. */
bool rule_waiting_for_each_other(const struct inquest *inquest)
{
    const struct chains *chains = &inquest->chains;
    struct vote *votes = ALLOCATE_ZEROED(inquest->memory, struct vote, chains->count);
    bool has_transfer = false;
    for (size_t i = 0; i < chains->count; i++) {
        const struct rank *rank = chains->items[i].rank;
        if (chains->items[i].is_end || rank_wait(rank) < WAIT_UNTIMED)
            return false;
        votes[i] = vote_on_wait(rank->dependencies);
        has_transfer |= rank->dependencies->peer != NULL;
    }
    struct difference difference = difference_of_votes(inquest->memory, votes, chains->count);
    if (difference.side_count < 2)
        return false;
    if (has_transfer) {
        set_headline(inquest, "the ranks wait for each other: a send or a receive has no partner");
        ADVISE(inquest, "pair-transfers",
               "have one rank send while its peer receives, or put both in a group (batch_isend_irecv)");
    } else {
        set_headline(inquest, "the ranks wait for each other, on different communicators");
        ADVISE(inquest, "same-order", "use the communicators in the same order on every rank");
    }
    for (size_t i = 0; i < sides_shown(&difference); i++)
        tell_wait(inquest, &difference.sides[i]);
    return conclude_mismatch(inquest, odd_side(&difference), LIKELY);
}

/* On separate streams that can be sound, so it is looked for only in a job that is stuck. */
bool rule_opposite_orders(const struct inquest *inquest)
{
    if (inquest->unknown_collective || inquest->has_nccl_error || inquest->longest_wait < WAIT_UNTIMED)
        return false;
    struct difference difference = difference_in_order(inquest->memory, inquest->group);
    if (!difference.side_count)
        return false;
    set_headline(inquest, "the ranks used two communicators in opposite orders");
    for (const struct side *side = difference.sides; side < difference.sides + difference.side_count; side++)
        EVIDENCE(inquest, "made-first", "%s began with collective %" PRIu64 "%s: %s",
                 name_ranks(side->ranks).string, membership_number_of(side->membership, side->operation),
                 name_team(inquest->memory, side->membership->team).string,
                 name_operation(side->operation).string);
    ADVISE(inquest, "same-order", "use the communicators in the same order on every rank");
    return conclude_mismatch(inquest, odd_side(&difference), POSSIBLE);
}

/* A barrier is an all-reduce of one number, so it can pair with a stray all-reduce of a loss. */
void add_line_lead(const struct inquest *inquest)
{
    if (inquest->unknown_collective)
        return;
    struct difference difference = difference_in_lines(inquest->memory, inquest->group);
    if (!difference.side_count || difference_is_in_sight(&difference))
        return;
    const struct side *fewest = &difference.sides[0], *most = &difference.sides[difference.side_count - 1];
    note_add(
        &inquest->verdict->leads, "different-lines",
        "%s made collective %" PRIu64 "%s%s, and %s made it%s; if that is not meant, they are out of step",
        name_ranks(fewest->ranks).string, difference.number,
        name_team(inquest->memory, difference.team).string, name_source(fewest->operation->source).string,
        name_ranks(most->ranks).string, name_source(most->operation->source).string);
}
