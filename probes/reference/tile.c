#include "probes/reference/tile.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "record/hash.h"

/* Each term's part of the memory for caches, in 64ths. */
static const size_t cache_shares[TERM_COUNT] = {28, 28, 6, 2};

static int64_t longest_edge(struct tile_shape shape)
{
    int64_t edge = MAX(shape.rows, shape.columns);
    return MAX(edge, shape.depth);
}

static size_t value_bytes(const struct product *product, struct tile_shape shape)
{
    int64_t numbers = 2 * shape.rows * shape.columns + (shape.rows + shape.columns) * shape.depth;
    return numbers * product_parts(product) * sizeof(double);
}

size_t tile_memory(const struct product *product, struct tile_shape shape)
{
    return value_bytes(product, shape) + longest_edge(shape) * sizeof(struct position);
}

static bool out_of_memory(struct tile *tile)
{
    return reference_conclude(tile->run, REFERENCE_NOT_RUN, NO_OPERAND,
                              "the host has too little memory for it");
}

bool tile_open(struct tile *tile, struct reference_run *run, const struct product *product,
               struct tile_shape shape, size_t cache_memory)
{
    *tile = (struct tile){.run = run, .product = product, .shape = shape};
    tile->sums = malloc(value_bytes(product, shape));
    tile->positions = malloc(longest_edge(shape) * sizeof *tile->positions);
    if (!tile->sums || !tile->positions)
        return out_of_memory(tile);
    int64_t parts = product_parts(product);
    tile->extra = tile->sums + shape.rows * shape.columns * parts;
    tile->left = tile->extra + shape.rows * shape.columns * parts;
    tile->right = tile->left + shape.rows * shape.depth * parts;

    for (enum term term = 0; term < TERM_COUNT; term++) {
        if (!product_has(product, term))
            continue;
        const struct view *view = &product->terms[term];
        tile->sources[term] =
            source_open(run, &view->placement, view_pitch(view), cache_memory / 64 * cache_shares[term]);
        if (!tile->sources[term])
            return out_of_memory(tile);
    }
    return true;
}

void tile_close(struct tile *tile)
{
    for (enum term term = 0; term < TERM_COUNT; term++)
        source_close(tile->sources[term]);
    free(tile->sums);
    free(tile->positions);
}

bool tile_locate(struct tile *tile, int64_t first_batch, int64_t count)
{
    for (enum term term = 0; term < TERM_COUNT; term++)
        if (tile->sources[term] && !source_locate(tile->sources[term], first_batch, count))
            return false;
    return true;
}

static int64_t doubles_in(const struct tile *tile, struct block block)
{
    return block.rows * block.columns * product_parts(tile->product);
}

void tile_begin(struct tile *tile, struct block block)
{
    uint64_t random = hash_mix(hash_mix(block.batch, block.row), block.column);
    tile->block = block;
    tile->summed_depth = 0;
    tile->spot.row = (uint32_t)random % (uint32_t)block.rows;
    tile->spot.column = (uint32_t)(random >> 32) % (uint32_t)block.columns;
    tile->spot.sum = tile->spot.magnitude = 0;
}

static bool is_clean(const struct tile *tile)
{
    return tile->run->result->outcome == REFERENCE_OK;
}

static void take_magnitudes(const struct tile *tile, enum term term, struct block block, double *values)
{
    int64_t parts = product_parts(tile->product);
    double least = term <= TERM_RIGHT ? tile->run->request->magnitude_floor : 0;
    for (double *value = values; value < values + doubles_in(tile, block); value += parts) {
        double magnitude = fabs(value[0]) + (parts == 2 ? fabs(value[1]) : 0) + least;
        value[parts - 1] = 0;
        value[0] = magnitude;
    }
}

