#include "shim/frameworks/torch_refusal.h"

#include <string.h>

#include "record/log/facts.h"
#include "shim/failure/failure.h"
#include "shim/host/guard.h"
#include "shim/recorder/ring.h"

extern const struct handler reserve_handler;

/* Stands for the allocator where it refuses by itself, as it does at the limit that the job has set. */
static const struct function allocator_function = {
    .name = POOL_FUNCTION, .signature = "length", .class = CLASS_ALLOCATE, .variant = MEMORY_DEVICE};

static void describe_allocator(struct site *site)
{
    *site = (struct site){.handler = &reserve_handler, .function = &allocator_function};
    memset(site->slots, FRAME_ZERO, sizeof site->slots);
    site->slots[ROLE_LENGTH] = 0;
    text_copy(site->soname, sizeof site->soname, POOL_LIBRARY);
}

/* The incident is saved anew, since only now has the allocator given back all that it can. */
static void save(const struct torch_refusal *refusal, uint64_t request_began)
{
    char buffer[256];
    struct text facts = TEXT_OVER(buffer);
    fact_add(&facts, FACT_POOL_REQUESTED, refusal->requested);
    fact_add(&facts, FACT_POOL_SINCE, (int64_t)request_began);

    struct site allocator;
    struct refused_allocation refused = this_thread.slot->refused;
    if (refused.record.tick <= request_began || refused.record.thread != this_thread.id) {
        describe_allocator(&allocator);
        refused = (struct refused_allocation){
            .site = &allocator,
            .record = {.tick = tick_now(),
                       .operands = {[OPERAND_B] = (uint64_t)refusal->requested},
                       .thread = this_thread.id,
                       .status = CODE_OUT_OF_MEMORY},
        };
    }
    refused.record.device = (int16_t)refusal->device;

    uint64_t slots[FRAME_RETURN_ADDRESS + 1 - FRAME_ZERO] = {0}, *frame = slots - FRAME_ZERO;
    frame[refused.site->slots[ROLE_LENGTH]] = refused.record.operands[OPERAND_B];
    frame[FRAME_RETURN_ADDRESS] = refusal->caller;
    const struct event event = {.site = refused.site, .frame = frame, .status = refused.record.status};
    failure_of_pool(&event, &refused.record, (uint64_t)refusal->requested, facts.data);
}

void torch_note_refusal(struct torch_pool **place, const struct torch_refusal *refusal)
{
    struct torch_pool *pool = __atomic_load_n(place, __ATOMIC_ACQUIRE) ?: torch_pool_create(place);
    if (!pool || this_thread.busy)
        return;
    uint64_t request_began = pool->last_tick;
    torch_pool_set_totals(pool, 0, refusal->allocated, refusal->reserved);

    struct guard guard;
    guard_begin(&guard);
    this_thread.outer_frame = (uintptr_t)__builtin_frame_address(0);
    this_thread.inner_count = 0;
    thread_set_busy(BUSY_OWN_WORK);
    if (ring_is_attached() || ring_attach())
        save(refusal, request_began);
    thread_set_busy(NOT_BUSY);
    guard_end(&guard);
    torch_pool_next_tick(pool);
}
