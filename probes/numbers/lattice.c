/* Two places coincide if some multiples of the steps add up to the distance between the starts. The longest
 * step goes first, which leaves the others one or two choices in any ordinary layout. */
#include "probes/numbers/lattice.h"

#include <string.h>
#include <sys/param.h>

struct term {
    int64_t step, least, most;
};

struct equation {
    struct term terms[2 * LATTICE_AXES];
    int count;
};

void lattice_add(struct lattice *lattice, int64_t count, int64_t step)
{
    if (count <= 1)
        return;
    if (step < 0)
        lattice->start += (uint64_t)step * (uint64_t)(count - 1);
    lattice->axes[lattice->axis_count++] = (struct lattice_axis){count, saturated_abs(step)};
}

int64_t lattice_reach(const struct lattice *lattice)
{
    int64_t reach = 0;
    for (int i = 0; i < lattice->axis_count; i++)
        reach = saturated_sum(reach, saturated_product(lattice->axes[i].count - 1, lattice->axes[i].step));
    return reach;
}

bool lattice_equals(const struct lattice *a, const struct lattice *b)
{
    return a->start == b->start && a->axis_count == b->axis_count &&
           memcmp(a->axes, b->axes, (size_t)a->axis_count * sizeof *a->axes) == 0;
}

static void insert(struct equation *equation, struct term term)
{
    int at = equation->count++;
    for (; at > 0 && equation->terms[at - 1].step < term.step; at--)
        equation->terms[at] = equation->terms[at - 1];
    equation->terms[at] = term;
}

/* A term that fills the gaps of a longer one makes one range with it, which needs no search. */
static void fold(struct equation *equation)
{
    struct term *terms = equation->terms;
    for (int i = equation->count - 2; i >= 0; i--) {
        struct term longer = terms[i], shorter = terms[i + 1];
        int64_t ratio = longer.step / shorter.step;
        if (longer.step % shorter.step || ratio > shorter.most - shorter.least + 1)
            continue;
        terms[i] = (struct term){shorter.step, shorter.least + ratio * longer.least,
                                 shorter.most + ratio * longer.most};
        memmove(terms + i + 1, terms + i + 2, (size_t)(--equation->count - i - 1) * sizeof *terms);
    }
}

static int64_t floor_of(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as there are terms */
static enum meeting solve(const struct term *terms, int count, int64_t sum, int64_t *budget)
{
    if (--*budget < 0)
        return UNDECIDED;
    if (!count)
        return sum ? APART : MEET;
    int64_t least = 0, most = 0;
    for (int i = 1; i < count; i++) {
        least += terms[i].least * terms[i].step;
        most += terms[i].most * terms[i].step;
    }
    int64_t first = -floor_of(most - sum, terms->step), last = floor_of(sum - least, terms->step);
    for (int64_t x = MAX(first, terms->least); x <= last && x <= terms->most; x++) {
        enum meeting found = solve(terms + 1, count - 1, sum - x * terms->step, budget);
        if (found != APART)
            return found;
    }
    return APART;
}

/* No memory is this wide, and below it no sum overflows. */
static bool is_too_wide(const struct lattice *lattice)
{
    return lattice_reach(lattice) > INT64_MAX / 8;
}

enum meeting lattice_meets(const struct lattice *a, const struct lattice *b, int64_t *budget)
{
    if (a->start < b->start ? b->start - a->start > (uint64_t)lattice_reach(a)
                            : a->start - b->start > (uint64_t)lattice_reach(b))
        return APART;
    if (is_too_wide(a) || is_too_wide(b))
        return UNDECIDED;
    struct equation equation = {0};
    for (const struct lattice_axis *axis = a->axes; axis < a->axes + a->axis_count; axis++)
        if (axis->step)
            insert(&equation, (struct term){axis->step, 0, axis->count - 1});
    for (const struct lattice_axis *axis = b->axes; axis < b->axes + b->axis_count; axis++)
        if (axis->step)
            insert(&equation, (struct term){axis->step, 1 - axis->count, 0});
    fold(&equation);
    return solve(equation.terms, equation.count, (int64_t)(b->start - a->start), budget);
}

/* Two different places differ first along some axis, and by symmetry forwards. */
enum meeting lattice_meets_itself(const struct lattice *lattice, int64_t *budget)
{
    struct equation equation = {0};
    for (const struct lattice_axis *axis = lattice->axes; axis < lattice->axes + lattice->axis_count;
         axis++) {
        if (!axis->step)
            return MEET;
        insert(&equation, (struct term){axis->step, 1 - axis->count, axis->count - 1});
    }
    enum meeting found = is_too_wide(lattice) ? UNDECIDED : APART;
    for (int i = 0; i < equation.count && found == APART; i++) {
        equation.terms[i].least = 1;
        found = solve(equation.terms + i, equation.count - i, 0, budget);
    }
    return found;
}
