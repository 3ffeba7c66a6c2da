#include "verdict/rules/pools.h"

#include <sys/param.h>

#include "verdict/analysis/fragments.h"
#include "verdict/analysis/source.h"
#include "verdict/analysis/tensor_place.h"

/* Every pool has some free scraps. They are not why it is full. */
#define SCRAPS_SHARE 20
/* Less than this share of the memory has little to do with a shortage. */
#define MINOR_SHARE 10
#define EXPANDABLE_SETTING "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"

#define ADVISE(triage, id, ...) note_add(&(triage)->verdict->advice, id, __VA_ARGS__)

void find_holdings(const struct triage *triage, const struct memory_picture *picture, int64_t requested)
{
    struct holdings *holdings = &triage->verdict->memory;
    holdings_find(triage->incident, holdings);
    holdings->requested = requested;
    bool could_never_fit = picture->total > 0 && requested > picture->total;
    int64_t at_stake = MAX(requested, picture->others);
    holdings->explain_failure =
        holdings->count && !could_never_fit && holdings->reserved >= at_stake / MINOR_SHARE;
}

static bool sees_pool(const struct holdings *holdings)
{
    return holdings->view == VIEW_TENSORS || holdings->view == VIEW_TOTALS;
}

static int64_t cached(const struct holdings *holdings)
{
    return holdings->reserved - holdings->allocated;
}

static bool has_much_cached(const struct holdings *holdings)
{
    return cached(holdings) > holdings->reserved / SCRAPS_SHARE;
}

void cite_request(const struct triage *triage)
{
    int64_t requested = triage->verdict->memory.requested;
    const struct python_frame *source = source_of_call(triage->log, triage->call);
    char buffer[NOTE_SIZE / 2];
    struct text text = TEXT_OVER(buffer);
    if (source && source_is_backward(triage->log, triage->call->python))
        text_add(&text, "the backward pass of ");
    text_add(&text, source ? line_text(source).string : "the job");
    text_printf(&text, " asked for %s", size_text(requested).string);
    if (triage->model->bytes / 9 > requested / 8)
        text_printf(&text, ", for which PyTorch needed a new segment of %s",
                    size_text(triage->model->bytes).string);
    BECAUSE(triage, "allocation-size", "%s", buffer);
}

static void cite_pieces(const struct triage *triage, const struct fragments *fragments)
{
    BECAUSE(triage, "pool-pieces", "PyTorch's pool has %s free, but in %" PRId64 " pieces of at most %s",
            size_text(fragments->free).string, fragments->pieces, size_text(fragments->largest).string);
    if (fragments->pinning_line && fragments->pinned >= fragments->free / 3)
        BECAUSE(triage, "pool-pinned", "tensors made at %s keep PyTorch from giving back %s of that",
                line_text(fragments->pinning_line).string, size_text(fragments->pinned).string);
}

static void advise_against_pieces(const struct triage *triage, const struct fragments *fragments)
{
    if (!fragments->is_expandable)
        ADVISE(triage, "expandable-segments", "set " EXPANDABLE_SETTING);
    if (fragments->pinning_line && fragments->pinned >= fragments->free / 3)
        ADVISE(
            triage, "allocate-lasting-first",
            "make the tensors of %s before the large temporary ones, or call torch.cuda.empty_cache() first",
            line_text(fragments->pinning_line).string);
}

/* Null unless one of the large holders is growing. */
static const struct holder *find_growing(const struct holdings *holdings)
{
    for (size_t i = 0; i < holdings->count; i++)
        if (holdings->holders[i].is_growing)
            return &holdings->holders[i];
    return NULL;
}

static bool cite_growth(const struct triage *triage)
{
    const struct holdings *holdings = &triage->verdict->memory;
    int64_t growing = 0;
    for (size_t i = 0; i < holdings->count; i++)
        if (holdings->holders[i].is_growing)
            growing = saturated_sum(growing, holdings->holders[i].bytes);
    const struct holder *largest = find_growing(holdings);
    if (!largest || !holdings->explain_failure || growing < holdings->allocated / MINOR_SHARE)
        return false;
    BECAUSE(triage, "memory-growing",
            "the tensors of %s keep piling up, as in a leak: each round of a loop leaves more of them alive",
            line_text(largest->source).string);
    ADVISE(triage, "find-what-keeps",
           "find what keeps them: a list or dict that grows, or a loss or output that is kept without "
           ".item() or .detach()");
    return true;
}

static bool blame_fragments_by_totals(const struct triage *triage)
{
    const struct holdings *holdings = &triage->verdict->memory;
    BECAUSE(triage, "pool-cached", "PyTorch's pool has %s free, but how that lies in it is not known",
            size_text(cached(holdings)).string);
    return conclude(triage, CAUSE_FRAGMENTED_MEMORY, BLAME_CULPRIT, POSSIBLE);
}

