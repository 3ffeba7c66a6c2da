#include "probes/reference/view.h"

#include <string.h>
#include <sys/param.h>

void axis_add(struct axis *axis, int64_t size, int64_t step, int spatial_axis)
{
    /* A digit of size 1 is always 0, and as the last digit it would cut every run short. */
    if (size != 1)
        axis->digits[axis->digit_count++] = (struct digit){size, step, spatial_axis};
}

int64_t axis_size(const struct axis *axis)
{
    int64_t size = 1;
    for (int i = 0; i < axis->digit_count; i++)
        size = saturated_product(size, axis->digits[i].size);
    return size;
}

static struct digit last_digit(const struct axis *axis)
{
    return axis->digit_count ? axis->digits[axis->digit_count - 1] : (struct digit){1, 0, NOT_SPATIAL};
}

static inline void find_position(const struct axis *axis, int64_t index, struct position *position)
{
    *position = (struct position){.run = 1};
    for (int i = axis->digit_count - 1; i >= 0; i--) {
        const struct digit *digit = &axis->digits[i];
        int64_t value = index;
        if (i > 0) {
            value = index % digit->size;
            index /= digit->size;
        }
        if (i == axis->digit_count - 1)
            position->run = digit->size - value;
        if (digit->spatial_axis == NOT_SPATIAL)
            position->offset += value * digit->step;
        else
            position->coordinates[digit->spatial_axis] = value * digit->step;
    }
}

struct position axis_position(const struct axis *axis, int64_t index)
{
    struct position position;
    find_position(axis, index, &position);
    return position;
}

void view_choose_order(struct view *view)
{
    struct digit row = last_digit(&view->rows), column = last_digit(&view->columns);
    view->loads_along_columns =
        row.size == 1 || (column.size > 1 && saturated_abs(column.step) < saturated_abs(row.step));
}

int64_t view_pitch(const struct view *view)
{
    int64_t row_step = saturated_abs(last_digit(&view->rows).step);
    int64_t column_step = saturated_abs(last_digit(&view->columns).step);
    return MAX(row_step, column_step);
}

/* One strided load, and the slots of a run that it fills. */
struct load {
    int64_t offset, step;
    int64_t first, count, spacing;
};

static bool pass_window(const struct window *window, int64_t coordinate, struct load *load)
{
    if (coordinate < 0 || (window->divisor > 1 && coordinate % window->divisor))
        return false;
    int64_t index = window->divisor > 1 ? coordinate / window->divisor : coordinate;
    if (index >= window->size)
        return false;
    load->offset += index * window->stride;
    return true;
}

/* Narrows a run that moves along the window to the slots that meet elements. */
static bool slide_through_window(const struct window *window, int64_t coordinate, int64_t step,
                                 struct load *load)
{
    int64_t divisor = window->divisor;
    int64_t past_multiple = coordinate % divisor;
    /* The first slots may lie in the padding, or between two elements. */
    if (coordinate < 0)
        load->first = (-coordinate - 1) / step + 1;
    else if (past_multiple)
        load->first = divisor - past_multiple;
    else
        load->first = 0;
    if (load->first >= load->count)
        return false;
    coordinate += load->first * step;
    if (!pass_window(window, coordinate, load))
        return false;
    int64_t in_run = (load->count - load->first - 1) / divisor + 1;
    int64_t in_tensor = (window->size - coordinate / divisor - 1) / step + 1;
    load->count = MIN(in_run, in_tensor);
    load->spacing = load->count > 1 ? divisor : 1;
    load->step = saturated_product(step, window->stride);
    return true;
}

/* False if the whole run is padding. */
static bool apply_windows(const struct view *view, struct digit moving, const struct position *line,
                          const struct position *run, struct load *load)
{
    for (int axis = 0; axis < view->window_count; axis++) {
        const struct window *window = &view->windows[axis];
        int64_t coordinate = window->origin + run->coordinates[axis] + line->coordinates[axis];
        bool meets_elements = axis == moving.spatial_axis
                                  ? slide_through_window(window, coordinate, moving.step, load)
                                  : pass_window(window, coordinate, load);
        if (!meets_elements)
            return false;
    }
    return true;
}

static int64_t split_into_runs(const struct axis *axis, int64_t first, int64_t count, struct position *runs)
{
    int64_t run_count = 0;
    for (int64_t done = 0; done < count; done += runs[run_count++].run) {
        find_position(axis, first + done, &runs[run_count]);
        if (runs[run_count].run > count - done)
            runs[run_count].run = count - done;
    }
    return run_count;
}

/* Small dense matrices are the common case in large batches, and one load serves each. */
static bool lines_adjoin(const struct view *view, const struct axis *along, const struct axis *across,
                         int64_t length)
{
    return !view->window_count && along->digit_count == 1 && across->digit_count == 1 &&
           saturated_product(length, along->digits[0].step) == across->digits[0].step;
}

static void conjugate(double *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        values[2 * i + 1] = -values[2 * i + 1];
}

bool view_gather(const struct view *view, struct source *source, struct block block, struct position *scratch,
                 struct panel *panel)
{
    bool by_rows = view->loads_along_columns;
    const struct axis *along = by_rows ? &view->columns : &view->rows;
    const struct axis *across = by_rows ? &view->rows : &view->columns;
    int64_t length = by_rows ? block.columns : block.rows;
    int64_t lines = by_rows ? block.rows : block.columns;
    int64_t parts = type_is_complex(view->placement.type) ? 2 : 1;
    panel->row_step = by_rows ? length : 1;
    panel->column_step = by_rows ? 1 : length;
    if (view->window_count)
        memset(panel->values, 0, length * lines * parts * sizeof(double));

    int64_t run_count = split_into_runs(along, by_rows ? block.column : block.row, length, scratch);
    if (lines_adjoin(view, along, across, length)) {
        scratch[0].run *= lines;
        lines = 1;
    }
    struct digit moving = last_digit(along);
    int64_t origin = view->origin + block.batch * view->batch_step;
    double *values = panel->values;
    for (int64_t i = 0; i < lines; i++) {
        struct position line;
        find_position(across, (by_rows ? block.row : block.column) + i, &line);
        for (const struct position *run = scratch; run < scratch + run_count; values += run++->run * parts) {
            struct load load = {origin + line.offset + run->offset, moving.step, 0, run->run, 1};
            if (!apply_windows(view, moving, &line, run, &load))
                continue;
            struct destination to = {values + load.first * parts, load.count, load.spacing};
            if (!source_load(source, block.batch, load.offset, load.step, to))
                return false;
        }
    }
    if (view->conjugate && parts == 2)
        conjugate(panel->values, block.rows * block.columns);
    return true;
}
