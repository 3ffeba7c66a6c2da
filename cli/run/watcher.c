#include "cli/run/watcher.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/replay/replay.h"
#include "cli/report/rescue.h"
#include "cli/run/alerts.h"
#include "cli/run/hangs.h"
#include "cli/run/own_logs.h"
#include "cli/run/preload.h"
#include "cli/run/stderr_timeout.h"
#include "cli/run/stop.h"
#include "record/clock.h"

#define LONGEST_PERIOD SECOND
#define SHORTEST_PERIOD (50 * MILLISECOND)
#define LOOKS_IN_THRESHOLD 10
#define COMMAND_PERIOD (10 * MILLISECOND)
/* Beyond its commands' time, for it to kill them and say so. */
#define TIME_TO_LEAVE (2 * SECOND)

struct watch {
    struct ended_job *job;
    struct watch_list list;
    struct hangs hangs;
    struct alerts alerts;
};

static bool is_readable_within(int socket, int64_t time)
{
    struct timespec patience = as_timespec(time);
    return ppoll(&(struct pollfd){socket, POLLIN, 0}, 1, &patience, NULL) > 0;
}

static void look(struct watch *watch, int64_t elapsed, bool job_has_ended)
{
    runs_refresh(&watch->job->runs);
    watch_list_update(&watch->list, watch->job);
    FOR_EACH_WATCHED(process, &watch->list)
    {
        struct log log;
        if (!watched_open(process, watch->job, job_has_ended, &log))
            continue;
        hangs_observe(&watch->hangs, process, &log, elapsed);
        alerts_add_incidents(&watch->alerts, process, &log, job_has_ended);
        process->is_finished = log_shows_end(&log);
        /* Other hosts may be waiting for it, and `run` itself goes on until the last process ends. */
        if (process->is_finished && !job_has_ended)
            rescue_from_memory(process->folder);
        log_close(&log);
    }
}

static int64_t period_for(int64_t threshold)
{
    int64_t period = threshold / LOOKS_IN_THRESHOLD;
    if (!threshold || period > LONGEST_PERIOD)
        return LONGEST_PERIOD;
    return period < SHORTEST_PERIOD ? SHORTEST_PERIOD : period;
}

static void watch_until_end(struct watch *watch, int socket)
{
    int64_t period = period_for(watch->hangs.threshold), last_look = clock_now();
    while (!is_readable_within(socket, period)) {
        /* A job that is stopped or frozen has not hung. `run` stops with it, and we may have too. */
        int64_t elapsed = clock_now() - last_look;
        last_look += elapsed;
        if (elapsed > 2 * period)
            elapsed = 2 * period;
        look(watch, process_is_stopped(getppid()) ? 0 : elapsed, false);
        if (hangs_review(&watch->hangs))
            alerts_add_hang(&watch->alerts);
        fflush(stderr);
        alerts_advance(&watch->alerts);
        fflush(stderr);
    }
}

static void finish(struct watch *watch)
{
    int64_t deadline = clock_now() + replay_time_limit(NULL);
    watch->list.listed = 0;
    look(watch, 0, true);
    hangs_finish(&watch->hangs);
    for (alerts_advance(&watch->alerts); alerts_are_pending(&watch->alerts) && time_left(deadline);
         alerts_advance(&watch->alerts))
        pause_for(COMMAND_PERIOD);
    alerts_give_up(&watch->alerts);
    fflush(stderr);
}

/* Every signal is blocked: those for the job's group are not meant for us. */
static _Noreturn void become_watcher(const struct watch_options *options, struct ended_job *job, int socket)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGCHLD, SIG_DFL);
    preload_remove();
    stderr_timeout_begin(replay_time_limit(NULL));
    struct watch watch = {.job = job, .alerts = {.command = options->on_incident, .job = job}};
    watch.hangs = (struct hangs){.threshold = options->hang_after, .job = job, .list = &watch.list};
    watch_until_end(&watch, socket);
    if (read(socket, &job->wait_status, sizeof job->wait_status) > 0)
        finish(&watch);
    _exit(0);
}

struct watcher watcher_start(const struct watch_options *options, struct ended_job *job)
{
    if (!options->hang_after && !options->on_incident)
        return (struct watcher){0};
    int ends[2] = {-1, -1};
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child == 0) {
        close(ends[0]);
        become_watcher(options, job, ends[1]);
    }
    if (child < 0)
        complain("cannot watch for hangs and incidents, so the job runs without that: %s", strerror(errno));
    sigprocmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    return (struct watcher){child < 0 ? 0 : child, ends[0]};
}

void watcher_finish(struct watcher watcher, int wait_status)
{
    if (!watcher.pid)
        return;
    /* While its end of the socket is open it is alive, and its pid is still its own. */
    if (send(watcher.socket, &wait_status, sizeof wait_status, MSG_NOSIGNAL) > 0 &&
        !is_readable_within(watcher.socket, replay_time_limit(NULL) + TIME_TO_LEAVE))
        kill(watcher.pid, SIGKILL);
    close(watcher.socket);
}
