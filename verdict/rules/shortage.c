/* The GPU's memory ran out, under the job's own allocation or inside a library. */
#include <sys/param.h>

#include "verdict/rules/pools.h"

#define NEXT_TO_NOTHING (64 * MIB)
#define HOLDERS_NAMED 3

static void cite_free(const struct triage *triage, const struct memory_picture *picture)
{
    if (triage->class == CLASS_ALLOCATE && triage->verdict->memory.requested > picture->total)
        BECAUSE(triage, "free-memory", "that is more than the whole GPU has, which is %s",
                size_text(picture->total).string);
    else
        BECAUSE(triage, "free-memory", "only %s of the GPU's %s was free", size_text(picture->free).string,
                size_text(picture->total).string);
}

static void list_other_holders(const struct triage *triage, struct text *list)
{
    int named = 0;
    for (int i = 0; fact_at(triage->facts, FACT_HOLDER_PID, i) != FACT_UNKNOWN; i++) {
        int64_t pid = fact_at(triage->facts, FACT_HOLDER_PID, i);
        if (pid == triage->log->header.identity.pid)
            continue;
        if (named == HOLDERS_NAMED) {
            text_add(list, " and more");
            return;
        }
        if (named++ > 0)
            text_add(list, ", ");
        text_printf(list, "pid %" PRId64 " has %s", pid,
                    size_text(fact_at(triage->facts, FACT_HOLDER_BYTES, i)).string);
    }
}

static void cite_others(const struct triage *triage, const struct memory_picture *picture)
{
    if (!picture->others_listed) {
        BECAUSE(triage, "unexplained-memory",
                "at least %s is used by something other than this job's allocations, which hold %s; "
                "NVML's list of the GPU's processes does not settle whose it is",
                size_text(picture->others).string, size_text(picture->allocated).string);
        return;
    }
    if (picture->unlisted)
        BECAUSE(triage, "unlisted-holders",
                "%s is held by something that NVML does not list, such as a process in another container; "
                "this process holds %s",
                size_text(picture->unlisted).string, size_text(picture->own).string);
    if (picture->others == picture->unlisted)
        return;
    char buffer[NOTE_SIZE / 2];
    struct text holders = TEXT_OVER(buffer);
    list_other_holders(triage, &holders);
    BECAUSE(triage, "other-holders", "other processes hold %s (%s), and this one %s",
            size_text(picture->others - picture->unlisted).string, buffer, size_text(picture->own).string);
}

static void cite_own(const struct triage *triage, const struct memory_picture *picture)
{
    bool ledger_misses_much = picture->own > saturated_sum(picture->allocated, CONTEXT_ALLOWANCE);
    if (ledger_misses_much)
        BECAUSE(triage, "own-memory", "this process holds %s", size_text(picture->own).string);
    else if (picture->allocated < picture->own / 2)
        BECAUSE(triage, "own-overhead",
                "this process holds %s, but its allocations only %s: "
                "the rest is for its contexts, handles and code",
                size_text(picture->own).string, size_text(picture->allocated).string);
    else if (picture->allocated)
        BECAUSE(triage, "own-memory", "this job's own allocations hold %s",
                size_text(picture->allocated).string);
    explain_own_memory(triage, picture);
}

static bool blame_others(const struct triage *triage, const struct memory_picture *picture,
                         enum confidence most)
{
    cite_others(triage, picture);
    return conclude(triage, CAUSE_HELD_BY_OTHER_PROCESS, BLAME_CULPRIT,
                    picture->others_listed ? most : POSSIBLE);
}

static bool should_have_fitted(const struct triage *triage, const struct memory_picture *picture,
                               int64_t wanted)
{
    /* Without a context, the allocation first had to make room for one. */
    if (fact_value(triage->facts, FACT_CONTEXT) == 0 && memory_is_tight(picture, ROOM_TO_START))
        return false;
    return wanted <= picture->free && !memory_is_tight(picture, NEXT_TO_NOTHING);
}

/* How sure it is that the job would not have fitted alone either. However small their share, others may hold
 * just what was missing. */
static enum confidence would_not_fit_alone(const struct memory_picture *picture, int64_t wanted)
{
    if (wanted > picture->total - picture->allocated)
        return CONFIRMED;
    if (picture->others_listed && wanted - picture->free > picture->others)
        return CONFIRMED;
    if (picture->others_listed || picture->others == 0)
        return LIKELY;
    return POSSIBLE;
}

/* A desktop's small share is not worth blaming. */
static bool others_took_the_room(const struct memory_picture *picture, int64_t wanted)
{
    return picture->others >= picture->total / 10 && wanted - picture->free <= picture->others;
}

