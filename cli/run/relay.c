#include "cli/run/relay.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run/signal_probe.h"
#include "cli/run/stop.h"
#include "record/clock.h"

#define PROBE_REFRESH (SECOND / 5)
/* A job that lives longer after such a signal has not obeyed it. */
#define TIME_TO_STOP (120 * SECOND)

struct relay {
    pid_t job, waker;
    struct signal_probe probe;
    int stop_signal; /* while the job is stopped and we are not */
    bool has_ended;
    int wait_status;
};

static void note_request(struct stop_request *stop, int signal)
{
    int64_t now = clock_read(CLOCK_REALTIME);
    if (now - stop->time > TIME_TO_STOP)
        stop->signal = 0;
    if (!stop->signal && (signal == SIGTERM || signal == SIGINT || signal == SIGHUP))
        *stop = (struct stop_request){signal, now};
}

static void discard_pending(const sigset_t *signals)
{
    while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0)
        continue;
}

/* Every child: as the first process of a container, we inherit each orphan in it. */
static void reap_children(struct relay *relay)
{
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        bool has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        if (child == relay->probe.pid && has_ended)
            signal_probe_forget(&relay->probe);
        if (child != relay->job)
            continue;
        relay->stop_signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
        relay->has_ended = has_ended;
        relay->wait_status = status;
    }
}

static bool job_has_the_kernels_signal(const struct relay *relay, int number, bool probe_saw_it)
{
    /* An alarm that was set before `run` was started stays with this process. */
    if (number == SIGALRM)
        return false;
    /* A hang-up goes to the session's leader alone. */
    if (number == SIGHUP && !probe_saw_it && getsid(0) == getpid())
        return false;
    /* The rest are a terminal's, for our group. A job that made a group of its own, as `timeout` does, would
     * have been this group's leader without us. */
    return getpgid(relay->job) == getpgrp() || getpgrp() != getpid();
}

static bool job_has_it_too(struct relay *relay, const siginfo_t *signal)
{
    bool probe_saw_it = signal_probe_saw(&relay->probe, signal->si_signo);
    if (signal->si_code == SI_KERNEL)
        return job_has_the_kernels_signal(relay, signal->si_signo, probe_saw_it);
    if (!probe_saw_it || getpgid(relay->job) != getpgrp())
        return signal->si_pid == relay->job;
    /* `timeout` signals its child and then the group, and the job would have had the two as one. */
    sigset_t same;
    sigemptyset(&same);
    if (signal->si_signo < SIGRTMIN)
        sigaddset(&same, signal->si_signo);
    discard_pending(&same);
    return true;
}

static void pass_on(struct relay *relay, const siginfo_t *signal)
{
    bool is_ours =
        signal->si_signo == SIGCHLD || (signal->si_signo == SIGCONT && signal->si_pid == relay->waker);
    if (!is_ours && !job_has_it_too(relay, signal))
        kill(relay->job, signal->si_signo);
}

int relay_until_job_ends(pid_t job, struct stop_request *stop)
{
    struct relay relay = {.job = job, .waker = -1, .probe = signal_probe_start()};
    sigset_t all;
    sigfillset(&all);
    for (reap_children(&relay); !relay.has_ended; reap_children(&relay)) {
        /* Signals come before a stop, since one of them may continue the job. */
        struct timespec patience = as_timespec(relay.stop_signal ? 0 : PROBE_REFRESH);
        siginfo_t signal;
        if (sigtimedwait(&all, &signal, &patience) > 0) {
            note_request(stop, signal.si_signo);
            pass_on(&relay, &signal);
        } else if (relay.stop_signal) {
            relay.waker = stop_with_job(job, relay.stop_signal);
            relay.stop_signal = 0;
        } else {
            signal_probe_refresh(&relay.probe);
        }
    }
    signal_probe_stop(relay.probe);
    /* They were meant for the job, and would end us before we have told of it. */
    note_request(stop, 0);
    for (int number; (number = sigtimedwait(&all, NULL, &(struct timespec){0})) > 0;)
        note_request(stop, number);
    return relay.wait_status;
}
