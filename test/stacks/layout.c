/* Compares the shim's row for one Python with that Python's headers, and prints what differs. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_code.h>
#include <internal/pycore_frame.h>
#endif

#include "shim/frameworks/python_layout.h"

#ifdef Py_GIL_DISABLED
#define IS_FREE_THREADED true
#else
#define IS_FREE_THREADED false
#endif

static const struct python_layout layouts[] = {
#include "shim/frameworks/python_layouts.def"
};

static int differences;

static void compare(const char *name, long ours, long theirs)
{
    if (ours != theirs)
        printf("%s is %ld, and should be %ld\n", name, ours, theirs);
    differences += ours != theirs;
}

#define SAME(ours, theirs) compare(#ours, (long)(ours), (long)(theirs))

static void compare_frames(const struct python_layout *row)
{
#if PY_MINOR_VERSION <= 10
    SAME(row->style, PY_MINOR_VERSION == 10 ? FRAMES_COUNT_UNITS : FRAMES_COUNT_BYTES);
    SAME(row->thread_frame, offsetof(PyThreadState, frame));
    SAME(row->frame_previous, offsetof(PyFrameObject, f_back));
    SAME(row->frame_code, offsetof(PyFrameObject, f_code));
    SAME(row->frame_instruction, offsetof(PyFrameObject, f_lasti));
    SAME(row->frame_owner, 0);
#else
    SAME(row->style, FRAMES_POINT);
    SAME(row->frame_previous, offsetof(_PyInterpreterFrame, previous));
    SAME(row->frame_owner, offsetof(_PyInterpreterFrame, owner));
    SAME(OWNER_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    SAME(OWNER_FIRST_HIDDEN, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#if PY_MINOR_VERSION <= 12
    SAME(row->thread_frame, offsetof(PyThreadState, cframe));
    SAME(row->cframe_frame, offsetof(_PyCFrame, current_frame));
    SAME(row->frame_code, offsetof(_PyInterpreterFrame, f_code));
    SAME(row->frame_instruction, offsetof(_PyInterpreterFrame, prev_instr));
#else
    SAME(row->thread_frame, offsetof(PyThreadState, current_frame));
    SAME(row->frame_code, offsetof(_PyInterpreterFrame, f_executable));
    SAME(row->frame_instruction, offsetof(_PyInterpreterFrame, instr_ptr));
#endif
#endif
    SAME(row->has_cframe, PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12);
}

static void compare_code(const struct python_layout *row)
{
    SAME(row->code_file, offsetof(PyCodeObject, co_filename));
    SAME(row->code_name, offsetof(PyCodeObject, co_name));
    SAME(row->code_first_line, offsetof(PyCodeObject, co_firstlineno));
#if PY_MINOR_VERSION <= 9
    SAME(row->code_lines, offsetof(PyCodeObject, co_lnotab));
#else
    SAME(row->code_lines, offsetof(PyCodeObject, co_linetable));
#endif
#if PY_MINOR_VERSION >= 11
    SAME(row->code_bytecode, offsetof(PyCodeObject, co_code_adaptive));
    SAME(row->code_first_traceable, offsetof(PyCodeObject, _co_firsttraceable));
#endif
#if PY_MINOR_VERSION >= 12
    SAME(row->code_version, offsetof(PyCodeObject, co_version));
#else
    SAME(row->code_version, 0);
#endif
    SAME(CODE_UNIT_SIZE, sizeof(_Py_CODEUNIT));
}

static uint32_t state_bits(PyASCIIObject string)
{
    uint32_t bits;
    memcpy(&bits, &string.state, sizeof bits);
    return bits;
}

static void compare_objects(const struct python_layout *row)
{
    SAME(row->object_size, offsetof(PyObject, ob_type) + sizeof(void *));
    SAME(row->object_size, offsetof(PyVarObject, ob_size));
    SAME(row->object_size, offsetof(PyASCIIObject, length));
    SAME(row->object_size + sizeof(size_t), offsetof(PyTypeObject, tp_name));
    SAME(row->object_size + AFTER_LENGTH_AND_HASH, offsetof(PyBytesObject, ob_sval));
    SAME(row->object_size + AFTER_LENGTH_AND_HASH, offsetof(PyASCIIObject, state));
    SAME(row->ascii_size, sizeof(PyASCIIObject));
    SAME(row->compact_size, sizeof(PyCompactUnicodeObject));
    SAME(row->compact_size, offsetof(PyUnicodeObject, data));
    SAME(STATE_WIDTH << row->kind_bit, state_bits((PyASCIIObject){.state.kind = 7}));
    SAME(STATE_COMPACT << row->kind_bit, state_bits((PyASCIIObject){.state.compact = 1}));
    SAME(STATE_ASCII << row->kind_bit, state_bits((PyASCIIObject){.state.ascii = 1}));
}

int main(void)
{
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].minor != PY_MINOR_VERSION || layouts[i].is_free_threaded != IS_FREE_THREADED)
            continue;
        compare_frames(&layouts[i]);
        compare_code(&layouts[i]);
        compare_objects(&layouts[i]);
        return differences != 0;
    }
    puts("there is no row for this Python");
    return 1;
}
