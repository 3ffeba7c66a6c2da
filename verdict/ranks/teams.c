#include "verdict/ranks/teams.h"

#include <stdlib.h>

/* With NCCL_COMM_ID set, each start of a job gives its communicators the same ids. `salt` and `generation`
 * then tell them apart, and are 0 otherwise. */
struct candidate {
    struct membership *membership;
    uint64_t salt;
    size_t generation;
};

static int by_team(const struct candidate *a, const struct candidate *b)
{
    if (a->membership->id != b->membership->id)
        return ASCENDING(a->membership->id, b->membership->id);
    if (a->membership->size != b->membership->size)
        return ASCENDING(a->membership->size, b->membership->size);
    if (a->salt != b->salt)
        return ASCENDING(a->salt, b->salt);
    return ASCENDING(a->generation, b->generation);
}

static int by_team_and_rank(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = by_team(a, b);
    if (order)
        return order;
    if (a->membership->rank != b->membership->rank)
        return ASCENDING(a->membership->rank, b->membership->rank);
    if (a->membership->created != b->membership->created)
        return DESCENDING(a->membership->created, b->membership->created);
    return ASCENDING(a->membership->owner->process, b->membership->owner->process);
}

static size_t team_length(const struct candidate *candidates, size_t count)
{
    size_t length = 1;
    while (length < count && by_team(candidates, &candidates[length]) == 0)
        length++;
    return length;
}

static bool has_a_rank_twice(const struct candidate *candidates, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (candidates[i].membership->rank == candidates[i - 1].membership->rank)
            return true;
    return false;
}

static void tell_starts_apart(struct candidate *candidates, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct rank *owner = candidates[i].membership->owner;
        candidates[i].salt = hash_string(owner->launch, owner->job);
    }
    qsort(candidates, count, sizeof *candidates, by_team_and_rank);
    for (size_t i = 1; i < count; i++) {
        const struct candidate *newer = &candidates[i - 1];
        if (newer->salt == candidates[i].salt && newer->membership->rank == candidates[i].membership->rank)
            candidates[i].generation = newer->generation + 1;
    }
    qsort(candidates, count, sizeof *candidates, by_team_and_rank);
}

static struct rank *find_leader(struct rank *rank)
{
    while (rank->leader != rank) {
        rank->leader = rank->leader->leader;
        rank = rank->leader;
    }
    return rank;
}

static void link_processes(struct rank *one, struct rank *other)
{
    one = find_leader(one);
    other = find_leader(other);
    if (one->started > other->started)
        other->leader = one;
    else
        one->leader = other;
}

static void add_member(struct team *team, struct membership *member)
{
    if (!team->count || member->made < team->least_made)
        team->least_made = member->made;
    /* One rank may have captured a collective that another made at once. */
    if (team->count && member->captured != team->members[0]->captured)
        team->is_comparable = false;
    team->has_captures |= member->captured != 0;
    team->members[team->count++] = member;
    member->team = team;
}

static void make_team(struct obstack *memory, const struct candidate *candidates, size_t count)
{
    struct team *team = ALLOCATE_ZEROED(memory, struct team, 1);
    team->members = allocate_zeroed(memory, count * sizeof(void *));
    team->size = candidates->membership->size;
    team->is_comparable = true;
    for (size_t i = 0; i < count; i++) {
        struct membership *member = candidates[i].membership;
        link_processes(candidates->membership->owner, member->owner);
        if (!member->owner->is_outdated)
            add_member(team, member);
    }
}

void teams_form(struct obstack *memory, struct rank_list processes)
{
    size_t room = 0, count = 0;
    for (size_t i = 0; i < processes.count; i++)
        room += processes.items[i]->membership_count;
    struct candidate *candidates = ALLOCATE_ZEROED(memory, struct candidate, room);
    for (size_t i = 0; i < processes.count; i++) {
        struct rank *process = processes.items[i];
        process->leader = process;
        for (size_t each = 0; each < process->membership_count; each++)
            if (process->memberships[each].is_matchable)
                candidates[count++].membership = &process->memberships[each];
    }
    qsort(candidates, count, sizeof *candidates, by_team_and_rank);
    for (size_t first = 0, length; first < count; first += length) {
        length = team_length(candidates + first, count - first);
        if (has_a_rank_twice(candidates + first, length))
            tell_starts_apart(candidates + first, length);
    }
    for (size_t first = 0, length; first < count; first += length) {
        length = team_length(candidates + first, count - first);
        make_team(memory, candidates + first, length);
    }
    for (size_t i = 0; i < processes.count; i++)
        processes.items[i]->leader = find_leader(processes.items[i]);
}

struct membership *team_member(const struct team *team, int32_t rank)
{
    size_t low = 0, high = team->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (team->members[middle]->rank == rank)
            return team->members[middle];
        if (team->members[middle]->rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
