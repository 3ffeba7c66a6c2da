#include "probes/replay/experiments.h"

#include <inttypes.h>
#include <string.h>

#include "probes/replay/resize.h"
#include "record/call/spec.h"
#include "record/call/validate.h"

#define COMPARE_SECONDS 0.2
#define CONV_ALGORITHMS 8
#define LT_WORKSPACE ((int64_t)32 << 20)
#define PADDED_MULTIPLE 16
#define SMALL_SIZE 8
/* Each hang costs the whole time limit. */
#define HANGS_MAX 2

/* Each of these makes its `nth` variation of the plan and describes it, or returns false if it has no more.
 * One that changes nothing, or breaks an argument rule, is passed over. */

/* A failure that comes and goes would make any change look like a cure. */
static bool nothing(struct plan *plan, int nth, struct text *text)
{
    (void)plan;
    text_add(text, "once more, unchanged");
    return !nth;
}

static bool control(struct plan *plan, int nth, struct text *text)
{
    *plan = plan_control(plan->entry->library);
    text_add(text, "a small, ordinary call to the same library");
    return !nth;
}

static bool data(struct plan *plan, int nth, struct text *text)
{
    plan->saved = NULL;
    text_add(text, "with generated operands");
    return !nth;
}

static bool workspace(struct plan *plan, int nth, struct text *text)
{
    if (plan->call.kind == CALL_CONV) {
        plan->asks_for_workspace = true;
        text_add(text, "with the workspace that cuDNN asks for");
    } else if (plan->entry->library == LIBRARY_CUBLASLT && plan->call.workspace < LT_WORKSPACE) {
        plan->call.workspace = LT_WORKSPACE;
        text_printf(text, "with a workspace of %s", size_text(LT_WORKSPACE).string);
    }
    return !nth;
}

static bool alignment(struct plan *plan, int nth, struct text *text)
{
    memset(plan->misalignment, 0, sizeof plan->misalignment);
    text_printf(text, "with every pointer aligned to %d bytes", FULL_ALIGNMENT);
    return !nth;
}

/* Two keep the stride between matrices in play. */
static bool batch(struct plan *plan, int nth, struct text *text)
{
    int64_t smaller = 2 - nth;
    if (plan->call.kind == CALL_COPY || !smaller)
        return false;
    if (smaller < size_of(&plan->call, 0))
        plan->call = resized(&plan->call, 0, smaller);
    text_printf(text, "with a batch of %" PRId64, smaller);
    return true;
}

/* A size keeps its remainder, so that a failure for want of a multiple does not pass for one of size. */
static bool size(struct plan *plan, int nth, struct text *text)
{
    struct call *call = &plan->call;
    for (int i = call->kind != CALL_COPY; i < size_count(call); i++) {
        int64_t step = size_step(call, i), multiple = step % SMALL_SIZE ? step * SMALL_SIZE : step;
        int64_t least = size_least(call, i), now = size_of(call, i);
        if (now > least)
            *call = resized(call, i, least + (now - least) % multiple);
    }
    text_add(text, call->kind == CALL_COPY || size_of(call, 0) == 1 ? "with small sizes"
                                                                    : "with the same batch and small sizes");
    return !nth;
}

/* A GPU has dozens of engines. The heuristic's choice comes first, and then the plainest few. */
static bool engine(struct plan *plan, int nth, struct text *text)
{
    if (nth == 0) {
        plan->call.algo = ALGO_DEFAULT;
        text_add(text, "with the engine that cuDNN suggests first");
        return true;
    }
    plan->call.algo = nth - 1;
    text_printf(text, "with engine %d", nth - 1);
    return nth <= CONV_ALGORITHMS;
}

static bool algorithm(struct plan *plan, int nth, struct text *text)
{
    if (plan->entry->action == ACTION_BACKEND)
        return engine(plan, nth, text);
    if (plan->call.kind != CALL_CONV) {
        plan->call.algo = ALGO_DEFAULT;
        text_add(text, "with the default algorithm");
        return !nth;
    }
    if (plan->call.algo != nth)
        plan->asks_for_workspace = true;
    plan->call.algo = nth;
    text_printf(text, "with algorithm %d", nth);
    return nth < CONV_ALGORITHMS;
}

