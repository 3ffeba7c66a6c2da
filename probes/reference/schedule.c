/* Decides which tiles are computed. Two small corners come first, the very start and the very end of the
 * result, because that is where a short buffer shows. Large tiles then follow in order until time runs out.
 */
#include <math.h>
#include <sys/param.h>

#include "probes/reference/tile.h"

#define CORNER_EDGE 8
#define TILE_EDGE 2048
#define PANEL_DEPTH 256
#define LEAST_MEMORY ((size_t)1 << 20)
/* Even with no budget the corners get this long. */
#define LEAST_SECONDS 0.02
/* The rest of the budget is for the step that is under way at the deadline. */
#define USABLE_TIME 0.92

struct schedule {
    struct reference_run *run;
    const struct product *product;
    struct tile tile;
    double seconds;
    struct block corners[2]; /* those that were completed */
    int corner_count;
    double results;
    double partial_results; /* in corners whose sums were too long to complete */
};

static int64_t smaller(int64_t a, int64_t b)
{
    return MIN(a, b);
}

static int64_t larger(int64_t a, int64_t b)
{
    return MAX(a, b);
}

static double estimate_seconds(const struct product *product, struct tile_shape shape, int64_t depth)
{
    double parts = (double)product_parts(product);
    double area = (double)(shape.rows * shape.columns);
    double per_depth =
        area * parts * SECONDS_PER_MULTIPLY_ADD + (double)(shape.rows + shape.columns) * SECONDS_PER_LOAD;
    return per_depth * parts * (double)depth + area * SECONDS_PER_RESULT;
}

static bool is_affordable(const struct product *product, struct tile_shape shape, double seconds,
                          size_t memory)
{
    return tile_memory(product, shape) <= memory &&
           estimate_seconds(product, shape, shape.depth) <= seconds / 16 &&
           estimate_seconds(product, shape, product->depth) <= seconds / 2;
}

static struct tile_shape choose_shape(const struct product *product, double seconds, size_t memory)
{
    struct tile_shape shape = {smaller(product->rows, TILE_EDGE), smaller(product->columns, TILE_EDGE),
                               smaller(product->depth, PANEL_DEPTH)};
    while (!is_affordable(product, shape, seconds, memory)) {
        int64_t *edge = shape.rows >= shape.columns ? &shape.rows : &shape.columns;
        if (*edge <= CORNER_EDGE)
            break;
        *edge = larger((*edge + 1) / 2, CORNER_EDGE);
    }
    return shape;
}

static int64_t shared_length(int64_t start, int64_t length, int64_t other_start, int64_t other_length)
{
    return larger(0, smaller(start + length, other_start + other_length) - larger(start, other_start));
}

/* The corners never overlap each other. */
static int64_t results_in_corners(const struct schedule *schedule, struct block block)
{
    int64_t count = 0;
    for (const struct block *corner = schedule->corners; corner < schedule->corners + schedule->corner_count;
         corner++)
        if (corner->batch == block.batch)
            count += shared_length(corner->row, corner->rows, block.row, block.rows) *
                     shared_length(corner->column, corner->columns, block.column, block.columns);
    return count;
}

static void deliver(const struct schedule *schedule, struct block block)
{
    const struct reference_request *request = schedule->run->request;
    const struct view *view = &schedule->product->result;
    struct position *rows = schedule->tile.positions;
    for (int64_t i = 0; i < block.rows; i++)
        rows[i] = axis_position(&view->rows, block.row + i);

    int64_t parts = product_parts(schedule->product);
    int64_t batch = schedule->run->call->kind == CALL_GEMM ? block.batch : 0;
    bool meets_corner = results_in_corners(schedule, block) > 0;
    const double *value = schedule->tile.sums;
    for (int64_t column = block.column; column < block.column + block.columns; column++) {
        int64_t start =
            view->origin + block.batch * view->batch_step + axis_position(&view->columns, column).offset;
        for (int64_t i = 0; i < block.rows; i++, value += parts)
            if (!meets_corner ||
                !results_in_corners(schedule, (struct block){block.batch, block.row + i, 1, column, 1}))
                request->result(request->result_context, batch, start + rows[i].offset, value[0],
                                parts == 2 ? value[1] : 0);
    }
}

static void complete(struct schedule *schedule, struct block block)
{
    if (schedule->run->request->result)
        deliver(schedule, block);
    schedule->run->estimated += SECONDS_PER_STEP + (double)(block.rows * block.columns) * SECONDS_PER_RESULT;
    schedule->results += (double)(block.rows * block.columns - results_in_corners(schedule, block));
}

