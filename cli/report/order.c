#include "cli/report/order.h"

#include <stdlib.h>

#include "cli/cli.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum tier {
    TIER_LOUD,
    TIER_QUIET_BUT_FATAL, /* its process then failed, so it may be why a launcher killed the others */
    TIER_CUT_OFF,         /* a call that never returned may have begun long before the real failure */
    TIER_QUIET,
    TIER_RECOVERED,
};

/* Within a tier. Time comes only after this, since a consequence can be noticed before its cause. */
enum stage { STAGE_CAUSE, STAGE_VICTIM, STAGE_VICTIM_OF_PEER, STAGE_RECOVERED };

static enum tier tier_of(const struct finding_entry *entry, const struct seen_process *process,
                         bool was_cut_off)
{
    if (!(entry->flags & INCIDENT_QUIET))
        return entry->returned ? TIER_LOUD : TIER_CUT_OFF;
    if (entry->flags & INCIDENT_RECOVERED)
        return TIER_RECOVERED;
    bool failed = !process->live && !(process->exited && process->exit_status == 0);
    return failed && !was_cut_off && !(entry->flags & INCIDENT_OUTLIVED) ? TIER_QUIET_BUT_FATAL : TIER_QUIET;
}

static enum stage stage_of(const struct finding_entry *entry, int64_t first_victim_time)
{
    if (entry->flags & INCIDENT_RECOVERED)
        return STAGE_RECOVERED;
    if (entry->cause == CAUSE_PEER_FAULT)
        return STAGE_VICTIM_OF_PEER;
    bool may_follow_a_victim = entry->role == BLAME_UNKNOWN && entry->time > first_victim_time;
    return entry->role == BLAME_VICTIM || may_follow_a_victim ? STAGE_VICTIM : STAGE_CAUSE;
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct seen_process *a = *(struct seen_process *const *)left,
                              *b = *(struct seen_process *const *)right;
    return strcmp(a->job, b->job) ?: COMPARE((uint32_t)a->rank, (uint32_t)b->rank) ?: COMPARE(a, b);
}

static int by_process_latest_first(const void *left, const void *right)
{
    const struct finding_entry *a = left, *b = right;
    return COMPARE(a->process, b->process) ?: COMPARE(b->time, a->time);
}

static int cause_first(const void *left, const void *right)
{
    const struct finding_entry *a = left, *b = right;
    return a->tier - b->tier ?: a->stage - b->stage ?: COMPARE(a->time, b->time) ?: COMPARE(a->process, b->process);
}

static int job_by_job(const void *left, const void *right)
{
    const struct finding_entry *a = left, *b = right;
    return COMPARE(a->job, b->job) ?: cause_first(a, b);
}

static int tier_by_tier(const void *left, const void *right)
{
    const struct finding_entry *a = left, *b = right;
    return a->tier - b->tier ?: job_by_job(a, b);
}

static void sort_entries(struct findings *findings, int (*compare)(const void *, const void *))
{
    if (findings->count)
        qsort(findings->entries, findings->count, sizeof *findings->entries, compare);
}

static void group_into_jobs(struct findings *findings)
{
    size_t count = findings->process_count, *job_of = must(calloc(count + 1, sizeof *job_of));
    struct seen_process **sorted = findings->by_job = must(calloc(count + 1, sizeof(void *)));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &findings->processes[i];
    qsort(sorted, count, sizeof(void *), by_job_and_rank);
    for (size_t i = 0; i < count; i++) {
        if (!i || strcmp(sorted[i]->job, sorted[i - 1]->job) != 0)
            *APPEND(findings->jobs, findings->job_count) = (struct seen_job){sorted[i]->job, sorted + i, 0};
        findings->jobs[findings->job_count - 1].process_count++;
        job_of[sorted[i] - findings->processes] = findings->job_count - 1;
    }
    for (size_t i = 0; i < findings->count; i++)
        findings->entries[i].job = job_of[findings->entries[i].process];
    free(job_of);
}

/* One process's own order is certain, so none of its incidents is staged after a later one. */
static void grade_process(struct findings *findings, size_t first, size_t end, const int64_t *first_victims)
{
    bool was_cut_off = false;
    for (size_t i = first; i < end; i++)
        was_cut_off |= !findings->entries[i].returned;
    bool has_later_cause = false;
    int ceilings[TIER_RECOVERED + 1];
    for (size_t tier = 0; tier < COUNT_OF(ceilings); tier++)
        ceilings[tier] = STAGE_RECOVERED;
    for (struct finding_entry *entry = findings->entries + first; entry < findings->entries + end; entry++) {
        entry->tier = tier_of(entry, &findings->processes[entry->process], was_cut_off);
        /* A quiet failure that says little is not put before a later one that explains the end. */
        if (entry->tier == TIER_QUIET_BUT_FATAL && entry->confidence == POSSIBLE && has_later_cause)
            entry->tier = TIER_QUIET;
        has_later_cause |= entry->tier == TIER_QUIET_BUT_FATAL && entry->confidence != POSSIBLE;
        entry->stage = stage_of(entry, first_victims[entry->job]);
        if (entry->stage == STAGE_RECOVERED)
            continue;
        if (entry->stage < ceilings[entry->tier])
            ceilings[entry->tier] = entry->stage;
        entry->stage = ceilings[entry->tier];
    }
}

static void grade(struct findings *findings)
{
    int64_t *first_victims = must(calloc(findings->job_count + 1, sizeof *first_victims));
    for (size_t job = 0; job < findings->job_count; job++)
        first_victims[job] = INT64_MAX;
    for (struct finding_entry *entry = findings->entries; entry < findings->entries + findings->count;
         entry++)
        if (entry->role == BLAME_VICTIM && entry->time < first_victims[entry->job])
            first_victims[entry->job] = entry->time;
    sort_entries(findings, by_process_latest_first);
    for (size_t first = 0, end = 0; first < findings->count; first = end) {
        while (end < findings->count && findings->entries[end].process == findings->entries[first].process)
            end++;
        grade_process(findings, first, end, first_victims);
    }
    free(first_victims);
}

static void order_jobs(struct findings *findings)
{
    struct seen_job *ordered = must(calloc(findings->job_count + 1, sizeof *ordered));
    size_t *places = must(calloc(findings->job_count + 1, sizeof *places)), placed = 0; /* counted from 1 */
    sort_entries(findings, cause_first);
    for (struct finding_entry *entry = findings->entries; entry < findings->entries + findings->count;
         entry++) {
        if (!places[entry->job])
            places[entry->job] = ++placed;
        entry->job = places[entry->job] - 1;
    }
    for (size_t job = 0; job < findings->job_count; job++)
        ordered[(places[job] ?: ++placed) - 1] = findings->jobs[job];
    free(findings->jobs);
    free(places);
    findings->jobs = ordered;
}

void order_findings(struct findings *findings)
{
    group_into_jobs(findings);
    grade(findings);
    order_jobs(findings);
    sort_entries(findings, findings->as_json ? tier_by_tier : job_by_job);
}
