#include "verdict/analysis/memory.h"

#include <sys/param.h>

static int64_t known_size(const struct facts *facts, enum fact fact)
{
    return MAX(fact_value(facts, fact), -1);
}

/* NVML is asked late if the job ended before a helper could run. */
static bool nvml_was_late(const struct facts *facts)
{
    return fact_value(facts, FACT_NVML_LATE) == 1;
}

static int64_t free_memory(const struct facts *facts)
{
    int64_t by_driver = known_size(facts, FACT_FREE_MEMORY);
    if (by_driver >= 0)
        return by_driver;
    /* A late look counts as free whatever the job has given back since. */
    bool may_have_held_memory = fact_value(facts, FACT_CONTEXT) != 0;
    if (nvml_was_late(facts) && may_have_held_memory)
        return -1;
    return known_size(facts, FACT_NVML_FREE);
}

static int64_t total_memory(const struct facts *facts)
{
    int64_t by_driver = known_size(facts, FACT_TOTAL_MEMORY);
    return by_driver >= 0 ? by_driver : known_size(facts, FACT_NVML_TOTAL);
}

bool ledger_is_live_on(const struct ledger_entry *block, int device)
{
    bool takes_gpu_memory =
        block->kind != MEMORY_PINNED && block->kind != MEMORY_REGISTERED && block->kind != MEMORY_MANAGED;
    return takes_gpu_memory && !block->freed_seq && block->device == device;
}

int64_t ledger_total_on(const struct log *log, int device)
{
    int64_t sum = 0;
    for (size_t i = 0; i < log->ledger_count; i++)
        if (ledger_is_live_on(&log->ledger[i], device))
            sum = saturated_sum(sum, clamp_to_int64(log->ledger[i].size));
    return sum;
}

/* NVML's list of the processes on the GPU. */
struct holders {
    int64_t count;
    int64_t under_our_pid; /* -1 if it is not on the list */
    int64_t under_other_pids;
};

/* False unless there is a list, with a size for each process. It may be empty. */
static bool read_holders(const struct triage *triage, struct holders *holders)
{
    *holders = (struct holders){.count = fact_value(triage->facts, FACT_HOLDERS), .under_our_pid = -1};
    for (int i = 0; i < holders->count; i++) {
        int64_t bytes = fact_at(triage->facts, FACT_HOLDER_BYTES, i);
        if (bytes <= 0)
            return false;
        if (fact_at(triage->facts, FACT_HOLDER_PID, i) == triage->log->header.identity.pid)
            holders->under_our_pid = bytes;
        else
            holders->under_other_pids = saturated_sum(holders->under_other_pids, bytes);
    }
    return holders->count >= 0;
}

static void set_shares(struct memory_picture *picture, int64_t own, int64_t others)
{
    picture->own = own;
    picture->others = others;
    picture->others_listed = true;
}

/* A job that has a context is on the list. But by the time of a late look it may have given its context up,
 * and then the one that remains is a neighbour. */
static bool sole_holder_is_us(const struct triage *triage, const struct memory_picture *picture,
                              const struct holders *holders)
{
    if (fact_value(triage->facts, FACT_CONTEXT) != 1 || holders->count != 1)
        return false;
    bool ledger_explains_it =
        holders->under_other_pids <= saturated_sum(picture->allocated, CONTEXT_ALLOWANCE);
    return ledger_explains_it || !nvml_was_late(triage->facts);
}

/* In a container NVML gives the host's pids, so ours may be on the list under another number. The list is
 * used only if it is clear which entry is ours, or that none is. */
static void take_shares_from_nvml(const struct triage *triage, struct memory_picture *picture)
{
    struct holders holders;
    if (!read_holders(triage, &holders))
        return;
    int64_t has_context = fact_value(triage->facts, FACT_CONTEXT);
    if (holders.under_our_pid >= 0)
        set_shares(picture, holders.under_our_pid, holders.under_other_pids);
    else if (has_context == 0 && !picture->allocated)
        set_shares(picture, 0, holders.under_other_pids);
    else if (sole_holder_is_us(triage, picture, &holders))
        set_shares(picture, holders.under_other_pids, 0);
}

static int64_t allowance_on(const struct memory_picture *picture)
{
    return MIN(picture->total / 3, CONTEXT_ALLOWANCE);
}

/* NVML lists neither graphics clients nor, from driver 550, the processes of other containers. So its list
 * is trusted only as far as it accounts for the memory in use. The driver keeps some for itself. */
static void add_unlisted_holders(const struct triage *triage, struct memory_picture *picture)
{
    bool own_share_is_stale = nvml_was_late(triage->facts) && triage->log->header.dropped_allocations;
    int64_t listed = saturated_sum(picture->own, picture->others);
    int64_t unlisted = picture->total - picture->free - MIN(listed, picture->total);
    if (unlisted <= allowance_on(picture))
        return;
    if (own_share_is_stale) {
        /* It may be memory that the job freed before NVML was asked. */
        picture->others_listed = false;
        picture->others = -1;
        return;
    }
    picture->unlisted = unlisted;
    picture->others += unlisted;
}

/* Others cannot hold more than is in use beyond the job's allocations. Without a list, that less the job's
 * own context is the best guess at their share. */
static void fit_others_to_use(const struct triage *triage, struct memory_picture *picture)
{
    int64_t not_allocated_by_job = picture->total - picture->free - picture->allocated;
    int64_t allowance = allowance_on(picture);
    if (picture->others_listed) {
        picture->others = MIN(picture->others, MAX(not_allocated_by_job, 0));
        add_unlisted_holders(triage, picture);
    } else if (!triage->log->header.dropped_allocations) {
        picture->others = MAX(not_allocated_by_job, allowance) - allowance;
    }
}

struct memory_picture memory_picture(const struct triage *triage)
{
    struct memory_picture picture = {
        .free = free_memory(triage->facts),
        .total = total_memory(triage->facts),
        .allocated = ledger_total_on(triage->log, triage->call->record.device),
        .others = -1,
    };
    picture.own = picture.allocated;
    take_shares_from_nvml(triage, &picture);
    /* By the time of a late look the job may have freed its own, and another may have come. */
    if (nvml_was_late(triage->facts))
        picture.own = MAX(picture.own, picture.allocated);
    if (picture.free >= 0 && picture.total >= picture.free)
        fit_others_to_use(triage, &picture);
    return picture;
}

static bool is_known(const struct memory_picture *picture)
{
    return picture->free >= 0 && picture->total > 0;
}

bool memory_is_tight(const struct memory_picture *picture, int64_t room)
{
    return is_known(picture) && picture->free < room && picture->free < picture->total / 4;
}

int64_t memory_room_needed(const struct triage *triage)
{
    bool is_starting = triage->class == CLASS_CREATE || triage->class == CLASS_CONTEXT;
    return is_starting ? ROOM_TO_START : ROOM_TO_COMPUTE;
}

bool memory_is_ample(const struct triage *triage)
{
    struct memory_picture picture = memory_picture(triage);
    return is_known(&picture) && !memory_is_tight(&picture, memory_room_needed(triage));
}
