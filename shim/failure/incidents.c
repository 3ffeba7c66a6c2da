#include "shim/failure/incidents.h"

#include <stdlib.h>
#include <sys/param.h>

#include "record/clock.h"
#include "shim/failure/autotuning.h"
#include "shim/failure/observations.h"
#include "shim/failure/repeats.h"
#include "shim/host/io.h"

/* Each loud incident holds the job for a moment and copies the rings. */
#define LOUD_LIMIT 32
/* Two entries are kept for the latest loud and the latest quiet failure that could not be saved. */
#define SAVED_LIMIT (INCIDENTS_CAPACITY - 2)

/* Old incidents give up their places, so a job with ever new failures could be held up without end. After a
 * burst, each sort of incident is admitted only at its interval. The rarer sorts have allowances of their
 * own, so that a flood of others does not shut them out. */
static const struct {
    int64_t interval, burst;
    int loud_limit; /* with this many loud incidents in the table, it has to take the place of one */
} rates[RATE_COUNT] = {
    [RATE_QUIET] = {50 * MILLISECOND, 512, INCIDENTS_CAPACITY},
    [RATE_LOUD] = {60 * SECOND, LOUD_LIMIT, LOUD_LIMIT},
    [RATE_NEW_KIND] = {10 * SECOND, 16, 2 * LOUD_LIMIT},
    [RATE_DEAD_CONTEXT] = {10 * SECOND, 8, 3 * LOUD_LIMIT},
    [RATE_RECURRENCE] = {60 * SECOND, 4, 2 * LOUD_LIMIT},
    [RATE_RENEWAL] = {SECOND, 8, INCIDENTS_CAPACITY},
    [RATE_POOL_REFUSAL] = {100 * MILLISECOND, 64, INCIDENTS_CAPACITY},
};

/* A failure on its way into the table. */
struct candidate {
    const struct failure *failure;
    struct incident_entry entry;
    uint64_t kind;
    uint32_t evicted; /* the number of the saved incident whose place it took */
};

static bool is_saved(const struct incident_entry *entry)
{
    return entry->number && !entry_has(entry, INCIDENT_IN_LOG_ONLY);
}

static bool is_query(const struct incident_entry *entry)
{
    return entry_has(entry, INCIDENT_QUIET) && !entry_has(entry, INCIDENT_COMPUTES);
}

static bool leaves_undone(const struct incident_entry *entry, uint64_t problem)
{
    return is_saved(entry) && problem && entry->problem == problem && !entry_has(entry, INCIDENT_REDONE);
}

static bool was_followed_by_work(const struct incident_entry *entry)
{
    return entry_has(entry, INCIDENT_REDONE) || __atomic_load_n(&entry->later_kernels, __ATOMIC_RELAXED);
}

static struct incident_entry *find_repeated(struct process *process, const struct incident_entry *wanted)
{
    struct incident_entry *dead_context =
        entry_find(process, __atomic_load_n(&process->sticky_incident, __ATOMIC_RELAXED));
    if (dead_context)
        return dead_context;
    FOR_EACH_INCIDENT(entry, process) {
        if (!is_saved(entry) || entry_has(entry, INCIDENT_CONTEXT_REPLACED))
            continue;
        if (entry->key == wanted->key)
            return entry;
        /* A query about a computation that has already failed adds nothing. */
        if (is_query(wanted) && leaves_undone(entry, wanted->problem) && entry_has(entry, INCIDENT_COMPUTES))
            return entry;
    }
    return NULL;
}

/* A failed computation says more than the failed query about it, and takes over its entry. */
static struct incident_entry *find_failed_query(struct process *process, const struct incident_entry *wanted)
{
    FOR_EACH_INCIDENT(entry, process) {
        if (entry_has(wanted, INCIDENT_COMPUTES) && is_query(entry) && leaves_undone(entry, wanted->problem))
            return entry;
    }
    return NULL;
}

/* How little would be lost with an entry. */
enum worth { WORTH_KEEPING, LOUD_BUT_PASSED, LOUD_BUT_REDONE, QUIET, QUIET_AND_REDONE };

static enum worth worth_of(const struct incident_entry *entry)
{
    bool is_redone = entry_has(entry, INCIDENT_REDONE);
    if (entry_has(entry, INCIDENT_QUIET))
        return is_redone ? QUIET_AND_REDONE : QUIET;
    if (is_redone)
        return LOUD_BUT_REDONE;
    return was_followed_by_work(entry) ? LOUD_BUT_PASSED : WORTH_KEEPING;
}

/* The oldest of those that are worth least. */
static struct incident_entry *find_expendable(struct process *process, bool may_be_loud, bool may_be_quiet)
{
    struct incident_entry *chosen = NULL;
    enum worth least = WORTH_KEEPING;
    FOR_EACH_INCIDENT(entry, process) {
        bool may_go = entry_has(entry, INCIDENT_QUIET) ? may_be_quiet : may_be_loud;
        if (!is_saved(entry) || !may_go)
            continue;
        enum worth worth = worth_of(entry);
        if (worth > least || (chosen && worth == least && entry->number < chosen->number)) {
            chosen = entry;
            least = worth;
        }
    }
    return chosen;
}

