#include "verdict/analysis/memory.h"

/* The most that a context and the libraries' code are taken to use beyond the job's own allocations. */
#define CONTEXT_ALLOWANCE GIB
/* cuDNN has been measured to need about 520 MB to start. A call on a handle needs much less. */
#define ROOM_TO_START (600 * MIB)
#define ROOM_TO_COMPUTE (256 * MIB)
#define NEXT_TO_NOTHING (64 * MIB)
#define HOLDERS_NAMED 3

static int64_t first_known(const struct facts *facts, enum fact first, enum fact second)
{
    int64_t value = fact_value(facts, first);
    value = value >= 0 ? value : fact_value(facts, second);
    return value >= 0 ? value : -1;
}

static int64_t allocated_by_job(const struct trial *trial)
{
    int64_t sum = 0;
    for (const struct ledger_entry *block = trial->log->ledger;
         block < trial->log->ledger + trial->log->ledger_count; block++)
        if (!block->freed_seq && block->device == trial->call->record.device &&
            block->kind != MEMORY_PINNED && block->kind != MEMORY_REGISTERED && block->kind != MEMORY_MANAGED)
            sum = saturated_sum(sum, clamp_to_int64(block->size));
    return sum;
}

/* In a container NVML gives the host's pids, so ours may be on the list under another number. */
static void read_holders(const struct trial *trial, struct memory_picture *picture)
{
    int64_t count = fact_value(trial->facts, FACT_HOLDERS), others = 0, own = -1;
    for (int i = 0; i < count; i++) {
        int64_t bytes = fact_at(trial->facts, FACT_HOLDER_BYTES, i);
        if (bytes <= 0)
            return;
        if (fact_at(trial->facts, FACT_HOLDER_PID, i) == trial->log->header.identity.pid)
            own = bytes;
        else
            others = saturated_sum(others, bytes);
    }
    bool holds_nothing = fact_value(trial->facts, FACT_CONTEXT) == 0 && !picture->allocated;
    bool may_be_ours = count == 1 && fact_value(trial->facts, FACT_CONTEXT) == 1;
    if (count <= 0 || (own < 0 && !holds_nothing && !may_be_ours))
        return;
    picture->others_listed = true;
    picture->own = own >= 0 ? own : holds_nothing ? 0 : others;
    picture->others = own >= 0 || holds_nothing ? others : 0;
}

struct memory_picture memory_picture(const struct trial *trial)
{
    bool late = fact_value(trial->facts, FACT_NVML_LATE) == 1;
    struct memory_picture picture = {
        .free =
            first_known(trial->facts, FACT_FREE_MEMORY,
                        late && fact_value(trial->facts, FACT_CONTEXT) ? FACT_FREE_MEMORY : FACT_NVML_FREE),
        .total = first_known(trial->facts, FACT_TOTAL_MEMORY, FACT_NVML_TOTAL),
        .allocated = allocated_by_job(trial),
        .others = -1,
    };
    picture.own = picture.allocated;
    read_holders(trial, &picture);
    /* By the time of a late look the job may have freed its own, and another may have come. */
    if (late && picture.own < picture.allocated)
        picture.own = picture.allocated;
    if (picture.free < 0 || picture.total < picture.free)
        return picture;
    int64_t not_ours = picture.total - picture.free - picture.allocated;
    if (picture.others_listed && picture.others > not_ours)
        picture.others = not_ours > 0 ? not_ours : 0;
    int64_t allowance = picture.total / 3 < CONTEXT_ALLOWANCE ? picture.total / 3 : CONTEXT_ALLOWANCE;
    if (!picture.others_listed && !trial->log->header.dropped_allocations)
        picture.others = not_ours > allowance ? not_ours - allowance : 0;
    return picture;
}

static bool is_tight(const struct memory_picture *picture, int64_t room)
{
    return picture->free >= 0 && picture->free < room && picture->total > 0 &&
           picture->free < picture->total / 4;
}

