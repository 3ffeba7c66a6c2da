/* Finds an instruction's line in a code object's table. Python's own function for that is not safe without
 * the GIL: it also reads tables that a debugger on another thread may be replacing. */
#ifndef SHIM_FRAMEWORKS_PYTHON_LINES_H
#define SHIM_FRAMEWORKS_PYTHON_LINES_H

#include <stddef.h>

#include "shim/frameworks/python_layout.h"

struct line_table {
    const uint8_t *bytes;
    size_t size;
    int first_line;
};

/* `offset` is in bytes. The answer is 0 if the instruction has no line. The table may hold anything. */
int line_find(struct line_table table, enum frame_style style, long offset);

#endif
