/* Notes in the table of incidents what the job did after each failure. What that means, such as whether the
 * job recovered, is decided when the log is read. Nothing here takes a lock. */
#ifndef SHIM_FAILURE_OBSERVATIONS_H
#define SHIM_FAILURE_OBSERVATIONS_H

#include "shim/hooks/handler.h"
#include "shim/recorder/process.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is a name to declare. */
#define FOR_EACH_INCIDENT(entry, process)                                                            \
    for (struct incident_entry *entry = section_items((process)->file, &(process)->file->incidents), \
                               *end_ = entry + section_count(&(process)->file->incidents);           \
         entry < end_; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool entry_has(const struct incident_entry *entry, unsigned flags)
{
    return __atomic_load_n(&entry->flags, __ATOMIC_RELAXED) & flags;
}

static inline void entry_set(struct incident_entry *entry, unsigned flags)
{
    __atomic_or_fetch(&entry->flags, flags, __ATOMIC_RELAXED);
}

static inline void entry_clear(struct incident_entry *entry, unsigned flags)
{
    __atomic_and_fetch(&entry->flags, ~flags, __ATOMIC_RELAXED);
}

/* Null if no incident has that number. */
struct incident_entry *entry_find(struct process *process, uint32_t number);
struct incident_origin *entry_origin(struct process *process, const struct incident_entry *entry);

/* These three are called under the process's lock: for a new entry, for a repeat of its failure, and before
 * the entry is given to another incident. */
void observations_begin(struct process *process, struct incident_entry *entry);
void observations_restart(struct process *process, struct incident_entry *entry);
void observations_end(struct process *process, struct incident_entry *entry);

/* From now on no success counts as having redone the failed call. */
void observations_forget_problem(struct process *process, struct incident_entry *entry);

/* For a call that succeeded while `process->watching` is not 0. `solved` is its function_solves(). */
void observe_success(struct process *process, const struct event *event, uint64_t solved);

/* The job has made or reset a context, so later failures are no longer those of a dead one. */
void observe_new_context(struct process *process);

#endif
