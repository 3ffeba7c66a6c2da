#include "verdict/ranks/differences.h"

#include <stdlib.h>

#include "verdict/analysis/source.h"

/* Of each rank, for comparing orders. */
#define STEPS_COMPARED 32

static int by_key(const void *left, const void *right)
{
    const struct vote *a = left, *b = right;
    if (a->key != b->key)
        return ASCENDING(a->key, b->key);
    return ASCENDING(a->membership->owner->number, b->membership->owner->number);
}

static int smallest_first(const void *left, const void *right)
{
    const struct side *a = left, *b = right;
    if (a->ranks.count != b->ranks.count)
        return ASCENDING(a->ranks.count, b->ranks.count);
    return ASCENDING(a->ranks.items[0]->number, b->ranks.items[0]->number);
}

struct difference difference_of_votes(struct obstack *memory, struct vote *votes, size_t count)
{
    struct difference difference = {.sides = ALLOCATE_ZEROED(memory, struct side, count)};
    struct rank **places = rank_list_new(memory, count).items;
    qsort(votes, count, sizeof *votes, by_key);
    for (size_t i = 0; i < count; i++) {
        if (!i || votes[i].key != votes[i - 1].key)
            difference.sides[difference.side_count++] =
                (struct side){{places + i, 0}, votes[i].membership, votes[i].operation};
        rank_list_add(&difference.sides[difference.side_count - 1].ranks, votes[i].membership->owner);
    }
    qsort(difference.sides, difference.side_count, sizeof *difference.sides, smallest_first);
    return difference;
}

bool difference_has_minority(const struct difference *difference)
{
    if (difference->side_count < 2)
        return false;
    const struct side *largest = &difference->sides[difference->side_count - 1];
    return largest->ranks.count > largest[-1].ranks.count;
}

bool difference_is_in_sight(const struct difference *difference)
{
    const struct operation *a = difference->sides[0].operation;
    const struct operation *b = difference->sides[difference->side_count - 1].operation;
    return a->kind != b->kind || a->count != b->count || a->type != b->type || a->reduction != b->reduction ||
           a->root != b->root;
}

static uint64_t digest_of_operation(const struct operation *operation)
{
    return operation->digest;
}

static uint64_t line_of_operation(const struct operation *operation)
{
    return operation->source ? hash_string((uint64_t)operation->source->line, operation->source->file) : 0;
}

/* Members that did not make it, or whose key is 0, have no vote. */
static struct difference compare_at(struct obstack *memory, const struct team *team, uint64_t number,
                                    uint64_t (*key_of)(const struct operation *))
{
    struct vote *votes = ALLOCATE_ZEROED(memory, struct vote, team->count);
    size_t count = 0;
    for (size_t i = 0; i < team->count; i++) {
        const struct operation *operation = membership_collective(team->members[i], number);
        if (operation && key_of(operation))
            votes[count++] = (struct vote){key_of(operation), team->members[i], operation};
    }
    struct difference difference = difference_of_votes(memory, votes, count);
    difference.team = team;
    difference.number = number;
    if (difference.side_count < 2)
        difference.side_count = 0;
    return difference;
}

static bool is_in_use(const struct team *team)
{
    for (size_t i = 0; i < team->count; i++)
        if (!team->members[i]->is_abandoned)
            return team->is_comparable;
    return false;
}

/* 0 if they agree as far as both are known. A digest covers all that came before it. */
static uint64_t first_disagreement(const struct membership *one, const struct membership *other)
{
    uint64_t first = 0;
    for (uint64_t number = one->made < other->made ? one->made : other->made; number; number--) {
        const struct operation *a = membership_collective(one, number);
        const struct operation *b = membership_collective(other, number);
        if (!a || !b || a->digest == b->digest)
            break;
        first = number;
    }
    return first;
}

static const struct membership *furthest_member(const struct team *team)
{
    const struct membership *furthest = team->members[0];
    for (size_t i = 1; i < team->count; i++)
        if (team->members[i]->made > furthest->made)
            furthest = team->members[i];
    return furthest;
}

struct difference difference_in_collectives(struct obstack *memory, const struct group *group)
{
    for (size_t each = 0; each < group->team_count; each++) {
        const struct team *team = group->teams[each];
        if (!is_in_use(team))
            continue;
        const struct membership *furthest = furthest_member(team);
        uint64_t first = UINT64_MAX;
        for (size_t i = 0; i < team->count; i++) {
            uint64_t number = first_disagreement(furthest, team->members[i]);
            if (number && number < first)
                first = number;
        }
        if (first != UINT64_MAX)
            return compare_at(memory, team, first, digest_of_operation);
    }
    return (struct difference){0};
}