bool blame_fragments(const struct triage *triage)
{
    const struct holdings *holdings = &triage->verdict->memory;
    int64_t requested = pool_request(triage->incident);
    if (requested < 0 || cached(holdings) < requested || !has_much_cached(holdings))
        return false;
    struct fragments fragments;
    if (!fragments_find(triage->log, triage->call->record.device, &fragments))
        return blame_fragments_by_totals(triage);
    if (fragments.free < requested || fragments.largest >= requested ||
        fragments.free <= holdings->reserved / SCRAPS_SHARE)
        return false;
    cite_pieces(triage, &fragments);
    advise_against_pieces(triage, &fragments);
    cite_growth(triage);
    ADVISE(triage, "use-less", "use a smaller batch, and sizes that change less from step to step");
    return conclude(triage, CAUSE_FRAGMENTED_MEMORY, BLAME_CULPRIT, CONFIRMED);
}

bool blame_pool_limit(const struct triage *triage, const struct memory_picture *picture)
{
    BECAUSE(triage, "pool-limit",
            "PyTorch refused without asking CUDA, with %s in its pool and %s of the GPU free",
            size_text(triage->verdict->memory.reserved).string, size_text(picture->free).string);
    ADVISE(triage, "raise-memory-fraction",
           "raise the limit that torch.cuda.set_per_process_memory_fraction or PYTORCH_CUDA_ALLOC_CONF sets");
    cite_growth(triage);
    triage->verdict->headline = "the job reached the limit that was set on PyTorch's share of the GPU";
    return conclude(triage, CAUSE_OUT_OF_MEMORY, BLAME_CULPRIT, LIKELY);
}

/* After PyTorch has given up, what is still cached is what it could neither use nor give back. */
static void explain_unusable_cache(const struct triage *triage, const struct memory_picture *picture)
{
    const struct holdings *holdings = &triage->verdict->memory;
    struct fragments fragments;
    if (!fragments_find(triage->log, triage->call->record.device, &fragments))
        return;
    if (fragments.largest >= holdings->requested || fragments.free < cached(holdings) / 2) {
        BECAUSE(triage, "pool-set-aside",
                "PyTorch has %s cached that it may not use here, as when that belongs to a CUDA graph or "
                "another stream",
                size_text(cached(holdings)).string);
    } else if (saturated_sum(fragments.free, picture->free) >= holdings->requested) {
        cite_pieces(triage, &fragments);
        advise_against_pieces(triage, &fragments);
    }
}

/* PyTorch does not report giving a segment back, so its total may be out of date. */
static void explain_cache_beside_library(const struct triage *triage, const struct memory_picture *picture)
{
    const struct holdings *holdings = &triage->verdict->memory;
    int64_t unused = MIN(holdings->reserved, picture->allocated) - holdings->allocated;
    if (unused <= holdings->reserved / SCRAPS_SHARE)
        return;
    BECAUSE(triage, "pool-cached", "PyTorch has %s cached, which only its own tensors can use",
            size_text(unused).string);
    ADVISE(triage, "pytorch-empty-cache", "call torch.cuda.empty_cache() first");
}

static void cite_what_is_unseen(const struct triage *triage, const struct memory_picture *picture)
{
    const struct holdings *holdings = &triage->verdict->memory;
    const struct hidden_pool *hidden = hidden_pool_of(triage->facts);
    int64_t outside = picture->allocated;
    if (sees_pool(holdings))
        outside -= holdings->reserved;
    if (holdings->view == VIEW_TOTALS)
        BECAUSE(
            triage, "blocks-missed",
            "cutriage missed some of PyTorch's allocations, so it cannot say which lines hold the memory");
    if (outside <= picture->total / MINOR_SHARE)
        return;
    if (sees_pool(holdings))
        BECAUSE(triage, "outside-pool", "%s was allocated outside PyTorch, whose own message leaves that out",
                size_text(outside).string);
    if (!hidden || (holdings->pytorch == PYTORCH_HOLDS_MOST && !sees_pool(holdings)))
        return;
    if (holdings->view == VIEW_ALLOCATIONS && !hidden->takes_it_early)
        BECAUSE(triage, "pool-hidden",
                "%s reuses memory, so those lines made its pool grow, and others may "
                "be using it now",
                hidden->title);
    else if (holdings->view != VIEW_ALLOCATIONS)
        BECAUSE(triage, "pool-hidden",
                "%s keeps its memory in a pool, which hides how much of it is in use, and by which tensors",
                hidden->title);
}

static void advise_on_request(const struct triage *triage, const struct memory_picture *picture)
{
    const struct holdings *holdings = &triage->verdict->memory;
    const struct python_frame *source = source_of_call(triage->log, triage->call);
    if (source && pool_request(triage->incident) > picture->total / 2 &&
        holdings->requested > holdings->allocated)
        ADVISE(triage, "check-shape",
               "check the shapes at %s: one tensor this large often comes from broadcasting, or a batch that "
               "was not split",
               line_text(source).string);
}

void explain_own_memory(const struct triage *triage, const struct memory_picture *picture)
{
    const struct holdings *holdings = &triage->verdict->memory;
    bool gave_up = pool_request(triage->incident) >= 0;
    cite_growth(triage);
    if (gave_up && has_much_cached(holdings) && holdings->requested <= picture->total)
        explain_unusable_cache(triage, picture);
    else if (!gave_up && sees_pool(holdings))
        explain_cache_beside_library(triage, picture);
    cite_what_is_unseen(triage, picture);
    advise_on_request(triage, picture);
    if (triage->verdict->advice.count)
        ADVISE(triage, "use-less", "use a smaller batch or model, or a GPU with more memory");
}
