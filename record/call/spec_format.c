#include <string.h>

#include "record/call/spec.h"
#include "record/call/spec_keys.h"

static int count_packed_tensors(const struct conv *conv, bool channels_last)
{
    int count = 0;
    for (enum operand operand = OPERAND_A; operand <= OPERAND_C; operand++) {
        const struct tensor *tensor = conv_tensor(conv, operand);
        struct tensor packed = *tensor;
        tensor_pack(&packed, channels_last);
        count += memcmp(packed.strides, tensor->strides, sizeof packed.strides) == 0;
    }
    return count;
}

/* Any choice parses back; these leave the least to spell out. */
static struct spec_shorthands choose_shorthands(const struct call *call)
{
    if (call->kind != CALL_CONV)
        return (struct spec_shorthands){.type = call->kind == CALL_GEMM ? call->gemm.a.type : TYPE_NONE};
    return (struct spec_shorthands){
        .type = call->conv.x.type,
        .channels_last = count_packed_tensors(&call->conv, true) > count_packed_tensors(&call->conv, false),
    };
}

static void add_key(struct text *text, const struct spec_key *key)
{
    text_add_char(text, ' ');
    text_add(text, key->name);
    text_add_char(text, '=');
}

static void add_name(struct text *text, const struct spec_names *names, int64_t value)
{
    if (!names->allows_foreign) {
        text_add(text, names->names[value != 0]);
    } else if (value >= 0 && value < names->count) {
        text_add(text, names->names[value]);
    } else {
        text_add(text, SPEC_FOREIGN_PREFIX);
        text_add_int(text, FOREIGN_VALUE(value));
    }
}

static void add_numbers(struct text *text, const int64_t *numbers, int count)
{
    if (!count)
        text_add(text, SPEC_NO_TENSOR);
    for (int i = 0; i < count; i++) {
        if (i)
            text_add_char(text, 'x');
        text_add_int(text, numbers[i]);
    }
}

static bool is_written(const struct spec_key *key, const struct spec_context *context, const int64_t *numbers,
                       int count)
{
    if (key->is_written)
        return key->is_written(context->call);
    struct spec_value usual;
    spec_key_default(key, context, &usual);
    return usual.count != count || memcmp(usual.numbers, numbers, count * sizeof *numbers) != 0;
}

static void format_key(struct text *text, const struct spec_key *key, const struct spec_context *context)
{
    const char *base = key->shorthand ? (const char *)&context->shorthands : (const char *)context->call;
    const void *field = base + key->offset;
    if (key->syntax == SYNTAX_STRING) {
        if (*(const char *)field) {
            add_key(text, key);
            text_add_escaped(text, field, false);
        }
        return;
    }
    const int64_t *numbers = field;
    int count = spec_key_length(key, context->call);
    if (!is_written(key, context, numbers, count))
        return;
    add_key(text, key);
    if (key->syntax == SYNTAX_NAME)
        add_name(text, key->names, numbers[0]);
    else
        add_numbers(text, numbers, count);
}

void spec_format(struct text *text, const struct call *call)
{
    const struct spec_kind *kind =
        &spec_kinds[(uint64_t)call->kind < SPEC_KIND_COUNT ? call->kind : CALL_OTHER];
    struct spec_context context = {call, choose_shorthands(call)};
    text_add(text, kind->name);
    for (size_t i = 0; i < kind->key_count; i++)
        format_key(text, &kind->keys[i], &context);
}
