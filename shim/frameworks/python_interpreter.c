#include "shim/frameworks/python_interpreter.h"

#include "record/vendor/library.h"
#include "shim/bind/objects.h"
#include "shim/frameworks/python_walk.h"
#include "shim/host/io.h"

#define RELEASE_LEVEL_MASK 0xf0
#define LEVEL_CANDIDATE 0xc0
#define LEVEL_FINAL 0xf0
#define FRAMES_CHECKED 64
/* Far above the size of any function. */
#define OFFSET_LIMIT (1 << 28)

static const struct python_layout layouts[] = {
#include "shim/frameworks/python_layouts.def"
};

static void *symbol(const struct object *object, const char *name)
{
    return object_define(object, name, NULL).address;
}

/* An extension may bring a libpython that is never started into a program that has Python linked in. */
static const struct object *find_cpython(const struct objects *objects)
{
    const struct object *first = NULL;
    for (const struct object *object = objects->items; object < objects->items + objects->count; object++) {
        int (*is_running)(void) = symbol(object, "Py_IsInitialized");
        if (!is_running || !symbol(object, "PyGILState_GetThisThreadState"))
            continue;
        if (is_running())
            return object;
        if (!first)
            first = object;
    }
    return first;
}

static bool has_pypy(const struct objects *objects)
{
    for (size_t i = 0; i < objects->count; i++)
        if (symbol(&objects->items[i], "PyPyGILState_Ensure"))
            return true;
    return false;
}

static uint32_t read_version(const struct object *python)
{
    const unsigned long *constant = symbol(python, "Py_Version"); /* from 3.11 */
    if (constant)
        return (uint32_t)*constant;
    const char *(*describe)(void) = symbol(python, "Py_GetVersion");
    struct version version = version_parse(describe ? describe() : "");
    if (version.major <= 0 || version.minor < 0 || version.patch < 0)
        return 0;
    return (uint32_t)version.major << 24 | (uint32_t)version.minor << 16 | (uint32_t)version.patch << 8 |
           LEVEL_FINAL;
}

/* A layout may still change until the first release candidate. */
static const struct python_layout *find_layout(uint32_t version, bool is_free_threaded)
{
    if (version >> 24 != 3 || (version & RELEASE_LEVEL_MASK) < LEVEL_CANDIDATE)
        return NULL;
    for (const struct python_layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++)
        if (layout->minor == (uint8_t)(version >> 16) && layout->is_free_threaded == is_free_threaded)
            return layout;
    return NULL;
}

static enum python_state describe(const struct object *python, struct interpreter *interpreter)
{
    interpreter->version = read_version(python);
    if (symbol(python, "_Py_NegativeRefcount"))
        return PYTHON_DEBUG_BUILD;
    bool is_free_threaded = symbol(python, "_Py_DecRefShared") != NULL;
    const struct python_layout *layout = find_layout(interpreter->version, is_free_threaded);
    if (!layout)
        return PYTHON_UNKNOWN_INTERPRETER;
    interpreter->layout = *layout;
    interpreter->thread_state = symbol(python, "PyGILState_GetThisThreadState");
    interpreter->is_running = symbol(python, "Py_IsInitialized");
    if (is_free_threaded)
        interpreter->frame_offset = symbol(python, "PyUnstable_InterpreterFrame_GetLasti");
    return PYTHON_RECORDED;
}

struct search {
    struct interpreter *interpreter;
    enum python_state state;
};

static void search_objects(const struct objects *objects, void *context)
{
    struct search *search = context;
    const struct object *python = find_cpython(objects);
    if (python) {
        search->state = describe(python, search->interpreter);
        search->interpreter->can_be_unloaded = !object_came_with_program(objects, python);
    } else if (has_pypy(objects)) {
        search->state = PYTHON_UNKNOWN_INTERPRETER;
    }
}

enum python_state interpreter_find(struct interpreter *interpreter)
{
    *interpreter = (struct interpreter){0};
    struct search search = {interpreter, PYTHON_ABSENT};
    objects_visit(search_objects, &search);
    return search.state;
}

/* After a read has failed, all give 0. */
struct checker {
    const struct python_layout *layout;
    struct memory_reader reader;
    bool failed;
};

static uint64_t peek(struct checker *checker, uint64_t address, size_t size)
{
    uint64_t value = 0;
    checker->failed = checker->failed || !memory_reader_copy(&checker->reader, &value, address, size);
    return checker->failed ? 0 : value;
}

static uint64_t peek_pointer(struct checker *checker, uint64_t address)
{
    return peek(checker, address, sizeof(void *));
}

/* By name, since a program that embeds Python may hold its own copies of the type objects. */
static void expect_type(struct checker *checker, uint64_t object, const char *name)
{
    size_t object_size = checker->layout->object_size, name_size = strlen(name) + 1;
    uint64_t type = peek_pointer(checker, object + object_size - sizeof(void *));
    uint64_t type_name = peek_pointer(checker, type + object_size + sizeof(size_t));
    uint64_t letters = peek(checker, type_name, name_size);
    checker->failed |= memcmp(&letters, name, name_size) != 0;
}

static void check_instruction(struct checker *checker, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = checker->layout;
    if (layout->style != FRAMES_POINT) {
        int32_t offset = (int32_t)peek(checker, frame + layout->frame_instruction, sizeof offset);
        checker->failed |= offset < -1 || offset > OFFSET_LIMIT;
        return;
    }
    uint64_t instruction = peek_pointer(checker, frame + layout->frame_instruction);
    uint64_t units = peek(checker, code + layout->object_size, sizeof(size_t));
    /* A frame that has not started points just before its code. */
    uint64_t start = code + layout->code_bytecode - CODE_UNIT_SIZE;
    /* With no GIL, a thread may run its own copy of the bytecode. */
    if (layout->is_free_threaded)
        peek(checker, instruction, CODE_UNIT_SIZE);
    else
        checker->failed |= instruction - start > units * CODE_UNIT_SIZE;
}

static void check_frame(struct checker *checker, uint64_t frame)
{
    const struct python_layout *layout = checker->layout;
    uint64_t code = peek_pointer(checker, frame + layout->frame_code) & ~CODE_POINTER_TAGS;
    expect_type(checker, code, "code");
    expect_type(checker, peek_pointer(checker, code + layout->code_name), "str");
    expect_type(checker, peek_pointer(checker, code + layout->code_file), "str");
    expect_type(checker, peek_pointer(checker, code + layout->code_lines), "bytes");
    check_instruction(checker, frame, code);
}

enum check_outcome interpreter_check(const struct interpreter *interpreter, const char *thread_state)
{
    const struct python_layout *layout = &interpreter->layout;
    struct checker checker = {.layout = layout};
    if (!memory_reader_open(&checker.reader))
        return CHECK_FAILED;
    uint64_t frame = peek_pointer(&checker, (uintptr_t)thread_state + layout->thread_frame);
    if (layout->has_cframe)
        frame = peek_pointer(&checker, frame + layout->cframe_frame);
    bool has_frame = frame != 0;
    for (int i = 0; frame && i < FRAMES_CHECKED; i++) {
        if (!layout->frame_owner || peek(&checker, frame + layout->frame_owner, 1) < OWNER_FIRST_HIDDEN)
            check_frame(&checker, frame);
        frame = peek_pointer(&checker, frame + layout->frame_previous);
    }
    memory_reader_close(&checker.reader);
    if (checker.failed)
        return CHECK_FAILED;
    return has_frame ? CHECK_PASSED : CHECK_FOUND_NO_FRAME;
}
