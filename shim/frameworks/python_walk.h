/* Steps through the calling thread's frames, in an interpreter that has passed the check.
 *
 * While a thread is inside a call, only finalisation can take its frames away: it frees the state of a daemon
 * thread, just after Py_IsInitialized turns false. So a pointer is followed only if the interpreter was still
 * running after that pointer had been loaded. */
#ifndef SHIM_FRAMEWORKS_PYTHON_WALK_H
#define SHIM_FRAMEWORKS_PYTHON_WALK_H

#include "record/ordering.h"
#include "shim/frameworks/python_interpreter.h"

/* From 3.14, the low bits of a frame's reference to its code are flags. */
#define CODE_POINTER_TAGS ((uintptr_t)3)

static inline const char *pointer_at(const char *object, size_t offset)
{
    return *(const char *const *)(object + offset);
}

static inline int32_t int_at(const char *object, size_t offset)
{
    return *(const int32_t *)(object + offset);
}

/* Of a string, a bytes object, or the bytecode of a code object. */
static inline size_t length_of(const struct python_layout *layout, const char *object)
{
    return *(const size_t *)(object + layout->object_size);
}

static inline bool is_still_running(const struct interpreter *interpreter)
{
    order_loads();
    return interpreter->is_running();
}

/* Null if the thread runs no Python code. */
static inline const char *walk_begin(const struct interpreter *interpreter, const char *thread_state)
{
    const struct python_layout *layout = &interpreter->layout;
    const char *frame = pointer_at(thread_state, layout->thread_frame);
    if (!is_still_running(interpreter))
        return NULL;
    if (layout->has_cframe)
        return pointer_at(frame, layout->cframe_frame);
    return frame;
}

struct walked_frame {
    const char *frame, *code;
    uintptr_t instruction; /* see enum frame_style */
};

/* Reads the frame at `*next`, or the first after it that has code, and moves on. False at the end. */
static inline bool walk_next(const struct interpreter *interpreter, const char **next,
                             struct walked_frame *walked)
{
    const struct python_layout *layout = &interpreter->layout;
    while (*next) {
        const char *frame = *next;
        *next = pointer_at(frame, layout->frame_previous);
        walked->frame = frame;
        walked->code = (const char *)((uintptr_t)pointer_at(frame, layout->frame_code) & ~CODE_POINTER_TAGS);
        bool is_hidden = false;
        if (layout->style == FRAMES_POINT) {
            walked->instruction = (uintptr_t)pointer_at(frame, layout->frame_instruction);
            is_hidden = frame[layout->frame_owner] >= OWNER_FIRST_HIDDEN;
        } else {
            walked->instruction = (uintptr_t)int_at(frame, layout->frame_instruction);
        }
        if (!is_still_running(interpreter))
            return false;
        if (!is_hidden)
            return true;
    }
    return false;
}

#endif