static int64_t room_needed(const struct trial *trial)
{
    return trial->class == CLASS_CREATE || trial->class == CLASS_CONTEXT ? ROOM_TO_START : ROOM_TO_COMPUTE;
}

bool memory_is_ample(const struct trial *trial)
{
    struct memory_picture picture = memory_picture(trial);
    return picture.free >= 0 && picture.total > 0 && !is_tight(&picture, room_needed(trial));
}

static void cite_free(const struct trial *trial, const struct memory_picture *picture)
{
    if (trial->class == CLASS_ALLOCATE && trial->model->bytes > picture->total)
        BECAUSE(trial, "free-memory", "that is more than the whole GPU has, which is %s",
                size_text(picture->total).string);
    else
        BECAUSE(trial, "free-memory", "only %s of the GPU's %s was free", size_text(picture->free).string,
                size_text(picture->total).string);
}

static void cite_others(const struct trial *trial, const struct memory_picture *picture)
{
    if (!picture->others_listed) {
        BECAUSE(
            trial, "unexplained-memory",
            "at least %s is used by something other than this job's allocations, which hold %s; the list of the GPU's processes could not be read",
            size_text(picture->others).string, size_text(picture->allocated).string);
        return;
    }
    char buffer[NOTE_SIZE / 2];
    struct text holders = TEXT_OVER(buffer);
    int64_t pid;
    for (int i = 0, named = 0;
         (pid = fact_at(trial->facts, FACT_HOLDER_PID, i)) != FACT_UNKNOWN && named <= HOLDERS_NAMED; i++) {
        if (pid == trial->log->header.identity.pid)
            continue;
        if (named++ == HOLDERS_NAMED)
            text_add(&holders, " and more");
        else
            text_printf(&holders, "%spid %" PRId64 " has %s", holders.length ? ", " : "", pid,
                        size_text(fact_at(trial->facts, FACT_HOLDER_BYTES, i)).string);
    }
    BECAUSE(trial, "other-holders", "other processes hold %s (%s), and this one %s",
            size_text(picture->others).string, buffer, size_text(picture->own).string);
}

static void cite_own(const struct trial *trial, const struct memory_picture *picture)
{
    if (picture->own > saturated_sum(picture->allocated, CONTEXT_ALLOWANCE))
        BECAUSE(trial, "own-memory", "this process holds %s", size_text(picture->own).string);
    else if (picture->allocated < picture->own / 2)
        BECAUSE(
            trial, "own-overhead",
            "this process holds %s, but its allocations only %s: the rest is for its contexts, handles and code",
            size_text(picture->own).string, size_text(picture->allocated).string);
    else if (picture->allocated)
        BECAUSE(trial, "own-memory", "this job's own allocations hold %s",
                size_text(picture->allocated).string);
}

static bool blame_others(const struct trial *trial, const struct memory_picture *picture,
                         enum confidence most)
{
    cite_others(trial, picture);
    return conclude(trial, CAUSE_HELD_BY_OTHER_PROCESS, BLAME_CULPRIT,
                    picture->others_listed ? most : POSSIBLE);
}

