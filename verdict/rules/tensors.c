/* The tensors of cuDNN's calls other than convolutions, against the rules in its manual. */
#include <stdlib.h>
#include <string.h>

#include "verdict/rules/rules.h"

#define TENSORS_MAX 12
#define CHANNEL_AXIS 1

struct named_tensor {
    const char *name, *type, *dims_text, *strides_text;
    struct tensor shape; /* without its type */
};

struct tensors {
    struct named_tensor items[TENSORS_MAX];
    int count;
};

/* "1x16x20x20". Returns how many numbers there are. */
static int parse_list(const char *text, int64_t values[TENSOR_MAX_RANK])
{
    int count = 0;
    while (count < TENSOR_MAX_RANK) {
        char *end;
        values[count++] = strtoll(text, &end, 10);
        if (*end != 'x')
            break;
        text = end + 1;
    }
    return count;
}

static void read_tensors(const struct facts *facts, struct tensors *tensors)
{
    for (tensors->count = 0; tensors->count < TENSORS_MAX; tensors->count++) {
        struct named_tensor *tensor = &tensors->items[tensors->count];
        *tensor = (struct named_tensor){
            .name = fact_text_at(facts, FACT_TENSOR_NAME, tensors->count),
            .type = fact_text_at(facts, FACT_TENSOR_TYPE, tensors->count),
            .dims_text = fact_text_at(facts, FACT_TENSOR_DIMS, tensors->count),
            .strides_text = fact_text_at(facts, FACT_TENSOR_STRIDES, tensors->count),
        };
        if (!tensor->name || !tensor->type || !tensor->dims_text || !tensor->strides_text)
            return;
        tensor->shape.rank = parse_list(tensor->dims_text, tensor->shape.dims);
        parse_list(tensor->strides_text, tensor->shape.strides);
    }
}

/* What a tensor's size along an axis may be, beside the size of the tensor that it is held against. */
enum demand { ANY_SIZE, SAME_SIZE, SAME_SIZE_OR_ONE };

static enum demand demand_of(enum tensor_relation relation, int axis)
{
    switch (relation) {
    case TENSORS_ALIKE:
        return SAME_SIZE;
    case TENSORS_BROADCAST:
    case TENSORS_REDUCED:
        return SAME_SIZE_OR_ONE;
    case TENSORS_POOLED:
        return axis <= CHANNEL_AXIS ? SAME_SIZE : ANY_SIZE;
    case TENSORS_NORMALISED:
        return axis == CHANNEL_AXIS ? SAME_SIZE : SAME_SIZE_OR_ONE;
    default:
        return ANY_SIZE;
    }
}

/* cuDNN pads a short tensor with axes of its own, so tensors of different ranks are not compared. */
static bool cite_misfit(const struct triage *triage, enum tensor_relation relation,
                        const struct named_tensor *tensor, const struct named_tensor *whole)
{
    if (tensor->shape.rank != whole->shape.rank)
        return false;
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        enum demand demand = demand_of(relation, axis);
        int64_t size = tensor->shape.dims[axis], wanted = whole->shape.dims[axis];
        bool may_be_one = demand == SAME_SIZE_OR_ONE;
        if (demand == ANY_SIZE || size == wanted || (may_be_one && size == 1))
            continue;
        BECAUSE(triage, "tensor-shapes",
                "%s is %s and %s is %s, but dimension %d of %s must be %" PRId64 "%s", tensor->name,
                tensor->dims_text, whole->name, whole->dims_text, axis, tensor->name, wanted,
                may_be_one && wanted != 1 ? " or 1" : "");
        return true;
    }
    return false;
}

/* How many tensors the function takes, seen or not. */
static int count_declared(const struct function *function)
{
    int count = 0;
    for (const char *at = function->signature; *at; at++)
        count += *at == TENSOR_MARK;
    return count;
}

/* The tensor that the others must fit. Null if its descriptor was not seen. */
static const struct named_tensor *find_whole(const struct tensors *tensors, const struct function *function)
{
    if (function->variant == TENSORS_BROADCAST)
        return tensors->count == count_declared(function) ? &tensors->items[tensors->count - 1] : NULL;
    const char *first_name = strchr(function->signature, TENSOR_MARK) + 1;
    bool is_first = text_starts_with(first_name, tensors->items[0].name);
    return is_first ? &tensors->items[0] : NULL;
}

/* Two tensors have shapes that the function does not take together. */
bool rule_tensors_disagree(const struct triage *triage)
{
    const struct function *function = triage->call->shape->function;
    struct tensors tensors;
    read_tensors(triage->facts, &tensors);
    if (!tensors.count || !function || !count_declared(function) || !is_refusal(triage))
        return false;
    const struct named_tensor *whole = find_whole(&tensors, function);
    for (int i = 0; whole && i < tensors.count; i++)
        if (cite_misfit(triage, function->variant, &tensors.items[i], whole))
            return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, CONFIRMED);
    return false;
}

/* Empty for the usual layout. */
static void add_layout(struct text *text, const struct named_tensor *tensor)
{
    struct tensor packed = tensor->shape;
    tensor_pack(&packed, false);
    if (memcmp(packed.strides, tensor->shape.strides, sizeof packed.strides) != 0)
        text_printf(text, " with strides %s", tensor->strides_text);
}

void add_tensors(const struct triage *triage)
{
    struct tensors tensors;
    read_tensors(triage->facts, &tensors);
    if (!tensors.count || triage->verdict->role == BLAME_VICTIM)
        return;
    char buffer[NOTE_SIZE];
    struct text list = TEXT_OVER(buffer);
    for (int i = 0; i < tensors.count; i++) {
        const struct named_tensor *tensor = &tensors.items[i];
        text_printf(&list, "%s%s %s %s", i ? ", " : "", tensor->name, tensor->type, tensor->dims_text);
        add_layout(&list, tensor);
    }
    BECAUSE(triage, "tensors", "its tensors are %s", buffer);
}
