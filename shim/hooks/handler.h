/* A hooked call as its handler sees it. The hook table names a handler for each function. */
#ifndef SHIM_HOOKS_HANDLER_H
#define SHIM_HOOKS_HANDLER_H

#include "record/text.h"
#include "shim/bind/signature.h"
#include "shim/bind/site.h"

/* What the job has told a cuBLAS or cuDNN handle. */
struct handle {
    uint64_t stream;
    uint64_t key; /* of what follows, which is part of a GEMM's shape */
    uint64_t workspace, workspace_bytes;
    int32_t math;
    int32_t pointer_mode;
    int device;
};

struct event {
    const struct site *site;
    const uint64_t *frame;
    const struct handle *handle; /* null if the function takes none, or it is none that we saw made */
    uint64_t stream;
    uint64_t operands[RECORD_OPERANDS];
    int32_t status;
};

/* Every member may be null. */
struct handler {
    /* Runs before every logged call, and must not lock, allocate or block. Returns a hash of
     * whatever the shape depends on besides the KEY arguments, and may correct the stream and operands. */
    uint64_t (*identify)(struct event *event);
    /* For a family whose `identify` returns something that is quick to get but may change, so that several
     * values stand for one shape: a hash of the shape itself. It is asked when a value is new. */
    uint64_t (*lasting_key)(const struct event *event);
    /* Builds the call model, for a new shape or a failure. Without it the call is a CALL_OTHER. */
    void (*describe)(const struct event *event, struct call *call);
    /* Adds the operands that are neither arguments nor in the event. It must not lock or allocate. */
    void (*locate)(const struct event *event, uint64_t addresses[OPERAND_COUNT]);
    /* Runs after the call whatever its status, before a failure is handled. errno is restored. */
    void (*after)(const struct event *event);
    /* For a query that succeeded: whether its answer is that there is no way to do the computation. */
    bool (*finds_nothing)(const struct event *event);
    /* On a failure, adds what only this family knows. */
    void (*add_facts)(const struct event *event, struct text *facts);
    /* Whether `after` also runs for a call that a vendor library makes inside another. */
    bool when_nested;
};

/* A role that the function lacks reads as 0. */
static inline uint64_t event_word(const struct event *event, enum role role)
{
    return event->frame[event->site->slots[role]];
}

static inline void *event_pointer(const struct event *event, enum role role)
{
    return (void *)event_word(event, role);
}

/* A struct of more than 16 bytes that is passed by value, and begins at the role's slot. */
static inline const void *event_large_struct(const struct event *event, enum role role)
{
    return frame_large_struct(event->frame, event->site->slots[role]);
}

static inline __attribute__((always_inline)) int64_t event_number(const struct event *event, enum role role)
{
    uint64_t word = event_word(event, role);
    return role_is_narrow(event->site, role) ? (int32_t)word : (int64_t)word;
}

/* The int that comes `offset` arguments after the role's. */
static inline int32_t event_int_after(const struct event *event, enum role role, int offset)
{
    int slot = (int)event->site->slots[role];
    int argument = slot > FRAME_RETURN_ADDRESS ? slot - 1 : slot;
    return (int32_t)event->frame[frame_slot(argument + offset)];
}

static inline bool event_has(const struct event *event, enum role role)
{
    return site_has(event->site, role);
}

/* Fills in the operands that a record has no room for. Those that the call lacks are left as they are. */
static inline void event_locate(const struct event *event, uint64_t addresses[OPERAND_COUNT])
{
    for (enum operand operand = RECORD_OPERANDS; operand <= OPERAND_BETA; operand++)
        if (event_has(event, (enum role)operand))
            addresses[operand] = event_word(event, (enum role)operand);
    if (event->site->handler->locate)
        event->site->handler->locate(event, addresses);
}

/* What a successful call stored through its `out` argument. */
static inline uint64_t event_output(const struct event *event)
{
    const uint64_t *out = event_pointer(event, ROLE_OUT);
    return out && !event->status ? *out : 0;
}

/* The first reason stays, except that what we do not know outranks what we do not model. */
static inline void mark_unmodelled(struct call *call, const char *reason)
{
    bool outranks = text_starts_with(reason, "unknown") && !text_starts_with(call->unmodelled, "unknown");
    if (!call->unmodelled[0] || outranks)
        text_copy(call->unmodelled, sizeof call->unmodelled, reason);
}

#endif
