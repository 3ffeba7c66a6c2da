#include "verdict/order.h"

#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum tier {
    TIER_FATAL,        /* loud, and its process then failed or is still running */
    TIER_FATAL_QUIET,  /* such as a refused allocation: evidence for a loud failure, if there is one */
    TIER_LAST,         /* loud, but its process exited with 0, or it came from another GPU */
    TIER_CUT_OFF,      /* a call that never returned may have begun long before the real failure */
    TIER_LATEST_QUIET, /* in a process that is still running */
    TIER_OUTLIVED,     /* loud */
    TIER_QUIET,        /* any other that was not recovered from */
    TIER_RECOVERED_LOUD,
    TIER_ROUTINE,
    TIER_COUNT,
};

/* Within a tier. Time comes only after this, since a consequence can be noticed before its cause. */
enum stage { STAGE_CAUSE, STAGE_VICTIM, STAGE_VICTIM_OF_PEER };

static bool is_quiet(const struct digest *digest)
{
    return digest->flags & INCIDENT_QUIET;
}

struct digest digest_of(const struct incident *incident, const struct verdict *verdict)
{
    const uint64_t traits[] = {verdict->cause,
                               verdict->confidence,
                               verdict->role,
                               verdict->fate,
                               (uint32_t)incident->call.record.status,
                               incident->state.flags & INCIDENT_QUIET};
    uint64_t likeness = hash_string(hash_bytes(0, traits, sizeof traits), incident->call.shape->api);
    if (verdict->evidence.count)
        likeness = hash_string(likeness, verdict->evidence.items[0].id);
    bool has_status = fact_text(&incident->facts, FACT_STATUS) != NULL;
    return (struct digest){
        .is_unfinished = verdict->cause == CAUSE_UNKNOWN && !has_status,
        .cause = verdict->cause,
        .role = verdict->role,
        .confidence = verdict->confidence,
        .fate = verdict->fate,
        .flags = incident->state.flags,
        .is_probe = verdict->probe != PROBE_NONE,
        .returned = call_returned(&incident->call),
        .process_is_live = incident->process.live,
        .process_failed = process_ended_badly(&incident->process),
        .has_job_id = incident->log.header.identity.job[0] != '\0',
        .time = incident->call.time,
        .likeness = likeness,
    };
}

void digest_mark_follower(struct digest *digest)
{
    digest->follows_rank = true;
    digest->likeness = hash_mix(digest->likeness, true);
}

static int by_process_and_time(const void *left, const void *right)
{
    const struct digest *a = left, *b = right;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return COMPARE(a->id, b->id);
}

static int cause_first(const void *left, const void *right)
{
    const struct digest *a = left, *b = right;
    if (a->tier != b->tier)
        return a->tier - b->tier;
    if (a->stage != b->stage)
        return a->stage - b->stage;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return COMPARE(a->id, b->id);
}

static int job_by_job(const void *left, const void *right)
{
    const struct digest *a = left, *b = right;
    return a->job != b->job ? COMPARE(a->job, b->job) : cause_first(a, b);
}

static int tier_by_tier(const void *left, const void *right)
{
    const struct digest *a = left, *b = right;
    return a->tier != b->tier ? a->tier - b->tier : job_by_job(a, b);
}

/* What is known of a process's later incidents, while its incidents are graded from the last to the first. */
struct later {
    bool was_cut_off;
    bool has_quiet_cause;                /* a fatal one that is surer than `possible` */
    enum tier victim_tiers[CAUSE_COUNT]; /* the best of any victim with each cause */
    enum stage stages[TIER_COUNT];       /* the best in each tier */
};

static enum tier quiet_tier(const struct digest *digest, const struct later *later)
{
    if (digest->fate != FATE_UNRESOLVED || digest->is_probe || later->was_cut_off)
        return TIER_QUIET;
    if (digest->process_is_live)
        return TIER_LATEST_QUIET;
    /* One that says little is not put before a later one that explains the end. */
    bool gives_way = digest->confidence == POSSIBLE && later->has_quiet_cause;
    return digest->process_failed && !gives_way ? TIER_FATAL_QUIET : TIER_QUIET;
}

static enum tier loud_tier(const struct digest *digest)
{
    if (!digest->returned || digest->follows_rank)
        return TIER_CUT_OFF;
    if (digest->fate != FATE_UNRESOLVED)
        return TIER_OUTLIVED;
    bool ended_well = !digest->process_failed && !digest->process_is_live;
    return ended_well || digest->cause == CAUSE_PEER_FAULT ? TIER_LAST : TIER_FATAL;
}

/* A refused allocation is evidence for a later failure, and does not lead it. */
static bool may_begin_a_chain(const struct digest *digest)
{
    if (digest->role == BLAME_VICTIM || digest->flags & INCIDENT_ALLOCATES)
        return false;
    return !is_quiet(digest) || digest->cause != CAUSE_UNKNOWN;
}

static enum tier tier_of(const struct digest *digest, const struct later *later)
{
    if (digest->fate == FATE_RECOVERED)
        return is_quiet(digest) ? TIER_ROUTINE : TIER_RECOVERED_LOUD;
    enum tier own = is_quiet(digest) ? quiet_tier(digest, later) : loud_tier(digest);
    /* A job may run on for long after it failed to make a handle or to load a module, until it uses that. */
    enum tier of_victim = later->victim_tiers[digest->cause];
    if (may_begin_a_chain(digest) && of_victim < own)
        return of_victim;
    return own;
}

