/* Allocations and frees. The variant is the kind of memory. In a record, the first operand is the address
 * and the second is the size. */
#include "shim/hooks/handler.h"
#include "shim/recorder/ledger.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

static uint64_t requested_bytes(const struct event *event)
{
    uint64_t length = event_word(event, ROLE_LENGTH), bytes;
    if (!event_has(event, ROLE_ROWS))
        return length;
    return __builtin_mul_overflow(length, event_word(event, ROLE_ROWS), &bytes) ? UINT64_MAX : bytes;
}

static uint64_t note_size(struct event *event)
{
    event->operands[OPERAND_B] = requested_bytes(event);
    return 0;
}

/* Sizes would fill the dictionary, so only a failure has one in its shape. */
static void describe(const struct event *event, struct call *call)
{
    call_init(call, CALL_OTHER);
    if (event->status)
        call->bytes = clamp_to_int64(requested_bytes(event));
}

/* Events can bring any stream into a capture, and they are not followed, so any capture counts. */
static enum memory_kind kind_of(const struct event *event)
{
    enum memory_kind kind = event->site->function->variant;
    const struct process *process = process_current();
    if (kind == MEMORY_POOL && process && __atomic_load_n(&process->captures, __ATOMIC_RELAXED) > 0)
        return MEMORY_GRAPH;
    return kind;
}

static void allocate(const struct event *event)
{
    uint64_t address = event_has(event, ROLE_OUT) ? event_output(event) : event_word(event, ROLE_A);
    if (event->status || !address)
        return;
    const uint64_t *pitch = event_pointer(event, ROLE_PITCH_OUT);
    uint64_t size = pitch ? *pitch * event_word(event, ROLE_ROWS) : requested_bytes(event);
    ledger_allocate(address, size, kind_of(event));
    struct record *record = thread_last_record();
    if (record)
        record->operands[OPERAND_A] = address;
}

/* Before the call, since another thread may be given the address as soon as it is free. */
static uint64_t note_release(struct event *event)
{
    this_thread.releasing = ledger_generation();
    return note_size(event);
}

static void release(const struct event *event)
{
    if (!event->status)
        ledger_free(event_word(event, ROLE_A), event_word(event, ROLE_LENGTH), this_thread.releasing);
}

const struct handler allocate_handler = {.identify = note_size, .describe = describe, .after = allocate};
const struct handler reserve_handler = {.identify = note_size, .describe = describe};
const struct handler release_handler = {.identify = note_release, .after = release};
