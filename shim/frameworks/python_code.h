/* Reads a code object that a frame of the calling thread keeps alive. What is read here never changes. */
#ifndef SHIM_FRAMEWORKS_PYTHON_CODE_H
#define SHIM_FRAMEWORKS_PYTHON_CODE_H

#include "shim/frameworks/python_walk.h"

/* Of a longer name, the end is kept. */
#define NAME_CHARACTERS_LIMIT 512
#define NAME_SIZE (4 * NAME_CHARACTERS_LIMIT + 1)

struct frame_text {
    char file[NAME_SIZE], function[NAME_SIZE]; /* in UTF-8 */
    int line;                                  /* 0 if the code has none */
};

/* False for a frame that Python itself would not show, since it has not begun. */
bool code_describe(const struct interpreter *interpreter, const struct walked_frame *frame,
                   struct frame_text *text);

/* Tells a code object from an earlier one at the same address, by samples of its names and its lines. */
uint64_t code_fingerprint(const struct interpreter *interpreter, const char *code);

#endif
