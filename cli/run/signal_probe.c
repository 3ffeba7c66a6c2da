#include "cli/run/signal_probe.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/text.h"

/* A scheduler signals its processes one by one. */
#define PATIENCE (100 * MILLISECOND)
/* Under such a limit, the job may need the place itself. */
#define FEW_PROCESSES 64
#define PENDING_KEY "ShdPnd:"

/* Another program, because `pkill cutriage` must not look like a signal to the whole group. */
struct signal_probe signal_probe_start(void)
{
    struct rlimit processes;
    int ends[2];
    if ((getrlimit(RLIMIT_NPROC, &processes) == 0 && processes.rlim_cur < FEW_PROCESSES) ||
        pipe2(ends, O_CLOEXEC) != 0)
        return (struct signal_probe){0};
    struct signal_probe probe = {.lifeline = ends[1]};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    if (posix_spawn(&probe.pid, "/bin/cat", &actions, NULL, (char *[]){"cat", NULL}, (char *[]){NULL}) != 0) {
        probe.pid = 0;
        close(probe.lifeline);
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    return probe;
}

void signal_probe_stop(struct signal_probe probe)
{
    if (!probe.pid)
        return;
    kill(probe.pid, SIGKILL);
    waitpid(probe.pid, NULL, 0);
    close(probe.lifeline);
}

void signal_probe_forget(struct signal_probe *probe)
{
    close(probe->lifeline);
    probe->pid = 0;
}

static uint64_t pending_in(pid_t process)
{
    char line[128];
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *status = fopen(line, "re");
    uint64_t pending = 0;
    while (status && fgets(line, sizeof line, status))
        if (text_starts_with(line, PENDING_KEY))
            pending = strtoull(line + sizeof PENDING_KEY - 1, NULL, 16);
    if (status)
        fclose(status);
    return pending;
}

bool signal_probe_saw(struct signal_probe *probe, int signal)
{
    uint64_t wanted = 1ULL << (signal - 1), pending = probe->inherited;
    for (int64_t deadline = clock_now() + PATIENCE; probe->pid; usleep(1000)) {
        pending |= pending_in(probe->pid);
        if (pending & wanted || clock_now() > deadline)
            break;
    }
    if (!(pending & wanted))
        return false;
    struct signal_probe next = signal_probe_start();
    next.inherited = (pending | pending_in(probe->pid)) & ~wanted;
    signal_probe_stop(*probe);
    *probe = next;
    return true;
}

void signal_probe_refresh(struct signal_probe *probe)
{
    uint64_t seen = probe->pid ? probe->inherited | pending_in(probe->pid) : 0;
    if (!seen || seen & pending_in(getpid()))
        return;
    signal_probe_stop(*probe);
    *probe = signal_probe_start();
}
