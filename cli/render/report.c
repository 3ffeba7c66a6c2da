#include "cli/render/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/checks.h"
#include "cli/render/colour.h"
#include "cli/render/jobs.h"
#include "cli/render/safe.h"
#include "cli/render/screen.h"
#include "cli/report/arrange.h"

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

static void end(struct teller *teller, enum passage_kind kind, const struct finding_entry *entry)
{
    fclose(teller->out);
    teller->put(&(struct passage){kind, teller->lines, entry});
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
        if (entry->digest.is_repeat)
            continue;
        FILE *out = begin(teller);
        fputs(findings_text(entry, previous), out);
        put_alike(out, teller->findings, entry);
        if (digest_may_follow_from(&entry->digest, &entries[0].digest))
            put_consequence(out, teller->findings, entry, &entries[0]);
        end(teller, PASSAGE_INCIDENT, entry);
        previous = entry;
    }
}

static void put_job(FILE *out, const struct findings *findings, const struct seen_job *job,
                    const struct finding_entry *entries, size_t count)
{
    char buffer[LINE_SIZE];
    struct text title = TEXT_OVER(buffer);
    jobs_add_title(&title, job);
    print_line(out, "%s", buffer);
    if (job->process_count > 1)
        jobs_put_outcomes(out, findings, job, entries, count);
}

/* A job is never called healthy: this says what was seen, and what could not be. */
static void put_totals(FILE *out, const struct findings *findings)
{
    char buffer[256];
    struct text text = TEXT_OVER(buffer);
    if (findings->count)
        text_printf(&text, "%zu incident%s", findings->count, plural(findings->count, "s"));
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

static void tell_summary(struct teller *teller, size_t first_unprinted_job)
{
    const struct findings *findings = teller->findings;
    FILE *out = begin(teller);
    put_totals(out, findings);
    const char *label = "also";
    for (size_t i = first_unprinted_job; findings->job_count > 1 && i < findings->job_count; i++) {
        char buffer[LINE_SIZE];
        struct text title = TEXT_OVER(buffer);
        if (i - first_unprinted_job == QUIET_JOBS_SHOWN) {
            screen_line(out, "", "and %zu more jobs", findings->job_count - i);
            break;
        }
        jobs_add_title(&title, &findings->jobs[i]);
        screen_row(out, &label, "%s (no incident)", buffer);
    }
    put_last_calls(out, findings);
    checks_print(out, findings->checks);
    screen_caveats(out, &findings->caveats);
    if (findings->job_count > 1)
        screen_line(out, "more", "--job ID shows one job");
    end(teller, PASSAGE_SUMMARY, NULL);
}

/* A lone job's overview comes after its incidents, so that the report still opens with the first cause. */
void report_passages(const struct findings *findings, void (*put)(const struct passage *passage))
{
    struct teller teller = {.findings = findings, .put = put};
    size_t job = 0;
    for (size_t first = 0, last = 0; first < findings->count; first = last, job++) {
        while (last < findings->count && findings->entries[last].digest.job == job)
            last++;
        if (findings->job_count > 1) {
            put_job(begin(&teller), findings, &findings->jobs[job], findings->entries + first, last - first);
            end(&teller, PASSAGE_JOB, NULL);
        }
        tell_incidents(&teller, findings->entries + first, last - first);
    }
    if (findings->job_count == 1 && findings->process_count > 1) {
        put_job(begin(&teller), findings, findings->jobs, findings->entries, findings->count);
        end(&teller, PASSAGE_JOB, NULL);
    }
    tell_summary(&teller, job);
}

static void print_passage(const struct passage *passage)
{
    colour_print(stdout, passage->lines, passage->kind == PASSAGE_INCIDENT ? COLOUR_FAILURE : COLOUR_BOLD);
    if (passage->kind != PASSAGE_SUMMARY)
        putchar('\n');
}

void report_print(const struct findings *findings)
{
    report_passages(findings, print_passage);
}
