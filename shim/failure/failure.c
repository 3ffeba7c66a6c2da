#include "shim/failure/failure.h"

#include <stdlib.h>

#include "record/clock.h"
#include "record/log/folders.h"
#include "shim/bind/libraries.h"
#include "shim/evidence/cudnn_error.h"
#include "shim/evidence/host_stack.h"
#include "shim/evidence/inquiry.h"
#include "shim/evidence/nccl.h"
#include "shim/evidence/stderr_range.h"
#include "shim/failure/helper.h"
#include "shim/failure/incidents.h"
#include "shim/failure/left_over.h"
#include "shim/failure/routine.h"
#include "shim/failure/save.h"
#include "shim/frameworks/python_entry.h"
#include "shim/hooks/capture.h"
#include "shim/hooks/context.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/modes/marks.h"
#include "shim/recorder/folder.h"
#include "shim/recorder/journal.h"
#include "shim/recorder/shapes.h"
#include "shim/recorder/snapshot.h"

void failure_note_inner(const struct site *site, int32_t value)
{
    struct status status = status_decode(site->library_id, value);
    left_over_note(site, value);
    if (function_loudness(site->function, status) == LOUDNESS_NONE)
        return;
    if (site->library_id.kind == LIBRARY_DRIVER && status.meaning == MEANING_NO_START)
        cuda_start_status = value;
    /* The count goes back by a whole turn, so that it cannot overflow. */
    if (this_thread.inner_count == 2 * INNER_FAILURES)
        this_thread.inner_count = INNER_FAILURES;
    this_thread.inner[this_thread.inner_count++ % INNER_FAILURES] = (struct inner_failure){site, value};
}

static bool any_inner_failure_is_sticky(void)
{
    for (unsigned i = 0; i < this_thread.inner_count && i < INNER_FAILURES; i++) {
        const struct inner_failure *inner = &this_thread.inner[i];
        if (status_decode(inner->site->library_id, inner->status).meaning == MEANING_STICKY)
            return true;
    }
    return false;
}

struct caller {
    uintptr_t address;
    bool is_vendor;
};

static void identify_caller(const struct objects *objects, void *context)
{
    struct caller *caller = context;
    const struct object *object = objects_find_address(objects, caller->address);
    caller->is_vendor = object && library_identify(object->soname).kind != LIBRARY_NONE;
}

/* The driver is also called from inside vendor functions that we do not hook, which expect some failures. */
static bool is_vendors_own_business(const struct failure *failure)
{
    const struct function *function = failure->event->site->function;
    if (function->library != LIBRARY_DRIVER || failure->sticky || function->class == CLASS_START ||
        function->class == CLASS_LOOKUP)
        return false;
    struct caller caller = {.address = failure->event->frame[FRAME_RETURN_ADDRESS]};
    objects_visit(identify_caller, &caller);
    return caller.is_vendor;
}

static void print_one_line(const struct failure *failure, const char *folder, const char *why)
{
    struct text line = TEXT_OVER(this_thread.slot->line);
    const char *name = failure->event->site->function->name;
    if (!function_find(name))
        text_printf(&line, "cutriage: %s could not be loaded; %s", failure->event->site->soname, why);
    else if (failure->is_unbound)
        text_printf(&line, "cutriage: %s is needed, but no loaded library has it; %s", name, why);
    else if (failure->findings)
        text_printf(&line, "cutriage: %s succeeded, but its numbers failed the check; %s", name, why);
    else
        text_printf(&line, "cutriage: %s failed with %s (%d); %s", name, failure->status.name,
                    failure->sync_status ? failure->sync_status : failure->event->status, why);
    if (*folder)
        text_add_shell_word(&line, folder, false);
    text_add(&line, "\n");
    print_to_job(line.data, line.length, failure->deadline);
}

void failure_tell_unrecorded(const struct event *event)
{
    static bool told;
    struct status status = status_decode(event->site->library_id, event->status);
    if (function_loudness(event->site->function, status) < LOUDNESS_QUIET ||
        __atomic_exchange_n(&told, true, __ATOMIC_RELAXED))
        return;
    char buffer[256];
    struct text line = TEXT_OVER(buffer);
    struct guard guard;
    guard_begin(&guard);
    text_printf(&line,
                "cutriage: %s failed with %s (%d); there is no memory to record this or later failures\n",
                event->site->function->name, status.name, event->status);
    print_to_job(line.data, line.length, clock_now() + settings.timeout);
    guard_end(&guard);
}

