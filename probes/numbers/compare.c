/* An element's own size is a lower limit on its sum of magnitudes, which settles most elements in one pass.
 * The sums are computed, in a second pass, only if some are left in doubt. */
#include "probes/numbers/compare.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/numbers/bound.h"
#include "probes/numbers/place.h"
#include "probes/reference/source.h"
#include "record/text.h"

#define DOUBTS_MAX ((size_t)1 << 18)
#define DOUBTS_RESERVED 4096
#define CACHE_MEMORY ((size_t)64 << 20)

struct doubt {
    int64_t batch, offset;
    double gpu, cpu; /* the part that differs more */
    double size, sum;
};

struct mean {
    double total, count;
};

struct judging {
    struct error_bound bound;
    struct reference_run run;
    struct source *source;
    int64_t type, batches, chunk;
    struct doubt *doubts;
    size_t doubt_count;
    int64_t settled, unsettled;
    double largest_sum, largest_miss;
    const struct part *part;
    struct mean sizes, sums;
};

static void add_to_mean(struct mean *mean, double value)
{
    mean->total += value;
    mean->count++;
}

static bool load(struct judging *judging, int64_t batch, int64_t offset, double parts[2])
{
    int64_t chunk = batch - batch % SOURCE_CHUNK, left = judging->batches - chunk;
    if (reference_has_failed(&judging->run) ||
        (chunk != judging->chunk && !source_locate(judging->source, chunk, MIN(left, SOURCE_CHUNK))))
        return false;
    judging->chunk = chunk;
    return source_load(judging->source, batch, offset, 1, (struct destination){parts, 1, 1});
}

static bool is_included(const struct judging *judging, int64_t batch, int64_t offset)
{
    const struct part *part = judging->part;
    return !part || !part->includes ||
           part->includes(part->context, source_address(judging->source, batch, offset));
}

static double saturated(int64_t type, double value)
{
    if (type == TYPE_I8)
        return fmin(fmax(value, INT8_MIN), INT8_MAX);
    return type == TYPE_U8 ? fmin(fmax(value, 0), UINT8_MAX) : value;
}

static void take_value(void *context, int64_t batch, int64_t offset, double real, double imaginary)
{
    struct judging *judging = context;
    double gpu[2] = {0, 0}, cpu[2] = {saturated(judging->type, real), imaginary};
    double size = fmax(fabs(cpu[0]), fabs(cpu[1]));
    /* What a GPU makes of an overflow or a NaN is not specified. */
    if (!numbers_within(cpu, 2, numbers_limit(judging->type)) || !load(judging, batch, offset, gpu) ||
        !is_included(judging, batch, offset)) {
        judging->unsettled++;
        return;
    }
    add_to_mean(&judging->sizes, size);
    int part = isnan(gpu[1]) || fabs(gpu[1] - cpu[1]) > fabs(gpu[0] - cpu[0]);
    double miss = fabs(gpu[part] - cpu[part]);
    /* Ordinary rounding can fill the list, so its end is kept for misses that stand out. */
    size_t room = miss <= 2 * judging->largest_miss ? DOUBTS_MAX - DOUBTS_RESERVED : DOUBTS_MAX;
    judging->largest_miss = fmax(judging->largest_miss, miss);
    if (miss <= bound_at(&judging->bound, size, size, size))
        judging->settled++;
    else if (judging->doubt_count < room)
        judging->doubts[judging->doubt_count++] =
            (struct doubt){batch, offset, gpu[part], cpu[part], size, NAN};
    else
        judging->unsettled++;
}

