/* Steps that change, or look at, the state of the process around the CUDA calls. */
#include "test/scenarios/common/job.h"
#include "test/scenarios/steps/steps.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DESCRIPTORS = 256 };

static volatile sig_atomic_t children_ended;

static void exit_with(int status)
{
    exit(status);
}

static void raise_signal(int number)
{
    const struct rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    raise(number);
}

static void say_ready(int unused)
{
    (void)unused;
    puts("ready");
}

static void wait_for_signal(int unused)
{
    (void)unused;
    pause();
}

/* The child does the steps up to an `exit`. The parent waits for it, and goes on from there. */
static void after_fork(pid_t child)
{
    int status = 0;
    require("fork", child < 0);
    if (child == 0)
        return;
    waitpid(child, &status, 0);
    printf("child ended with %d\n", status);
    skip_past("exit");
}

static void fork_by_libc(int unused)
{
    (void)unused;
    after_fork(fork());
}

/* This runs no pthread_atfork handler. */
static void fork_by_system_call(int unused)
{
    (void)unused;
    after_fork((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static void errno_across(int (*call)(int))
{
    errno = EDOM;
    int status = call(4);
    printf("status %d, errno %d\n", status, errno);
}

static void errno_across_calls(int unused)
{
    (void)unused;
    errno_across(valid_gemm);
    errno_across(invalid_gemm);
}

static void leave_dlerror(int unused)
{
    (void)unused;
    require("dlopen", dlopen("libnot-installed.so", RTLD_LAZY) != NULL);
}

static void print_dlerror(int unused)
{
    (void)unused;
    const char *error = dlerror();
    printf("dlerror: %s\n", error ? error : "none");
}

static void count_child(int number)
{
    (void)number;
    children_ended++;
}

static void watch_children(int unused)
{
    (void)unused;
    signal(SIGCHLD, count_child);
}

static void ignore_children(int unused)
{
    (void)unused;
    signal(SIGCHLD, SIG_IGN);
}

static void print_children(int unused)
{
    (void)unused;
    bool childless = waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD;
    printf("%d SIGCHLD, %s\n", (int)children_ended, childless ? "no child" : "a child");
}

static void print_signals(int unused)
{
    (void)unused;
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d%d%d ", sigismember(&blocked, number), sigismember(&pending, number),
               action.sa_handler == SIG_DFL);
    }
    putchar('\n');
}

static void print_descriptors(int unused)
{
    (void)unused;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("%d ", descriptor);
    putchar('\n');
}

/* As a daemon does. Its own file then has descriptor 2, and the next ones too. */
static void reuse_descriptors(int unused)
{
    (void)unused;
    for (int descriptor = STDERR_FILENO; descriptor < DESCRIPTORS; descriptor++)
        close(descriptor);
    for (int i = 0; i < 8; i++)
        require("open", open("the-jobs-file", O_WRONLY | O_CREAT | O_APPEND, 0600) < 0);
}

static void break_stderr(int unused)
{
    (void)unused;
    int ends[2];
    require("pipe", pipe(ends));
    dup2(ends[1], STDERR_FILENO);
    close(ends[0]);
    close(ends[1]);
}

static void limit_file_size(int bytes)
{
    const struct rlimit limit = {bytes, bytes};
    require("setrlimit", setrlimit(RLIMIT_FSIZE, &limit));
}

static void change_folder(int unused)
{
    (void)unused;
    require("chdir", chdir("/"));
}

/* As another rank does that shares this one's stderr. */
static void say(int unused)
{
    (void)unused;
    fputs(getenv("SAY") ?: "", stderr);
}

const struct step process_steps[] = {
    {"say", say},
    {"exit", exit_with},
    {"raise", raise_signal},
    {"ready", say_ready},
    {"pause", wait_for_signal},
    {"fork", fork_by_libc},
    {"raw-fork", fork_by_system_call},
    {"errno", errno_across_calls},
    {"leave-dlerror", leave_dlerror},
    {"dlerror", print_dlerror},
    {"watch-children", watch_children},
    {"ignore-children", ignore_children},
    {"children", print_children},
    {"signals", print_signals},
    {"descriptors", print_descriptors},
    {"reuse-descriptors", reuse_descriptors},
    {"break-stderr", break_stderr},
    {"limit-file-size", limit_file_size},
    {"chdir", change_folder},
    {NULL, NULL},
};
