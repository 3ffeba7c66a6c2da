#include "cli/render/jobs.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/rows.h"
#include "verdict/ranks/describe.h"
#include "verdict/ranks/judge.h"
#include "verdict/text/phrases.h"

#define PIDS_SHOWN 4
#define HOSTS_SHOWN 3
#define OUTCOMES_SHOWN 12
#define LINE_SIZE 1024

static void add_more(struct text *text, int64_t count)
{
    if (count > 0)
        text_printf(text, " and %lld more", (long long)count);
}

static size_t count_ranked(struct seen_process *const *processes, size_t count)
{
    while (count && processes[count - 1]->rank < 0)
        count--;
    return count;
}

static void add_ranks(struct text *text, struct seen_process *const *processes, size_t count)
{
    struct ranges ranges = {.text = text};
    text_add(text, processes[0]->rank == processes[count - 1]->rank ? "rank " : "ranks ");
    for (size_t i = 0; i < count; i++)
        ranges_add(&ranges, processes[i]->rank, processes[i]->rank);
    ranges_end(&ranges);
}

static int by_name(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Returns how many hosts there are. */
static size_t add_hosts(struct text *text, struct seen_process *const *processes, size_t count)
{
    const char **hosts = must(calloc(count + 1, sizeof *hosts));
    for (size_t i = 0; i < count; i++)
        hosts[i] = processes[i]->host;
    qsort(hosts, count, sizeof *hosts, by_name);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (i && strcmp(hosts[i], hosts[i - 1]) == 0)
            continue;
        if (distinct < HOSTS_SHOWN)
            text_printf(text, "%s%s", i ? ", " : " on ", hosts[i]);
        distinct++;
    }
    add_more(text, (int64_t)distinct - HOSTS_SHOWN);
    free(hosts);
    return distinct;
}

static void add_processes(struct text *text, struct seen_process *const *processes, size_t count)
{
    size_t ranked = count_ranked(processes, count);
    if (ranked)
        add_ranks(text, processes, ranked);
    if (ranked < count)
        text_printf(text, "%spid%s ", ranked ? "; " : "", plural(count - ranked, "s"));
    for (size_t i = ranked; i < count && i < ranked + PIDS_SHOWN; i++)
        text_printf(text, "%s%d", i > ranked ? ", " : "", processes[i]->pid);
    add_more(text, (int64_t)(count - ranked) - PIDS_SHOWN);
}

void jobs_add_who(struct text *text, struct seen_process *const *processes, size_t count)
{
    add_processes(text, processes, count);
    add_hosts(text, processes, count);
}

void jobs_add_title(struct text *text, const struct seen_job *job)
{
    text_printf(text, "%s%s: %zu process%s", *job->name ? "job " : "no job id", job->name, job->process_count,
                plural(job->process_count, "es"));
    add_hosts(text, job->processes, job->process_count);
}

struct outcome {
    struct seen_process *process;
    const struct finding_entry *first; /* null if it has no incident */
    size_t place;
    char text[256]; /* without the idle time, which is never quite the same */
};

static void add_state(struct text *text, const struct rank *rank)
{
    enum rank_state state = rank_state(rank);
    if (state == RANK_UNSEEN)
        text_add(text, "its log is not complete");
    else if (state == RANK_RUNNING)
        text_add(text, "still running");
    else if (rank->is_live)
        text_add(text, rank_state_name(state));
    else if (rank->has_exited)
        text_printf(text, "exited with %d", rank->exit_status);
    else if (rank->signal)
        text_printf(text, "killed by %s", signal_name(rank->signal));
    else if (rank->job_ended)
        text_add(text, "killed");
    else
        text_add(text, "no exit seen (killed, crashed, or running on another host)");
}

static void add_wait(struct text *text, const struct rank *rank)
{
    text_add(text, rank->is_live ? "still inside a call" : "ended inside a call");
    text_printf(text, " to %s%s", rank->in_call, name_source(rank->source).string);
}

/* A launcher is idle all the time. */
static bool has_progress_to_show(const struct rank *rank)
{
    return !rank_ended_well(rank) && (rank->group || rank->has_worked);
}

static void describe_outcome(struct outcome *outcome)
{
    static const char *const fates[] = {[FATE_UNRESOLVED] = "",
                                        [FATE_OUTLIVED] = ", then went on",
                                        [FATE_RECOVERED] = ", recovered",
                                        [FATE_ABSORBED] = ", ignored"};
    const struct rank *rank = outcome->process->facts;
    const struct digest *first = outcome->first ? &outcome->first->digest : NULL;
    struct text text = TEXT_OVER(outcome->text);
    if (!rank->group)
        text_add(&text, "not a rank; ");
    else if (rank->group->launch_count > 1)
        text_printf(&text, "launch %zu; ", rank->group->launch);
    if (first && !first->returned && rank->in_call) {
        add_wait(&text, rank);
        return;
    }
    if (first && first->follows_rank)
        text_printf(&text, "%s failed in turn; ", outcome->first->function);
    else if (first)
        text_printf(&text, "%s%s; ", cause_name(first->cause), fates[first->fate]);
    else if (rank_has_given_up(rank))
        text_add(&text, "gave up waiting; ");
    else
        text_add(&text, "no failure seen; ");
    add_state(&text, rank);
    if (rank->source && has_progress_to_show(rank))
        text_printf(&text, "; last%s", name_source(rank->source).string);
}

