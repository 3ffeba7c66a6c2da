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