static int by_place(const void *left, const void *right)
{
    const struct doubt *a = left, *b = right;
    if (a->batch != b->batch)
        return a->batch > b->batch ? 1 : -1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void take_sum(void *context, int64_t batch, int64_t offset, double sum, double imaginary)
{
    (void)imaginary;
    struct judging *judging = context;
    const struct doubt wanted = {.batch = batch, .offset = offset};
    struct doubt *doubt = bsearch(&wanted, judging->doubts, judging->doubt_count, sizeof *doubt, by_place);
    if (doubt)
        doubt->sum = sum;
    if (!isfinite(sum))
        return;
    judging->largest_sum = fmax(judging->largest_sum, sum);
    add_to_mean(&judging->sums, sum);
}

static void settle_doubts(struct judging *judging, struct comparison *comparison)
{
    for (const struct doubt *doubt = judging->doubts; doubt < judging->doubts + judging->doubt_count;
         doubt++) {
        double allowed = bound_at(&judging->bound, doubt->size, doubt->sum, judging->largest_sum);
        bool may_overflow = !isfinite(doubt->gpu) && doubt->sum > numbers_limit(judging->type);
        if (!isfinite(doubt->sum) || may_overflow) {
            judging->unsettled++;
            continue;
        }
        judging->settled++;
        if (fabs(doubt->gpu - doubt->cpu) <= allowed || comparison->wrong++)
            continue;
        struct text detail = TEXT_OVER(comparison->detail);
        comparison->first =
            (struct mismatch){doubt->batch, doubt->offset, doubt->gpu, doubt->cpu, allowed, doubt->sum};
        place_describe(&detail, judging->run.call, doubt->batch, doubt->offset);
        text_printf(&detail, " is %.9g, where the CPU has %.9g and rounding explains %.2g", doubt->gpu,
                    doubt->cpu, allowed);
    }
}

static bool would_pass_zeros(const struct judging *judging)
{
    if (!judging->sizes.count || !judging->sums.count)
        return true;
    double size = judging->sizes.total / judging->sizes.count,
           sum = judging->sums.total / judging->sums.count;
    return (size || sum) && size <= bound_at(&judging->bound, size, sum, judging->largest_sum);
}

/* In a GEMM a NaN or Inf spoils only the elements that it enters. A convolution's algorithm may spread it. */
static bool allows_comparing(const struct call *call, const struct reference_result *result)
{
    return result->outcome == REFERENCE_OK ||
           (result->outcome == REFERENCE_NON_FINITE && call->kind == CALL_GEMM);
}

/* Why finding no wrong element would prove nothing, or NULL. */
static const char *weakness_of(const struct judging *judging)
{
    if (!judging->settled)
        return "no element could be checked";
    if (bound_is_vacuous(&judging->bound))
        return "rounding in this type could explain any result";
    return NULL;
}

static void conclude(const struct judging *judging, double share, struct comparison *comparison)
{
    comparison->compared = judging->settled;
    comparison->would_pass_zeros = judging->part && would_pass_zeros(judging);
    comparison->estimated = judging->bound.estimated;
    if (judging->settled)
        comparison->share =
            share * (double)judging->settled / (double)(judging->settled + judging->unsettled);
    const char *weakness = weakness_of(judging);
    if (comparison->wrong) {
        comparison->agreement = DIFFERS;
    } else if (weakness) {
        comparison->agreement = INCONCLUSIVE;
        text_copy(comparison->detail, sizeof comparison->detail, weakness);
    } else {
        comparison->agreement = AGREES;
    }
}

static void judge_all(struct judging *judging, struct reference_request request,
                      struct comparison *comparison)
{
    struct reference_result values, sums;
    request.result = take_value;
    request.result_context = judging;
    reference_run(&request, &values);
    comparison->reference = reference_has_failed(&judging->run) ? *judging->run.result : values;
    if (!allows_comparing(request.call, &comparison->reference)) {
        text_copy(comparison->detail, sizeof comparison->detail, comparison->reference.detail);
        return;
    }
    if (judging->doubt_count || judging->part) {
        /* With no doubts to settle, a few sums show how large they are. */
        request.seconds /= judging->doubt_count ? 1 : 4;
        qsort(judging->doubts, judging->doubt_count, sizeof *judging->doubts, by_place);
        request.result = take_sum;
        request.magnitudes = true;
        request.magnitude_floor = judging->bound.input_floor;
        reference_run(&request, &sums);
        settle_doubts(judging, comparison);
    }
    conclude(judging, values.share, comparison);
}

static double alpha_magnitude(const struct reference_request *request)
{
    const struct call *call = request->call;
    unsigned char bytes[2 * sizeof(double)] = {0};
    double parts[2] = {0, 0};
    bool on_device = call->kind == CALL_GEMM && call->gemm.device_scalars;
    request->reader->read(request->reader->context, on_device ? SPACE_DEVICE : SPACE_HOST,
                          request->addresses[OPERAND_ALPHA], bytes, type_size(call_scalar_type(call)));
    numbers_decode(call_scalar_type(call), bytes, 0, (struct destination){parts, 1, 1});
    return fabs(parts[0]) + fabs(parts[1]);
}

static struct placement place_result(const struct call *call)
{
    const struct gemm *gemm = &call->gemm;
    enum operand operand = call_result_operand(call);
    if (call->kind == CALL_GEMM)
        return (struct placement){operand, gemm->c.type, gemm_span(gemm, operand), gemm->c.stride,
                                  gemm->batching == BATCHING_POINTERS};
    int64_t type = conv_tensor(&call->conv, operand)->type;
    return (struct placement){operand, type, call_extent(call, operand) / type_size(type), 0, false};
}

/* The reference admits only calls whose types and extents are known, which the rest relies on. */
static bool is_admitted(struct reference_request request, struct comparison *comparison)
{
    struct reference_result result;
    request.seconds = 0;
    request.result = NULL;
    reference_run(&request, &result);
    comparison->reference = result;
    if (!allows_comparing(request.call, &result))
        text_copy(comparison->detail, sizeof comparison->detail, result.detail);
    return allows_comparing(request.call, &result);
}

void compare_part(const struct reference_request *before, const struct memory_reader *after,
                  const struct part *part, struct comparison *comparison)
{
    const struct call *call = before->call;
    *comparison = (struct comparison){.agreement = NOT_COMPARED};
    struct text detail = TEXT_OVER(comparison->detail);
    comparison->overlap = overlap_find(before, &detail);
    if (comparison->overlap != OVERLAP_NONE || !is_admitted(*before, comparison))
        return;
    struct reference_request output = *before;
    struct reference_result reading = {.outcome = REFERENCE_OK};
    struct placement placement = place_result(call);
    output.reader = after;
    struct judging judging = {
        .bound = bound_of(call, alpha_magnitude(before)),
        .run = {.request = &output, .call = call, .result = &reading, .deadline = INFINITY},
        .type = placement.type,
        .batches = call->kind == CALL_GEMM ? call->gemm.batch : 1,
        .chunk = -1,
        .part = part,
        .doubts = malloc(DOUBTS_MAX * sizeof(struct doubt)),
    };
    judging.source = source_open(&judging.run, &placement, 1, CACHE_MEMORY);
    if (judging.source && judging.doubts)
        judge_all(&judging, *before, comparison);
    else
        text_copy(comparison->detail, sizeof comparison->detail, "the host has too little memory for it");
    source_close(judging.source);
    free(judging.doubts);
}

void compare_result(const struct reference_request *before, const struct memory_reader *after,
                    struct comparison *comparison)
{
    compare_part(before, after, NULL, comparison);
}

const char *agreement_name(enum agreement agreement)
{
    static const char *const names[] = {"not-compared", "agrees", "differs", "inconclusive"};
    return names[agreement];
}