static bool gather(struct tile *tile, enum term term, struct block block, struct panel *panel)
{
    const struct view *view = &tile->product->terms[term];
    if (!view_gather(view, tile->sources[term], block, tile->positions, panel))
        return false;
    enum operand operand = view->placement.operand;
    if (is_clean(tile) && !numbers_within(panel->values, doubles_in(tile, block), DBL_MAX))
        reference_conclude(tile->run, REFERENCE_NON_FINITE, operand, "%s holds NaN or Inf",
                           call_operand_name(tile->run->call, operand));
    if (tile->run->request->magnitudes)
        take_magnitudes(tile, term, block, panel->values);
    return true;
}

static inline double complex number_at(const struct tile *tile, const struct panel *panel, int64_t row,
                                       int64_t column)
{
    int64_t index = row * panel->row_step + column * panel->column_step;
    return product_parts(tile->product) == 2 ? ((const double complex *)panel->values)[index]
                                             : panel->values[index];
}

static void add_to_spot(struct tile *tile, const struct panel *left, const struct panel *right, int64_t depth)
{
    int64_t parts = product_parts(tile->product);
    const double *a = left->values + tile->spot.row * left->row_step * parts;
    const double *b = right->values + tile->spot.column * right->column_step * parts;
    double real = 0, imaginary = 0, magnitude = 0;
    for (int64_t i = 0; i < depth; i++) {
        const double *x = a + i * left->column_step * parts, *y = b + i * right->row_step * parts;
        double x_imaginary = parts == 2 ? x[1] : 0;
        double y_imaginary = parts == 2 ? y[1] : 0;
        real += x[0] * y[0] - x_imaginary * y_imaginary;
        imaginary += x[0] * y_imaginary + x_imaginary * y[0];
        magnitude += (fabs(x[0]) + fabs(x_imaginary)) * (fabs(y[0]) + fabs(y_imaginary));
    }
    tile->spot.sum += real + imaginary * I;
    tile->spot.magnitude += magnitude;
}

static void multiply(struct tile *tile, const struct panel *left, const struct panel *right, int64_t depth)
{
    bool left_by_rows = tile->product->terms[TERM_LEFT].loads_along_columns;
    bool right_by_rows = tile->product->terms[TERM_RIGHT].loads_along_columns;
    CBLAS_TRANSPOSE left_op = left_by_rows ? CblasTrans : CblasNoTrans;
    CBLAS_TRANSPOSE right_op = right_by_rows ? CblasTrans : CblasNoTrans;
    int m = (int)tile->block.rows, n = (int)tile->block.columns, k = (int)depth;
    int left_ld = left_by_rows ? k : m;
    int right_ld = right_by_rows ? n : k;
    const double one[2] = {1, 0}, keep[2] = {tile->summed_depth > 0, 0};
    if (product_parts(tile->product) == 2)
        cblas_zgemm(CblasColMajor, left_op, right_op, m, n, k, one, left->values, left_ld, right->values,
                    right_ld, keep, tile->sums, m);
    else
        cblas_dgemm(CblasColMajor, left_op, right_op, m, n, k, one[0], left->values, left_ld, right->values,
                    right_ld, keep[0], tile->sums, m);
}

bool tile_accumulate(struct tile *tile, int64_t first, int64_t end)
{
    struct block block = tile->block;
    while (first < end) {
        int64_t depth = MIN(end - first, tile->shape.depth);
        struct panel left = {.values = tile->left}, right = {.values = tile->right};
        if (reference_is_late(tile->run) ||
            !gather(tile, TERM_LEFT, (struct block){block.batch, block.row, block.rows, first, depth},
                    &left) ||
            !gather(tile, TERM_RIGHT, (struct block){block.batch, first, depth, block.column, block.columns},
                    &right))
            return false;
        multiply(tile, &left, &right, depth);
        add_to_spot(tile, &left, &right, depth);
        double per_depth = (double)(block.rows * block.columns) * SECONDS_PER_MULTIPLY_ADD +
                           (double)(block.rows + block.columns) * SECONDS_PER_LOAD;
        tile->run->estimated += per_depth * (double)depth;
        tile->summed_depth += depth;
        first += depth;
    }
    return true;
}

