#include "cli/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/mistyped.h"
#include "cli/run/relay.h"

/* What we were started with, which the job must get in its turn. */
struct inherited {
    sigset_t mask;
    struct sigaction child_action;
};

static _Noreturn void become_job(char **command, const struct inherited *inherited, int error_pipe)
{
    /* The only way to pass on a SIGKILL. Whoever sends one wants the GPU back. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigaction(SIGCHLD, &inherited->child_action, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(command[0], command);
    int error = errno;
    _exit(write(error_pipe, &error, sizeof error) < 0);
}

/* Returns why the job could not be started, or 0. */
static int start_and_relay(char **command, const struct inherited *inherited, int *wait_status,
                           struct stop_request *stop)
{
    int error_pipe[2], error = 0;
    if (pipe2(error_pipe, O_CLOEXEC) != 0)
        return errno;
    pid_t job = fork();
    if (job == 0)
        become_job(command, inherited, error_pipe[1]);
    if (job < 0)
        return errno;
    close(error_pipe[1]);
    if (read(error_pipe[0], &error, sizeof error) <= 0)
        error = 0;
    close(error_pipe[0]);
    *wait_status = relay_until_job_ends(job, stop);
    return error;
}

bool launch_and_wait(char **command, int *wait_status, struct stop_request *stop)
{
    struct inherited inherited;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.child_action);
    int error = start_and_relay(command, &inherited, wait_status, stop);
    /* What we print from here on must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
    if (!error)
        return true;
    complain_of_job(command, error);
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
