#include "verdict/ranks/group.h"

#include <stdlib.h>
#include <string.h>

#include "verdict/ranks/teams.h"

/* Far above any job, so that a forged number cannot exhaust memory. */
#define RANK_LIMIT (1 << 20)

#define RANK_AT(pointer) (*(struct rank *const *)(pointer))

struct rank_list rank_list_new(struct obstack *memory, size_t capacity)
{
    return (struct rank_list){allocate_zeroed(memory, capacity * sizeof(void *)), 0};
}

void rank_list_add(struct rank_list *list, struct rank *rank)
{
    list->items[list->count++] = rank;
}

static void sort_by(struct rank_list list, int (*compare)(const void *, const void *))
{
    qsort(list.items, list.count, sizeof(void *), compare);
}

static int by_number(const void *left, const void *right)
{
    const struct rank *a = RANK_AT(left), *b = RANK_AT(right);
    if (a->number != b->number)
        return ASCENDING(a->number, b->number);
    return ASCENDING(a->process, b->process);
}

void rank_list_sort(struct rank_list *list)
{
    sort_by(*list, by_number);
}

/* The processes from `first` on that are like it. */
static struct rank_list run_at(struct rank_list list, size_t first,
                               int (*compare)(const struct rank *, const struct rank *))
{
    struct rank_list run = {list.items + first, 1};
    while (first + run.count < list.count && compare(run.items[0], run.items[run.count]) == 0)
        run.count++;
    return run;
}

/* A rank's children, such as a data loader's workers, inherit all of this. */
static int by_environment(const struct rank *a, const struct rank *b)
{
    if (a->given_number != b->given_number)
        return ASCENDING(a->given_number, b->given_number);
    if (a->launch != b->launch)
        return ASCENDING(a->launch, b->launch);
    if (a->run != b->run)
        return ASCENDING(a->run, b->run);
    return strcmp(a->job, b->job) ?: strcmp(a->host, b->host);
}

static int by_age(const struct rank *a, const struct rank *b)
{
    return ASCENDING(a->started, b->started) ?: ASCENDING(a->process, b->process);
}

static int by_environment_and_age(const void *left, const void *right)
{
    return by_environment(RANK_AT(left), RANK_AT(right)) ?: by_age(RANK_AT(left), RANK_AT(right));
}

static bool ran_beside(const struct rank *older, const struct rank *newer)
{
    if (older->is_live || newer->parent_pid == older->pid)
        return true;
    if (newer->started <= older->seen || newer->started <= older->exited)
        return true;
    /* Nothing says how long a killed process lived after its last call. */
    return !older->has_exited && older->has_worked && !newer->has_worked;
}

static bool is_likelier_the_rank(const struct rank *newer, const struct rank *older)
{
    if (newer->membership_count || older->membership_count)
        return newer->membership_count > 0;
    return newer->has_worked && !older->has_worked;
}

static void unnumber_unless_a_member(struct rank *process)
{
    if (!process->membership_count)
        process->number = NO_RANK;
}

/* Of the processes that had one rank's number at one time, only one is that rank. */
static void number_as_given(struct rank_list processes)
{
    sort_by(processes, by_environment_and_age);
    struct rank *holder = NULL;
    for (size_t i = 0; i < processes.count; i++) {
        struct rank *process = processes.items[i];
        process->number = process->given_number < RANK_LIMIT ? process->given_number : NO_RANK;
        if (!holder || by_environment(holder, process) != 0 || !ran_beside(holder, process)) {
            holder = process;
        } else if (is_likelier_the_rank(process, holder)) {
            unnumber_unless_a_member(holder);
            holder = process;
        } else {
            unnumber_unless_a_member(process);
        }
    }
}

static int by_parent(const void *left, const void *right)
{
    const struct rank *a = RANK_AT(left), *b = RANK_AT(right);
    if (a->run != b->run)
        return ASCENDING(a->run, b->run);
    return ASCENDING(a->parent_pid, b->parent_pid) ?: strcmp(a->host, b->host);
}

static bool may_be_launcher(const struct rank *process)
{
    return process->run && process->given_number == NO_RANK && !process->has_worked &&
           !process->membership_count;
}

