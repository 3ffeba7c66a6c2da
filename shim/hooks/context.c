#include "shim/hooks/context.h"

#include <unistd.h>

#include "shim/evidence/driver.h"
#include "shim/failure/observations.h"
#include "shim/hooks/capture.h"
#include "shim/hooks/handler.h"
#include "shim/hooks/shadow.h"
#include "shim/recorder/ledger.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

_Atomic pid_t cuda_started_by;
_Atomic int32_t cuda_start_status = CODE_NONE;
_Atomic bool cuda_peer_access;
_Atomic unsigned cuda_context_ends;

static const struct shadow_map streams = SHADOW_MAP(char, 8);
static const struct shadow_map created_contexts = SHADOW_MAP(char, 4);
static _Atomic int created_context_count;

bool stream_is_live(uint64_t stream)
{
    return shadow_find(&streams, stream) != NULL;
}

static void create_stream(const struct event *event)
{
    shadow_create(&streams, event_output(event));
}

static void destroy_stream(const struct event *event)
{
    shadow_forget(&streams, event_word(event, ROLE_OBJECT));
    if (!event->status)
        capture_abandon(event_word(event, ROLE_OBJECT));
}

void cuda_note_started(void)
{
    if (!cuda_started_by)
        cuda_started_by = getpid();
}

static void note_start(const struct event *event)
{
    cuda_start_status = event->status;
    if (!event->status)
        cuda_note_started();
}

static void select_device(const struct event *event)
{
    if (event->status)
        return;
    this_thread.device = (int16_t)event_word(event, ROLE_SETTING);
    this_thread.created_context = 0;
}

/* Only a job that has created contexts of its own is asked which one is current. */
static void change_context(const struct event *event)
{
    if (event->status)
        return;
    int device;
    if (driver_current_device(&device))
        this_thread.device = (int16_t)device;
    uint64_t current = created_context_count > 0 ? driver_current_context() : 0;
    this_thread.created_context = shadow_find(&created_contexts, current) ? current : 0;
}

static void start_afresh(void)
{
    struct process *process = process_current();
    if (process)
        observe_new_context(process);
}

static void create_context(const struct event *event)
{
    if (event->status)
        return;
    if (shadow_create(&created_contexts, event_output(event)))
        created_context_count++;
    change_context(event);
    start_afresh();
}

static void note_peer_access(const struct event *event)
{
    if (!event->status)
        cuda_peer_access = true;
}

/* Before the call, since another thread may start the context again as soon as it has ended. */
static uint64_t note_generation(struct event *event)
{
    (void)event;
    cuda_context_ends++;
    this_thread.releasing = ledger_generation();
    return 0;
}

/* For call_ended_all_work. */
static void note_all_work_ended(int device)
{
    struct record *record = thread_last_record();
    if (!record)
        return;
    record->device = (int16_t)device;
    record->operands[OPERAND_B] = true;
}

static void reset_device(const struct event *event)
{
    if (event->status)
        return;
    int device = event_has(event, ROLE_SETTING) ? (int)event_word(event, ROLE_SETTING) : this_thread.device;
    ledger_free_primary_context(device, this_thread.releasing);
    start_afresh();
}

/* Only the last release ends the context. The runtime holds a reference that we may not have seen it take, so
 * counting would not do. */
static void release_primary(const struct event *event)
{
    int device = (int)event_word(event, ROLE_SETTING);
    if (event->status || !driver_primary_context_is_inactive(device))
        return;
    ledger_free_primary_context(device, this_thread.releasing);
    if (!created_context_count)
        note_all_work_ended(device);
    start_afresh();
}

static void destroy_context(const struct event *event)
{
    uint64_t context = event_word(event, ROLE_OBJECT);
    if (event->status || !shadow_find(&created_contexts, context))
        return;
    bool was_current = context == this_thread.created_context;
    ledger_free_created_context(context, this_thread.releasing);
    shadow_forget(&created_contexts, context);
    bool was_last = --created_context_count == 0;
    if (was_current && was_last && driver_primary_context_is_inactive(this_thread.device))
        note_all_work_ended(this_thread.device);
    /* The context below it on the thread's stack is current again. */
    if (was_current)
        change_context(event);
}

const struct handler plain_handler = {0};
const struct handler driver_start_handler = {.after = note_start, .when_nested = true};
const struct handler stream_create_handler = {.after = create_stream};
const struct handler stream_destroy_handler = {.after = destroy_stream};
const struct handler device_select_handler = {.after = select_device};
const struct handler context_change_handler = {.after = change_context};
const struct handler peer_enable_handler = {.after = note_peer_access, .when_nested = true};
const struct handler device_reset_handler = {.identify = note_generation, .after = reset_device};
const struct handler primary_release_handler = {.identify = note_generation, .after = release_primary};
const struct handler context_create_handler = {.after = create_context};
const struct handler context_destroy_handler = {.identify = note_generation, .after = destroy_context};
