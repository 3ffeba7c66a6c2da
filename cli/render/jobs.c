#include "cli/render/jobs.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/screen.h"

#define RANGES_SHOWN 12
#define PIDS_SHOWN 4
#define HOSTS_SHOWN 3
#define OUTCOMES_SHOWN 12
#define LINE_SIZE 1024

struct ranges {
    struct text *text;
    size_t count;
    int64_t hidden;
};

static void add_range(struct ranges *ranges, int64_t first, int64_t last)
{
    ranges->count++;
    if (ranges->count > RANGES_SHOWN) {
        ranges->hidden += last - first + 1;
        return;
    }
    if (ranges->count > 1)
        text_add(ranges->text, ", ");
    text_add_int(ranges->text, first);
    if (last != first)
        text_printf(ranges->text, "-%lld", (long long)last);
}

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
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && processes[last + 1]->rank - 1 <= processes[last]->rank)
            last++;
        add_range(&ranges, processes[first]->rank, processes[last]->rank);
    }
    add_more(text, ranges.hidden);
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
    char text[128];
};

static void describe_outcome(struct outcome *outcome)
{
    static const char *const fates[] = {[FATE_UNRESOLVED] = "",
                                        [FATE_OUTLIVED] = ", then went on",
                                        [FATE_RECOVERED] = ", recovered",
                                        [FATE_ABSORBED] = ", ignored"};
    const struct seen_process *process = outcome->process;
    const struct digest *first = outcome->first ? &outcome->first->digest : NULL;
    struct text text = TEXT_OVER(outcome->text);
    if (first && !first->returned) {
        text_add(&text, process->live ? "still inside a call" : "ended inside a call");
        return;
    }
    if (first)
        text_printf(&text, "%s%s; ", cause_name(first->cause), fates[first->fate]);
    else
        text_add(&text, "no failure seen; ");
    if (process->live)
        text_add(&text, "still running");
    else if (process->exited)
        text_printf(&text, "exited with %d", process->exit_status);
    else
        text_add(&text, "no exit seen (killed, crashed, or running on another host)");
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

static void put_row(FILE *out, const char **label, const struct row *row)
{
    char buffer[LINE_SIZE];
    struct text who = TEXT_OVER(buffer);
    struct seen_process **processes = must(calloc(row->count + 1, sizeof(void *)));
    for (size_t i = 0; i < row->count; i++)
        processes[i] = row->outcomes[i].process;
    add_processes(&who, processes, row->count);
    screen_row(out, label, "%s: %s", buffer, row->outcomes->text);
    free(processes);
}

/* A rank that died before its first CUDA call is a likely reason for the others' end. */
static void put_missing_ranks(FILE *out, const struct seen_job *job)
{
    char buffer[LINE_SIZE];
    struct text text = TEXT_OVER(buffer);
    struct ranges gaps = {.text = &text};
    for (size_t i = 0, ranked = count_ranked(job->processes, job->process_count); i < ranked; i++) {
        int64_t expected = i ? (int64_t)job->processes[i - 1]->rank + 1 : 0;
        if (job->processes[i]->rank > expected)
            add_range(&gaps, expected, job->processes[i]->rank - 1);
    }
    add_more(&text, gaps.hidden);
    if (gaps.count)
        screen_line(out, "missing",
                    "no log of rank%s %s: no CUDA call was seen there, or the log is elsewhere",
                    strpbrk(buffer, ",-") ? "s" : "", buffer);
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
    char ignored[8];
    struct text hosts = TEXT_OVER(ignored);
    if (entry_count > 1 && add_hosts(&hosts, job->processes, job->process_count) > 1)
        screen_line(out, "order", "between hosts, it is only as good as their clocks");
    free(rows);
    free(outcomes);
}
