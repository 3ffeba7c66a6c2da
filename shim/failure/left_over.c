#include "shim/failure/left_over.h"

#include "record/log/facts.h"
#include "shim/failure/observations.h"

bool left_over_find(struct failure *failure)
{
    const struct site *site = failure->event->site;
    if (site->function->class != CLASS_OBSERVER || failure->sticky)
        return false;
    struct last_error last = this_thread.last_error;
    if (site->function == &functions[FUNCTION_cudaGetLastError])
        this_thread.last_error = (struct last_error){0};
    /* With no work in between, the job is checking the failed call itself, or clearing its error. */
    if (!last.site || last.status != failure->event->status || !last.work_followed)
        return false;
    failure->ignored = last;
    return true;
}

void left_over_note(const struct site *site, int32_t value)
{
    const struct function *function = site->function;
    /* These leave the last error as it is. */
    if (function->library != LIBRARY_CUDART || function->class == CLASS_OBSERVER ||
        function->class == CLASS_BOOKKEEPING || value == CODE_NOT_READY)
        return;
    this_thread.runtime_error = value;
}

bool left_over_has_unseen_origin(const struct failure *failure)
{
    /* Without a GPU, the check itself fails. */
    if (failure->event->site->function->class != CLASS_OBSERVER || failure->sticky ||
        failure->status.meaning == MEANING_NO_START || failure->status.meaning == MEANING_NOT_INITIALIZED ||
        this_thread.process->exiting)
        return false;
    return failure->event->status != this_thread.runtime_error;
}

void left_over_remember(struct process *process, const struct failure *failure, uint32_t incident)
{
    const struct site *site = failure->event->site;
    struct incident_entry *ignored = entry_find(process, failure->ignored.incident);
    if (ignored && incident)
        entry_set(ignored, INCIDENT_PICKED_UP);
    if (site->function->library == LIBRARY_CUDART && site->function->class != CLASS_OBSERVER)
        this_thread.last_error = (struct last_error){
            .site = site, .seq = failure->seq, .status = failure->event->status, .incident = incident};
}

void left_over_add_facts(struct text *facts, const struct failure *failure)
{
    const struct last_error *ignored = &failure->ignored;
    if (failure->is_of_unseen_origin)
        fact_add(facts, FACT_UNSEEN_ORIGIN, true);
    if (!ignored->site)
        return;
    fact_add_text(facts, FACT_IGNORED_FUNCTION, ignored->site->function->name);
    fact_add(facts, FACT_IGNORED_SEQ, (int64_t)ignored->seq);
    fact_add(facts, FACT_IGNORED_INCIDENT, ignored->incident);
}
