#include "verdict/ranks/describe.h"

#include <inttypes.h>
#include <string.h>

#include "verdict/text/phrases.h"

static struct phrase with_noun(const struct ranges *ranges)
{
    struct phrase phrase;
    struct text text = TEXT_OVER(phrase.string);
    if (ranges->total)
        text_printf(&text, "%s %s", ranges->total == 1 ? "rank" : "ranks", ranges->text->data);
    return phrase;
}

struct phrase name_rank(const struct rank *rank)
{
    struct phrase phrase;
    struct text text = TEXT_OVER(phrase.string);
    if (rank->number == NO_RANK)
        text_printf(&text, "pid %d", rank->pid);
    else
        text_printf(&text, "rank %d", rank->number);
    return phrase;
}

struct phrase name_ranks(struct rank_list ranks)
{
    if (ranks.count && ranks.items[0]->number == NO_RANK)
        return name_rank(ranks.items[0]);
    struct phrase numbers;
    struct text text = TEXT_OVER(numbers.string);
    struct ranges ranges = {.text = &text};
    for (size_t i = 0; i < ranks.count; i++)
        ranges_add(&ranges, ranks.items[i]->number, ranks.items[i]->number);
    ranges_end(&ranges);
    return with_noun(&ranges);
}

struct phrase name_unseen(const struct group *group)
{
    struct phrase numbers;
    struct text text = TEXT_OVER(numbers.string);
    struct ranges ranges = {.text = &text};
    int32_t next = 0;
    for (size_t i = 0; i < group->ranks.count; i++) {
        const struct rank *rank = group->ranks.items[i];
        if (rank->is_outdated || rank->number < next)
            continue;
        ranges_add(&ranges, next, rank->number - 1);
        next = rank->number + 1;
    }
    ranges_add(&ranges, next, group->size - 1);
    ranges_end(&ranges);
    return with_noun(&ranges);
}

struct phrase name_team(struct obstack *memory, const struct team *team)
{
    struct phrase phrase;
    struct text text = TEXT_OVER(phrase.string);
    const struct membership *member = team->members[0];
    if (team->is_whole && member->owner->group->teams[0] == team)
        return phrase;
    if (team->is_whole) {
        text_printf(&text, " of communicator %td", member - member->owner->memberships + 1);
        return phrase;
    }
    struct rank_list ranks = rank_list_new(memory, team->count);
    for (size_t i = 0; i < team->count; i++)
        rank_list_add(&ranks, team->members[i]->owner);
    rank_list_sort(&ranks);
    text_printf(&text, " of the group with %s", name_ranks(ranks).string);
    return phrase;
}

struct phrase name_need(struct obstack *memory, const struct dependency *dependency)
{
    struct phrase phrase;
    struct text text = TEXT_OVER(phrase.string);
    const struct membership *own = dependency->membership;
    if (dependency->kind == NEEDS_SET_UP)
        text_add(&text, "join the others' communicator");
    else if (dependency->kind == NEEDS_COLLECTIVE)
        text_printf(&text, "make collective %" PRIu64 "%s", own->team->least_made + 1,
                    name_team(memory, own->team).string);
    else if (dependency->kind == NEEDS_RECEIVE)
        text_printf(&text, "receive from %s", name_rank(own->owner).string);
    else
        text_printf(&text, "send to %s", name_rank(own->owner).string);
    return phrase;
}

struct phrase name_source(const struct python_frame *source)
{
    struct phrase phrase;
    struct text text = TEXT_OVER(phrase.string);
    if (!source)
        return phrase;
    const char *slash = strrchr(source->file, '/');
    text_printf(&text, " at %.100s:%d", slash ? slash + 1 : source->file, source->line);
    return phrase;
}

struct phrase name_operation(const struct operation *operation)
{
    struct phrase phrase;
    struct text text = TEXT_OVER(phrase.string);
    bool is_transfer = operation->kind == COLLECTIVE_SEND || operation->kind == COLLECTIVE_RECEIVE;
    text_add(&text, collective_kind_name(operation->kind));
    if (operation->reduction != NO_REDUCTION)
        text_printf(&text, " (%s)", collective_reduction_name(operation->reduction));
    if (operation->kind != COLLECTIVE_SPLIT)
        text_printf(&text, " of %" PRIu64 " %s", operation->count, collective_type_name(operation->type));
    if (operation->root != NO_RANK && !is_transfer)
        text_printf(&text, " with root %d", operation->root);
    text_add(&text, name_source(operation->source).string);
    return phrase;
}

struct phrase name_duration(int64_t nanoseconds)
{
    struct phrase phrase;
    struct text text = TEXT_OVER(phrase.string);
    text_add_duration(&text, nanoseconds);
    return phrase;
}

static void add_ending(struct text *text, const struct rank *rank)
{
    int64_t idle = rank_idle_time(rank);
    bool was_stopped = rank->job_stop_signal && !rank_ended_by_itself(rank);
    /* One that vanished may have died at any time since its last call, unless it was seen alive later. */
    bool was_idle = was_stopped || rank->has_exited || rank->seen - rank->last_work >= NOTABLE_WAIT;
    bool is_death_untimed = rank_has_vanished(rank) && !rank->was_outlived && !rank->in_call;
    if (is_death_untimed && rank->job_ended && idle >= NOTABLE_WAIT) {
        text_printf(text, "gave its GPU no work in the job's last %s", name_duration(idle).string);
        return;
    }
    if (was_stopped)
        text_add(text, "ended with the job");
    else if (rank->has_exited)
        text_printf(text, "exited with %d", rank->exit_status);
    else if (rank->signal)
        text_printf(text, "was killed by %s", signal_name(rank->signal));
    else if (rank->was_outlived)
        text_add(text, "was killed or crashed");
    else
        text_add(text, "was killed or crashed, perhaps only when the job ended");
    if (rank->in_call)
        text_printf(text, " in %.100s", rank->in_call);
    if (was_idle && idle >= NOTABLE_WAIT)
        text_printf(text, ", after %s %s", name_duration(idle).string,
                    rank->in_call ? "there" : "with no GPU work");
}

struct phrase name_activity(const struct rank *rank)
{
    struct phrase phrase;
    struct text text = TEXT_OVER(phrase.string);
    int64_t idle = rank_idle_time(rank);
    if (!rank->is_live)
        add_ending(&text, rank);
    else if (rank_state(rank) == RANK_RUNNING)
        text_add(&text, "is still giving its GPU other work");
    else if (rank->in_call && idle == TIME_UNKNOWN)
        text_printf(&text, "is in %.100s", rank->in_call);
    else if (rank->in_call)
        text_printf(&text, "has been in %.100s for %s", rank->in_call, name_duration(idle).string);
    else
        text_printf(&text, "is alive, and has given its GPU no work for %s", name_duration(idle).string);
    if (rank->source)
        text_printf(&text, "; its last GPU call was%s", name_source(rank->source).string);
    return phrase;
}
