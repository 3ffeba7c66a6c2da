/* The tensors of a cuDNN call that the model lacks. They are looked at only once the call has failed. */
#include <inttypes.h>
#include <string.h>

#include "record/log/facts.h"
#include "shim/hooks/descriptor.h"

static void add_list(struct text *facts, enum fact fact, int index, const int64_t *values, int count)
{
    char buffer[TENSOR_MAX_RANK * sizeof "x-9223372036854775808"];
    struct text list = TEXT_OVER(buffer);
    for (int axis = 0; axis < count; axis++)
        text_printf(&list, "%s%" PRId64, axis ? "x" : "", values[axis]);
    fact_add_text_at(facts, fact, index, buffer);
}

/* False for a descriptor that is null, or that we did not see set. */
static bool add_tensor(struct text *facts, int index, const char *name, uint64_t address)
{
    const struct descriptor *descriptor = shadow_find(&descriptors, address);
    struct tensor tensor;
    if (!descriptor || !tensor_from_settings(&descriptor->tensor, &tensor))
        return false;
    fact_add_text_at(facts, FACT_TENSOR_NAME, index, name);
    fact_add_text_at(facts, FACT_TENSOR_TYPE, index, type_name(tensor.type));
    add_list(facts, FACT_TENSOR_DIMS, index, tensor.dims, tensor_rank(&tensor));
    add_list(facts, FACT_TENSOR_STRIDES, index, tensor.strides, tensor_rank(&tensor));
    return true;
}

static void add_facts(const struct event *event, struct text *facts)
{
    int argument = 0, index = 0;
    for (const char *word = event->site->function->signature; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (word[0] == TENSOR_MARK) {
            char buffer[48];
            struct text name = TEXT_OVER(buffer);
            text_add_bytes(&name, word + 1, length - 1);
            if (add_tensor(facts, index, buffer, event->frame[frame_slot(argument)]))
                index++;
        }
        argument += signature_word_slots(word, event->site->abi_major);
        word += length;
    }
}

const struct handler tensors_handler = {.add_facts = add_facts};
