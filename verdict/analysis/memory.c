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

static int64_t allocated_by_job(const struct triage *triage)
{
    int64_t sum = 0;
    for (const struct ledger_entry *block = triage->log->ledger;
         block < triage->log->ledger + triage->log->ledger_count; block++)
        if (!block->freed_seq && block->device == triage->call->record.device &&
            block->kind != MEMORY_PINNED && block->kind != MEMORY_REGISTERED && block->kind != MEMORY_MANAGED)
            sum = saturated_sum(sum, clamp_to_int64(block->size));
    return sum;
}

/* In a container NVML gives the host's pids, so ours may be on the list under another number. */
static void read_holders(const struct triage *triage, struct memory_picture *picture)
{
    int64_t count = fact_value(triage->facts, FACT_HOLDERS), others = 0, own = -1;
    for (int i = 0; i < count; i++) {
        int64_t bytes = fact_at(triage->facts, FACT_HOLDER_BYTES, i);
        if (bytes <= 0)
            return;
        if (fact_at(triage->facts, FACT_HOLDER_PID, i) == triage->log->header.identity.pid)
            own = bytes;
        else
            others = saturated_sum(others, bytes);
    }
    bool holds_nothing = fact_value(triage->facts, FACT_CONTEXT) == 0 && !picture->allocated;
    bool may_be_ours = count == 1 && fact_value(triage->facts, FACT_CONTEXT) == 1;
    if (count <= 0 || (own < 0 && !holds_nothing && !may_be_ours))
        return;
    picture->others_listed = true;
    picture->own = own >= 0 ? own : holds_nothing ? 0 : others;
    picture->others = own >= 0 || holds_nothing ? others : 0;
}

struct memory_picture memory_picture(const struct triage *triage)
{
    bool late = fact_value(triage->facts, FACT_NVML_LATE) == 1;
    struct memory_picture picture = {
        .free =
            first_known(triage->facts, FACT_FREE_MEMORY,
                        late && fact_value(triage->facts, FACT_CONTEXT) ? FACT_FREE_MEMORY : FACT_NVML_FREE),
        .total = first_known(triage->facts, FACT_TOTAL_MEMORY, FACT_NVML_TOTAL),
        .allocated = allocated_by_job(triage),
        .others = -1,
    };
    picture.own = picture.allocated;
    read_holders(triage, &picture);
    /* By the time of a late look the job may have freed its own, and another may have come. */
    if (late && picture.own < picture.allocated)
        picture.own = picture.allocated;
    if (picture.free < 0 || picture.total < picture.free)
        return picture;
    int64_t not_ours = picture.total - picture.free - picture.allocated;
    if (picture.others_listed && picture.others > not_ours)
        picture.others = not_ours > 0 ? not_ours : 0;
    int64_t allowance = picture.total / 3 < CONTEXT_ALLOWANCE ? picture.total / 3 : CONTEXT_ALLOWANCE;
    if (!picture.others_listed && !triage->log->header.dropped_allocations)
        picture.others = not_ours > allowance ? not_ours - allowance : 0;
    return picture;
}

static bool is_tight(const struct memory_picture *picture, int64_t room)
{
    return picture->free >= 0 && picture->free < room && picture->total > 0 &&
           picture->free < picture->total / 4;
}

static int64_t room_needed(const struct triage *triage)
{
    return triage->class == CLASS_CREATE || triage->class == CLASS_CONTEXT ? ROOM_TO_START : ROOM_TO_COMPUTE;
}

bool memory_is_ample(const struct triage *triage)
{
    struct memory_picture picture = memory_picture(triage);
    return picture.free >= 0 && picture.total > 0 && !is_tight(&picture, room_needed(triage));
}

static void cite_free(const struct triage *triage, const struct memory_picture *picture)
{
    if (triage->class == CLASS_ALLOCATE && triage->model->bytes > picture->total)
        BECAUSE(triage, "free-memory", "that is more than the whole GPU has, which is %s",
                size_text(picture->total).string);
    else
        BECAUSE(triage, "free-memory", "only %s of the GPU's %s was free", size_text(picture->free).string,
                size_text(picture->total).string);
}

static void cite_others(const struct triage *triage, const struct memory_picture *picture)
{
    if (!picture->others_listed) {
        BECAUSE(
            triage, "unexplained-memory",
            "at least %s is used by something other than this job's allocations, which hold %s; the list of the GPU's processes could not be read",
            size_text(picture->others).string, size_text(picture->allocated).string);
        return;
    }
    char buffer[NOTE_SIZE / 2];
    struct text holders = TEXT_OVER(buffer);
    int64_t pid;
    for (int i = 0, named = 0;
         (pid = fact_at(triage->facts, FACT_HOLDER_PID, i)) != FACT_UNKNOWN && named <= HOLDERS_NAMED; i++) {
        if (pid == triage->log->header.identity.pid)
            continue;
        if (named++ == HOLDERS_NAMED)
            text_add(&holders, " and more");
        else
            text_printf(&holders, "%spid %" PRId64 " has %s", holders.length ? ", " : "", pid,
                        size_text(fact_at(triage->facts, FACT_HOLDER_BYTES, i)).string);
    }
    BECAUSE(triage, "other-holders", "other processes hold %s (%s), and this one %s",
            size_text(picture->others).string, buffer, size_text(picture->own).string);
}