/* Asks the driver, and for a loud failure has the helper judge it. False if no verdict was given. */
static bool investigate(struct process *process, struct failure *failure, struct saved *saved)
{
    bool may_query =
        !settings.record_only && !process->exiting && !(process->file->identity.flags & PROCESS_FORKED);
    struct inquiry *inquiry = NULL;
    if (may_query && !failure->is_unbound && capture_hold_off(process, failure->deadline) == 0)
        inquiry = inquiry_start(process, failure->event, failure->call, saved->addresses);
    if (inquiry) {
        inquiry_quote_log(inquiry, failure->event->site->function, failure->record.tick,
                          failure->status.cuda_code);
        int64_t budget = time_left(failure->deadline);
        enum meaning health =
            inquiry_gather(inquiry, saved->folder, failure->loud, clock_now() + budget * 2 / 5);
        /* The fault came while we waited, so the saved marks are from before it. */
        if (health == MEANING_STICKY && !failure->sticky && marks_collect(process))
            snapshot_write(process, saved->folder, SNAPSHOT_RINGS);
        if (health == MEANING_STICKY)
            failure->sticky = true;
        else if (health == MEANING_SUCCESS)
            failure->sticky = false;
    }
    if (failure->sticky) {
        incidents_mark_sticky(process, saved->number);
        stderr_range_save(saved->folder);
    }

    bool judged = (failure->loud || failure->sticky) && !settings.record_only &&
                  helper_run(process, "incident", saved->folder, inquiry, failure->deadline);
    if (inquiry)
        inquiry_end(inquiry);
    capture_allow(process);
    return judged;
}

static bool save_somewhere(struct process *process, const struct failure *failure, struct saved *saved,
                           bool has_turn)
{
    bool is_saved = folder_is_private(process->folder) && save_incident(process, failure, saved);
    for (enum place place = 0; place < PLACE_COUNT && !is_saved && has_turn; place++)
        is_saved = folder_relocate(process, place) && save_incident(process, failure, saved);
    if (is_saved && failure->event->frame[FRAME_RETURN_ADDRESS])
        host_stack_save(failure->event, saved->folder);
    if (is_saved && !failure->is_unbound) {
        cudnn_error_save(failure->event, saved->folder);
        nccl_error_save(failure->event, saved->folder);
    }
    /* The helper reads the table of incidents from the folder. */
    if (is_saved && has_turn && process->relocations)
        folder_sync(process, false);
    return is_saved;
}

static void open_incident(struct process *process, struct failure *failure, bool may_investigate)
{
    struct saved *saved = calloc(1, sizeof *saved);
    if (!saved) {
        failure_tell_unrecorded(failure->event);
        return;
    }
    enum admission admission = incidents_admit(process, failure, &saved->number);
    left_over_remember(process, failure, saved->number);
    if (admission == ADMITTED) {
        bool is_saved = save_somewhere(process, failure, saved, may_investigate);
        bool judged = is_saved && may_investigate && investigate(process, failure, saved);
        if (failure->sticky && !(is_saved && may_investigate))
            incidents_mark_sticky(process, saved->number);
        if (failure->loud && !judged)
            print_one_line(failure, saved->folder,
                           is_saved ? "for the cause, run: cutriage report "
                                    : "the log folder cannot be written to");
        /* Copying every ring to a file server is too slow for routine failures. Exit copies those. */
        if (may_investigate && (failure->loud || failure->sticky))
            folder_sync(process, false);
    } else if (admission == FIRST_REFUSED) {
        print_one_line(failure, process->folder,
                       "too many different failures, so most of the rest are only listed in the log: ");
    }
    free(saved);
}

bool failure_take_turn(struct process *process, int64_t deadline)
{
    this_thread.has_incident_lock = lock_take_by(&process->incident_lock, deadline);
    return this_thread.has_incident_lock;
}

void failure_end_turn(struct process *process)
{
    this_thread.has_incident_lock = false;
    lock_release(&process->incident_lock);
}

void failure_abandon(void)
{
    if (!this_thread.has_incident_lock || !ring_is_attached())
        return;
    this_thread.process->verification = NULL;
    capture_allow(this_thread.process);
    failure_end_turn(this_thread.process);
}

/* A repeat waits too. Its thread might otherwise end the process before the verdict is printed. */
static void open_in_turn(struct process *process, struct failure *failure)
{
    bool has_turn = failure_take_turn(process, failure->deadline);
    marks_collect(process);
    open_incident(process, failure, has_turn);
    if (has_turn)
        failure_end_turn(process);
}

static void note_refused_allocation(const struct failure *failure)
{
    const struct site *site = failure->event->site;
    bool is_of_gpu_memory = site->function->variant != MEMORY_PINNED && !site_has(site, ROLE_ROWS);
    if (site->function->class == CLASS_ALLOCATE && is_of_gpu_memory && !failure->loud &&
        failure->status.meaning == MEANING_NO_MEMORY)
        this_thread.slot->refused = (struct refused_allocation){site, failure->record};
}

