#include "verdict/analysis/source.h"

static bool is_users_file(const char *file)
{
    return !strstr(file, "/lib/python") && !text_starts_with(file, "<frozen ");
}

const struct python_frame *source_of_stack(struct python_stack stack)
{
    for (size_t i = 0; i < stack.count; i++)
        if (is_users_file(stack.frames[i].file))
            return &stack.frames[i];
    return NULL;
}

const struct python_frame *source_of_id(const struct log *log, uint32_t id)
{
    struct python_stack stack = log_python_stack(log, id);
    return source_of_stack(stack) ?: source_of_stack(log_python_stack(log, stack.backward));
}

const struct python_frame *source_of_call(const struct log *log, const struct logged_call *call)
{
    return source_of_id(log, call->python);
}

bool source_is_backward(const struct log *log, uint32_t id)
{
    struct python_stack stack = log_python_stack(log, id);
    return stack.backward && !source_of_stack(stack);
}

bool source_equal(const struct python_frame *a, const struct python_frame *b)
{
    if (!a || !b)
        return a == b;
    return a->line == b->line && strcmp(a->file, b->file) == 0;
}
