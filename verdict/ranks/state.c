#include "verdict/ranks/state.h"

#include <signal.h>

#define LONG_WAIT (60 * SECOND)
/* A Python process that has raised an exception takes a while to exit. */
#define TIME_TO_EXIT (5 * SECOND)

/* NCCL's statuses for trouble with another rank or with the network. */
enum { NCCL_SYSTEM_ERROR = 2, NCCL_REMOTE_ERROR = 6 };

static bool was_started_again(const struct rank *rank)
{
    return rank->group && rank->group->launch < rank->group->launch_count;
}

static bool is_overdue(const struct rank *rank)
{
    return rank->stalled > rank->last_work;
}

int64_t rank_idle_time(const struct rank *rank)
{
    int64_t end = 0;
    if (rank->is_outdated)
        return TIME_UNKNOWN;
    if (rank->has_exited)
        end = rank->exited;
    else if (!rank->is_live && rank->job_ended && !was_started_again(rank))
        end = rank->job_ended;
    else if (rank->is_live || is_overdue(rank) || rank->seen - rank->last_work >= NOTABLE_WAIT)
        end = rank->seen;
    if (!end)
        return TIME_UNKNOWN;
    return end > rank->last_work ? end - rank->last_work : 0;
}

bool rank_ended_well(const struct rank *rank)
{
    return rank->has_exited && rank->exit_status == 0;
}

static bool is_request_to_stop(int signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

bool rank_ended_by_itself(const struct rank *rank)
{
    if (!rank->has_exited)
        return !rank->is_live && rank->signal && !rank->job_stop_signal && !is_request_to_stop(rank->signal);
    /* A handler for such a signal usually exits with 128 more. */
    if (is_request_to_stop(rank->exit_status - 128))
        return false;
    return !rank->job_stop_signal || rank->exited < rank->job_ended;
}

bool rank_ended_badly(const struct rank *rank)
{
    return rank_ended_by_itself(rank) && !rank_ended_well(rank);
}

bool rank_has_vanished(const struct rank *rank)
{
    return !rank->is_live && !rank->has_exited && !rank->is_outdated && !rank->signal;
}

bool rank_has_own_failure(const struct rank *rank)
{
    /* A running job may be about to get past a quiet one. */
    return rank->failure.exists && !(rank->failure.is_quiet && rank->is_live);
}

static bool has_error(const struct rank *rank, int32_t status)
{
    for (size_t i = 0; i < rank->membership_count; i++)
        if (!rank->memberships[i].is_abandoned && rank->memberships[i].error == status)
            return true;
    return false;
}

bool rank_has_remote_error(const struct rank *rank)
{
    return has_error(rank, NCCL_REMOTE_ERROR);
}

bool rank_has_nccl_error(const struct rank *rank)
{
    return rank->nccl_error.exists || has_error(rank, NCCL_SYSTEM_ERROR) || rank_has_remote_error(rank);
}

static int64_t last_use(const struct membership *membership)
{
    int64_t last = membership->created;
    if (membership->recent_count && membership->recent[membership->recent_count - 1].time > last)
        last = membership->recent[membership->recent_count - 1].time;
    if (membership->transfer_count && membership->transfers[membership->transfer_count - 1].time > last)
        last = membership->transfers[membership->transfer_count - 1].time;
    return last;
}

static bool had_work_queued_for_long(const struct membership *membership)
{
    const struct rank *rank = membership->owner;
    bool was_watched = membership->polled - last_use(membership) >= NOTABLE_WAIT && !rank_ended_well(rank);
    return rank->dependency_count || was_watched;
}

/* A framework's watchdog aborts a communicator on a timeout. That ends the call which waited, and whatever
 * fails after it follows from it. */
int64_t rank_time_until_giving_up(const struct rank *rank)
{
    int64_t longest = 0;
    for (size_t i = 0; i < rank->membership_count; i++) {
        const struct membership *each = &rank->memberships[i];
        bool had_failed = rank->failure.exists && rank->failure.time < each->state_changed;
        if (each->state != COMMUNICATOR_ABORTED || each->is_abandoned || had_failed)
            continue;
        int64_t waited = each->state_changed - last_use(each);
        if (waited >= NOTABLE_WAIT && waited > longest && had_work_queued_for_long(each))
            longest = waited;
    }
    return longest;
}

bool rank_has_given_up(const struct rank *rank)
{
    return rank_time_until_giving_up(rank) > 0;
}

bool rank_may_be_in_collective(const struct rank *rank)
{
    for (size_t i = 0; i < rank->membership_count; i++) {
        const struct membership *each = &rank->memberships[i];
        if (each->state == COMMUNICATOR_SETTING_UP || last_use(each) > rank->last_finished_wait)
            return true;
    }
    return rank_has_given_up(rank);
}

static enum rank_wait wait_by_time(const struct rank *rank)
{
    int64_t idle = rank_idle_time(rank);
    if (is_overdue(rank) || idle >= LONG_WAIT)
        return WAIT_LONG;
    if (idle >= NOTABLE_WAIT)
        return WAIT_NOTABLE;
    if (idle == TIME_UNKNOWN && rank->is_blocked)
        return WAIT_UNTIMED;
    return WAIT_BRIEF;
}

enum rank_wait rank_wait(const struct rank *rank)
{
    if (rank->is_outdated)
        return WAIT_NONE;
    bool failed_before_nccl = rank_has_own_failure(rank) &&
                              !(rank->nccl_error.exists && rank->nccl_error.time < rank->failure.time);
    if (rank_has_nccl_error(rank) && !failed_before_nccl)
        return WAIT_LONG;
    enum rank_wait wait = wait_by_time(rank);
    if (rank_time_until_giving_up(rank) >= LONG_WAIT)
        return WAIT_LONG;
    if (rank_has_given_up(rank))
        return wait == WAIT_LONG ? WAIT_LONG : WAIT_NOTABLE;
    if (rank_has_own_failure(rank) || rank_ended_well(rank) || (!rank->is_blocked && !rank->dependency_count))
        return WAIT_NONE;
    if (rank_ended_by_itself(rank) && wait != WAIT_LONG && rank_idle_time(rank) < TIME_TO_EXIT)
        return WAIT_NONE;
    return wait;
}

enum rank_state rank_state(const struct rank *rank)
{
    if (rank->is_outdated)
        return RANK_UNSEEN;
    if (rank->has_exited)
        return rank->exit_status ? RANK_FAILED : RANK_EXITED;
    if (!rank->is_live)
        return RANK_KILLED;
    if (wait_by_time(rank) == WAIT_BRIEF)
        return RANK_RUNNING;
    return rank->is_blocked || rank->dependency_count ? RANK_WAITING : RANK_IDLE;
}

const char *rank_state_name(enum rank_state state)
{
    static const char *const names[] = {
        [RANK_RUNNING] = "running", [RANK_WAITING] = "waiting", [RANK_IDLE] = "idle",
        [RANK_EXITED] = "exited",   [RANK_FAILED] = "failed",   [RANK_KILLED] = "killed",
        [RANK_UNSEEN] = "unseen",
    };
    return names[state];
}
