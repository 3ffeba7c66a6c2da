#include <inttypes.h>

#include "record/log/collectives.h"
#include "record/vendor/abi/nccl.h"

static const char *const kinds[COLLECTIVE_KIND_COUNT] = {
    [COLLECTIVE_NONE] = "unknown",
    [COLLECTIVE_ALL_REDUCE] = "all-reduce",
    [COLLECTIVE_BROADCAST] = "broadcast",
    [COLLECTIVE_REDUCE] = "reduce",
    [COLLECTIVE_ALL_GATHER] = "all-gather",
    [COLLECTIVE_REDUCE_SCATTER] = "reduce-scatter",
    [COLLECTIVE_ALL_TO_ALL] = "all-to-all",
    [COLLECTIVE_GATHER] = "gather",
    [COLLECTIVE_SCATTER] = "scatter",
    [COLLECTIVE_SPLIT] = "split",
    [COLLECTIVE_SEND] = "send",
    [COLLECTIVE_RECEIVE] = "receive",
};

static const struct {
    const char *name;
    size_t size;
} types[] = {
#define TYPE(number, constant, name, size) [number] = {name, size},
    NCCL_TYPES(TYPE)
#undef TYPE
};

static const char *const reductions[NCCL_REDUCTION_COUNT] = {
#define REDUCTION(number, constant, name) [number] = (name),
    NCCL_REDUCTIONS(REDUCTION)
#undef REDUCTION
};

const char *collective_kind_name(enum collective_kind kind)
{
    return (size_t)kind < COUNT_OF(kinds) ? kinds[kind] : "unknown";
}

const char *collective_type_name(int type)
{
    return (size_t)type < COUNT_OF(types) ? types[type].name : "unknown";
}

size_t collective_type_size(int type)
{
    return (size_t)type < COUNT_OF(types) ? types[type].size : 0;
}

const char *collective_reduction_name(int reduction)
{
    if (reduction == CUSTOM_REDUCTION)
        return "custom";
    return (size_t)reduction < COUNT_OF(reductions) ? reductions[reduction] : "unknown";
}

/* Enough of the id to tell a job's communicators apart. */
static void add_communicator(struct text *text, uint64_t id)
{
    if (id)
        text_printf(text, "communicator %08" PRIx64, id >> 32);
    else
        text_add(text, "an unknown communicator");
}

static void describe_collective(struct text *text, const struct collective_entry *entry)
{
    if (entry->number)
        text_printf(text, "#%" PRIu64 " ", entry->number);
    text_printf(text, "count=%" PRIu64 " type=%s", entry->count, collective_type_name(entry->type));
    if (entry->reduction != NO_REDUCTION)
        text_printf(text, " op=%s", collective_reduction_name(entry->reduction));
    if (entry->root != NO_RANK)
        text_printf(text, " %s=%d", is_transfer(entry->kind) ? "peer" : "root", entry->root);
    text_add(text, entry->flags & COLLECTIVE_CAPTURED ? " captured in " : " in ");
    add_communicator(text, entry->communicator);
}

void collective_describe(struct text *text, const struct logged_call *call)
{
    struct collective_entry collective;
    struct membership_entry membership;
    if (entries_read(call->entries, ENTRY_COLLECTIVE, &collective, sizeof collective)) {
        describe_collective(text, &collective);
        return;
    }
    if (!entries_read(call->entries, ENTRY_COMMUNICATOR, &membership, sizeof membership))
        return;
    if (membership.size)
        text_printf(text, "rank %d of %d in ", membership.rank, membership.size);
    add_communicator(text, membership.communicator);
}