static void handle(const struct event *event, struct record *record, struct failure *failure,
                   enum loudness loudness)
{
    struct process *process = this_thread.process;
    struct slot *slot = this_thread.slot;
    shape_describe(event);
    routine_classify(process, failure);
    if (!record) {
        uint64_t key = hash_string(0, slot->line);
        uint32_t shape = shape_find(process, key);
        python_note_call();
        record = ring_append(event, shape != SHAPE_NOT_FOUND ? shape : shape_add(event, key));
        record->status = event->status;
    }
    shape_count_failure(record->shape);
    ring_anchor(this_thread.file);
    failure->record = *record;
    failure->seq = process_calls(process);
    note_refused_allocation(failure);
    bool internal = is_vendors_own_business(failure);
    uint32_t journal_flags = internal ? JOURNAL_INNER : 0;
    if (failure->is_probe)
        journal_flags |= JOURNAL_PROBE;
    journal_add(process, record, slot->line, failure->seq, journal_flags);
    failure->is_of_unseen_origin = left_over_has_unseen_origin(failure);
    if (left_over_find(failure) || failure->is_of_unseen_origin)
        failure->loud = true;
    else if (internal || loudness == LOUDNESS_JOURNAL)
        return;
    open_in_turn(process, failure);
}

/* What every kind of failure starts from. Its time budget begins here. */
static struct failure failure_at(const struct event *event)
{
    return (struct failure){
        .event = event,
        .call = &this_thread.slot->call,
        .line = this_thread.slot->line,
        .status = status_decode(event->site->library_id, event->status),
        .seq = process_calls(this_thread.process),
        .deadline = clock_now() + settings.timeout,
    };
}

/* For a failure that has no call in the ring. */
static struct record record_of_this_moment(void)
{
    return (struct record){.tick = tick_now(), .thread = this_thread.id, .device = this_thread.device};
}

void failure_handle(const struct event *event, struct record *record)
{
    struct status status = status_decode(event->site->library_id, event->status);
    enum loudness loudness = function_loudness(event->site->function, status);
    left_over_note(event->site, event->status);
    if (loudness == LOUDNESS_NONE)
        return;
    struct guard guard;
    guard_begin(&guard);
    if (event->site->library_id.kind == LIBRARY_DRIVER && status.meaning == MEANING_NO_START)
        cuda_start_status = event->status;
    bool sticky = status.meaning == MEANING_STICKY || any_inner_failure_is_sticky();
    /* Destructors outlive the runtime, and only its own calls say so with a status of their own. */
    if (this_thread.process->exiting && loudness == LOUDNESS_LOUD &&
        !function_queues_work(event->site->function))
        loudness = LOUDNESS_QUIET;
    struct failure failure = failure_at(event);
    failure.sticky = sticky;
    failure.loud = loudness == LOUDNESS_LOUD || sticky;
    handle(event, record, &failure, loudness);
    guard_end(&guard);
}

void failure_of_numbers(const struct event *event, const struct record *record, const char *findings,
                        uint64_t key)
{
    ring_anchor(this_thread.file);
    struct failure failure = failure_at(event);
    failure.record = *record;
    failure.loud = true;
    failure.findings = findings;
    failure.key = key;
    open_incident(this_thread.process, &failure, true);
}

void failure_of_binding(const struct event *event, const char *findings, uint64_t key)
{
    shape_describe(event);
    ring_anchor(this_thread.file);
    struct failure failure = failure_at(event);
    failure.record = record_of_this_moment();
    failure.record.status = event->status;
    failure.loud = true;
    failure.findings = findings;
    failure.key = key;
    failure.is_unbound = true;
    open_in_turn(this_thread.process, &failure);
}

void failure_handle_fault(const struct event *event, const struct record *record, int code)
{
    struct guard guard;
    guard_begin(&guard);
    shape_describe(event);
    ring_anchor(this_thread.file);
    struct failure failure = failure_at(event);
    failure.status = status_of_driver(code);
    failure.record = *record;
    failure.sync_status = code;
    failure.sticky = true;
    failure.loud = true;
    open_in_turn(this_thread.process, &failure);
    guard_end(&guard);
}

void failure_of_search(const struct event *event)
{
    struct guard guard;
    guard_begin(&guard);
    shape_describe(event);
    struct failure failure = failure_at(event);
    failure.record = record_of_this_moment();
    failure.record.stream = event->stream;
    failure.found_nothing = true;
    if (failure.call->kind != CALL_OTHER)
        open_in_turn(this_thread.process, &failure);
    guard_end(&guard);
}

void failure_of_pool(const struct event *event, const struct record *attempt, uint64_t request,
                     const char *facts)
{
    shape_describe(event);
    ring_anchor(this_thread.file);
    struct failure failure = failure_at(event);
    failure.status = status_of_driver(CODE_OUT_OF_MEMORY);
    failure.record = *attempt;
    failure.pool_facts = facts;
    failure.pool_request = request;
    /* PyTorch has cleared the attempt's error. */
    struct last_error last_error = this_thread.last_error;
    open_in_turn(this_thread.process, &failure);
    this_thread.last_error = last_error;
}
