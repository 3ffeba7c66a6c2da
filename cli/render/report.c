#include "cli/render/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/checks.h"
#include "cli/render/colour.h"
#include "cli/render/jobs.h"
#include "cli/render/ranks.h"
#include "cli/render/safe.h"
#include "cli/render/screen.h"
#include "cli/report/arrange.h"
#include "cli/report/groups.h"

#define OTHER_SHAPES_SHOWN 3
#define QUIET_JOBS_SHOWN 8
#define LINE_SIZE 1024

struct teller {
    const struct findings *findings;
    void (*put)(const struct passage *passage);
    FILE *out;
    char *lines;
    size_t size;
};

static FILE *begin(struct teller *teller)
{
    return teller->out = must(open_memstream(&teller->lines, &teller->size));
}

static void end(struct teller *teller, enum passage_kind kind, enum cause cause)
{
    fclose(teller->out);
    teller->put(&(struct passage){kind, teller->lines, cause});
    free(teller->lines);
}

/* Null after the last. */
static const struct finding_entry *next_alike(const struct findings *findings,
                                              const struct finding_entry *entry)
{
    size_t next = entry->digest.next_alike;
    return next == NO_DIGEST ? NULL : &findings->entries[next];
}

static void add_process_of(struct text *text, const struct findings *findings,
                           const struct finding_entry *entry)
{
    struct seen_process *process = &findings->processes[entry->digest.process];
    jobs_add_who(text, &process, 1);
}

static void put_other_shapes(FILE *out, const struct findings *findings, const struct finding_entry *first)
{
    size_t differing = 0;
    for (const struct finding_entry *other = first; (other = next_alike(findings, other));) {
        if (strcmp(other->spec, first->spec) == 0)
            continue;
        if (++differing > OTHER_SHAPES_SHOWN)
            continue;
        char buffer[LINE_SIZE];
        struct text who = TEXT_OVER(buffer);
        add_process_of(&who, findings, other);
        screen_line(out, "", "%s had %s", buffer, other->spec);
    }
    if (differing > OTHER_SHAPES_SHOWN)
        screen_line(out, "", "and %zu more had other shapes (report --json lists them)",
                    differing - OTHER_SHAPES_SHOWN);
}

static void put_alike(FILE *out, const struct findings *findings, const struct finding_entry *first)
{
    struct seen_process **processes = NULL;
    size_t count = 0;
    for (const struct finding_entry *other = first; (other = next_alike(findings, other));) {
        struct seen_process **added = append(&processes, &count, sizeof(void *));
        *added = &findings->processes[other->digest.process];
    }
    if (!processes)
        return;
    qsort(processes, count, sizeof(void *), process_by_rank);
    char buffer[LINE_SIZE];
    struct text who = TEXT_OVER(buffer);
    jobs_add_who(&who, processes, count);
    free(processes);
    screen_line(out, "alike", "%zu more process%s: %s", count, plural(count, "es"), buffer);
    put_other_shapes(out, findings, first);
}

static void put_consequence(FILE *out, const struct findings *findings, const struct finding_entry *entry,
                            const struct finding_entry *cause)
{
    char buffer[LINE_SIZE];
    struct text who = TEXT_OVER(buffer);
    add_process_of(&who, findings, cause);
    screen_line(out, "after", "%s failed too (above), so this one may only have been %s", buffer,
                entry->digest.process_is_live ? "left waiting for it" : "stopped with the job");
}

/* `entries` are those of one job. */
static void tell_incidents(struct teller *teller, const struct finding_entry *entries, size_t count)
{
    const struct finding_entry *previous = NULL;
    for (const struct finding_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->digest.is_repeat || (entry->digest.follows_rank && !teller->findings->with_recovered))
            continue;
        FILE *out = begin(teller);
        fputs(findings_text(entry, previous), out);
        put_alike(out, teller->findings, entry);
        if (digest_may_follow_from(&entry->digest, &entries[0].digest))
            put_consequence(out, teller->findings, entry, &entries[0]);
        end(teller, PASSAGE_INCIDENT, entry->digest.cause);
        previous = entry;
    }
}

static void tell_ranks(struct teller *teller, const struct seen_job *job)
{
    for (size_t i = job->groups.count; i-- > 0;) {
        const struct group *group = &job->groups.items[i];
        if (!group_has_headline(group))
            continue;
        ranks_put_verdict(begin(teller), group);
        end(teller, PASSAGE_RANKS, group->verdict->cause);
    }
}

static void put_job(FILE *out, const struct findings *findings, const struct seen_job *job,
                    const struct finding_entry *entries, size_t count)
{
    char buffer[LINE_SIZE];
    struct text title = TEXT_OVER(buffer);
    jobs_add_title(&title, job);
    print_line(out, "%s", buffer);
    if (job->process_count > 1 || (job->groups.count && job->groups.items->size > 1))
        jobs_put_outcomes(out, findings, job, entries, count);
}

static size_t count_hidden_waits(const struct findings *findings)
{
    size_t count = 0;
    for (size_t i = 0; !findings->with_recovered && i < findings->count; i++)
        count += findings->entries[i].digest.follows_rank;
    return count;
}