static enum stage stage_of(const struct digest *digest, int64_t first_victim_time)
{
    if (digest->fate == FATE_RECOVERED)
        return STAGE_CAUSE;
    if (digest->cause == CAUSE_PEER_FAULT)
        return STAGE_VICTIM_OF_PEER;
    bool may_follow_a_victim = digest->role == BLAME_UNKNOWN && digest->time > first_victim_time;
    return digest->role == BLAME_VICTIM || may_follow_a_victim ? STAGE_VICTIM : STAGE_CAUSE;
}

/* `digests` are those of one process, oldest first. */
static void grade_process(struct digest *digests, size_t count, int64_t first_victim_time)
{
    struct later later = {0};
    for (size_t i = 0; i < count; i++)
        later.was_cut_off |= !digests[i].returned;
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        later.victim_tiers[cause] = TIER_COUNT;
    for (size_t tier = 0; tier < TIER_COUNT; tier++)
        later.stages[tier] = STAGE_VICTIM_OF_PEER;

    for (size_t i = count; i-- > 0;) {
        struct digest *digest = &digests[i];
        enum tier tier = tier_of(digest, &later);
        enum stage stage = stage_of(digest, first_victim_time);
        /* One process's own order is certain, so none of its incidents is staged after a later one. */
        if (stage < later.stages[tier])
            later.stages[tier] = stage;
        digest->tier = tier;
        digest->stage = later.stages[tier];
        if (digest->role == BLAME_VICTIM && tier < later.victim_tiers[digest->cause])
            later.victim_tiers[digest->cause] = tier;
        if (tier == TIER_FATAL_QUIET && digest->confidence != POSSIBLE)
            later.has_quiet_cause = true;
    }
}

/* A process's second such incident is like another process's second, and never like its own first. */
static void tell_apart_own_repeats(struct digest *digests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (digests[earlier].likeness == digests[i].likeness)
                digests[i].likeness++;
}

static bool grade(struct digest *digests, size_t count, size_t job_count)
{
    int64_t *first_victim_times = malloc(job_count * sizeof *first_victim_times);
    if (!first_victim_times)
        return false;
    for (size_t job = 0; job < job_count; job++)
        first_victim_times[job] = INT64_MAX;
    for (const struct digest *digest = digests; digest < digests + count; digest++)
        if (digest->role == BLAME_VICTIM && digest->time < first_victim_times[digest->job])
            first_victim_times[digest->job] = digest->time;

    qsort(digests, count, sizeof *digests, by_process_and_time);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && digests[end].process == digests[first].process)
            end++;
        grade_process(digests + first, end - first, first_victim_times[digests[first].job]);
        tell_apart_own_repeats(digests + first, end - first);
    }
    free(first_victim_times);
    return true;
}

/* `digests` come gravest first. */
static void renumber_jobs(struct digest *digests, size_t count, size_t *places, size_t job_count)
{
    size_t placed = 0;
    for (size_t job = 0; job < job_count; job++)
        places[job] = SIZE_MAX;
    for (struct digest *digest = digests; digest < digests + count; digest++) {
        if (places[digest->job] == SIZE_MAX)
            places[digest->job] = placed++;
        digest->job = places[digest->job];
    }
    for (size_t job = 0; job < job_count; job++)
        if (places[job] == SIZE_MAX)
            places[job] = placed++;
}

struct likeness {
    size_t job;
    uint64_t likeness;
    size_t place;
};

static int alike_together(const void *left, const void *right)
{
    const struct likeness *a = left, *b = right;
    if (a->job != b->job)
        return COMPARE(a->job, b->job);
    if (a->likeness != b->likeness)
        return COMPARE(a->likeness, b->likeness);
    return COMPARE(a->place, b->place);
}

static bool link_alike(struct digest *digests, size_t count)
{
    struct likeness *sorted = malloc(count * sizeof *sorted);
    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (struct likeness){digests[i].job, digests[i].likeness, i};
        digests[i].next_alike = NO_DIGEST;
        digests[i].is_repeat = false;
    }
    qsort(sorted, count, sizeof *sorted, alike_together);
    for (size_t i = 1; i < count; i++) {
        if (sorted[i].job != sorted[i - 1].job || sorted[i].likeness != sorted[i - 1].likeness)
            continue;
        digests[sorted[i - 1].place].next_alike = sorted[i].place;
        digests[sorted[i].place].is_repeat = true;
    }
    free(sorted);
    return true;
}

bool order_incidents(struct digest *digests, size_t count, size_t *job_places, size_t job_count,
                     enum arrangement arrangement)
{
    if (!count) {
        for (size_t job = 0; job < job_count; job++)
            job_places[job] = job;
        return true;
    }
    if (!grade(digests, count, job_count))
        return false;
    qsort(digests, count, sizeof *digests, cause_first);
    renumber_jobs(digests, count, job_places, job_count);
    qsort(digests, count, sizeof *digests, arrangement == JOB_BY_JOB ? job_by_job : tier_by_tier);
    return link_alike(digests, count);
}

bool digest_is_in_last_chain(const struct digest *digest)
{
    return digest->tier < TIER_OUTLIVED;
}

bool digest_may_follow_from(const struct digest *digest, const struct digest *first)
{
    /* Processes with no job id may have nothing to do with each other. */
    return !digest->returned && first->returned && first->process != digest->process && first->has_job_id &&
           digest_is_in_last_chain(first);
}

bool digest_repeats_cause(const struct digest *earlier, const struct digest *later)
{
    return earlier->process == later->process && earlier->cause == later->cause &&
           later->cause != CAUSE_UNKNOWN;
}