static struct incident_entry *take_free_entry(struct process *process)
{
    struct section *table = &process->file->incidents;
    struct incident_entry *entries = section_items(process->file, table);
    return entries + __atomic_fetch_add(&table->used, 1, __ATOMIC_RELAXED);
}

static struct incident_entry *find_place(struct process *process, const struct failure *failure,
                                         enum rate rate)
{
    int saved = 0, loud = 0;
    FOR_EACH_INCIDENT(entry, process) {
        saved += is_saved(entry);
        loud += is_saved(entry) && !entry_has(entry, INCIDENT_QUIET);
    }
    if (loud >= rates[rate].loud_limit)
        return find_expendable(process, true, false);
    if (saved < SAVED_LIMIT)
        return take_free_entry(process);
    return find_expendable(process, failure->loud, true);
}

static bool is_within_rate(struct process *process, enum rate rate)
{
    int64_t *next = &process->next_admission[rate];
    int64_t now = clock_now();
    int64_t earliest = now - (rates[rate].burst - 1) * rates[rate].interval;
    if (!*next || *next < earliest)
        *next = earliest;
    if (*next > now)
        return false;
    *next += rates[rate].interval;
    return true;
}

static void occupy(struct process *process, struct incident_entry *entry, struct candidate *candidate)
{
    const struct failure *failure = candidate->failure;
    if (is_saved(entry))
        candidate->evicted = entry->number;
    if (__atomic_exchange_n(&entry->number, 0, __ATOMIC_SEQ_CST))
        observations_end(process, entry);
    entry->count = candidate->entry.count ?: 1;
    entry->key = candidate->entry.key;
    /* A successful call looks at the rest without the lock. */
    __atomic_store_n(&entry->problem, candidate->entry.problem, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->flags, candidate->entry.flags, __ATOMIC_RELAXED);
    struct incident_origin *origin = entry_origin(process, entry);
    origin->kind = candidate->kind;
    origin->bytes = MAX(failure->record.operands[OPERAND_B], failure->pool_request);
    origin->thread = failure->record.thread;
    origin->device = failure->record.device;
    observations_begin(process, entry);
    __atomic_store_n(&entry->number, ++process->last_incident, __ATOMIC_RELEASE);
}

static void count_repeat(struct process *process, struct incident_entry *entry,
                         const struct incident_entry *repeat)
{
    entry->count += repeat->count;
    observations_restart(process, entry);
    if (entry_has(repeat, INCIDENT_COMPUTES)) {
        entry_clear(entry, INCIDENT_OTHER_ALGORITHM_WORKED);
        entry_set(entry, repeat->flags & INCIDENT_OTHER_ALGORITHM_WORKED);
    }
}

static struct incident_entry *take_over(struct process *process, struct incident_entry *entry,
                                        struct candidate *candidate)
{
    candidate->entry.count += entry->count;
    occupy(process, entry, candidate);
    return entry;
}

/* Null if its allowance is used up, or if there is no place for it. */
static struct incident_entry *try_to_add(struct process *process, struct candidate *candidate, enum rate rate)
{
    if (!is_within_rate(process, rate))
        return NULL;
    struct incident_entry *entry = find_place(process, candidate->failure, rate);
    if (!entry)
        return NULL;
    process->file->dropped_incidents += entry->number != 0;
    occupy(process, entry, candidate);
    return entry;
}

static bool is_new_kind(struct process *process, uint64_t kind)
{
    FOR_EACH_INCIDENT(entry, process) {
        if (is_saved(entry) && entry_origin(process, entry)->kind == kind)
            return false;
    }
    return true;
}

static struct incident_entry *add_new(struct process *process, struct candidate *candidate)
{
    struct incident_entry *query = find_failed_query(process, &candidate->entry);
    if (query)
        return take_over(process, query, candidate);
    if (!candidate->failure->loud)
        return try_to_add(process, candidate, RATE_QUIET);
    struct incident_entry *entry = try_to_add(process, candidate, RATE_LOUD);
    if (!entry && candidate->failure->sticky)
        entry = try_to_add(process, candidate, RATE_DEAD_CONTEXT);
    if (!entry && is_new_kind(process, candidate->kind))
        entry = try_to_add(process, candidate, RATE_NEW_KIND);
    return entry;
}

/* A repeat gets facts of its own where those of the earlier failure may not explain it. Else this is null. */
static struct incident_entry *save_again(struct process *process, struct incident_entry *earlier,
                                         struct candidate *candidate)
{
    const struct failure *failure = candidate->failure;
    /* A caching allocator runs out, frees its cache and tries again, many times. Only the last time counts.
     */
    if (entry_has(earlier, INCIDENT_QUIET)) {
        enum rate rate = failure->pool_facts ? RATE_POOL_REFUSAL : RATE_RENEWAL;
        bool renews = failure->status.meaning == MEANING_NO_MEMORY && is_within_rate(process, rate);
        return renews ? take_over(process, earlier, candidate) : NULL;
    }
    if (!failure->loud || !was_followed_by_work(earlier) || !failure_depends_on_circumstances(failure))
        return NULL;
    struct incident_entry *entry = try_to_add(process, candidate, RATE_RECURRENCE);
    /* Further repeats belong to the new incident. */
    if (entry && entry != earlier)
        earlier->key = 0;
    return entry;
}