static int alike_together(const void *left, const void *right)
{
    const struct outcome *a = left, *b = right;
    int by_text = strcmp(a->text, b->text);
    if (by_text)
        return by_text;
    return (a->place > b->place) - (a->place < b->place);
}

static int by_process(const void *left, const void *right)
{
    const struct outcome *a = left, *b = right;
    return (a->process > b->process) - (a->process < b->process);
}

static struct outcome *find_outcomes(const struct findings *findings, const struct seen_job *job,
                                     const struct finding_entry *entries, size_t entry_count)
{
    size_t count = job->process_count;
    struct outcome *outcomes = must(calloc(count, sizeof *outcomes));
    for (size_t i = 0; i < count; i++)
        outcomes[i] = (struct outcome){.process = job->processes[i], .place = i};
    qsort(outcomes, count, sizeof *outcomes, by_process);
    for (size_t i = entry_count; i-- > 0;) {
        struct outcome key = {.process = &findings->processes[entries[i].digest.process]};
        struct outcome *outcome = must(bsearch(&key, outcomes, count, sizeof *outcomes, by_process));
        outcome->first = &entries[i];
    }
    for (size_t i = 0; i < count; i++)
        describe_outcome(&outcomes[i]);
    qsort(outcomes, count, sizeof *outcomes, alike_together);
    return outcomes;
}

/* A run of equal outcomes. */
struct row {
    const struct outcome *outcomes;
    size_t count;
    size_t earliest; /* the place of its first incident */
};

static int first_cause_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->earliest != b->earliest)
        return a->earliest < b->earliest ? -1 : 1;
    return alike_together(a->outcomes, b->outcomes);
}

static void add_idle_time(struct text *text, const struct row *row)
{
    int64_t least = INT64_MAX, most = 0;
    for (size_t i = 0; i < row->count; i++) {
        const struct rank *rank = row->outcomes[i].process->facts;
        int64_t idle = has_progress_to_show(rank) ? rank_idle_time(rank) : TIME_UNKNOWN;
        if (idle != TIME_UNKNOWN && idle < least)
            least = idle;
        if (idle > most)
            most = idle;
    }
    if (most < NOTABLE_WAIT)
        return;
    struct phrase shortest = name_duration(least), longest = name_duration(most);
    text_printf(text, " (idle %s", shortest.string);
    if (strcmp(shortest.string, longest.string) != 0)
        text_printf(text, " to %s", longest.string);
    text_add(text, ")");
}

static void put_row(FILE *out, const char **label, const struct row *row)
{
    char buffer[LINE_SIZE];
    struct text who = TEXT_OVER(buffer);
    struct seen_process **processes = must(calloc(row->count + 1, sizeof(void *)));
    for (size_t i = 0; i < row->count; i++)
        processes[i] = row->outcomes[i].process;
    add_processes(&who, processes, row->count);
    text_printf(&who, ": %s", row->outcomes->text);
    add_idle_time(&who, row);
    screen_row(out, label, "%s", buffer);
    free(processes);
}

/* A rank that died before its first CUDA call is a likely reason for the others' end. */
static void put_missing_ranks(FILE *out, const struct seen_job *job)
{
    if (!job->groups.count)
        return;
    struct phrase unseen = name_unseen(&job->groups.items[job->groups.count - 1]);
    if (unseen.string[0])
        screen_line(out, "unseen",
                    "no log of %s: no CUDA call was seen there, or the log is elsewhere or damaged",
                    unseen.string);
}

/* A verdict across the ranks lists its own. */
static void put_lone_leads(FILE *out, const struct seen_job *job)
{
    for (const struct group *group = job->groups.items; group < job->groups.items + job->groups.count;
         group++)
        if (group->verdict && !group_has_headline(group))
            screen_notes(out, "perhaps", &group->verdict->leads);
}

void jobs_put_outcomes(FILE *out, const struct findings *findings, const struct seen_job *job,
                       const struct finding_entry *entries, size_t entry_count)
{
    struct outcome *outcomes = find_outcomes(findings, job, entries, entry_count);
    struct row *rows = NULL;
    size_t row_count = 0;
    for (const struct outcome *outcome = outcomes; outcome < outcomes + job->process_count; outcome++) {
        if (!row_count || strcmp(outcome->text, outcome[-1].text) != 0)
            *APPEND(rows, row_count) = (struct row){outcome, 0, SIZE_MAX};
        struct row *row = &rows[row_count - 1];
        row->count++;
        if (outcome->first && (size_t)(outcome->first - entries) < row->earliest)
            row->earliest = (size_t)(outcome->first - entries);
    }
    if (row_count)
        qsort(rows, row_count, sizeof *rows, first_cause_first);
    const char *label = "outcome";
    for (size_t i = 0; i < row_count && i < OUTCOMES_SHOWN; i++)
        put_row(out, &label, &rows[i]);
    if (row_count > OUTCOMES_SHOWN)
        screen_row(out, &label, "and in %zu more ways (report --json lists every process)",
                   row_count - OUTCOMES_SHOWN);
    put_missing_ranks(out, job);
    put_lone_leads(out, job);
    char ignored[8];
    struct text hosts = TEXT_OVER(ignored);
    bool has_several = entry_count > 1 && !entries[1].digest.follows_rank;
    if (has_several && add_hosts(&hosts, job->processes, job->process_count) > 1)
        screen_line(out, "order", "between hosts, it is only as good as their clocks");
    free(rows);
    free(outcomes);
}
