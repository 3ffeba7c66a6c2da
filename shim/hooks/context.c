#include "shim/hooks/context.h"

#include <unistd.h>

#include "shim/evidence/driver.h"
#include "shim/failure/observations.h"
#include "shim/hooks/handler.h"
#include "shim/hooks/shadow.h"
#include "shim/recorder/ledger.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

_Atomic pid_t cuda_started_by;
_Atomic int32_t cuda_start_status = CODE_NONE;
_Atomic bool cuda_peer_access;

static const struct shadow_map streams = SHADOW_MAP(char, 8);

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
    if (!event->status)
        this_thread.device = (int16_t)event_word(event, ROLE_SETTING);
}

static void change_context(const struct event *event)
{
    int device;
    if (!event->status && driver_current_device(&device))
        this_thread.device = (int16_t)device;
    struct process *process = process_current();
    bool made_one = !event->status && event->site->function->class == CLASS_CONTEXT;
    if (process && made_one)
        observe_new_context(process);
}

static void note_peer_access(const struct event *event)
{
    if (!event->status)
        cuda_peer_access = true;
}

static void reset_device(const struct event *event)
{
    if (event->status)
        return;
    ledger_free_device(event_has(event, ROLE_SETTING) ? (int)event_word(event, ROLE_SETTING)
                                                      : this_thread.device);
    struct process *process = process_current();
    if (process)
        observe_new_context(process);
}

const struct handler plain_handler = {0};
const struct handler driver_start_handler = {.after = note_start, .when_nested = true};
const struct handler stream_create_handler = {.after = create_stream};
const struct handler stream_destroy_handler = {.after = destroy_stream};
const struct handler device_select_handler = {.after = select_device};
const struct handler context_change_handler = {.after = change_context};
const struct handler peer_enable_handler = {.after = note_peer_access, .when_nested = true};
const struct handler device_reset_handler = {.after = reset_device};
