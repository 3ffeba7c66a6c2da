/* The job's own logic: fork, stream capture and handles. */
#include <string.h>

#include "verdict/rules/rules.h"

/* A child, such as a data loader's worker, uses the GPU after its parent did. Descriptors need no GPU, so
 * their failures have other causes. */
bool rule_used_after_fork(const struct triage *triage)
{
    if (!(triage->log->header.identity.flags & PROCESS_FORKED) || triage->class == CLASS_DESCRIBE)
        return false;
    BECAUSE(
        triage, "forked",
        "this process was forked from one that had already started CUDA, and CUDA does not survive a fork");
    return conclude(triage, CAUSE_USED_AFTER_FORK, BLAME_CULPRIT,
                    has_code(triage, CODE_NOT_INITIALIZED) ? CONFIRMED : LIKELY);
}

static bool is_capture_error(struct status status)
{
    return status.cuda_code >= CODE_CAPTURE_FIRST && status.cuda_code <= CODE_CAPTURE_LAST;
}

/* While a CUDA graph is being captured, the job synchronises, allocates, uses the default stream, or makes a
 * library's handle. */
bool rule_capture_violation(const struct triage *triage)
{
    enum { CODE_CAPTURE_INVALIDATED = 901 };
    const char *where;
    int code = find_code(triage, is_capture_error, &where);
    if (code != CODE_NONE) {
        BECAUSE(triage, "capture-status", "%s gave %s (%d)", where, status_of_driver(code).name, code);
        bool ruined_earlier = code == CODE_CAPTURE_INVALIDATED;
        if (ruined_earlier)
            BECAUSE(triage, "capture-ruined", "an earlier call had already ruined the capture");
        return conclude(triage, CAUSE_CAPTURE_VIOLATION, ruined_earlier ? BLAME_VICTIM : BLAME_CULPRIT,
                        CONFIRMED);
    }
    if (fact_value(triage->facts, FACT_CAPTURE_BARS_STREAM) == 1 && queues_work(triage->call) &&
        !is_refusal(triage)) {
        BECAUSE(
            triage, "default-stream-in-capture",
            "the call used the default stream, which the driver forbids while another stream's capture is open");
        return conclude(triage, CAUSE_CAPTURE_VIOLATION, BLAME_CULPRIT, LIKELY);
    }
    if (fact_value(triage->facts, FACT_CAPTURES) <= 0 || triage->class != CLASS_CREATE)
        return false;
    BECAUSE(triage, "created-in-capture",
            "a stream capture was under way, and making a handle allocates memory, which a capture forbids");
    return conclude(triage, CAUSE_CAPTURE_VIOLATION, BLAME_CULPRIT, LIKELY);
}

static bool creation_has_failed(const struct triage *triage)
{
    for (size_t i = 0; i < triage->log->journal_count; i++) {
        const struct logged_call *error = &triage->log->journal[i];
        enum library_kind library = error->shape->library.kind;
        /* cuBLASLt accepts a handle of cuBLAS. */
        bool would_serve = library == triage->library || (library == LIBRARY_CUBLAS && is_lt_call(triage));
        if (call_class(error) == CLASS_CREATE && would_serve)
            return true;
    }
    return fact_value(triage->facts, FACT_FAILED_CREATION) > 0;
}

static bool is_unknown_object(struct status status)
{
    return status.cuda_code == CODE_INVALID_HANDLE || status.cuda_code == CODE_CONTEXT_IS_DESTROYED;
}

static bool blame_library_handle(const struct triage *triage)
{
    const char *library = library_title(triage->library);
    if (fact_is(triage->facts, FACT_HANDLE, "destroyed")) {
        BECAUSE(triage, "handle-state", "the %s handle had been destroyed", library);
        return conclude(triage, CAUSE_BAD_HANDLE, BLAME_CULPRIT, CONFIRMED);
    }
    if (!fact_is(triage->facts, FACT_HANDLE, "null"))
        return false;
    BECAUSE(triage, "handle-state", "the %s handle is null", library);
    if (!creation_has_failed(triage))
        return conclude(triage, CAUSE_BAD_HANDLE, BLAME_CULPRIT, CONFIRMED);
    /* The cause is that failure's, whose incident is not at hand. */
    BECAUSE(triage, "handle-never-made", "an earlier attempt to make one had failed");
    return conclude(triage, CAUSE_UNKNOWN, BLAME_VICTIM, POSSIBLE);
}

static bool blame_driver_object(const struct triage *triage)
{
    const char *where;
    int code = find_code(triage, is_unknown_object, &where);
    if (code == CODE_NONE)
        return false;
    BECAUSE(
        triage, "handle-status",
        "CUDA does not know the %s that the call relies on: it was destroyed, never made, or is another GPU's",
        code == CODE_INVALID_HANDLE ? "stream, event or kernel" : "context");
    return conclude(triage, CAUSE_BAD_HANDLE, BLAME_CULPRIT, LIKELY);
}

static bool blame_missing_context(const struct triage *triage)
{
    if (triage->status.cuda_code != CODE_INVALID_CONTEXT)
        return false;
    BECAUSE(triage, "no-context", "the calling thread has no current context, or one that was destroyed");
    triage->verdict->headline = "the thread that made this call has no GPU context";
    return conclude(triage, CAUSE_BAD_HANDLE, BLAME_CULPRIT, LIKELY);
}

/* The call relies on a handle, stream, event or context that is null or was destroyed. */
bool rule_bad_handle(const struct triage *triage)
{
    return blame_library_handle(triage) || blame_driver_object(triage) || blame_missing_context(triage);
}

static bool blame_unknown_object(const struct triage *triage)
{
    enum meaning meaning = triage->status.meaning;
    if (meaning != MEANING_BAD_VALUE && meaning != MEANING_NOT_INITIALIZED)
        return false;
    bool is_handle = fact_is(triage->facts, FACT_HANDLE, "unknown");
    bool is_descriptor = strcmp(triage->model->unmodelled, "unknown-descriptor") == 0;
    if (!is_handle && !is_descriptor)
        return false;
    BECAUSE(triage, "object-unknown", "%s is none that the job was seen to make, or it was destroyed since",
            is_handle ? "the handle" : "a descriptor");
    return conclude(triage, CAUSE_BAD_HANDLE, BLAME_CULPRIT, POSSIBLE);
}

static bool blame_handle_of_other_device(const struct triage *triage)
{
    int64_t made_on = fact_value(triage->facts, FACT_HANDLE_DEVICE);
    int64_t used_on = fact_value(triage->facts, FACT_DEVICE);
    if (made_on < 0 || used_on < 0 || made_on == used_on || is_refusal(triage))
        return false;
    BECAUSE(triage, "handle-device", "the handle was made on GPU %" PRId64 ", and used on GPU %" PRId64,
            made_on, used_on);
    return conclude(triage, CAUSE_WRONG_DEVICE, BLAME_CULPRIT, POSSIBLE);
}

/* The call has a handle or descriptor that we never saw being made, or a handle of another GPU. That is only
 * a hint: it may have been made by a route that we do not watch. */
bool rule_unknown_object(const struct triage *triage)
{
    return blame_unknown_object(triage) || blame_handle_of_other_device(triage);
}
