#include "cli/render/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <uthash.h>

#include "cli/cli.h"
#include "cli/render/checks.h"
#include "cli/render/colour.h"
#include "cli/render/jobs.h"
#include "cli/render/safe.h"
#include "cli/render/screen.h"

#define OTHER_SHAPES_SHOWN 3
#define QUIET_JOBS_SHOWN 8
#define LINE_SIZE 1024

/* An incident, and those of other processes that are like it. */
struct fold {
    uint64_t key;
    const struct finding_entry *first, **others;
    size_t other_count;
    UT_hash_handle hh;
};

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

/* The folds come in the order of their first incidents. */
static struct fold *fold_alike(const struct finding_entry *entries, size_t count)
{
    struct fold *folds = NULL, *fold;
    for (const struct finding_entry *entry = entries; entry < entries + count; entry++) {
        HASH_FIND(hh, folds, &entry->likeness, sizeof entry->likeness, fold);
        if (fold) {
            *(const struct finding_entry **)append(&fold->others, &fold->other_count, sizeof(void *)) = entry;
            continue;
        }
        fold = must(calloc(1, sizeof *fold));
        *fold = (struct fold){.key = entry->likeness, .first = entry};
        HASH_ADD(hh, folds, key, sizeof fold->key, fold);
    }
    return folds;
}

static int by_rank(const void *left, const void *right)
{
    const struct seen_process *a = *(struct seen_process *const *)left,
                              *b = *(struct seen_process *const *)right;
    uint32_t first = (uint32_t)a->rank, second = (uint32_t)b->rank;
    return (first > second) - (first < second) ?: (a > b) - (a < b);
}

static void put_alike(FILE *out, const struct findings *findings, const struct fold *fold)
{
    char buffer[LINE_SIZE];
    struct text who = TEXT_OVER(buffer);
    struct seen_process **processes = must(calloc(fold->other_count, sizeof(void *)));
    for (size_t i = 0; i < fold->other_count; i++)
        processes[i] = &findings->processes[fold->others[i]->process];
    qsort(processes, fold->other_count, sizeof(void *), by_rank);
    jobs_add_who(&who, processes, fold->other_count);
    free(processes);
    const char *label = "alike";
    screen_row(out, &label, "%zu more process%s: %s", fold->other_count, plural(fold->other_count, "es"),
               buffer);

    size_t differing = 0;
    for (size_t i = 0; i < fold->other_count; i++) {
        const struct finding_entry *other = fold->others[i];
        if (strcmp(other->spec, fold->first->spec) == 0 || differing++ >= OTHER_SHAPES_SHOWN)
            continue;
        who = TEXT_OVER(buffer);
        jobs_add_who(&who, &(struct seen_process *){&findings->processes[other->process]}, 1);
        screen_row(out, &label, "%s had %s", buffer, other->spec);
    }
    if (differing > OTHER_SHAPES_SHOWN)
        screen_row(out, &label, "and %zu more had other shapes (report --json lists them)",
                   differing - OTHER_SHAPES_SHOWN);
}

static void put_consequence(FILE *out, const struct findings *findings, const struct finding_entry *entry,
                            const struct finding_entry *cause)
{
    struct seen_process *process = &findings->processes[cause->process];
    if (entry->returned || !cause->returned || cause->process == entry->process || !*process->job ||
        cause->flags & INCIDENT_RECOVERED)
        return;
    char buffer[LINE_SIZE];
    struct text who = TEXT_OVER(buffer);
    jobs_add_who(&who, &process, 1);
    screen_row(out, &(const char *){"after"}, "%s failed too (above), so this one may only have been %s",
               buffer,
               findings->processes[entry->process].live ? "left waiting for it" : "stopped with the job");
}

static void tell_incidents(struct teller *teller, const struct finding_entry *entries, size_t count)
{
    struct fold *folds = fold_alike(entries, count), *fold = folds;
    const struct finding_entry *previous = NULL;
    HASH_CLEAR(hh, folds);
    for (struct fold *next; fold; fold = next) {
        fputs(findings_text(fold->first, previous), begin(teller));
        if (fold->other_count)
            put_alike(teller->out, teller->findings, fold);
        put_consequence(teller->out, teller->findings, fold->first, entries);
        end(teller, PASSAGE_INCIDENT, previous = fold->first);
        next = fold->hh.next;
        free(fold->others);
        free(fold);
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
    else
        text_add(&text, findings->recovered_count || findings->unsaved_count ? "no incident to show"
                                                                             : "no failure was seen");
    text_printf(&text, " in %" PRIu64 " call%s by %zu process%s", findings->calls,
                plural(findings->calls, "s"), findings->process_count, plural(findings->process_count, "es"));
    if (findings->job_count > 1)
        text_printf(&text, " of %zu jobs", findings->job_count);
    if (findings->live_count)
        text_printf(&text, " (%zu still running)", findings->live_count);
    if (findings->recovered_count)
        text_printf(&text, "; --all adds %zu routine failure%s that the job recovered from",
                    findings->recovered_count, plural(findings->recovered_count, "s"));
    print_line(out, "cutriage: %s", buffer);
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
            screen_row(out, &(const char *){""}, "and %zu more jobs", findings->job_count - i);
            break;
        }
        jobs_add_title(&title, &findings->jobs[i]);
        screen_row(out, &label, "%s (no incident)", buffer);
    }
    checks_print(out, findings->checks);
    screen_notes(out, "unseen", &findings->caveats);
    if (findings->job_count > 1)
        screen_row(out, &(const char *){"more"}, "--job ID shows one job");
    end(teller, PASSAGE_SUMMARY, NULL);
}

/* A lone job's overview comes after its incidents, so that the report still opens with the first cause. */
void report_passages(const struct findings *findings, void (*put)(const struct passage *passage))
{
    struct teller teller = {.findings = findings, .put = put};
    size_t job = 0;
    for (size_t first = 0, last = 0; first < findings->count; first = last, job++) {
        while (last < findings->count && findings->entries[last].job == job)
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