static void cite_own(const struct triage *triage, const struct memory_picture *picture)
{
    if (picture->own > saturated_sum(picture->allocated, CONTEXT_ALLOWANCE))
        BECAUSE(triage, "own-memory", "this process holds %s", size_text(picture->own).string);
    else if (picture->allocated < picture->own / 2)
        BECAUSE(
            triage, "own-overhead",
            "this process holds %s, but its allocations only %s: the rest is for its contexts, handles and code",
            size_text(picture->own).string, size_text(picture->allocated).string);
    else if (picture->allocated)
        BECAUSE(triage, "own-memory", "this job's own allocations hold %s",
                size_text(picture->allocated).string);
}

static bool blame_others(const struct triage *triage, const struct memory_picture *picture,
                         enum confidence most)
{
    cite_others(triage, picture);
    return conclude(triage, CAUSE_HELD_BY_OTHER_PROCESS, BLAME_CULPRIT,
                    picture->others_listed ? most : POSSIBLE);
}

bool blame_allocation(const struct triage *triage, const struct logged_call *allocation, int64_t wanted)
{
    if (wanted == INT64_MAX) {
        BECAUSE(triage, "size-negative",
                "the size that the job asked for is negative, or a product that overflowed");
        triage->verdict->headline =
            "the job asked for an impossible amount of memory, so a size has probably overflowed";
        return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, CONFIRMED);
    }
    if (allocation->shape->function->variant == MEMORY_PINNED) {
        BECAUSE(triage, "pinned-memory", "the job asked for %s of pinned CPU memory, not GPU memory",
                size_text(wanted).string);
        return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, LIKELY);
    }
    struct memory_picture picture = memory_picture(triage);
    if (allocation == triage->call)
        BECAUSE(triage, "allocation-size", "the job asked for %s", size_text(wanted).string);
    if (picture.free < 0 || picture.total <= 0)
        return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, POSSIBLE);
    /* Without a context, the allocation first had to make room for one. */
    bool had_to_start = fact_value(triage->facts, FACT_CONTEXT) == 0 && is_tight(&picture, ROOM_TO_START);
    if (wanted <= picture.free && !had_to_start && !is_tight(&picture, NEXT_TO_NOTHING)) {
        BECAUSE(triage, "free-memory",
                "%s was free just afterwards, so it may be in pieces, or may have been taken for a moment",
                size_text(picture.free).string);
        return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, POSSIBLE);
    }
    cite_free(triage, &picture);
    /* A desktop's small share is not worth blaming. */
    if (picture.others >= picture.total / 10 && wanted - picture.free <= picture.others)
        return blame_others(triage, &picture, LIKELY);
    cite_own(triage, &picture);
    /* However small their share, others may hold just what was missing. */
    bool is_certain = wanted > picture.total - picture.allocated ||
                      (picture.others_listed && wanted - picture.free > picture.others);
    return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT,
                    is_certain                                     ? CONFIRMED
                    : picture.others_listed || picture.others == 0 ? LIKELY
                                                                   : POSSIBLE);
}

bool rule_failed_allocation(const struct triage *triage)
{
    return triage->class == CLASS_ALLOCATE && triage->status.meaning == MEANING_NO_MEMORY &&
           blame_allocation(triage, triage->call, triage->model->bytes);
}

static bool is_out_of_memory(struct status status)
{
    return status.meaning == MEANING_NO_MEMORY;
}

static bool blame_holder(const struct triage *triage, const struct memory_picture *picture,
                         enum confidence most)
{
    cite_free(triage, picture);
    if (picture->others > picture->own)
        return blame_others(triage, picture, most);
    cite_own(triage, picture);
    return conclude(triage, CAUSE_HELD_BY_THIS_PROCESS, BLAME_CULPRIT,
                    picture->total > 0 && picture->own >= picture->total / 2 ? most : POSSIBLE);
}

/* cuBLAS and cuDNN report a failed allocation of their own under almost any status. */
static bool may_hide_shortage(const struct triage *triage)
{
    enum meaning meaning = triage->status.meaning;
    bool was_checked =
        (is_computation(triage->model) && !triage->model->unmodelled[0]) || triage->class == CLASS_CREATE;
    return is_math_library(triage->library) && triage->class != CLASS_DESCRIBE &&
           meaning != MEANING_NOT_SUPPORTED && (meaning != MEANING_BAD_VALUE || was_checked);
}

bool rule_library_starved(const struct triage *triage)
{
    struct memory_picture picture = memory_picture(triage);
    const char *where;
    bool allocation_failed = find_code(triage, is_out_of_memory, &where) != CODE_NONE;
    bool says_so = allocation_failed || triage->status.meaning == MEANING_NO_MEMORY;
    bool is_short =
        is_tight(&picture, 4 * ROOM_TO_START) || (picture.free >= 0 && picture.free < ROOM_TO_COMPUTE);
    if (says_so ? !is_short : !may_hide_shortage(triage) || !is_tight(&picture, NEXT_TO_NOTHING))
        return false;
    if (allocation_failed && triage->status.cuda_code != CODE_OUT_OF_MEMORY)
        BECAUSE(triage, "inner-allocation", "inside the call, %s ran out of memory", where);
    return blame_holder(triage, &picture, LIKELY);
}

bool rule_library_short_of_memory(const struct triage *triage)
{
    struct memory_picture picture = memory_picture(triage);
    if (!may_hide_shortage(triage) || !is_tight(&picture, room_needed(triage)))
        return false;
    return blame_holder(triage, &picture, triage->class == CLASS_CREATE ? LIKELY : POSSIBLE);
}