static bool layout(struct plan *plan, int nth, struct text *text)
{
    struct conv *conv = &plan->call.conv;
    call_pack(&plan->call);
    if (plan->call.kind != CALL_CONV) {
        text_add(text, "with packed operands");
        return nth == 0;
    }
    if (nth != 1) {
        text_add(text, "with packed tensors, channels first");
        return nth == 0;
    }
    text_add(text, "with packed tensors, channels last");
    struct tensor *const tensors[] = {&conv->x, &conv->w, &conv->y, &conv->addend};
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        tensor_pack(tensors[i], true);
    return true;
}

/* The integer and FP8 kernels want A alone transposed. */
static bool transposition(struct plan *plan, int nth, struct text *text)
{
    struct gemm *gemm = &plan->call.gemm;
    int64_t wanted = nth ? TRANSPOSE_T : TRANSPOSE_N;
    if (plan->call.kind != CALL_GEMM || nth > (type_size(gemm->a.type) == 1))
        return false;
    if (gemm->a.transpose != wanted || gemm->b.transpose != TRANSPOSE_N) {
        gemm->a.transpose = wanted;
        gemm->b.transpose = TRANSPOSE_N;
        call_pack(&plan->call);
    }
    text_add(text, nth ? "with only A transposed" : "with nothing transposed");
    return true;
}

static bool padding(struct plan *plan, int nth, struct text *text)
{
    struct call *call = &plan->call;
    bool is_gemm = call->kind == CALL_GEMM;
    if (call->kind == CALL_COPY)
        return false;
    int64_t multiple = PADDED_MULTIPLE * (is_gemm ? 1 : call->conv.groups);
    for (int i = 1; i < (is_gemm ? size_count(call) : 3); i++)
        if (!(is_gemm && call->gemm.vector && strcmp(size_name(call, i), "n") == 0))
            *call = resized(call, i, saturated_sum(size_of(call, i), multiple - 1) / multiple * multiple);
    text_printf(text, "with %s padded to multiples of %d", is_gemm ? "the sizes" : "the channels",
                PADDED_MULTIPLE);
    return !nth;
}

static bool epilogue(struct plan *plan, int nth, struct text *text)
{
    plan->call.bias = TYPE_NONE;
    plan->call.activation = ACTIVATION_NONE;
    if (plan->call.kind == CALL_CONV)
        plan->call.conv.addend = (struct tensor){0};
    text_add(text, "without the fused bias and activation");
    return !nth;
}

static bool math(struct plan *plan, int nth, struct text *text)
{
    plan->call.math = MATH_DEFAULT;
    text_add(text, "in the default math mode");
    return !nth;
}

static bool type(struct plan *plan, int nth, struct text *text)
{
    struct call *call = &plan->call;
    struct gemm *gemm = &call->gemm;
    struct conv *conv = &call->conv;
    int64_t *const of_gemm[] = {&gemm->a.type, &gemm->b.type,  &gemm->c.type,    &gemm->addend.type,
                                &call->bias,   &call->compute, &gemm->scale_type};
    int64_t *const of_conv[] = {&conv->x.type, &conv->w.type,  &conv->y.type, &conv->addend.type,
                                &call->bias,   &call->compute, &call->compute};
    for (size_t i = 0; call->kind != CALL_COPY && i < COUNT_OF(of_gemm); i++) {
        int64_t *field = call->kind == CALL_GEMM ? of_gemm[i] : of_conv[i];
        *field = *field == TYPE_NONE ? TYPE_NONE : TYPE_F32;
    }
    text_add(text, "in f32");
    return !nth;
}

static bool entry_point(struct plan *plan, int nth, struct text *text)
{
    if (plan->entry->action == ACTION_BACKEND) {
        plan->call.conv.backend = false;
        plan->call.algo = ALGO_DEFAULT;
    }
    const struct function *other = entry_for(&plan->call, plan->entry);
    if (nth || !other || other->library != plan->entry->library)
        return false;
    plan->entry = other;
    text_printf(text, "through %s", other->name);
    return true;
}