/* A failure that cannot be saved may still be the one that ends the job. So the latest gets an entry, by
 * which a reader finds its call in the log. */
static void list_unsaved(struct process *process, struct candidate *candidate)
{
    const struct failure *failure = candidate->failure;
    bool log_tells_all = failure->record.status && !failure->ignored.site;
    if (!log_tells_all) {
        process->file->dropped_incidents++;
        return;
    }
    candidate->entry.flags |= INCIDENT_IN_LOG_ONLY;
    candidate->entry.key = failure->record.tick;
    FOR_EACH_INCIDENT(entry, process) {
        if (entry_has(entry, INCIDENT_IN_LOG_ONLY) && entry_has(entry, INCIDENT_QUIET) == !failure->loud) {
            process->file->dropped_incidents++;
            occupy(process, entry, candidate);
            return;
        }
    }
    occupy(process, take_free_entry(process), candidate);
}

static enum admission admit(struct process *process, struct candidate *candidate, uint32_t *number)
{
    struct incident_entry *earlier = find_repeated(process, &candidate->entry);
    struct incident_entry *added =
        earlier ? save_again(process, earlier, candidate) : add_new(process, candidate);
    if (added) {
        *number = added->number;
        return ADMITTED;
    }
    if (earlier) {
        count_repeat(process, earlier, &candidate->entry);
        *number = earlier->number;
        return FOLDED;
    }
    list_unsaved(process, candidate);
    *number = 0;
    if (!candidate->failure->loud || process->told_of_refusals)
        return REFUSED;
    process->told_of_refusals = true;
    return FIRST_REFUSED;
}

static struct incident_entry describe(const struct failure *failure)
{
    const struct function *function = failure->event->site->function;
    /* Where CUDA refused first, that has been counted. */
    struct incident_entry entry = {.count = !failure->pool_facts || function->library == LIBRARY_NONE};
    if (!failure->findings)
        entry.problem = function_problem(function, failure->call);
    if (function_computes(function))
        entry.flags |= INCIDENT_COMPUTES;
    if (failure->loud)
        return entry;
    entry.flags |= INCIDENT_QUIET;
    if (failure->lacks_context)
        entry.flags |= INCIDENT_NO_CONTEXT;
    if (failure->lacks_context && function_queues_work(function))
        entry.flags |= INCIDENT_COMPUTES;
    if (function->class == CLASS_ALLOCATE)
        entry.flags |= INCIDENT_ALLOCATES;
    else if (failure->is_probe)
        entry.flags |= INCIDENT_PROBE;
    if (function_computes(function) &&
        autotuning_found_another_way(failure->record.shape, failure->line, entry.problem))
        entry.flags |= INCIDENT_OTHER_ALGORITHM_WORKED;
    return entry;
}

static void remove_saved(const struct process *process, uint32_t number)
{
    if (!number || !process->folder[0])
        return;
    char *folder = malloc(PATH_MAX);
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
    struct candidate candidate = {.failure = failure, .entry = describe(failure)};

    lock_take(&process->lock);
    candidate.kind = failure_kind(process, failure);
    candidate.entry.key = failure_key(failure, candidate.kind, candidate.entry.problem);
    enum admission admission = admit(process, &candidate, number);
    if (function->class == CLASS_CREATE || function->class == CLASS_LOAD)
        process->failed_creations[function->library] = *number;
    lock_release(&process->lock);

    remove_saved(process, candidate.evicted);
    return admission;
}

void incidents_mark_sticky(struct process *process, uint32_t number)
{
    lock_take(&process->lock);
    struct incident_entry *entry = entry_find(process, number);
    if (entry) {
        /* A dead context may still accept the same call, but never does its work. */
        observations_forget_problem(process, entry);
        __atomic_store_n(&process->sticky_incident, number, __ATOMIC_RELAXED);
        observations_restart(process, entry);
        entry_clear(entry, INCIDENT_QUIET | INCIDENT_ALLOCATES | INCIDENT_PROBE | INCIDENT_NO_CONTEXT);
        entry_set(entry, INCIDENT_DEAD_CONTEXT);
    }
    lock_release(&process->lock);
}

void incidents_mark_printed(struct process *process, uint32_t number)
{
    struct incident_entry *entry = entry_find(process, number);
    if (entry)
        entry_set(entry, INCIDENT_PRINTED);
}

void incident_add_folder(struct text *path, const struct process *process, uint32_t number)
{
    text_add(path, process->folder);
    text_add_char(path, '/');
    text_add_int(path, number);
}
