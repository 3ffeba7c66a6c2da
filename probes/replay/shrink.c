/* Each size is first set to its least, which makes the later replays cheap. Those that cannot be are
 * bisected. Bisection assumes that larger calls fail and smaller ones work, so a few more replays test that.
 */
#include "probes/replay/shrink.h"

#include <inttypes.h>

#include "probes/replay/resize.h"
#include "record/call/validate.h"

#define COMPARE_SECONDS 0.2
#define ROUND_MULTIPLE 16

enum answer { FAILS_ALIKE, WORKS, NEITHER };

struct search {
    const struct rig *rig;
    const struct attempt *failure;
    struct shrinking *shrinking;
    struct tried latest;
};

/* Two refusals with different statuses are different failures. A crash or a hang may be any. */
static bool is_alike(const struct attempt *a, const struct attempt *b)
{
    return a->reached && outcome_is_failure(a->outcome) &&
           (a->outcome != OUTCOME_FAILED || b->outcome != OUTCOME_FAILED || a->status == b->status);
}

static enum answer try_value(struct search *search, int size, int64_t value)
{
    struct shrinking *shrinking = search->shrinking;
    struct tried *tried = &search->latest;
    struct violation violation;
    tried->plan = shrinking->failing.plan;
    tried->plan.saved = NULL;
    tried->plan.call = resized(&tried->plan.call, size, value);
    if (!call_validate(&tried->plan.call, &violation))
        return NEITHER;
    attempt_run(search->rig, &tried->plan,
                search->failure->outcome == OUTCOME_WRONG_RESULT ? COMPARE_SECONDS : 0, &tried->attempt);
    shrinking->progress(++shrinking->replays, size_name(&tried->plan.call, size), value, tried);
    if (is_alike(&tried->attempt, search->failure))
        return FAILS_ALIKE;
    return tried->attempt.outcome == OUTCOME_WORKED && !attempt_evades(&tried->attempt, search->failure)
               ? WORKS
               : NEITHER;
}

static void keep_working(struct search *search, int size)
{
    struct shrinking *shrinking = search->shrinking;
    shrinking->working = search->latest;
    shrinking->boundary = size_name(&search->latest.plan.call, size);
    shrinking->works = size_of(&search->latest.plan.call, size);
    shrinking->fails = size_of(&shrinking->failing.plan.call, size);
}

/* The size's least value is known not to fail alike. */
static void bisect(struct search *search, int size)
{
    const struct call *call = &search->shrinking->failing.plan.call;
    int64_t step = size_step(call, size), low = size_least(call, size);
    while (size_of(call, size) - low > step) {
        int64_t middle = low + (size_of(call, size) - low) / step / 2 * step;
        if (middle == low)
            break;
        if (try_value(search, size, middle) == FAILS_ALIKE)
            search->shrinking->failing = search->latest;
        else
            low = middle;
    }
}

static void expect(struct search *search, int size, int64_t value, enum answer expected)
{
    struct shrinking *shrinking = search->shrinking;
    const struct call *call = &shrinking->failing.plan.call;
    if (shrinking->irregularity[0] ||
        try_value(search, size, value) != (expected == WORKS ? FAILS_ALIKE : WORKS))
        return;
    const char *name = size_name(call, size);
    struct text text = TEXT_OVER(shrinking->irregularity);
    if (expected == WORKS)
        text_printf(&text, "%s=%" PRId64 " fails too, though a larger value works", name, value);
    else if (value == size_of(call, size))
        text_printf(&text, "%s=%" PRId64 " failed once and worked once", name, value);
    else
        text_printf(&text, "%s=%" PRId64 " works, though it is larger than %" PRId64 ", which fails", name,
                    value, size_of(call, size));
}

/* The next value and a round one show a rule about multiples, and the midpoint a failing band. */
static void test_above(struct search *search, int size, int64_t original)
{
    const struct call *call = &search->shrinking->failing.plan.call;
    int64_t step = size_step(call, size), smallest = size_of(call, size), round = step * ROUND_MULTIPLE;
    const int64_t values[] = {smallest + step, (smallest / round + 1) * round,
                              smallest + (original - smallest) / step / 2 * step};
    int64_t previous = smallest;
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (values[i] > previous && values[i] < original)
            expect(search, size, previous = values[i], FAILS_ALIKE);
}

/* For a size that seemed not to matter, since its least value fails too. */
static void test_power_of_two(struct search *search, int size, int64_t original)
{
    const struct call *call = &search->shrinking->failing.plan.call;
    int64_t value = size_step(call, size);
    while (value <= (original - 1) / 2)
        value *= 2;
    if (value > size_of(call, size))
        expect(search, size, value, FAILS_ALIKE);
}

static void test_below(struct search *search, int size)
{
    const struct call *call = &search->shrinking->failing.plan.call;
    int64_t step = size_step(call, size), below = size_of(call, size) - 2 * step;
    if (below > size_least(call, size))
        expect(search, size, below, WORKS);
}

void shrink(const struct rig *rig, const struct plan *plan, const struct attempt *failure,
            struct shrinking *shrinking)
{
    static struct search search;
    search = (struct search){.rig = rig, .failure = failure, .shrinking = shrinking};
    shrinking->failing = (struct tried){*plan, *failure};
    const struct call *call = &shrinking->failing.plan.call;
    int count = size_count(call);
    bool matters[SIZES_MAX] = {false};
    for (int size = 0; size < count; size++) {
        if (size_of(call, size) <= size_least(call, size))
            continue;
        matters[size] = try_value(&search, size, size_least(call, size)) != FAILS_ALIKE;
        if (!matters[size])
            shrinking->failing = search.latest;
    }
    for (int size = 0; size < count; size++)
        if (matters[size])
            bisect(&search, size);
    for (int size = 0; size < count && !shrinking->boundary; size++) {
        int64_t below = size_of(call, size) - size_step(call, size);
        if (!matters[size] || below < size_least(call, size) || try_value(&search, size, below) != WORKS)
            continue;
        keep_working(&search, size);
        expect(&search, size, size_of(call, size), FAILS_ALIKE);
        test_below(&search, size);
    }
    for (int size = 0; size < count; size++)
        if (matters[size])
            test_above(&search, size, size_of(&plan->call, size));
        else if (failure->outcome != OUTCOME_HUNG)
            test_power_of_two(&search, size, size_of(&plan->call, size));
}