static const struct change {
    const char *name;
    bool (*vary)(struct plan *plan, int nth, struct text *text);
} changes[] = {
    {"nothing", nothing},
    {"control", control},
    {"data", data},
    {"workspace", workspace},
    {"alignment", alignment},
    {"batch", batch},
    {"size", size},
    {"algorithm", algorithm},
    {"layout", layout},
    {"transposition", transposition},
    {"padding", padding},
    {"epilogue", epilogue},
    {"math", math},
    {"type", type},
    {"entry-point", entry_point},
};

_Static_assert(COUNT_OF(changes) <= EXPERIMENTS_MAX, "too many changes");

static bool is_same(const struct plan *a, const struct plan *b)
{
    char buffers[2][SPEC_SIZE];
    struct text first = TEXT_OVER(buffers[0]), second = TEXT_OVER(buffers[1]);
    spec_format(&first, &a->call);
    spec_format(&second, &b->call);
    return strcmp(first.data, second.data) == 0 && a->entry == b->entry && a->saved == b->saved &&
           a->asks_for_workspace == b->asks_for_workspace &&
           memcmp(a->misalignment, b->misalignment, sizeof a->misalignment) == 0;
}

static bool is_worth_trying(const struct plan *base, struct plan *varied)
{
    struct violation violation;
    if (!entry_fits(varied->entry, &varied->call))
        varied->entry = entry_for(&varied->call, NULL);
    return !is_same(base, varied) && !plan_obstacle(varied) && call_validate(&varied->call, &violation);
}

/* Keeps the first variation that works, or else the first. False if none could be run. */
static bool try_change(const struct rig *rig, const struct plan *base, const struct attempt *failure,
                       const struct change *change, struct experiment *kept)
{
    static struct attempt attempt;
    bool ran = false;
    for (int nth = 0; !ran || (kept->outcome != OUTCOME_WORKED && attempt.outcome != OUTCOME_HUNG); nth++) {
        struct experiment experiment = {.change = change->name, .plan = *base};
        struct text text = TEXT_OVER(experiment.text), result = TEXT_OVER(experiment.result);
        if (!change->vary(&experiment.plan, nth, &text))
            break;
        if (change->vary != nothing && change->vary != control && !is_worth_trying(base, &experiment.plan))
            continue;
        attempt_run(rig, &experiment.plan, COMPARE_SECONDS, &attempt);
        if (!attempt.reached || attempt.outcome == OUTCOME_NOT_RUN || attempt_evades(&attempt, failure))
            continue;
        /* No more than the call had is no change. */
        if (change->vary == workspace && attempt.workspace <= base->call.workspace)
            continue;
        experiment.outcome = attempt.outcome;
        attempt_describe(&result, &experiment.plan, &attempt);
        if (change->vary == workspace && experiment.plan.asks_for_workspace)
            text_printf(&text, " (%" PRId64 " bytes)", attempt.workspace);
        if (!ran || attempt.outcome == OUTCOME_WORKED)
            *kept = experiment;
        ran = true;
    }
    return ran;
}

/* Nothing is left to vary if the library fails at everything, or the failure is down to chance or to the
 * job's numbers. */
static bool ends_the_search(const struct change *change, const struct experiment *experiment)
{
    return experiment->outcome == OUTCOME_WORKED ? change->vary == nothing || change->vary == data
                                                 : change->vary == control;
}

void experiments_run(const struct rig *rig, const struct plan *plan, const struct attempt *failure,
                     struct experiments *experiments)
{
    struct plan base = *plan;
    int hangs = failure->outcome == OUTCOME_HUNG;
    experiments->count = 0;
    for (const struct change *change = changes; change < changes + COUNT_OF(changes) && hangs <= HANGS_MAX;
         change++) {
        struct experiment *experiment = &experiments->items[experiments->count];
        bool ran = !(hangs && change->vary == nothing) && try_change(rig, &base, failure, change, experiment);
        experiments->count += ran;
        if (ran && ends_the_search(change, experiment))
            return;
        hangs += ran && experiment->outcome == OUTCOME_HUNG;
        if (change->vary == data)
            base.saved = NULL;
    }
}

bool experiments_cured_by(const struct experiments *experiments, const char *change)
{
    for (int i = 0; i < experiments->count; i++)
        if (strcmp(experiments->items[i].change, change) == 0)
            return experiments->items[i].outcome == OUTCOME_WORKED;
    return false;
}
