#include "verdict/ranks/waits.h"

const struct operation *dependency_operation(const struct dependency *dependency)
{
    const struct membership *own = dependency->membership;
    switch (dependency->kind) {
    case NEEDS_COLLECTIVE:
        return membership_collective(own, own->team->least_made + 1);
    case NEEDS_RECEIVE:
        return membership_latest_transfer(own, COLLECTIVE_SEND, dependency->peer->rank);
    case NEEDS_SEND:
        return membership_latest_transfer(own, COLLECTIVE_RECEIVE, dependency->peer->rank);
    default:
        return NULL;
    }
}

static bool is_set_up(const struct membership *member)
{
    bool has_given_up = member->state == COMMUNICATOR_FAILED || member->state == COMMUNICATOR_ABORTED;
    if (has_given_up)
        return member->made || member->peer_count;
    return member->state != COMMUNICATOR_SETTING_UP;
}

/* Only in a communicator of all the ranks is it known who the other members are to be. */
static void find_absent(struct obstack *memory, const struct group *group, struct team *team)
{
    if (!team->is_whole || team->count == (size_t)team->size)
        return;
    for (size_t i = 0; i < team->count; i++)
        if (is_set_up(team->members[i]))
            return;
    team->absent = rank_list_new(memory, group->ranks.count);
    for (size_t i = 0; i < group->ranks.count; i++) {
        struct rank *rank = group->ranks.items[i];
        if (!team_member(team, rank->number) && !rank->is_outdated && !rank->has_unlisted_calls)
            rank_list_add(&team->absent, rank);
    }
}

static void find_behind(struct obstack *memory, struct team *team)
{
    team->behind = rank_list_new(memory, team->count);
    for (size_t i = 0; team->is_comparable && i < team->count; i++)
        if (team->members[i]->made == team->least_made)
            rank_list_add(&team->behind, team->members[i]->owner);
}

/* The rank's dependencies are the object that is growing in `memory`. */
static void add_dependency(struct obstack *memory, struct dependency dependency)
{
    obstack_grow(memory, &dependency, sizeof dependency);
    dependency.membership->owner->dependency_count++;
}

static void add_transfers(struct obstack *memory, const struct membership *own)
{
    for (const struct peer *peer = own->peers; peer < own->peers + own->peer_count; peer++) {
        struct membership *other = team_member(own->team, peer->rank);
        if (!other || !other->has_peer_counts)
            continue;
        struct peer_counts theirs = membership_counts_with(other, own->rank);
        struct rank_list needed = {&other->owner, 1};
        if (peer->counts.sends > theirs.receives)
            add_dependency(memory, (struct dependency){NEEDS_RECEIVE, own, other, needed});
        else if (peer->counts.receives > theirs.sends)
            add_dependency(memory, (struct dependency){NEEDS_SEND, own, other, needed});
    }
}

static void find_dependencies(struct obstack *memory, struct rank *rank)
{
    for (size_t i = 0; i < rank->membership_count; i++) {
        const struct membership *own = &rank->memberships[i];
        const struct team *team = own->team;
        if (!team || own->is_abandoned)
            continue;
        if (team->absent.count)
            add_dependency(memory, (struct dependency){NEEDS_SET_UP, own, NULL, team->absent});
        else if (team->behind.count && own->made > team->least_made)
            add_dependency(memory, (struct dependency){NEEDS_COLLECTIVE, own, NULL, team->behind});
        if (!team->has_captures)
            add_transfers(memory, own);
    }
    rank->dependencies = obstack_finish(memory);
}

void waits_find(struct obstack *memory, const struct group *group)
{
    for (size_t i = 0; i < group->team_count; i++) {
        find_absent(memory, group, group->teams[i]);
        find_behind(memory, group->teams[i]);
    }
    for (size_t i = 0; i < group->ranks.count; i++)
        find_dependencies(memory, group->ranks.items[i]);
}

static void follow(struct chains *chains, const struct rank *rank, enum rank_wait wait)
{
    for (const struct dependency *each = rank->dependencies;
         each < rank->dependencies + rank->dependency_count; each++) {
        struct team *team = each->membership->team;
        /* A thousand ranks may wait for the same few. */
        if (!each->peer && team->is_followed)
            continue;
        team->is_followed |= !each->peer;
        for (size_t i = 0; i < each->needed.count; i++) {
            struct rank *needed = each->needed.items[i];
            if (needed->is_awaited)
                continue;
            needed->is_awaited = true;
            bool is_end = !needed->dependency_count || rank_wait(needed) == WAIT_NONE;
            chains->items[chains->count++] = (struct awaited){needed, each, wait, is_end};
        }
    }
}

/* Breadth first, and from the longest waits, so that each rank is found by the longest that leads to it. */
struct chains waits_follow(struct obstack *memory, const struct group *group)
{
    struct chains chains = {ALLOCATE_ZEROED(memory, struct awaited, group->ranks.count), 0};
    size_t followed = 0;
    for (enum rank_wait wait = WAIT_LONG; wait > WAIT_NONE; wait--) {
        for (size_t i = 0; i < group->ranks.count; i++)
            if (rank_wait(group->ranks.items[i]) == wait)
                follow(&chains, group->ranks.items[i], wait);
        for (; followed < chains.count; followed++)
            if (!chains.items[followed].is_end)
                follow(&chains, chains.items[followed].rank, wait);
    }
    return chains;
}