/* Both ends of the sums are computed however late it is, and their middle until the deadline. */
static bool compute_corner(struct schedule *schedule, struct block block, double deadline)
{
    struct reference_run *run = schedule->run;
    struct tile *tile = &schedule->tile;
    int64_t depth = schedule->product->depth;
    int64_t middle = smaller(CORNER_EDGE, depth), middle_end = larger(middle, depth - CORNER_EDGE);

    run->deadline = INFINITY;
    tile_begin(tile, block);
    if (!tile_locate(tile, block.batch, 1) || !tile_accumulate(tile, 0, middle) ||
        !tile_accumulate(tile, middle_end, depth))
        return false;
    run->deadline = deadline;
    bool is_whole = tile_accumulate(tile, middle, middle_end);
    run->deadline = INFINITY;
    if (reference_has_failed(run) || !tile_finish(tile))
        return false;

    if (is_whole) {
        complete(schedule, block);
        schedule->corners[schedule->corner_count++] = block;
    } else {
        schedule->partial_results +=
            (double)(block.rows * block.columns) * (double)tile->summed_depth / (double)depth;
    }
    return true;
}

static bool compute_corners(struct schedule *schedule)
{
    const struct product *product = schedule->product;
    int64_t rows = smaller(product->rows, CORNER_EDGE), columns = smaller(product->columns, CORNER_EDGE);
    struct block first = {0, 0, rows, 0, columns};
    struct block last = {product->batch - 1, product->rows - rows, rows, product->columns - columns, columns};
    double seconds = schedule->seconds;
    if (!schedule->run->request->operations)
        seconds = fmax(seconds, LEAST_SECONDS);
    if (!last.batch && !last.row && !last.column)
        return compute_corner(schedule, first, seconds);
    if (!last.batch && last.row < rows && last.column < columns) {
        /* The first gives way, so that no result is delivered twice. */
        first.rows = last.row ? last.row : rows;
        first.columns = last.row ? columns : last.column;
    }
    return compute_corner(schedule, first, seconds / 2) && compute_corner(schedule, last, seconds);
}

static bool compute_tile(struct schedule *schedule, struct block block)
{
    struct tile *tile = &schedule->tile;
    if (results_in_corners(schedule, block) == block.rows * block.columns)
        return true;
    tile_begin(tile, block);
    bool is_summed = schedule->product->depth ? tile_accumulate(tile, 0, schedule->product->depth)
                                              : !reference_is_late(schedule->run);
    if (!is_summed || !tile_finish(tile))
        return false;
    complete(schedule, block);
    return true;
}

static bool compute_matrix(struct schedule *schedule, int64_t batch)
{
    const struct product *product = schedule->product;
    struct block block = {.batch = batch};
    for (block.column = 0; block.column < product->columns; block.column += block.columns) {
        block.columns = smaller(schedule->tile.shape.columns, product->columns - block.column);
        for (block.row = 0; block.row < product->rows; block.row += block.rows) {
            block.rows = smaller(schedule->tile.shape.rows, product->rows - block.row);
            if (!compute_tile(schedule, block))
                return false;
        }
    }
    return true;
}

static void compute_batches(struct schedule *schedule)
{
    int64_t batches = schedule->product->batch;
    schedule->run->deadline = schedule->seconds;
    for (int64_t batch = 0; batch < batches; batch++) {
        if (batch % SOURCE_CHUNK == 0 &&
            (reference_is_late(schedule->run) ||
             !tile_locate(&schedule->tile, batch, smaller(SOURCE_CHUNK, batches - batch))))
            return;
        if (!compute_matrix(schedule, batch))
            return;
    }
}

void product_compute(struct reference_run *run, const struct product *product)
{
    double seconds = fmax(run->request->seconds, 0) * USABLE_TIME;
    if (run->request->operations)
        seconds = (double)run->request->operations * SECONDS_PER_MULTIPLY_ADD;
    struct schedule schedule = {.run = run, .product = product, .seconds = seconds};
    size_t memory = MAX(run->request->memory_limit, LEAST_MEMORY);
    struct tile_shape shape = choose_shape(product, schedule.seconds, memory / 4);
    /* The last eighth is for bookkeeping and for OpenBLAS. */
    if (tile_open(&schedule.tile, run, product, shape, memory / 8 * 5) && compute_corners(&schedule))
        compute_batches(&schedule);
    tile_close(&schedule.tile);

    double total = (double)product->batch * (double)product->rows * (double)product->columns;
    run->result->has_both_ends = schedule.corner_count == 2 || schedule.results >= total;
    if (!reference_has_failed(run))
        run->result->share = (schedule.results > 0 ? schedule.results : schedule.partial_results) / total;
}
