#include "cli/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/sources.h"
#include "cli/run/signal_probe.h"
#include "record/clock.h"
#include "record/log/folders.h"

#define LIBRARY "libcutriage.so"

static char *find_library(void)
{
    static const char *const places[] = {LIBRARY, "../lib/" LIBRARY, "../lib64/" LIBRARY};
    char *program = realpath("/proc/self/exe", NULL), *library = NULL;
    const char *folder = program ? dirname(program) : NULL;
    for (size_t i = 0; folder && !library && i < COUNT_OF(places); i++) {
        char *candidate = path_join(folder, places[i]);
        library = realpath(candidate, NULL);
        free(candidate);
    }
    free(program);
    return library;
}

/* The loader splits LD_PRELOAD at spaces and colons and expands $, with no way to escape them. */
static char *with_plain_name(char *library)
{
    if (!strpbrk(library, " :$"))
        return library;
    char *folder = log_folder_temporary(), name[64];
    snprintf(name, sizeof name, ".libcutriage-%016" PRIx64 ".so", hash_string(0, library));
    char *link = path_join(folder, name);
    mkdir(folder, 0700);
    if (strpbrk(link, " :$") || !folder_is_private(folder) ||
        (symlink(library, link) != 0 && errno != EEXIST)) {
        free(link);
        link = NULL;
    }
    free(folder);
    free(library);
    return link;
}

bool launch_set_preload(void)
{
    const char *existing = getenv("LD_PRELOAD");
    if (existing && strstr(existing, "libcutriage"))
        return true;
    char *library = find_library(), *both;
    library = library ? with_plain_name(library) : NULL;
    if (!library)
        return !complain("cannot preload " LIBRARY
                         " from beside this program or ../lib, so the job runs unwatched");
    /* We go first, so that another wrapper of dlsym cannot hide the job's look-ups. A sanitizer insists on
     * that place itself. */
    bool yields = existing && (strstr(existing, "libasan") || strstr(existing, "libtsan") ||
                               strstr(existing, "libclang_rt."));
    if (!existing || !*existing)
        both = strdup(library);
    else if (asprintf(&both, "%s:%s", yields ? existing : library, yields ? library : existing) < 0)
        both = NULL;
    setenv("LD_PRELOAD", must(both), 1);
    free(both);
    free(library);
    return true;
}

/* All but those that stop a process, which must stop this one too. */
static sigset_t signals_to_pass_on(void)
{
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        sigdelset(&signals, kept[i]);
    return signals;
}

static void discard_pending(const sigset_t *signals)
{
    while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0)
        continue;
}

static bool job_has_it_too(pid_t job, const siginfo_t *signal, struct signal_probe *probe)
{
    bool probe_saw_it = signal_probe_saw(probe, signal->si_signo);
    /* Even with no probe: a terminal signals the whole group, and only a hang-up the leader alone. */
    if (signal->si_code == SI_KERNEL)
        return probe_saw_it || signal->si_signo != SIGHUP || getsid(0) != getpid();
    if (!probe_saw_it || getpgid(job) != getpgrp())
        return signal->si_pid == job;
    /* `timeout` signals its child and then the group, and the job would have had the two as one. */
    sigset_t same;
    sigemptyset(&same);
    if (signal->si_signo < SIGRTMIN)
        sigaddset(&same, signal->si_signo);
    discard_pending(&same);
    return true;
}

static int wait_passing_signals_on(pid_t job, const sigset_t *signals)
{
    const struct timespec moment = as_timespec(SECOND / 5);
    struct signal_probe probe = signal_probe_start();
    int wait_status;
    while (waitpid(job, &wait_status, WNOHANG) != job) {
        siginfo_t signal;
        if (sigtimedwait(signals, &signal, &moment) < 0)
            signal_probe_refresh(&probe);
        else if (signal.si_signo != SIGCHLD && !job_has_it_too(job, &signal, &probe))
            kill(job, signal.si_signo);
    }
    signal_probe_stop(probe);
    /* They were meant for the job, and would end us before we have told of it. */
    discard_pending(signals);
    return wait_status;
}

bool launch_and_wait(char **command, int *wait_status)
{
    sigset_t signals = signals_to_pass_on(), mask;
    struct sigaction child_action;
    int failure[2], error = 0;
    sigprocmask(SIG_BLOCK, &signals, &mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child_action);
    pid_t job = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (job == 0) {
        /* The only way to pass on a SIGKILL. Whoever sends one wants the GPU back. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigaction(SIGCHLD, &child_action, NULL);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        execvp(command[0], command);
        error = errno;
        _exit(write(failure[1], &error, sizeof error) < 0);
    }
    if (job < 0) {
        error = errno;
    } else {
        close(failure[1]);
        error = read(failure[0], &error, sizeof error) > 0 ? error : 0;
        close(failure[0]);
        *wait_status = wait_passing_signals_on(job, &signals);
    }
    /* Our last words must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (!error)
        return true;
    complain("cannot run %s: %s", command[0], strerror(error));
    *wait_status = W_EXITCODE(error == ENOENT ? 127 : 126, 0);
    return false;
}

void launch_exit_alike(int wait_status)
{
    if (WIFEXITED(wait_status))
        exit(WEXITSTATUS(wait_status));
    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    fflush(NULL);
    /* Our core would overwrite the job's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    exit(128 + number);
}
