#include "shim/failure/save.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "record/clock.h"
#include "record/log/facts.h"
#include "shim/bind/libraries.h"
#include "shim/failure/left_over.h"
#include "shim/failure/observations.h"
#include "shim/frameworks/loaded.h"
#include "shim/frameworks/python.h"
#include "shim/hooks/context.h"
#include "shim/hooks/handle.h"
#include "shim/host/environment.h"
#include "shim/host/io.h"
#include "shim/recorder/snapshot.h"
#include "shim/thread.h"

static void add_call(struct text *facts, const struct failure *failure)
{
    const struct record *record = &failure->record;
    fact_add_text(facts, FACT_CALL, failure->line);
    if (failure->call->kind == CALL_LAUNCH)
        fact_add(facts, FACT_SHAPE, record->shape);
    fact_add(facts, FACT_STATUS, record->status);
    if (failure->sync_status)
        fact_add(facts, FACT_SYNC_STATUS, failure->sync_status);
    fact_add(facts, FACT_SEQ, (int64_t)failure->seq);
    fact_add(facts, FACT_TICK, (int64_t)record->tick);
    fact_add(facts, FACT_TIME, clock_read(CLOCK_REALTIME));
    fact_add(facts, FACT_THREAD, record->thread);
    fact_add(facts, FACT_DEVICE, record->device);
    fact_add(facts, FACT_STREAM, (int64_t)record->stream);
    fact_add(facts, FACT_QUIET, !failure->loud);
    uint32_t python = python_whole_stack();
    if (python)
        fact_add(facts, FACT_PYTHON_STACK, python);
    if (failure->found_nothing)
        fact_add(facts, FACT_FOUND_NOTHING, true);
    if (event_has(failure->event, ROLE_SETTING))
        fact_add(facts, FACT_SETTING, event_number(failure->event, ROLE_SETTING));
    if (event_has(failure->event, ROLE_LENGTH) && function_queues_work(failure->event->site->function))
        fact_add(facts, FACT_LENGTH, clamp_to_int64(event_word(failure->event, ROLE_LENGTH)));
}

static void add_inner_failures(struct text *facts, const struct function *outer)
{
    unsigned count = this_thread.inner_count;
    int added = 0;
    for (unsigned i = count > INNER_FAILURES ? count - INNER_FAILURES : 0; i < count; i++) {
        const struct inner_failure *inner = &this_thread.inner[i % INNER_FAILURES];
        /* A dispatcher or a stub passes the very same call on. */
        if (inner->site->function == outer)
            continue;
        fact_add_text_at(facts, FACT_INNER_FUNCTION, added, inner->site->function->name);
        fact_add_text_at(facts, FACT_INNER_LIBRARY, added, inner->site->soname);
        fact_add_at(facts, FACT_INNER_STATUS, added++, inner->status);
    }
}

static void add_handle(struct text *facts, const struct process *process, const struct event *event)
{
    if (!event_has(event, ROLE_HANDLE))
        return;
    fact_add_text(facts, FACT_HANDLE, handle_state(event_word(event, ROLE_HANDLE)));
    enum library_kind library = event->site->function->library;
    uint32_t failed_creation = process->failed_creations[library];
    /* A cuBLAS handle serves cuBLASLt too. */
    if (!failed_creation && library == LIBRARY_CUBLASLT)
        failed_creation = process->failed_creations[LIBRARY_CUBLAS];
    if (event->handle)
        fact_add(facts, FACT_HANDLE_DEVICE, event->handle->device);
    else if (failed_creation)
        fact_add(facts, FACT_FAILED_CREATION, failed_creation);
}

/* A job that ignores a failed load goes on with a module, and then a kernel, that do not exist. */
static void add_failed_load(struct text *facts, struct process *process, const struct failure *failure)
{
    const struct function *function = failure->event->site->function;
    if (library_of(function->library)->statuses != STATUSES_CUDA)
        return;
    uint32_t number = process->failed_creations[LIBRARY_DRIVER] ?: process->failed_creations[LIBRARY_CUDART];
    const struct incident_entry *load = entry_find(process, number);
    if (!load)
        return;
    bool launches_nothing =
        function->action == ACTION_LAUNCH_KERNEL && !event_word(failure->event, ROLE_OBJECT);
    bool asks_about_nothing = function->class == CLASS_STATUS_ONLY && !entry_has(load, INCIDENT_REDONE) &&
                              !load->later_kernels && failure->status.cuda_code == CODE_INVALID_HANDLE;
    if ((launches_nothing && !failure->sticky) || asks_about_nothing)
        fact_add(facts, FACT_FAILED_CREATION, number);
}

