/* Gives a logged call its Python stack. */
#ifndef SHIM_FRAMEWORKS_PYTHON_ENTRY_H
#define SHIM_FRAMEWORKS_PYTHON_ENTRY_H

#include "shim/recorder/ring.h"

/* The values of a process's `python_stage`. */
enum python_stage {
    STAGE_TO_FIND,
    STAGE_TO_CHECK,
    STAGE_TO_CHECK_FRAMES, /* the way to a thread's first frame is good, but no thread has had one yet */
    STAGE_WALKING,
    STAGE_ABSENT, /* until the job loads another library */
    STAGE_OFF,
};

void python_add_entry(void);

/* For the call that is about to be appended. A program without Python pays only for this test. */
static inline void python_note_call(void)
{
    if (__atomic_load_n(&this_thread.process->python_stage, __ATOMIC_RELAXED) < STAGE_ABSENT)
        python_add_entry();
}

#endif
