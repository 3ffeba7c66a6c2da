#include "shim/failure/observations.h"

#include "shim/thread.h"

struct incident_entry *entry_find(struct process *process, uint32_t number)
{
    FOR_EACH_INCIDENT(entry, process) {
        if (number && __atomic_load_n(&entry->number, __ATOMIC_RELAXED) == number)
            return entry;
    }
    return NULL;
}

struct incident_origin *entry_origin(struct process *process, const struct incident_entry *entry)
{
    const struct incident_entry *first = section_items(process->file, &process->file->incidents);
    return &process->incident_origins[entry - first];
}

static uint64_t problem_of(const struct incident_entry *entry)
{
    return __atomic_load_n(&entry->problem, __ATOMIC_RELAXED);
}

/* `change` is 1 when a success could redo the entry's call, and -1 when that ends. */
static void watch_problem(struct process *process, const struct incident_entry *entry, int change)
{
    uint64_t problem = problem_of(entry);
    if (!problem)
        return;
    __atomic_add_fetch(&process->watched[problem % WATCH_BUCKETS], change, __ATOMIC_RELAXED);
    __atomic_add_fetch(&process->watching, change, __ATOMIC_RELAXED);
}

/* `change` is 1 when the work after an incident starts to be counted, and -1 when its count is full. */
static void watch_work(struct process *process, int change)
{
    __atomic_add_fetch(&process->counting_work, change, __ATOMIC_RELAXED);
    __atomic_add_fetch(&process->watching, change, __ATOMIC_RELAXED);
}

static void mark_redone(struct process *process, struct incident_entry *entry)
{
    unsigned before = __atomic_fetch_or(&entry->flags, INCIDENT_REDONE, __ATOMIC_RELAXED);
    if (!(before & INCIDENT_REDONE))
        watch_problem(process, entry, -1);
}

void observations_begin(struct process *process, struct incident_entry *entry)
{
    __atomic_store_n(&entry->later_copies, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->later_kernels, 0, __ATOMIC_RELAXED);
    watch_problem(process, entry, 1);
    watch_work(process, 1);
}

void observations_restart(struct process *process, struct incident_entry *entry)
{
    unsigned observed = INCIDENT_REDONE | INCIDENT_COMPUTED_LATER | INCIDENT_PICKED_UP;
    unsigned before = __atomic_fetch_and(&entry->flags, ~observed, __ATOMIC_RELAXED);
    if (before & INCIDENT_REDONE)
        watch_problem(process, entry, 1);
    __atomic_store_n(&entry->later_copies, 0, __ATOMIC_RELAXED);
    if (__atomic_exchange_n(&entry->later_kernels, 0, __ATOMIC_RELAXED) == LATER_WORK_LIMIT)
        watch_work(process, 1);
}

void observations_end(struct process *process, struct incident_entry *entry)
{
    mark_redone(process, entry);
    if (__atomic_exchange_n(&entry->later_kernels, LATER_WORK_LIMIT, __ATOMIC_RELAXED) != LATER_WORK_LIMIT)
        watch_work(process, -1);
}

void observations_forget_problem(struct process *process, struct incident_entry *entry)
{
    mark_redone(process, entry);
    __atomic_store_n(&entry->problem, 0, __ATOMIC_RELAXED);
    entry_clear(entry, INCIDENT_REDONE);
}

/* When one GPU's thread has failed, those of the other GPUs still finish their share of the step. That says
 * nothing about whether the job got past the failure. */
static bool follows(const struct incident_origin *origin)
{
    return origin->thread == this_thread.id || origin->device == this_thread.device;
}

static void note_redone(struct process *process, const struct event *event, uint64_t solved)
{
    if (!solved || !__atomic_load_n(&process->watched[solved % WATCH_BUCKETS], __ATOMIC_RELAXED))
        return;
    bool allocates = event->site->function->class == CLASS_ALLOCATE;
    FOR_EACH_INCIDENT(entry, process) {
        if (!__atomic_load_n(&entry->number, __ATOMIC_ACQUIRE) || problem_of(entry) != solved)
            continue;
        const struct incident_origin *origin = entry_origin(process, entry);
        if (allocates && !(follows(origin) && event->operands[OPERAND_B] >= origin->bytes))
            continue;
        mark_redone(process, entry);
    }
}

/* True for the one call that brings the count to its limit. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes through it. */
static bool count_up(uint8_t *count)
{
    uint8_t seen = __atomic_load_n(count, __ATOMIC_RELAXED);
    while (seen < LATER_WORK_LIMIT)
        if (__atomic_compare_exchange_n(count, &seen, seen + 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return seen + 1 == LATER_WORK_LIMIT;
    return false;
}

static void count_work(struct process *process, const struct function *function)
{
    bool computes = function_computes(function);
    bool runs_kernel =
        computes || function->action == ACTION_LAUNCH_KERNEL || function->action == ACTION_LAUNCH_GRAPH;
    /* A dead context may still accept work, but never does it. */
    uint32_t dead = __atomic_load_n(&process->sticky_incident, __ATOMIC_RELAXED);
    FOR_EACH_INCIDENT(entry, process) {
        uint32_t number = __atomic_load_n(&entry->number, __ATOMIC_ACQUIRE);
        if (!number || number == dead || !follows(entry_origin(process, entry)))
            continue;
        if (computes && !entry_has(entry, INCIDENT_COMPUTED_LATER))
            entry_set(entry, INCIDENT_COMPUTED_LATER);
        if (!runs_kernel)
            count_up(&entry->later_copies);
        else if (count_up(&entry->later_kernels))
            watch_work(process, -1);
    }
}

void observe_new_context(struct process *process)
{
    uint32_t dead = __atomic_exchange_n(&process->sticky_incident, 0, __ATOMIC_RELAXED);
    struct incident_entry *entry = entry_find(process, dead);
    if (entry)
        entry_set(entry, INCIDENT_CONTEXT_REPLACED);
}

/* A dead context fails every wait. So a good one shows a new context, also where we did not see it made. */
static void note_good_wait(struct process *process)
{
    uint32_t dead = __atomic_load_n(&process->sticky_incident, __ATOMIC_RELAXED);
    const struct incident_entry *entry = dead ? entry_find(process, dead) : NULL;
    /* Another thread's wait may have ended just before the fault. */
    if (entry && entry_origin(process, entry)->thread == this_thread.id &&
        entry_origin(process, entry)->device == this_thread.device)
        observe_new_context(process);
}

static void note_bound_context(struct process *process)
{
    FOR_EACH_INCIDENT(entry, process) {
        bool is_waiting = entry_has(entry, INCIDENT_NO_CONTEXT) && !entry_has(entry, INCIDENT_REDONE);
        if (is_waiting && __atomic_load_n(&entry->number, __ATOMIC_ACQUIRE) &&
            entry_origin(process, entry)->thread == this_thread.id)
            mark_redone(process, entry);
    }
}

void observe_success(struct process *process, const struct event *event, uint64_t solved)
{
    const struct function *function = event->site->function;
    note_redone(process, event, solved);
    if (!__atomic_load_n(&process->counting_work, __ATOMIC_RELAXED))
        return;
    bool waits = function->class == CLASS_SYNC_DEVICE || function->class == CLASS_SYNC_STREAM;
    if (waits)
        note_good_wait(process);
    if (waits || function->class == CLASS_ALLOCATE || function_queues_work(function))
        note_bound_context(process);
    if (function_queues_work(function)) {
        this_thread.last_error.work_followed = true;
        count_work(process, function);
    }
}
