#include "verdict/probe.h"

#include <string.h>

/* cudaFree(0) is a common way to find out whether there is a GPU. */
static bool is_question(const struct function *function)
{
    return function->class == CLASS_START || function->class == CLASS_LOOKUP ||
           function->action == ACTION_FREE_DEVICE;
}

/* A static runtime starts the driver inside whichever call comes first, and only the stack names that. */
static bool is_demand(const char *frame)
{
    static const char *const questions[] = {"cudaDriverGetVersion", "cudaRuntimeGetVersion"};
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        if (strcmp(frame, questions[i]) == 0)
            return false;
    const struct function *function = function_find(frame);
    if (function)
        return !is_question(function) && function->class != CLASS_OBSERVER;
    /* PyTorch counts the GPUs in this way when it is about to use one. */
    return strstr(frame, "device_count_ensure_non_zero") != NULL;
}

static bool has_demand_on_stack(const struct facts *facts)
{
    for (int i = 0; fact_text_at(facts, FACT_FRAME_MODULE, i); i++) {
        const char *frame = fact_text_at(facts, FACT_FRAME_FUNCTION, i);
        if (frame && is_demand(frame))
            return true;
    }
    return false;
}

static bool later_work_failed(const struct incident *incident)
{
    for (size_t i = 0; i < incident->process.incident_count; i++) {
        const struct incident_entry *other = &incident->process.incidents[i];
        bool is_work = !(other->flags & INCIDENT_QUIET) || other->flags & INCIDENT_ALLOCATES;
        if (other->number > incident->state.number && is_work)
            return true;
    }
    return false;
}

static bool only_asks_for_gpu(const struct incident *incident)
{
    const struct shape *shape = incident->call.shape;
    if (fact_text(&incident->facts, FACT_SOUGHT))
        return shape->library.kind == LIBRARY_DRIVER;
    if (!(incident->state.flags & INCIDENT_QUIET) || !shape->function || !is_question(shape->function))
        return false;
    /* A free that fails while the process exits is quiet too. */
    bool is_free = shape->function->action == ACTION_FREE_DEVICE;
    if (is_free && call_status(&incident->call).meaning != MEANING_NO_START)
        return false;
    return !has_demand_on_stack(&incident->facts) && !later_work_failed(incident);
}

enum probe probe_of(const struct incident *incident)
{
    if (incident->state.flags & INCIDENT_OTHER_ALGORITHM_WORKED)
        return PROBE_OF_ALGORITHM;
    return only_asks_for_gpu(incident) ? PROBE_FOR_GPU : PROBE_NONE;
}

const char *probe_headline(enum probe probe)
{
    if (probe == PROBE_FOR_GPU)
        return "the job asked for a GPU and found none; that matters only if it needs one";
    return "an algorithm was refused after another had worked; that matters only if the job needs it";
}