static bool check_spot(struct tile *tile)
{
    struct panel sums = {tile->sums, 1, tile->block.rows};
    double complex from_blas = number_at(tile, &sums, tile->spot.row, tile->spot.column);
    double complex difference = from_blas - tile->spot.sum;
    /* The usual bound on rounding in a dot product, for two of them, with room to spare. */
    double tolerance = 4 * ((double)tile->summed_depth + 4) * (DBL_EPSILON * tile->spot.magnitude + DBL_MIN);
    bool may_overflow = !(tile->spot.magnitude < DBL_MAX / 4);
    if (may_overflow || fabs(creal(difference)) + fabs(cimag(difference)) <= tolerance)
        return true;
    return reference_conclude(
        tile->run, REFERENCE_NOT_RUN, NO_OPERAND,
        "the reference failed its self-check: OpenBLAS gave %g where a plain sum gives %g", creal(from_blas),
        creal(tile->spot.sum));
}

static void scale_sums(struct tile *tile, double complex factor)
{
    int count = (int)(tile->block.rows * tile->block.columns);
    if (factor == 1)
        return;
    if (product_parts(tile->product) == 2)
        cblas_zscal(count, &factor, tile->sums, 1);
    else
        cblas_dscal(count, creal(factor), tile->sums, 1);
}

static bool add_term(struct tile *tile, enum term term, double complex factor)
{
    struct panel panel = {.values = tile->extra};
    if (!product_has(tile->product, term))
        return true;
    if (!gather(tile, term, tile->block, &panel))
        return false;
    int64_t parts = product_parts(tile->product);
    int rows = (int)tile->block.rows;
    for (int64_t column = 0; column < tile->block.columns; column++) {
        const double *from = panel.values + column * panel.column_step * parts;
        double *to = tile->sums + column * rows * parts;
        if (parts == 2)
            cblas_zaxpy(rows, &factor, from, (int)panel.row_step, to, 1);
        else
            cblas_daxpy(rows, creal(factor), from, (int)panel.row_step, to, 1);
    }
    return true;
}

static double gelu(double x)
{
    return 0.5 * x * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
}

static void activate(int64_t activation, double *values, int64_t count)
{
    for (int64_t i = 0; i < count && activation != ACTIVATION_NONE; i++)
        if (activation == ACTIVATION_GELU)
            values[i] = gelu(values[i]);
        else if (values[i] < 0)
            values[i] = 0;
}

/* A partial sum may exceed the whole, and an overflow in generated data says nothing about the call. */
static void check_range(struct tile *tile)
{
    const struct placement *result = &tile->product->result.placement;
    if (!is_clean(tile) || tile->summed_depth < tile->product->depth || !tile->run->request->reader)
        return;
    if (!numbers_within(tile->sums, doubles_in(tile, tile->block), numbers_limit(result->type)))
        reference_conclude(tile->run, REFERENCE_NON_FINITE, result->operand,
                           "the result is too large for %s, the type of %s", type_shown(result->type),
                           call_operand_name(tile->run->call, result->operand));
}

bool tile_finish(struct tile *tile)
{
    const struct product *product = tile->product;
    if (!tile->summed_depth)
        memset(tile->sums, 0, doubles_in(tile, tile->block) * sizeof(double));
    if (!check_spot(tile))
        return false;
    scale_sums(tile, product->alpha);
    if (!add_term(tile, TERM_ADDEND, product->beta) || !add_term(tile, TERM_BIAS, 1))
        return false;
    if (!tile->run->request->magnitudes)
        activate(tile->run->call->activation, tile->sums, doubles_in(tile, tile->block));
    scale_sums(tile, product->scale);
    check_range(tile);
    return true;
}
