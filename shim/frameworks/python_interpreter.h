/* Finds the process's Python, and checks that it is laid out as we expect. Call these under a guard. */
#ifndef SHIM_FRAMEWORKS_PYTHON_INTERPRETER_H
#define SHIM_FRAMEWORKS_PYTHON_INTERPRETER_H

#include "record/log/python_format.h"
#include "shim/frameworks/python_layout.h"

/* These functions need no GIL, take no lock and change nothing. No other is ever called. */
struct interpreter {
    const char *(*thread_state)(void); /* PyGILState_GetThisThreadState */
    int (*is_running)(void);           /* Py_IsInitialized */
    struct python_layout layout;
    bool can_be_unloaded;
    uint32_t version;                       /* as PY_VERSION_HEX has it */
    int (*frame_offset)(const char *frame); /* PyUnstable_InterpreterFrame_GetLasti, if free-threaded */
};

/* With PYTHON_RECORDED it fills in everything. With another state, at most the version. */
enum python_state interpreter_find(struct interpreter *interpreter);

enum check_outcome { CHECK_PASSED, CHECK_FAILED, CHECK_FOUND_NO_FRAME };

/* Walks this thread's stack by reads that cannot fault, and checks the type of each object on the way. */
enum check_outcome interpreter_check(const struct interpreter *interpreter, const char *thread_state);

#endif