/* `wanted` is what CUDA had to find, which for a pool may be more than the job asked for. */
static bool blame_gpu_allocation(const struct triage *triage, const struct memory_picture *picture,
                                 int64_t wanted)
{
    bool is_known = picture->free >= 0 && picture->total > 0;
    bool had_room = is_known && should_have_fitted(triage, picture, wanted);
    if (is_known && !had_room && others_took_the_room(picture, wanted)) {
        cite_free(triage, picture);
        return blame_others(triage, picture, LIKELY);
    }
    if (blame_fragments(triage))
        return true;
    if (had_room && call_is_pool_refusal(triage->call))
        return blame_pool_limit(triage, picture);
    if (!is_known) {
        explain_own_memory(triage, picture);
        return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, POSSIBLE);
    }
    if (had_room) {
        BECAUSE(triage, "free-memory",
                "%s was free just afterwards, so it may be in pieces, or may have been taken for a moment",
                size_text(picture->free).string);
        return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, POSSIBLE);
    }
    cite_free(triage, picture);
    cite_own(triage, picture);
    return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, would_not_fit_alone(picture, wanted));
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
    if (allocation->shape->function && allocation->shape->function->variant == MEMORY_PINNED) {
        BECAUSE(triage, "pinned-memory", "the job asked for %s of pinned CPU memory, not GPU memory",
                size_text(wanted).string);
        return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, LIKELY);
    }
    struct memory_picture picture = memory_picture(triage);
    int64_t tensor_size = pool_request(triage->incident);
    find_holdings(triage, &picture, tensor_size >= 0 ? tensor_size : wanted);
    if (allocation == triage->call)
        cite_request(triage);
    /* An expandable segment grows by pages, and CUDA refused only the last of those. */
    return blame_gpu_allocation(triage, &picture, MAX(wanted, tensor_size));
}

/* cudaMalloc or one of its relatives says that it is out of memory. The question is who has the memory. */
bool rule_failed_allocation(const struct triage *triage)
{
    if (triage->class != CLASS_ALLOCATE || triage->status.meaning != MEANING_NO_MEMORY)
        return false;
    return blame_allocation(triage, triage->call, triage->model->bytes);
}

static bool is_out_of_memory(struct status status)
{
    return status.meaning == MEANING_NO_MEMORY;
}

static bool blame_largest_holder(const struct triage *triage, const struct memory_picture *picture,
                                 enum confidence most)
{
    find_holdings(triage, picture, -1);
    cite_free(triage, picture);
    if (picture->others > picture->own)
        return blame_others(triage, picture, most);
    cite_own(triage, picture);
    bool holds_half = picture->total > 0 && picture->own >= picture->total / 2;
    return conclude(triage, CAUSE_HELD_BY_THIS_PROCESS, BLAME_CULPRIT, holds_half ? most : POSSIBLE);
}

/* cuBLAS and cuDNN report a failed allocation of their own under almost any status. */
static bool may_hide_shortage(const struct triage *triage)
{
    if (!is_math_library(triage->library) || triage->class == CLASS_DESCRIBE)
        return false;
    /* "Bad value" is taken at its word, unless the arguments are known to break no rule. */
    if (triage->status.meaning == MEANING_BAD_VALUE)
        return triage->class == CLASS_CREATE || is_fully_modelled_computation(triage->model);
    return triage->status.meaning != MEANING_NOT_SUPPORTED;
}

/* Enough to believe a library that says that it ran out. */
static bool is_fairly_full(const struct memory_picture *picture)
{
    return memory_is_tight(picture, 4 * ROOM_TO_START) ||
           (picture->free >= 0 && picture->free < ROOM_TO_COMPUTE);
}

/* A call that is no allocation fails on a full GPU, as cublasCreate does once a framework's pool has taken
 * everything. Either something said "out of memory", or next to nothing was free. */
bool rule_library_starved(const struct triage *triage)
{
    struct memory_picture picture = memory_picture(triage);
    const char *where;
    bool allocation_failed = find_code(triage, is_out_of_memory, &where) != CODE_NONE;
    bool is_starved;
    if (allocation_failed || triage->status.meaning == MEANING_NO_MEMORY || nccl_says_out_of_memory(triage))
        is_starved = is_fairly_full(&picture);
    else
        is_starved = may_hide_shortage(triage) && memory_is_tight(&picture, NEXT_TO_NOTHING);
    if (!is_starved)
        return false;
    if (allocation_failed && triage->status.cuda_code != CODE_OUT_OF_MEMORY)
        BECAUSE(triage, "inner-allocation", "inside the call, %s ran out of memory", where);
    return blame_largest_holder(triage, &picture, LIKELY);
}

/* There was no room for the job's context, and without one or NVML nothing says how full the GPU is. The job
 * has allocated nothing, so whatever is in use is not its own. */
bool rule_no_room_for_context(const struct triage *triage)
{
    struct memory_picture picture = memory_picture(triage);
    const char *where;
    if (picture.free >= 0 || picture.allocated || fact_value(triage->facts, FACT_CONTEXT) != 0)
        return false;
    if (find_code(triage, is_out_of_memory, &where) == CODE_NONE)
        return false;
    BECAUSE(triage, "no-context", "%s ran out of memory before this process had a context or any allocation",
            where);
    return conclude(triage, CAUSE_HELD_BY_OTHER_PROCESS, BLAME_CULPRIT, POSSIBLE);
}

/* The weaker form of rule_library_starved: some memory was free, but less than the library is known to need.
 */
bool rule_library_short_of_memory(const struct triage *triage)
{
    struct memory_picture picture = memory_picture(triage);
    if (!may_hide_shortage(triage) || !memory_is_tight(&picture, memory_room_needed(triage)))
        return false;
    return blame_largest_holder(triage, &picture, triage->class == CLASS_CREATE ? LIKELY : POSSIBLE);
}
