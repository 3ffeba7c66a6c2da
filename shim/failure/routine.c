#include "shim/failure/routine.h"

/* An autotuner tries each of cuBLAS's algorithms, and expects most to refuse. */
static bool is_algorithm_trial(const struct failure *failure)
{
    return failure->status.meaning == MEANING_NOT_SUPPORTED && gemm_forces_algorithm(failure->call);
}

/* Allocators ask for memory that can be shared in several ways, and on any refusal ask for less. */
static bool asks_for_a_kind_of_memory(const struct failure *failure)
{
    const struct function *function = failure->event->site->function;
    enum meaning meaning = failure->status.meaning;
    if (function->class != CLASS_ALLOCATE || meaning == MEANING_NO_MEMORY || meaning == MEANING_NO_START)
        return false;
    return !failure->loud || function == &functions[FUNCTION_cuMemCreate];
}

/* cuDNN's frontend asks every engine for attributes that most do not have. */
static bool asks_for_an_attribute(const struct failure *failure)
{
    return failure->event->site->function == &functions[FUNCTION_cudnnBackendGetAttribute] &&
           failure->status.meaning == MEANING_NOT_SUPPORTED && failure->call->kind == CALL_OTHER;
}

/* A static runtime calls the driver first, and binds a context to the thread only if it is told to. After a
 * fork there is none to be had. */
static bool finds_no_context(const struct process *process, const struct failure *failure)
{
    int code = failure->status.cuda_code;
    if (failure->event->site->function->library != LIBRARY_DRIVER ||
        process->file->identity.flags & PROCESS_FORKED)
        return false;
    return code == CODE_NOT_INITIALIZED || code == CODE_INVALID_CONTEXT || code == CODE_CONTEXT_IS_DESTROYED;
}

/* We do not know which of these are routine on a GPU, so each counts only if the job ends on it. */
static bool has_only_a_status(const struct failure *failure)
{
    return failure->event->site->function->class == CLASS_STATUS_ONLY &&
           failure->status.meaning != MEANING_NO_START;
}

void routine_classify(const struct process *process, struct failure *failure)
{
    const struct function *function = failure->event->site->function;
    if (failure->sticky || function->class == CLASS_START || function->class == CLASS_LOOKUP)
        return;
    failure->lacks_context = finds_no_context(process, failure);
    if (failure->lacks_context)
        failure->is_probe = !function_queues_work(function);
    else
        failure->is_probe = asks_for_a_kind_of_memory(failure) || asks_for_an_attribute(failure) ||
                            has_only_a_status(failure);
    if (failure->is_probe || failure->lacks_context || is_algorithm_trial(failure))
        failure->loud = false;
}
