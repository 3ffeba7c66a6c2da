/* A child with no exit signal is invisible to the job, but exec gives it one. So a watcher, which never
 * execs, stands between. Both share our memory and this thread's TLS until the exec, and so they make raw
 * system calls only, with every signal blocked. */
#include "shim/failure/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "record/clock.h"
#include "shim/arch/arch.h"
#include "shim/host/valgrind.h"
#include "shim/recorder/mapping.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#define STACK_SIZE (32 << 10)
#define KERNEL_SIGSET_SIZE 8
#define DESCRIPTOR_CLOSE_LIMIT 65536
#define GRACE (200 * MILLISECOND)

#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread", "undefined")))

/* clone's other name in glibc. ThreadSanitizer wraps the usual one, takes it for a fork, and ends the job. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

struct child {
    char *const *arguments;
    char *const *environment;
    int socket;
    int64_t deadline;
    struct timespec time_allowed;
    pid_t watcher;
    _Alignas(16) char watcher_stack[STACK_SIZE];
    _Alignas(16) char program_stack[STACK_SIZE];
};

UNINSTRUMENTED static int exec_program(void *context)
{
    const struct child *child = context;
    raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0);
    /* The signals stay blocked across the exec, since the job's handlers are still installed. */
    raw_syscall(SYS_execve, (long)child->arguments[0], (long)child->arguments, (long)child->environment, 0);
    return 127;
}

UNINSTRUMENTED static void keep_only_socket(int socket)
{
    raw_syscall(SYS_dup3, socket, 0, 0, 0);
    if (raw_syscall(SYS_close_range, 1, ~0U, 0, 0) != 0) {
        struct rlimit limit = {0};
        raw_syscall(SYS_getrlimit, RLIMIT_NOFILE, (long)&limit, 0, 0);
        for (long descriptor = 1; descriptor < (long)limit.rlim_cur && descriptor < DESCRIPTOR_CLOSE_LIMIT;
             descriptor++)
            raw_syscall(SYS_close, descriptor, 0, 0, 0);
    }
    raw_syscall(SYS_openat, AT_FDCWD, (long)"/dev/null", O_WRONLY, 0);
    raw_syscall(SYS_dup3, 1, 2, 0, 0);
}

UNINSTRUMENTED static int watch_program(void *context)
{
    struct child *child = context;
    const uint64_t default_action[4] = {0}, child_signal = 1U << (SIGCHLD - 1);
    raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0);
    raw_syscall(SYS_rt_sigaction, SIGCHLD, (long)default_action, 0, KERNEL_SIGSET_SIZE);
    keep_only_socket(child->socket);
    pid_t program =
        __clone(exec_program, child->program_stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, child);
    raw_syscall(SYS_close, 0, 0, 0, 0);
    if (program < 0)
        return 1;
    raw_syscall(SYS_rt_sigtimedwait, (long)&child_signal, 0, (long)&child->time_allowed, KERNEL_SIGSET_SIZE);
    raw_syscall(SYS_kill, program, SIGKILL, 0, 0);
    raw_syscall(SYS_wait4, program, 0, 0, 0);
    return 0;
}

struct child *spawn_start(char *const *arguments, char *const *environment, int socket, int64_t deadline)
{
    /* It ends the whole job on a clone that is neither a thread nor a fork. */
    if (valgrind_is_running())
        return NULL;
    struct child *child = map_private(sizeof *child);
    if (!child)
        return NULL;
    child->arguments = arguments;
    child->environment = environment;
    child->socket = socket;
    child->deadline = deadline;
    child->time_allowed = as_timespec(time_left(deadline));

    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    child->watcher = __clone(watch_program, child->watcher_stack + STACK_SIZE, CLONE_VM, child);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (child->watcher > 0)
        return child;
    munmap(child, sizeof *child);
    return NULL;
}

void spawn_finish(struct child *child)
{
    while (waitpid(child->watcher, NULL, WNOHANG | __WCLONE) == 0) {
        /* The program is stuck in the kernel. The watcher stays, and so must its stack. */
        if (!time_left(child->deadline + GRACE))
            return;
        pause_for(MILLISECOND / 4);
    }
    munmap(child, sizeof *child);
}