bool blame_allocation(const struct trial *trial, const struct logged_call *allocation, int64_t wanted)
{
    if (wanted == INT64_MAX) {
        BECAUSE(trial, "size-negative",
                "the size that the job asked for is negative, or a product that overflowed");
        trial->verdict->headline =
            "the job asked for an impossible amount of memory, so a size has probably overflowed";
        return conclude(trial, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, CONFIRMED);
    }
    if (allocation->shape->function->variant == MEMORY_PINNED) {
        BECAUSE(trial, "pinned-memory", "the job asked for %s of pinned CPU memory, not GPU memory",
                size_text(wanted).string);
        return conclude(trial, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, LIKELY);
    }
    struct memory_picture picture = memory_picture(trial);
    if (allocation == trial->call)
        BECAUSE(trial, "allocation-size", "the job asked for %s", size_text(wanted).string);
    if (picture.free < 0 || picture.total <= 0)
        return conclude(trial, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, POSSIBLE);
    /* Without a context, the allocation first had to make room for one. */
    bool had_to_start = fact_value(trial->facts, FACT_CONTEXT) == 0 && is_tight(&picture, ROOM_TO_START);
    if (wanted <= picture.free && !had_to_start && !is_tight(&picture, NEXT_TO_NOTHING)) {
        BECAUSE(trial, "free-memory",
                "%s was free just afterwards, so it may be in pieces, or may have been taken for a moment",
                size_text(picture.free).string);
        return conclude(trial, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, POSSIBLE);
    }
    cite_free(trial, &picture);
    /* A desktop's small share is not worth blaming. */
    if (picture.others >= picture.total / 10 && wanted - picture.free <= picture.others)
        return blame_others(trial, &picture, LIKELY);
    cite_own(trial, &picture);
    /* However small their share, others may hold just what was missing. */
    bool is_certain = wanted > picture.total - picture.allocated ||
                      (picture.others_listed && wanted - picture.free > picture.others);
    return conclude(trial, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT,
                    is_certain                                     ? CONFIRMED
                    : picture.others_listed || picture.others == 0 ? LIKELY
                                                                   : POSSIBLE);
}

bool rule_failed_allocation(const struct trial *trial)
{
    return trial->class == CLASS_ALLOCATE && trial->status.meaning == MEANING_NO_MEMORY &&
           blame_allocation(trial, trial->call, trial->model->bytes);
}

static bool is_out_of_memory(struct status status)
{
    return status.meaning == MEANING_NO_MEMORY;
}

static bool blame_holder(const struct trial *trial, const struct memory_picture *picture,
                         enum confidence most)
{
    cite_free(trial, picture);
    if (picture->others > picture->own)
        return blame_others(trial, picture, most);
    cite_own(trial, picture);
    return conclude(trial, CAUSE_HELD_BY_THIS_PROCESS, BLAME_CULPRIT,
                    picture->total > 0 && picture->own >= picture->total / 2 ? most : POSSIBLE);
}

/* cuBLAS and cuDNN report a failed allocation of their own under almost any status. */
static bool may_hide_shortage(const struct trial *trial)
{
    enum meaning meaning = trial->status.meaning;
    bool was_checked =
        (is_computation(trial->model) && !trial->model->unmodelled[0]) || trial->class == CLASS_CREATE;
    return is_math_library(trial->library) && trial->class != CLASS_DESCRIBE &&
           meaning != MEANING_NOT_SUPPORTED && (meaning != MEANING_BAD_VALUE || was_checked);
}

bool rule_library_starved(const struct trial *trial)
{
    struct memory_picture picture = memory_picture(trial);
    const char *where;
    bool allocation_failed = find_code(trial, is_out_of_memory, &where) != CODE_NONE;
    bool says_so = allocation_failed || trial->status.meaning == MEANING_NO_MEMORY;
    bool is_short =
        is_tight(&picture, 4 * ROOM_TO_START) || (picture.free >= 0 && picture.free < ROOM_TO_COMPUTE);
    if (says_so ? !is_short : !may_hide_shortage(trial) || !is_tight(&picture, NEXT_TO_NOTHING))
        return false;
    if (allocation_failed && trial->status.cuda_code != CODE_OUT_OF_MEMORY)
        BECAUSE(trial, "inner-allocation", "inside the call, %s ran out of memory", where);
    return blame_holder(trial, &picture, LIKELY);
}

bool rule_library_short_of_memory(const struct trial *trial)
{
    struct memory_picture picture = memory_picture(trial);
    if (!may_hide_shortage(trial) || !is_tight(&picture, room_needed(trial)))
        return false;
    return blame_holder(trial, &picture, trial->class == CLASS_CREATE ? LIKELY : POSSIBLE);
}