void operands_locate(const struct event *event, const struct call *call, uint64_t *addresses)
{
    for (enum operand operand = 0; operand < RECORD_OPERANDS; operand++) {
        if (event_has(event, (enum role)operand))
            addresses[operand] = event_word(event, (enum role)operand);
        else if (call->kind != CALL_OTHER)
            addresses[operand] = event->operands[operand];
    }
    event_locate(event, addresses);
}

/* An address is a fact only where the call passes one: a query about a convolution has no operands. */
static void add_operands(struct text *facts, const struct failure *failure, uint64_t *addresses)
{
    const struct event *event = failure->event;
    const struct function *function = event->site->function;
    operands_locate(event, failure->call, addresses);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        /* In an unmodelled call a 0 may mean only that we could not find the address. */
        bool is_used = function_queues_work(function) && !failure->call->unmodelled[0] &&
                       call_extent(failure->call, operand) != 0;
        is_used |= function_queues_work(function) && event_has(event, ROLE_LENGTH) && operand == OPERAND_A;
        if (is_used || addresses[operand])
            fact_add_at(facts, FACT_OPERAND_ADDRESS, operand, (int64_t)addresses[operand]);
    }
}

/* The monotonic clock stands still while the machine sleeps. The wall clock can also be set, so it only
 * says how much of the sleep was recent. */
static void add_sleep(struct text *facts, const struct process_identity *identity)
{
    int64_t slept = (clock_read(CLOCK_BOOTTIME) - clock_now()) / SECOND;
    int64_t gained = (clock_read(CLOCK_REALTIME) - identity->start_nanoseconds -
                      (clock_now() - identity->start.nanoseconds)) /
                     SECOND;
    if (slept <= 0)
        return;
    fact_add(facts, FACT_SUSPENDED, slept);
    if (gained > 0)
        fact_add(facts, FACT_SUSPENDED_MEANWHILE, gained < slept ? gained : slept);
}

static void add_process(struct text *facts, const struct process *process)
{
    fact_add(facts, FACT_CAPTURES, __atomic_load_n(&process->captures, __ATOMIC_RELAXED));
    fact_add(facts, FACT_DRIVER_LOADED, libraries_include(LIBRARY_DRIVER));
    if (cuda_start_status != CODE_NONE)
        fact_add(facts, FACT_START_STATUS, cuda_start_status);
    fact_add(facts, FACT_PEER_ACCESS, cuda_peer_access);
    add_sleep(facts, &process->file->identity);
    if (process->exiting)
        fact_add(facts, FACT_EXITING, true);
    char visible[SPEC_SIZE / 4];
    if (environment_read("CUDA_VISIBLE_DEVICES", visible, sizeof visible))
        fact_add_text(facts, FACT_VISIBLE_DEVICES, visible);
    frameworks_add_facts(facts);
}

bool save_incident(struct process *process, const struct failure *failure, struct saved *saved)
{
    if (!process->folder[0])
        return false;
    libraries_scan();
    libraries_ask_version(failure->event->site, false);
    libraries_publish(process->file, &process->libraries_seen);

    struct text facts = TEXT_OVER(saved->facts);
    text_add(&facts, FACTS_HEADER);
    add_call(&facts, failure);
    text_add(&facts, failure->findings ? failure->findings : "");
    text_add(&facts, failure->pool_facts ?: "");
    add_inner_failures(&facts, failure->event->site->function);
    left_over_add_facts(&facts, failure);
    add_handle(&facts, process, failure->event);
    add_failed_load(&facts, process, failure);
    add_operands(&facts, failure, saved->addresses);
    if (failure->event->site->handler->add_facts)
        failure->event->site->handler->add_facts(failure->event, &facts);
    add_process(&facts, process);

    struct text draft = TEXT_OVER(saved->draft), folder = TEXT_OVER(saved->folder);
    text_printf(&draft, "%s/.%u", process->folder, saved->number);
    incident_add_folder(&folder, process, saved->number);
    bool has_facts =
        mkdir(saved->draft, 0700) == 0 && file_append(saved->draft, FACTS_FILE, facts.data, facts.length);
    if (has_facts &&
        snapshot_write(process, saved->draft, failure->loud ? SNAPSHOT_RINGS : SNAPSHOT_TABLES) &&
        rename(saved->draft, saved->folder) == 0)
        return true;
    folder_remove(saved->draft);
    saved->folder[0] = '\0';
    return false;
}
