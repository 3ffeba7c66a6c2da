#include "shim/failure/incidents.h"

#include <stdlib.h>

#include "record/clock.h"
#include "shim/failure/autotuning.h"
#include "shim/host/io.h"

/* Each loud incident holds the job for a moment and copies the rings. */
#define LOUD_LIMIT 32

/* Recovered incidents give up their places, so a job with ever new shapes could be held up without end.
 * After a burst, incidents are admitted only at these intervals. */
static const struct {
    int64_t interval, burst;
} rates[RATE_COUNT] = {[RATE_QUIET] = {50 * MILLISECOND, 512},
                       [RATE_LOUD] = {60 * SECOND, LOUD_LIMIT},
                       [RATE_RENEWAL] = {SECOND, 8}};

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is a name to declare. */
#define FOR_EACH_INCIDENT(entry, process)                                                            \
    for (struct incident_entry *entry = section_items((process)->file, &(process)->file->incidents), \
                               *end_ = entry + section_count(&(process)->file->incidents);           \
         entry < end_; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

static uint32_t flags_of(const struct incident_entry *entry)
{
    return __atomic_load_n(&entry->flags, __ATOMIC_RELAXED);
}

static uint64_t problem_of(const struct incident_entry *entry)
{
    return __atomic_load_n(&entry->problem, __ATOMIC_RELAXED);
}

static void watch(struct process *process, const struct incident_entry *entry, int change)
{
    uint64_t problem = problem_of(entry);
    if (!problem)
        return;
    __atomic_add_fetch(&process->watched[problem % WATCH_BUCKETS], change, __ATOMIC_RELAXED);
    __atomic_add_fetch(&process->watching, change, __ATOMIC_RELAXED);
}

static void set_recovered(struct process *process, struct incident_entry *entry)
{
    if (!(__atomic_fetch_or(&entry->flags, INCIDENT_RECOVERED, __ATOMIC_RELAXED) & INCIDENT_RECOVERED))
        watch(process, entry, -1);
}

static void clear_recovered(struct process *process, struct incident_entry *entry)
{
    if (__atomic_fetch_and(&entry->flags, ~INCIDENT_RECOVERED, __ATOMIC_RELAXED) & INCIDENT_RECOVERED)
        watch(process, entry, 1);
}

static void set_autotuned(struct incident_entry *entry, bool is_autotuned)
{
    if (is_autotuned)
        __atomic_or_fetch(&entry->flags, INCIDENT_AUTOTUNED, __ATOMIC_RELAXED);
    else
        __atomic_and_fetch(&entry->flags, ~INCIDENT_AUTOTUNED, __ATOMIC_RELAXED);
}

void incidents_outlive(struct process *process)
{
    __atomic_store_n(&process->has_fresh_incident, false, __ATOMIC_RELAXED);
    FOR_EACH_INCIDENT(entry, process) {
        if (flags_of(entry) & INCIDENT_QUIET)
            __atomic_or_fetch(&entry->flags, INCIDENT_OUTLIVED, __ATOMIC_RELAXED);
    }
}

void incidents_recover_autotuned(struct process *process)
{
    FOR_EACH_INCIDENT(entry, process) {
        if ((flags_of(entry) & (INCIDENT_QUIET | INCIDENT_AUTOTUNED)) ==
            (INCIDENT_QUIET | INCIDENT_AUTOTUNED))
            set_recovered(process, entry);
    }
}

void incidents_recover(struct process *process, uint64_t problem)
{
    if (!problem || !__atomic_load_n(&process->watched[problem % WATCH_BUCKETS], __ATOMIC_RELAXED))
        return;
    FOR_EACH_INCIDENT(entry, process) {
        if (__atomic_load_n(&entry->number, __ATOMIC_ACQUIRE) && problem_of(entry) == problem)
            set_recovered(process, entry);
    }
}

static struct incident_entry *find_number(struct process *process, uint32_t number)
{
    FOR_EACH_INCIDENT(entry, process) {
        if (number && __atomic_load_n(&entry->number, __ATOMIC_RELAXED) == number)
            return entry;
    }
    return NULL;
}

/* Quiet failures of one problem are one incident, whichever algorithms were tried. */
static uint64_t fold_key(const struct failure *failure, uint64_t problem)
{
    const struct function *function = failure->event->site->function;
    if (failure->findings)
        return failure->key;
    if (failure->status.meaning == MEANING_NO_START)
        return hash_mix(hash_string(0, "no start"), failure->loud);
    if (failure->loud || !problem)
        return hash_string(hash_mix(failure->sticky, (uint32_t)failure->event->status), failure->line);
    uint64_t bytes = failure->call->kind == CALL_OTHER ? (uint64_t)failure->call->bytes : 0;
    return hash_mix(hash_mix(problem, function_computes(function)), bytes);
}

static bool is_open(const struct incident_entry *entry, uint64_t problem)
{
    return entry->number && problem && entry->problem == problem && !(flags_of(entry) & INCIDENT_RECOVERED);
}

static struct incident_entry *find_repeated(struct process *process, const struct incident_entry *wanted)
{
    struct incident_entry *sticky =
        find_number(process, __atomic_load_n(&process->sticky_incident, __ATOMIC_RELAXED));
    if (sticky)
        return sticky;
    bool is_query = (wanted->flags & (INCIDENT_QUIET | INCIDENT_COMPUTES)) == INCIDENT_QUIET;
    FOR_EACH_INCIDENT(entry, process) {
        if ((entry->number && entry->key == wanted->key) ||
            (is_query && is_open(entry, wanted->problem) && flags_of(entry) & INCIDENT_COMPUTES))
            return entry;
    }
    return NULL;
}

static struct incident_entry *find_failed_query(struct process *process, const struct incident_entry *wanted)
{
    FOR_EACH_INCIDENT(entry, process) {
        if (wanted->flags & INCIDENT_COMPUTES && is_open(entry, wanted->problem) &&
            (flags_of(entry) & (INCIDENT_QUIET | INCIDENT_COMPUTES)) == INCIDENT_QUIET)
            return entry;
    }
    return NULL;
}

/* How little would be lost with an entry; 0 if it must stay. */
static int expendability(const struct incident_entry *entry, const struct failure *failure,
                         bool needs_loud_place)
{
    uint32_t flags = flags_of(entry);
    bool quiet = flags & INCIDENT_QUIET, recovered = flags & INCIDENT_RECOVERED;
    if (needs_loud_place)
        return !quiet && recovered;
    if (quiet)
        return recovered ? 3 : 2;
    return failure->loud && recovered;
}

/* A free entry, or else the oldest of the most expendable. A dead context always finds a place. */
static struct incident_entry *find_place(struct process *process, const struct failure *failure)
{
    struct section *table = &process->file->incidents;
    int loud = 0;
    FOR_EACH_INCIDENT(entry, process) {
        loud += !(flags_of(entry) & INCIDENT_QUIET);
    }
    bool needs_loud_place = failure->loud && loud >= (failure->sticky ? 2 * LOUD_LIMIT : LOUD_LIMIT);
    if (!needs_loud_place && table->used < table->capacity)
        return (struct incident_entry *)section_items(process->file, table) +
               __atomic_fetch_add(&table->used, 1, __ATOMIC_RELAXED);

    struct incident_entry *chosen = NULL;
    int best = 0;
    FOR_EACH_INCIDENT(entry, process) {
        int score = expendability(entry, failure, needs_loud_place);
        if (score > best || (score && score == best && entry->number < chosen->number)) {
            chosen = entry;
            best = score;
        }
    }
    return chosen;
}

static bool is_within_rate(struct process *process, const struct failure *failure, enum rate rate)
{
    int64_t *next = &process->next_admission[rate], interval = rates[rate].interval, now = clock_now();
    int64_t earliest = now - (rates[rate].burst - 1) * interval;
    *next = *next && *next > earliest ? *next : earliest;
    if (*next > now && !failure->sticky)
        return false;
    *next += interval;
    return true;
}

/* A caching allocator runs out, frees its cache and tries again, many times. The last time is the one that
 * ends the job, and earlier facts would explain it wrongly. */
static bool is_stale(const struct incident_entry *entry, const struct failure *failure)
{
    return failure->status.meaning == MEANING_NO_MEMORY && flags_of(entry) & INCIDENT_QUIET;
}

/* Returns the number of the incident that had the place, if any. */
static uint32_t occupy(struct process *process, struct incident_entry *entry,
                       const struct incident_entry *wanted)
{
    uint32_t evicted = __atomic_exchange_n(&entry->number, 0, __ATOMIC_SEQ_CST);
    if (evicted)
        set_recovered(process, entry);
    entry->count = wanted->count;
    entry->key = wanted->key;
    /* A successful call looks at these two without the lock. */
    __atomic_store_n(&entry->problem, wanted->problem, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->flags, wanted->flags, __ATOMIC_RELAXED);
    watch(process, entry, 1);
    __atomic_store_n(&entry->number, ++process->last_incident, __ATOMIC_RELEASE);
    return evicted;
}

static void remove_saved(const struct process *process, uint32_t number)
{
    char *folder = number && process->folder[0] ? malloc(PATH_MAX) : NULL;
    if (!folder)
        return;
    struct text path = text_over(folder, PATH_MAX);
    incident_add_folder(&path, process, number);
    folder_remove(folder);
    free(folder);
}

enum admission incidents_admit(struct process *process, const struct failure *failure, uint32_t *number)
{
    const struct function *function = failure->event->site->function;
    uint64_t problem = failure->findings ? 0 : function_problem(function, failure->call);
    bool is_autotuned = !failure->loud && function_computes(function) &&
                        autotuning_found_another_way(failure->record.shape, failure->line, problem);
    struct incident_entry wanted = {
        .flags = (failure->loud ? 0 : INCIDENT_QUIET) |
                 (function_computes(function) ? INCIDENT_COMPUTES : 0) |
                 (is_autotuned ? INCIDENT_AUTOTUNED : 0),
        .count = 1,
        .key = fold_key(failure, problem),
        .problem = problem,
    };
    enum admission admission = FOLDED;
    uint32_t evicted = 0;

    lock_take(&process->lock);
    struct incident_entry *entry = find_repeated(process, &wanted);
    bool renews = entry && is_stale(entry, failure) && is_within_rate(process, failure, RATE_RENEWAL);
    if (entry && !renews) {
        entry->count++;
        clear_recovered(process, entry);
        __atomic_and_fetch(&entry->flags, ~INCIDENT_OUTLIVED, __ATOMIC_RELAXED);
        if (function_computes(function))
            set_autotuned(entry, is_autotuned);
    } else if (renews || (entry = find_failed_query(process, &wanted))) {
        wanted.count += entry->count;
        evicted = occupy(process, entry, &wanted);
        admission = ADMITTED;
    } else if (is_within_rate(process, failure, failure->loud ? RATE_LOUD : RATE_QUIET) &&
               (entry = find_place(process, failure))) {
        evicted = occupy(process, entry, &wanted);
        process->file->dropped_incidents += evicted != 0;
        admission = ADMITTED;
    } else {
        process->file->dropped_incidents++;
        admission = failure->loud && !process->told_of_refusals ? FIRST_REFUSED : REFUSED;
        process->told_of_refusals |= failure->loud;
    }
    process->last_was_refused = !entry;
    __atomic_store_n(&process->has_fresh_incident, true, __ATOMIC_RELAXED);
    *number = entry ? entry->number : 0;
    if (function->class == CLASS_CREATE)
        process->failed_creations[function->library] = *number;
    lock_release(&process->lock);
    remove_saved(process, evicted);
    return admission;
}

void incidents_mark_sticky(struct process *process, uint32_t number)
{
    lock_take(&process->lock);
    struct incident_entry *entry = find_number(process, number);
    if (entry) {
        /* Nothing recovers from a dead context, though a call may still be queued with success. */
        set_recovered(process, entry);
        __atomic_store_n(&entry->problem, 0, __ATOMIC_RELAXED);
        __atomic_and_fetch(&entry->flags, ~(INCIDENT_RECOVERED | INCIDENT_QUIET), __ATOMIC_RELAXED);
        __atomic_store_n(&process->sticky_incident, number, __ATOMIC_RELAXED);
    }
    lock_release(&process->lock);
}

void incidents_mark_printed(struct process *process, uint32_t number)
{
    struct incident_entry *entry = find_number(process, number);
    if (entry)
        __atomic_or_fetch(&entry->flags, INCIDENT_PRINTED, __ATOMIC_RELAXED);
}

void incident_add_folder(struct text *path, const struct process *process, uint32_t number)
{
    text_add(path, process->folder);
    text_add_char(path, '/');
    text_add_int(path, number);
}