static const struct membership *disagreeing_receiver(const struct membership *sender)
{
    for (const struct peer *peer = sender->peers; peer < sender->peers + sender->peer_count; peer++) {
        const struct membership *receiver = team_member(sender->team, peer->rank);
        if (!receiver)
            continue;
        struct peer_counts theirs = membership_counts_with(receiver, sender->rank);
        if (theirs.receives == peer->counts.sends && theirs.receives_digest != peer->counts.sends_digest)
            return receiver;
    }
    return NULL;
}

struct difference difference_in_transfers(struct obstack *memory, const struct group *group)
{
    for (size_t each = 0; each < group->team_count; each++) {
        const struct team *team = group->teams[each];
        for (size_t i = 0; is_in_use(team) && !team->has_captures && i < team->count; i++) {
            const struct membership *sender = team->members[i], *receiver = disagreeing_receiver(sender);
            if (!receiver)
                continue;
            struct vote votes[] = {
                {0, sender, membership_latest_transfer(sender, COLLECTIVE_SEND, receiver->rank)},
                {1, receiver, membership_latest_transfer(receiver, COLLECTIVE_RECEIVE, sender->rank)},
            };
            struct difference difference = difference_of_votes(memory, votes, COUNT_OF(votes));
            difference.team = team;
            return difference;
        }
    }
    return (struct difference){0};
}

/* The root of a broadcast or a gather often has a branch of its own. */
static bool lines_differ(const struct team *team, uint64_t number)
{
    const struct python_frame *first = NULL;
    for (size_t i = 0; i < team->count; i++) {
        const struct operation *operation = membership_collective(team->members[i], number);
        if (!operation || !operation->source || operation->root != NO_RANK)
            continue;
        if (first && !source_equal(first, operation->source))
            return true;
        first = operation->source;
    }
    return false;
}

struct difference difference_in_lines(struct obstack *memory, const struct group *group)
{
    for (size_t each = 0; each < group->team_count; each++) {
        const struct team *team = group->teams[each];
        if (!is_in_use(team))
            continue;
        const struct membership *furthest = furthest_member(team);
        uint64_t number = furthest->made;
        while (membership_collective(furthest, number) && !lines_differ(team, number))
            number--;
        if (!membership_collective(furthest, number))
            continue;
        while (lines_differ(team, number - 1))
            number--;
        return compare_at(memory, team, number, line_of_operation);
    }
    return (struct difference){0};
}

/* One collective of one rank. */
struct step {
    const struct membership *membership;
    const struct operation *operation;
    uint64_t name; /* the same in all members */
};

static int latest_first(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    if (a->operation->time != b->operation->time)
        return DESCENDING(a->operation->time, b->operation->time);
    return DESCENDING(a->operation, b->operation);
}

/* Those since the rank last finished waiting for its GPU, latest first. */
static size_t find_queued_steps(const struct rank *rank, struct step *steps)
{
    size_t count = 0;
    for (const struct membership *each = rank->memberships; each < rank->memberships + rank->membership_count;
         each++)
        for (size_t back = 0; each->team && back < each->recent_count && back < STEPS_COMPARED; back++) {
            const struct operation *operation = &each->recent[each->recent_count - 1 - back];
            if (operation->time > rank->last_finished_wait)
                steps[count++] = (struct step){each, operation, hash_mix(each->id, each->made - back)};
        }
    qsort(steps, count, sizeof *steps, latest_first);
    return count < STEPS_COMPARED ? count : STEPS_COMPARED;
}

/* The key names the pair, and its lowest bit their order. */
static struct vote vote_on_order(const struct step *earlier, const struct step *later)
{
    uint64_t pair = (earlier->name + later->name) << 1;
    return (struct vote){pair | (earlier->name < later->name), earlier->membership, earlier->operation};
}

struct difference difference_in_order(struct obstack *memory, const struct group *group)
{
    size_t most_memberships = 0, count = 0;
    for (size_t i = 0; i < group->ranks.count; i++)
        if (group->ranks.items[i]->membership_count > most_memberships)
            most_memberships = group->ranks.items[i]->membership_count;
    struct step *steps = ALLOCATE_ZEROED(memory, struct step, most_memberships * STEPS_COMPARED);
    struct vote *votes = ALLOCATE_ZEROED(memory, struct vote, group->ranks.count * STEPS_COMPARED);
    for (size_t each = 0; each < group->ranks.count; each++) {
        size_t step_count = find_queued_steps(group->ranks.items[each], steps);
        for (size_t i = 1; i < step_count; i++)
            if (steps[i].membership->team != steps[i - 1].membership->team)
                votes[count++] = vote_on_order(&steps[i], &steps[i - 1]);
    }
    qsort(votes, count, sizeof *votes, by_key);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && votes[end].key >> 1 == votes[first].key >> 1)
            end++;
        if (votes[first].key != votes[end - 1].key)
            return difference_of_votes(memory, votes + first, end - first);
    }
    return (struct difference){0};
}
