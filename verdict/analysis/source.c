#include "verdict/analysis/source.h"

#include "verdict/analysis/python_files.h"

/* How well a frame serves as the user's line, from the worst. */
enum merit { MERIT_NONE, MERIT_LAUNCHER, MERIT_PACKAGE, MERIT_OWN };

/* A model's lines tell its layers apart, where the user's script has only one line that runs them all. */
static bool is_model_code(const struct python_frame *frame)
{
    return strcmp(frame->function, "forward") == 0 || strcmp(frame->function, "call") == 0;
}

static enum merit merit_of(const struct python_frame *frame, bool is_outermost)
{
    switch (python_file_of(frame->file).owner) {
    case OWNER_FRAMEWORK:
        return MERIT_NONE;
    case OWNER_LAUNCHER:
        return MERIT_LAUNCHER;
    case OWNER_PACKAGE:
        return is_model_code(frame) ? MERIT_OWN : MERIT_PACKAGE;
    default:
        /* `python -c`, which is also how multiprocessing starts a worker. */
        return is_outermost && strcmp(frame->file, "<string>") == 0 ? MERIT_LAUNCHER : MERIT_OWN;
    }
}

const struct python_frame *source_of_stack(struct python_stack stack)
{
    const struct python_frame *best = NULL;
    enum merit best_merit = MERIT_NONE;
    for (size_t i = 0; i < stack.count && best_merit != MERIT_OWN; i++) {
        enum merit merit = merit_of(&stack.frames[i], i + 1 == stack.count && !stack.is_cut);
        if (merit > best_merit) {
            best = &stack.frames[i];
            best_merit = merit;
        }
    }
    return best;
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
