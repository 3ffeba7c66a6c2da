#include "shim/frameworks/python_backward.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include "record/text.h"
#include "shim/thread.h"

#define THREAD_NAME_SIZE 16

enum backward_scan backward_scan_frame(enum backward_scan so_far, const char *file)
{
    if (so_far != SCAN_UNDECIDED)
        return so_far;
    if (strstr(file, "torch/autograd/__init__.py"))
        return SCAN_STARTS_BACKWARD;
    return strstr(file, "torch/") ? SCAN_UNDECIDED : SCAN_OTHER;
}

static uint32_t own_mark(void)
{
    return (uint32_t)hash_mix(0, (uintptr_t)&this_thread);
}

static size_t own_device(void)
{
    return (uint16_t)this_thread.device % BACKWARD_DEVICES;
}

/* Early releases of PyTorch give the thread no name. There it is known by its state with no frame. */
static bool is_autograd_thread(bool has_frames)
{
    char name[THREAD_NAME_SIZE] = "";
    raw_syscall(SYS_prctl, PR_GET_NAME, (long)name, 0, 0);
    if (text_starts_with(name, "pt_autograd"))
        return true;
    bool is_main = raw_syscall(SYS_gettid, 0, 0, 0, 0) == raw_syscall(SYS_getpid, 0, 0, 0, 0);
    return !has_frames && !is_main;
}

uint32_t backward_find(const struct backward_passes *passes, bool has_frames)
{
    if (!(this_thread.python_role & THREAD_WAS_MET)) {
        this_thread.python_role |= THREAD_WAS_MET;
        if (is_autograd_thread(has_frames))
            this_thread.python_role |= THREAD_RUNS_BACKWARD;
    }
    if (!(this_thread.python_role & THREAD_RUNS_BACKWARD))
        return 0;
    /* One pass may span several GPUs, and several threads may each run a pass on their own. */
    uint64_t pass = __atomic_load_n(&passes->by_device[own_device()], __ATOMIC_ACQUIRE);
    if (!pass)
        pass = __atomic_load_n(&passes->latest, __ATOMIC_ACQUIRE);
    return pass >> 32 == own_mark() ? 0 : (uint32_t)pass;
}

void backward_begin(struct backward_passes *passes, uint32_t id)
{
    uint64_t pass = (uint64_t)own_mark() << 32 | id;
    __atomic_store_n(&passes->by_device[own_device()], pass, __ATOMIC_RELEASE);
    __atomic_store_n(&passes->latest, pass, __ATOMIC_RELEASE);
    this_thread.python_role |= THREAD_STARTED_BACKWARD;
}

static void clear_if_own(uint64_t *slot)
{
    uint64_t pass = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (pass >> 32 == own_mark())
        __atomic_compare_exchange_n(slot, &pass, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void backward_end(struct backward_passes *passes)
{
    clear_if_own(&passes->latest);
    for (size_t i = 0; i < BACKWARD_DEVICES; i++)
        clear_if_own(&passes->by_device[i]);
    this_thread.python_role &= ~THREAD_STARTED_BACKWARD;
}
