#include "probes/reference/survey.h"

#include <math.h>
#include <sys/param.h>

#include "probes/reference/product.h"

#define RUN_LENGTH 1024
#define CACHE_MEMORY ((size_t)16 << 20)

struct walk {
    struct survey *survey;
    struct source *source;
    struct tensor layout; /* of one matrix, with the closest elements last */
    int64_t parts, batch;
    double largest;
};

static struct tensor layout_of(const struct call *call, const struct placement *placement)
{
    enum operand operand = placement->operand;
    if (operand == OPERAND_BIAS)
        return (struct tensor){.rank = 1, .dims = {placement->span}, .strides = {1}};
    if (call->kind == CALL_CONV)
        return *conv_tensor(&call->conv, operand);
    const struct matrix *matrix = gemm_matrix(&call->gemm, operand);
    struct matrix_lines lines = gemm_lines(&call->gemm, operand);
    int64_t step = gemm_is_vector(&call->gemm, operand) ? saturated_abs(matrix->inc) : 1;
    return (struct tensor){.rank = 2, .dims = {lines.count, lines.length}, .strides = {matrix->ld, step}};
}

/* Sorts the axes by falling stride, and joins those that continue each other. */
static struct tensor in_memory_order(struct tensor from)
{
    struct tensor to = {.rank = 1, .dims = {1}, .strides = {1}};
    for (;;) {
        int next = -1;
        for (int axis = 0; axis < tensor_rank(&from); axis++)
            if (from.dims[axis] > 1 && (next < 0 || from.strides[axis] > from.strides[next]))
                next = axis;
        if (next < 0)
            return to;
        int64_t last = to.rank - 1;
        if (to.dims[last] > 1 && to.strides[last] != saturated_product(from.strides[next], from.dims[next]))
            to.dims[last = to.rank++] = 1;
        to.dims[last] = saturated_product(to.dims[last], from.dims[next]);
        to.strides[last] = from.strides[next];
        from.dims[next] = 1;
    }
}

/* These return false to end the walk. */
static bool walk_line(struct walk *walk, int64_t start, int64_t length, int64_t step)
{
    double values[2 * RUN_LENGTH];
    for (int64_t done = 0; done < length; done += RUN_LENGTH) {
        int64_t count = MIN(length - done, RUN_LENGTH);
        if (!source_load(walk->source, walk->batch, start + done * step, step,
                         (struct destination){values, count, 1}))
            return false;
        for (int64_t i = 0; i < count * walk->parts; i++) {
            double size = fabs(values[i]);
            if (size <= walk->largest)
                continue;
            if (!isfinite(size)) {
                *walk->survey = (struct survey){.has_non_finite = true,
                                                .batch = walk->batch,
                                                .offset = start + (done + i / walk->parts) * step,
                                                .value = values[i]};
                return false;
            }
            walk->largest = size;
        }
    }
    return true;
}

static bool walk_matrix(struct walk *walk)
{
    const struct tensor *layout = &walk->layout;
    int64_t last = layout->rank - 1, lines = tensor_elements(layout) / layout->dims[last];
    for (int64_t line = 0; line < lines; line++) {
        int64_t start = 0;
        for (int64_t axis = last, rest = line; axis-- > 0; rest /= layout->dims[axis])
            start += rest % layout->dims[axis] * layout->strides[axis];
        if (!walk_line(walk, start, layout->dims[last], layout->strides[last]))
            return false;
    }
    return true;
}

static bool walk_operand(struct reference_run *run, const struct placement *placement, struct survey *survey,
                         double *largest)
{
    bool is_batch = run->call->kind == CALL_GEMM && (placement->stride || placement->through_pointers);
    int64_t batches = is_batch ? run->call->gemm.batch : 1;
    struct walk walk = {
        .survey = survey,
        .source = source_open(run, placement, 1, CACHE_MEMORY),
        .layout = in_memory_order(layout_of(run->call, placement)),
        .parts = type_is_complex(placement->type) ? 2 : 1,
    };
    bool goes_on = walk.source != NULL;
    for (; goes_on && walk.batch < batches; walk.batch++) {
        int64_t left = batches - walk.batch;
        goes_on =
            (walk.batch % SOURCE_CHUNK || source_locate(walk.source, walk.batch, MIN(left, SOURCE_CHUNK))) &&
            walk_matrix(&walk);
    }
    source_close(walk.source);
    *largest = walk.largest * (double)walk.parts;
    return goes_on;
}

static struct reference_run begin(const struct reference_request *request, struct reference_result *result)
{
    *result = (struct reference_result){.outcome = REFERENCE_OK};
    return (struct reference_run){.request = request,
                                  .call = request->call,
                                  .result = result,
                                  .start = reference_clock(),
                                  .deadline = request->seconds};
}

static double magnitude(double complex number)
{
    return fabs(creal(number)) + fabs(cimag(number));
}

void survey_inputs(const struct reference_request *request, struct survey *survey)
{
    struct reference_result result;
    struct reference_run run = begin(request, &result);
    struct product product = {0};
    double largest[TERM_COUNT] = {0};
    *survey = (struct survey){0};
    if (!product_lower(&run, &product))
        return;
    survey->has_non_finite = result.outcome == REFERENCE_NON_FINITE;
    for (enum term term = 0; term < TERM_COUNT; term++)
        if (survey->has_non_finite ||
            (product_has(&product, term) &&
             !walk_operand(&run, &product.terms[term].placement, survey, &largest[term])))
            return;
    double alpha = product.depth ? magnitude(product.alpha) : 1, scale = fabs(product.scale);
    survey->is_whole = true;
    survey->largest_factor = fmax(largest[TERM_LEFT], largest[TERM_RIGHT]);
    survey->largest_sum = scale * (alpha * (double)product.depth * largest[TERM_LEFT] * largest[TERM_RIGHT] +
                                   magnitude(product.beta) * largest[TERM_ADDEND] + largest[TERM_BIAS]);
    survey->least_scaling = fmin(alpha, 1) * fmin(scale, 1);
}

void survey_result(const struct reference_request *request, struct survey *survey)
{
    struct reference_result result;
    struct reference_run run = begin(request, &result);
    struct product product = {0};
    *survey = (struct survey){0};
    if (product_lower(&run, &product) && walk_operand(&run, &product.result.placement, survey, &(double){0}))
        survey->is_whole = true;
}
