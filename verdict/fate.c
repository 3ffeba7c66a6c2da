#include "verdict/fate.h"
#include "verdict/analysis/holdings.h"

/* An error handler may run a few kernels on the way out, for a barrier or a metric. It may also copy any
 * number of tensors into a checkpoint, so copies do not show that a job went on. */
#define KERNELS_OF_AN_ERROR_HANDLER 15

static bool computed_on(const struct incident_entry *entry)
{
    return entry->flags & INCIDENT_COMPUTED_LATER || entry->later_kernels > KERNELS_OF_AN_ERROR_HANDLER;
}

static unsigned work_after(const struct incident_entry *entry)
{
    return (unsigned)entry->later_kernels + entry->later_copies;
}

static bool is_recovered(const struct incident_entry *entry, const struct process_state *process)
{
    if (entry->flags & INCIDENT_REDONE)
        return true;
    /* Allocators ask for more than they need, and jobs search for the largest batch that fits. */
    if (entry->flags & INCIDENT_ALLOCATES)
        return computed_on(entry) || process_ended_well(process);
    /* A probe leaves nothing undone. Nor does an autotuner's search that ends on a refusal. */
    if (entry->flags & (INCIDENT_PROBE | INCIDENT_OTHER_ALGORITHM_WORKED))
        return work_after(entry) || process_ended_well(process);
    return false;
}

/* As against a failed query, or a destructor's call during exit, which jobs mostly take in their stride. */
static bool is_grave(const struct incident_entry *entry)
{
    return !(entry->flags & INCIDENT_QUIET) || entry->flags & (INCIDENT_ALLOCATES | INCIDENT_COMPUTES);
}

/* However little the job did after a failure, it had got past it if it did some work and then failed anew. */
static bool worked_until_another_failure(const struct incident_entry *entry,
                                         const struct process_state *process)
{
    for (size_t i = 0; i < process->incident_count; i++) {
        const struct incident_entry *other = &process->incidents[i];
        /* The work that faulted is no sign of having got past anything: it may have read what the failed call
         * never wrote. */
        unsigned faulty_work = other->flags & INCIDENT_DEAD_CONTEXT ? 1 : 0;
        bool came_after_work =
            other->number > entry->number && work_after(other) + faulty_work < work_after(entry);
        if (came_after_work && is_grave(other) && !is_recovered(other, process))
            return true;
    }
    return false;
}

static bool is_outlived(const struct incident_entry *entry, const struct process_state *process)
{
    if (computed_on(entry))
        return true;
    if (!is_grave(entry))
        return work_after(entry);
    /* Many programs reset the device as they give up, so the new context has to be used. */
    if (entry->flags & INCIDENT_CONTEXT_REPLACED && work_after(entry))
        return true;
    return !(entry->flags & INCIDENT_QUIET) && worked_until_another_failure(entry, process);
}

enum fate fate_of(const struct incident_entry *entry, const struct process_state *process)
{
    if (entry->flags & INCIDENT_PICKED_UP)
        return FATE_ABSORBED;
    if (is_recovered(entry, process))
        return FATE_RECOVERED;
    return is_outlived(entry, process) ? FATE_OUTLIVED : FATE_UNRESOLVED;
}

bool fate_is_routine(enum fate fate, unsigned flags)
{
    return fate == FATE_RECOVERED && flags & INCIDENT_QUIET;
}

bool fate_is_due_at_end(enum fate fate, unsigned flags, bool job_failed)
{
    if (flags & INCIDENT_PRINTED || fate == FATE_RECOVERED || fate == FATE_ABSORBED)
        return false;
    if (flags & INCIDENT_IN_LOG_ONLY)
        return job_failed && fate == FATE_UNRESOLVED;
    if (!(flags & INCIDENT_QUIET))
        return job_failed;
    /* Some programs ignore a refusal to compute, and go on with numbers that were never written. */
    if (flags & INCIDENT_COMPUTES)
        return job_failed || !(flags & INCIDENT_OTHER_ALGORITHM_WORKED);
    return job_failed && fate == FATE_UNRESOLVED;
}

int fate_gravity(enum fate fate, unsigned flags)
{
    static const struct {
        int loud, quiet;
    } gravities[] = {[FATE_UNRESOLVED] = {0, 1},
                     [FATE_ABSORBED] = {0, 1},
                     [FATE_OUTLIVED] = {2, 3},
                     [FATE_RECOVERED] = {4, 5}};
    return flags & INCIDENT_QUIET ? gravities[fate].quiet : gravities[fate].loud;
}

static const char *describe_recovery(const struct incident *incident)
{
    const struct incident_entry *entry = &incident->state;
    if (entry->flags & INCIDENT_NO_CONTEXT && entry->flags & INCIDENT_REDONE)
        return "the thread then bound a context";
    if (entry->flags & INCIDENT_PROBE)
        return "jobs expect this call to fail at times, and this one went on";
    if (pool_request(incident) >= 0)
        return "PyTorch gave up on that request, but its error was caught and the job went on";
    if (entry->flags & INCIDENT_REDONE && incident->log.blocks.pool_count && call_came_from_pool(incident))
        return "PyTorch got past it by emptying its cache";
    if (entry->flags & INCIDENT_REDONE && call_class(&incident->call) == CLASS_ALLOCATE)
        return "a later allocation succeeded";
    if (entry->flags & INCIDENT_OTHER_ALGORITHM_WORKED)
        return "another algorithm computed it";
    if (entry->flags & INCIDENT_REDONE)
        return "a later call of the same kind and size succeeded";
    if (computed_on(entry))
        return "the job computed on without that memory";
    return "the job did without that memory, and exited with 0";
}

const char *fate_describe(enum fate fate, const struct incident *incident)
{
    if (fate == FATE_UNRESOLVED)
        return NULL;
    if (fate == FATE_RECOVERED)
        return describe_recovery(incident);
    if (fate == FATE_ABSORBED)
        return "the job ignored it, and a later check returned its error";
    if (incident->state.flags & INCIDENT_QUIET)
        return "the job went on to other computations, so this may have been harmless";
    return "the job went on to other GPU work after this failure";
}
