#include "probes/replay/child.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/clock.h"

/* A process that is stuck inside the driver may outlive SIGKILL. */
#define TIME_TO_DIE (5 * SECOND)

struct shared {
    _Atomic int64_t deadline, limit;
    bool finished;
    max_align_t result[];
};

static struct shared *shared;

void child_allow(int64_t limit)
{
    shared->limit = limit;
    shared->deadline = clock_now() + limit;
}

static void detach_from_user(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

static bool ends_in_time(pid_t child, int *wait_status)
{
    while (waitpid(child, wait_status, WNOHANG) == 0) {
        if (!time_left(shared->deadline))
            return false;
        pause_for(2 * MILLISECOND);
    }
    return true;
}

static struct child_end await(pid_t child)
{
    struct child_end end = {CHILD_CRASHED, 0, 0};
    bool ended = ends_in_time(child, &end.wait_status);
    end.limit = shared->limit;
    if (!ended) {
        end.how = CHILD_HUNG;
        kill(child, SIGKILL);
        child_allow(TIME_TO_DIE);
        ends_in_time(child, &end.wait_status);
    }
    if (shared->finished)
        end.how = CHILD_FINISHED;
    return end;
}

struct child_end child_run(void (*work)(const void *context, void *result), const void *context, void *result,
                           size_t size, int64_t limit)
{
    struct child_end end = {CHILD_NOT_STARTED, 0, 0};
    shared = mmap(NULL, sizeof *shared + size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return end;
    memcpy(shared->result, result, size);
    child_allow(limit);
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        detach_from_user(parent);
        work(context, shared->result);
        shared->finished = true;
        /* The libraries' exit handlers can hang on a sick GPU. */
        _exit(0);
    }
    if (child > 0)
        end = await(child);
    memcpy(result, shared->result, size);
    munmap(shared, sizeof *shared + size);
    return end;
}