/* torchrun asks CUDA how many GPUs there are, and makes up a job id that only its workers get. */
static void move_launchers_to_their_jobs(struct obstack *memory, struct rank_list processes)
{
    struct rank_list workers = rank_list_new(memory, processes.count);
    for (size_t i = 0; i < processes.count; i++)
        if (processes.items[i]->given_number != NO_RANK)
            rank_list_add(&workers, processes.items[i]);
    sort_by(workers, by_parent);
    for (size_t i = 0; i < processes.count; i++) {
        struct rank *process = processes.items[i];
        if (!may_be_launcher(process))
            continue;
        const struct rank *child =
            &(struct rank){.run = process->run, .parent_pid = process->pid, .host = process->host};
        struct rank **worker = bsearch(&child, workers.items, workers.count, sizeof(void *), by_parent);
        if (worker)
            process->job = (*worker)->job;
    }
}

static int by_leader(const struct rank *a, const struct rank *b)
{
    a = a->leader;
    b = b->leader;
    int order = strcmp(a->job, b->job);
    if (order)
        return order;
    return ASCENDING(a->launch, b->launch) ?: by_age(a, b);
}

static int by_leader_and_number(const void *left, const void *right)
{
    return by_leader(RANK_AT(left), RANK_AT(right)) ?: by_number(left, right);
}

static int32_t number_in_largest_communicator(const struct rank *process)
{
    const struct membership *largest = NULL;
    for (size_t i = 0; i < process->membership_count; i++) {
        const struct membership *each = &process->memberships[i];
        if (each->is_matchable && (!largest || each->size > largest->size))
            largest = each;
    }
    if (!largest || largest->size < 2 || largest->rank >= RANK_LIMIT)
        return NO_RANK;
    /* One process may drive all the GPUs. */
    for (size_t i = 0; i < process->membership_count; i++)
        if (&process->memberships[i] != largest && process->memberships[i].id == largest->id)
            return NO_RANK;
    return largest->rank;
}

/* A script that starts its own workers gives them no rank, or leaves them all its own. */
static void renumber_if_unclear(struct rank_list linked)
{
    bool is_clear = linked.items[0]->number != NO_RANK;
    for (size_t i = 1; i < linked.count; i++)
        is_clear &= linked.items[i]->number != linked.items[i - 1]->number;
    for (size_t i = 0; !is_clear && i < linked.count; i++)
        linked.items[i]->number = number_in_largest_communicator(linked.items[i]);
}

static int by_job(const struct rank *a, const struct rank *b)
{
    return strcmp(a->leader->job, b->leader->job);
}

struct forming {
    struct groups groups;
    struct rank **free_places; /* the groups' lists are pieces of one array */
    struct rank ***holders;    /* for each number, the list of the latest group that has it */
};

static struct group *begin_group(struct forming *forming, const char *job)
{
    struct group *group = &forming->groups.items[forming->groups.count++];
    *group = (struct group){.job = job, .ranks.items = forming->free_places};
    return group;
}

static void add_to_group(struct forming *forming, struct group *group, struct rank *rank)
{
    rank_list_add(&group->ranks, rank);
    forming->free_places++;
    if (rank->number != NO_RANK)
        forming->holders[rank->number] = group->ranks.items;
}

static bool can_join(const struct forming *forming, const struct group *group, struct rank_list linked)
{
    if (!group || group->ranks.items[0]->leader->launch != linked.items[0]->leader->launch)
        return false;
    for (size_t i = 0; i < linked.count; i++)
        if (linked.items[i]->number != NO_RANK &&
            forming->holders[linked.items[i]->number] == group->ranks.items)
            return false;
    return true;
}

static bool has_number(struct rank_list linked)
{
    for (size_t i = 0; i < linked.count; i++)
        if (linked.items[i]->number != NO_RANK)
            return true;
    return false;
}

static bool has_worked(const struct group *group)
{
    for (size_t i = 0; i < group->ranks.count; i++)
        if (group->ranks.items[i]->has_worked || group->ranks.items[i]->membership_count)
            return true;
    return false;
}

/* Launchers that Slurm started have its ranks, and may ask CUDA how many GPUs there are. */
static size_t drop_launchers(struct group *groups, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (has_worked(&groups[i]))
            groups[kept++] = groups[i];
    return kept ? kept : count;
}

static int oldest_first(const void *left, const void *right)
{
    return by_age(((const struct group *)left)->ranks.items[0],
                  ((const struct group *)right)->ranks.items[0]);
}