/* A job is never called healthy: this says what was seen, and what could not be. */
static void put_totals(FILE *out, const struct findings *findings)
{
    char buffer[256];
    struct text text = TEXT_OVER(buffer);
    if (findings->count)
        text_printf(&text, "%zu incident%s", findings->count, plural(findings->count, "s"));
    else if (groups_find_troubled(findings, NULL, NULL))
        text_add(&text, "no call failed");
    else if (findings->recovered_count || findings->unsaved_count)
        text_add(&text, "no incident to show");
    else
        text_add(&text, "no failure was seen");
    text_printf(&text, " in %" PRIu64 " call%s by %zu process%s", findings->calls,
                plural(findings->calls, "s"), findings->process_count, plural(findings->process_count, "es"));
    if (findings->job_count > 1)
        text_printf(&text, " of %zu jobs", findings->job_count);
    if (findings->live_count)
        text_printf(&text, " (%zu still running)", findings->live_count);
    size_t hidden = count_hidden_waits(findings);
    if (hidden)
        text_printf(&text, "; --all shows the %zu in which a rank only waited", hidden);
    if (findings->recovered_count)
        text_printf(&text, "; --all adds %zu routine failure%s that the job recovered from",
                    findings->recovered_count, plural(findings->recovered_count, "s"));
    screen_headline(out, "%s", buffer);
}

static void put_last_calls(FILE *out, const struct findings *findings)
{
    const struct seen_process *process = findings->processes;
    if (findings->process_count != 1 || !process->last_calls)
        return;
    bool ended_well = process->exited && process->exit_status == 0;
    if (!ended_well)
        screen_line(out, "last calls", "%s", process->last_calls);
}

static bool has_headline(const struct seen_job *job)
{
    for (size_t i = 0; i < job->groups.count; i++)
        if (group_has_headline(&job->groups.items[i]))
            return true;
    return false;
}

/* The jobs from `first` on have no incident. */
static void put_quiet_jobs(FILE *out, const struct findings *findings, size_t first)
{
    const char *label = "also";
    size_t count = 0;
    for (const struct seen_job *job = findings->jobs + first; job < findings->jobs + findings->job_count;
         job++) {
        if (has_headline(job) || ++count > QUIET_JOBS_SHOWN)
            continue;
        char buffer[LINE_SIZE];
        struct text title = TEXT_OVER(buffer);
        jobs_add_title(&title, job);
        screen_row(out, &label, "%s (no incident)", buffer);
    }
    if (count > QUIET_JOBS_SHOWN)
        screen_row(out, &label, "and %zu more jobs", count - QUIET_JOBS_SHOWN);
}

static void tell_summary(struct teller *teller, size_t jobs_with_incidents)
{
    const struct findings *findings = teller->findings;
    FILE *out = begin(teller);
    put_totals(out, findings);
    if (findings->job_count > 1)
        put_quiet_jobs(out, findings, jobs_with_incidents);
    put_last_calls(out, findings);
    checks_print(out, findings->checks);
    screen_caveats(out, &findings->caveats);
    if (findings->job_count > 1)
        screen_line(out, "more", "--job ID shows one job");
    end(teller, PASSAGE_SUMMARY, (enum cause){0});
}

static void tell_overview(struct teller *teller, const struct seen_job *job,
                          const struct finding_entry *entries, size_t count)
{
    put_job(begin(teller), teller->findings, job, entries, count);
    end(teller, PASSAGE_JOB, (enum cause){0});
}

/* A lone job's overview comes last, so that the report still opens with the first cause. */
static void tell_job(struct teller *teller, const struct seen_job *job, const struct finding_entry *entries,
                     size_t count)
{
    bool is_alone = teller->findings->job_count == 1;
    if (!is_alone && (count || has_headline(job)))
        tell_overview(teller, job, entries, count);
    bool opens_with_failure = count && digest_is_in_last_chain(&entries->digest) &&
                              !digest_is_of_waiting(&entries->digest) && !entries->digest.follows_rank;
    if (!opens_with_failure)
        tell_ranks(teller, job);
    tell_incidents(teller, entries, count);
    if (opens_with_failure)
        tell_ranks(teller, job);
    if (is_alone && job->process_count > 1)
        tell_overview(teller, job, entries, count);
}

void report_passages(const struct findings *findings, void (*put)(const struct passage *passage))
{
    struct teller teller = {.findings = findings, .put = put};
    size_t jobs_with_incidents = 0;
    for (size_t job = 0, first = 0, last = 0; job < findings->job_count; job++, first = last) {
        while (last < findings->count && findings->entries[last].digest.job == job)
            last++;
        jobs_with_incidents += last > first;
        tell_job(&teller, &findings->jobs[job], findings->entries + first, last - first);
    }
    tell_summary(&teller, jobs_with_incidents);
}

static void print_passage(const struct passage *passage)
{
    bool is_failure = passage->kind == PASSAGE_INCIDENT || passage->kind == PASSAGE_RANKS;
    colour_print(stdout, passage->lines, is_failure ? COLOUR_FAILURE : COLOUR_BOLD);
    if (passage->kind != PASSAGE_SUMMARY)
        putchar('\n');
}

void report_print(const struct findings *findings)
{
    report_passages(findings, print_passage);
}
