/* How one rank stood when its log was read, and how long it had stood so. */
#ifndef VERDICT_RANKS_STATE_H
#define VERDICT_RANKS_STATE_H

#include "verdict/ranks/group.h"

enum rank_state {
    RANK_RUNNING,
    RANK_WAITING, /* for its GPU or for another rank */
    RANK_IDLE,    /* it is alive, and gives its GPU nothing to do */
    RANK_EXITED,  /* with 0 */
    RANK_FAILED,  /* it exited with another status */
    RANK_KILLED,  /* it ended with no exit */
    RANK_UNSEEN,
};

/* Call it once the rank's group is judged. */
enum rank_state rank_state(const struct rank *rank);
const char *rank_state_name(enum rank_state state);

/* From its last GPU work, or the start of the call that it is in, until now or until its end. For a killed
 * process that is known only from `run`, and is TIME_UNKNOWN otherwise. */
int64_t rank_idle_time(const struct rank *rank);

bool rank_ended_well(const struct rank *rank);
/* It exited or crashed, as against being stopped with the rest of its job. */
bool rank_ended_by_itself(const struct rank *rank);
/* The same, but not with the status 0. */
bool rank_ended_badly(const struct rank *rank);
/* It ended, and nothing says how. */
bool rank_has_vanished(const struct rank *rank);
bool rank_has_own_failure(const struct rank *rank);
bool rank_has_nccl_error(const struct rank *rank);
/* NCCL's word for a peer that has gone. */
bool rank_has_remote_error(const struct rank *rank);
/* It aborted a communicator whose work would not end, and after how long; 0 if it did not. */
bool rank_has_given_up(const struct rank *rank);
int64_t rank_time_until_giving_up(const struct rank *rank);
/* Whether it made a collective, a send or a receive after it last finished waiting for its GPU. */
bool rank_may_be_in_collective(const struct rank *rank);

/* How much a rank's wait shows that something is wrong, from nothing to most. */
enum rank_wait {
    WAIT_NONE,
    WAIT_BRIEF,
    WAIT_UNTIMED, /* it was killed while it waited, and nothing says how long after */
    WAIT_NOTABLE,
    WAIT_LONG, /* a minute, or as long as --hang-after allows, or until NCCL gave up */
};

/* It needs the rank's dependencies. */
enum rank_wait rank_wait(const struct rank *rank);

#endif
