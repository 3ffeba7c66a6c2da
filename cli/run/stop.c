#include "cli/run/stop.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/clock.h"

#define LOOK_EVERY (20 * MILLISECOND)

bool process_is_stopped(pid_t process)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/stat", process);
    FILE *stat = fopen(line, "re");
    if (!stat)
        return false;
    line[fread(line, 1, sizeof line - 1, stat)] = '\0';
    fclose(stat);
    /* The state follows the program's name, which may hold anything. It is in lower case under a debugger. */
    const char *name_end = strrchr(line, ')');
    return name_end && (strncmp(name_end, ") T", 3) == 0 || strncmp(name_end, ") t", 3) == 0);
}

/* A stopped process cannot notice that its child was continued or killed, so another one watches for it. */
static _Noreturn void wake_when_job_goes_on(pid_t job, pid_t run)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A stop of the whole group must not reach it. */
    setpgid(0, 0);
    while (getppid() == run) {
        /* Again and again, since the first may come before `run` has stopped. */
        if (!process_is_stopped(job))
            kill(run, SIGCONT);
        pause_for(LOOK_EVERY);
    }
    _exit(0);
}

static void stop_by(int number)
{
    sigset_t pending, only, mask;
    struct sigaction action;
    /* Stopping would discard it. */
    sigpending(&pending);
    if (sigismember(&pending, SIGCONT))
        return;
    sigemptyset(&only);
    sigaddset(&only, number);
    bool is_changed = sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &action) == 0;
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, &mask);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (is_changed)
        sigaction(number, &action, NULL);
}

pid_t stop_with_job(pid_t job, int signal)
{
    pid_t run = getpid(), waker = fork();
    if (waker == 0)
        wake_when_job_goes_on(job, run);
    /* With nobody to wake us, we might never pass the job's status on. */
    if (waker < 0)
        return waker;
    stop_by(signal);
    kill(waker, SIGKILL);
    waitpid(waker, NULL, 0);
    return waker;
}
