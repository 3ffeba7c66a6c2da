#include "cli/report/arrange.h"

#include <stdlib.h>

#include "cli/cli.h"

int process_by_rank(const void *left, const void *right)
{
    const struct seen_process *a = *(struct seen_process *const *)left;
    const struct seen_process *b = *(struct seen_process *const *)right;
    if (a->rank != b->rank)
        return (uint32_t)a->rank < (uint32_t)b->rank ? -1 : 1;
    return (a > b) - (a < b);
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct seen_process *a = *(struct seen_process *const *)left;
    const struct seen_process *b = *(struct seen_process *const *)right;
    int by_job = strcmp(a->job, b->job);
    return by_job ? by_job : process_by_rank(left, right);
}

/* The groups are in the order of their jobs' names too. */
static void share_out_groups(struct findings *findings)
{
    struct group *next = findings->groups.items, *end = next + findings->groups.count;
    for (struct seen_job *job = findings->jobs; job < findings->jobs + findings->job_count; job++)
        for (job->groups.items = next; next < end && strcmp(next->job, job->name) == 0; next++)
            job->groups.count++;
}

static void group_into_jobs(struct findings *findings)
{
    free(findings->by_job);
    findings->job_count = 0;
    size_t count = findings->process_count;
    size_t *job_of = must(calloc(count + 1, sizeof *job_of));
    struct seen_process **sorted = must(calloc(count + 1, sizeof(void *)));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &findings->processes[i];
    qsort(sorted, count, sizeof(void *), by_job_and_rank);
    findings->by_job = sorted;

    for (size_t i = 0; i < count; i++) {
        if (!i || strcmp(sorted[i]->job, sorted[i - 1]->job) != 0)
            *APPEND(findings->jobs, findings->job_count) =
                (struct seen_job){.name = sorted[i]->job, .processes = sorted + i};
        findings->jobs[findings->job_count - 1].process_count++;
        job_of[sorted[i] - findings->processes] = findings->job_count - 1;
    }
    for (size_t i = 0; i < findings->count; i++)
        findings->entries[i].digest.job = job_of[findings->entries[i].digest.process];
    free(job_of);
    share_out_groups(findings);
}

static void move_entries(struct findings *findings, const struct digest *ordered)
{
    struct finding_entry *entries = must(calloc(findings->count + 1, sizeof *entries));
    for (size_t i = 0; i < findings->count; i++) {
        entries[i] = findings->entries[ordered[i].id];
        entries[i].digest = ordered[i];
    }
    free(findings->entries);
    findings->entries = entries;
}

static void move_jobs(struct findings *findings, const size_t *places)
{
    struct seen_job *jobs = must(calloc(findings->job_count + 1, sizeof *jobs));
    for (size_t job = 0; job < findings->job_count; job++)
        jobs[places[job]] = findings->jobs[job];
    free(findings->jobs);
    findings->jobs = jobs;
}

void arrange_findings(struct findings *findings)
{
    group_into_jobs(findings);
    struct digest *digests = must(calloc(findings->count + 1, sizeof *digests));
    size_t *job_places = must(calloc(findings->job_count + 1, sizeof *job_places));
    for (size_t i = 0; i < findings->count; i++) {
        digests[i] = findings->entries[i].digest;
        digests[i].id = i;
    }
    enum arrangement arrangement = findings->as_json ? GRAVEST_FIRST : JOB_BY_JOB;
    if (!order_incidents(digests, findings->count, job_places, findings->job_count, arrangement))
        must(NULL);
    move_entries(findings, digests);
    move_jobs(findings, job_places);
    free(digests);
    free(job_places);
}