static void form_job(struct forming *forming, struct rank_list processes)
{
    const char *job = processes.items[0]->leader->job;
    size_t first = forming->groups.count;
    bool has_ranks = has_number(processes);
    struct group *group = has_ranks ? NULL : begin_group(forming, job);
    for (size_t done = 0; done < processes.count;) {
        struct rank_list linked = run_at(processes, done, by_leader);
        done += linked.count;
        if (has_ranks && !has_number(linked))
            continue;
        if (has_ranks && !can_join(forming, group, linked))
            group = begin_group(forming, job);
        for (size_t i = 0; i < linked.count; i++)
            add_to_group(forming, group, linked.items[i]);
    }
    struct group *groups = forming->groups.items + first;
    size_t count = drop_launchers(groups, forming->groups.count - first);
    forming->groups.count = first + count;
    qsort(groups, count, sizeof *groups, oldest_first);
    for (size_t i = 0; i < count; i++) {
        groups[i].launch = i + 1;
        groups[i].launch_count = count;
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct team *a = *(struct team *const *)left, *b = *(struct team *const *)right;
    const struct membership *one = a->members[0], *other = b->members[0];
    if (a->size != b->size)
        return DESCENDING(a->size, b->size);
    /* The order of one process's memberships is that of their making. */
    return by_number(&one->owner, &other->owner) ?: ASCENDING(one, other);
}

static void list_teams(struct obstack *memory, struct group *group)
{
    for (size_t i = 0; i < group->ranks.count; i++) {
        const struct rank *rank = group->ranks.items[i];
        for (size_t each = 0; each < rank->membership_count; each++) {
            struct team *team = rank->memberships[each].team;
            if (team && team->members[0] == &rank->memberships[each]) {
                obstack_ptr_grow(memory, team);
                group->team_count++;
            }
        }
    }
    group->teams = obstack_finish(memory);
    qsort(group->teams, group->team_count, sizeof(void *), largest_first);
}

static bool numbers_as_the_group(const struct team *team)
{
    for (size_t i = 0; i < team->count; i++)
        if (team->members[i]->rank != team->members[i]->owner->number)
            return false;
    return true;
}

static void raise_size(struct group *group, int32_t size)
{
    if (size > group->size && size <= RANK_LIMIT)
        group->size = size;
}

static void finish_group(struct obstack *memory, struct group *group)
{
    rank_list_sort(&group->ranks);
    for (size_t i = 0; i < group->ranks.count; i++) {
        struct rank *rank = group->ranks.items[i];
        rank->group = group;
        raise_size(group, rank->number + 1);
        if (rank->number != NO_RANK && rank->number == rank->given_number)
            raise_size(group, rank->given_count);
    }
    list_teams(memory, group);
    for (size_t i = 0; i < group->team_count; i++) {
        struct team *team = group->teams[i];
        if (!numbers_as_the_group(team))
            continue;
        raise_size(group, team->size);
        team->is_whole = team->size == group->size;
    }
}

struct groups groups_form(struct obstack *memory, struct rank_list processes)
{
    move_launchers_to_their_jobs(memory, processes);
    teams_form(memory, processes);
    number_as_given(processes);
    sort_by(processes, by_leader_and_number);
    for (size_t done = 0; done < processes.count;) {
        struct rank_list linked = run_at(processes, done, by_leader);
        renumber_if_unclear(linked);
        done += linked.count;
    }
    size_t numbers = 0;
    for (size_t i = 0; i < processes.count; i++)
        if (processes.items[i]->number != NO_RANK && (size_t)processes.items[i]->number >= numbers)
            numbers = (size_t)processes.items[i]->number + 1;
    struct forming forming = {
        .groups.items = ALLOCATE_ZEROED(memory, struct group, processes.count),
        .free_places = rank_list_new(memory, processes.count).items,
        .holders = allocate_zeroed(memory, numbers * sizeof(void *)),
    };
    for (size_t done = 0; done < processes.count;) {
        struct rank_list job = run_at(processes, done, by_job);
        form_job(&forming, job);
        done += job.count;
    }
    for (size_t i = 0; i < forming.groups.count; i++)
        finish_group(memory, &forming.groups.items[i]);
    return forming.groups;
}

bool group_has_unseen(const struct group *group)
{
    for (size_t i = 0; i < group->ranks.count; i++)
        if (group->ranks.items[i]->is_outdated)
            return true;
    for (size_t i = 0; i < group->team_count; i++) {
        const struct team *team = group->teams[i];
        bool is_set_up = team->members[0]->made || team->members[0]->peer_count;
        if (is_set_up && team->count < (size_t)team->size)
            return true;
    }
    return group->ranks.count < (size_t)group->size;
}
