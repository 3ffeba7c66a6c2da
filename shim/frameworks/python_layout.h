/* What differs between releases of CPython 3. The shim includes none of their headers. */
#ifndef SHIM_FRAMEWORKS_PYTHON_LAYOUT_H
#define SHIM_FRAMEWORKS_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* How a frame names its instruction. Each style came with a new format of the table of lines. */
enum frame_style {
    FRAMES_COUNT_BYTES, /* an int */
    FRAMES_COUNT_UNITS, /* an int, in units of CODE_UNIT_SIZE */
    FRAMES_POINT,       /* a pointer into the bytecode */
};

#define CODE_UNIT_SIZE 2

/* Values of a frame's owner. From the second up, the frame is the interpreter's own, and has no code. */
#define OWNER_GENERATOR 1
#define OWNER_FIRST_HIDDEN 3

struct python_layout {
    uint8_t minor;
    bool is_free_threaded;
    uint8_t style;       /* enum frame_style */
    uint8_t object_size; /* of PyObject, which ends with the type. A length comes next, if there is one */

    uint8_t thread_frame;
    bool has_cframe; /* `thread_frame` leads to a struct that has the frame at `cframe_frame` */
    uint8_t cframe_frame;

    uint8_t frame_previous, frame_code, frame_instruction, frame_owner;

    uint8_t code_file, code_name, code_first_line, code_lines;
    uint8_t code_bytecode, code_first_traceable, code_version;

    uint8_t ascii_size, compact_size; /* of a string's header, for ASCII and for the rest */
    uint8_t kind_bit;
};

/* A string's state, from `kind_bit` up. */
#define STATE_WIDTH 7
#define STATE_COMPACT 8
#define STATE_ASCII 16

/* Past the length and the hash: a string's state, and the data of a bytes object. */
#define AFTER_LENGTH_AND_HASH 16

#endif
