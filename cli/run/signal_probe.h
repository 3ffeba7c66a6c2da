/* Tells a signal that was sent to this process alone from one that its whole group or control group got,
 * as from `timeout`, a notebook or a scheduler. Nothing in the signal says which, so an idle process stands
 * beside the job with its signals blocked, and is asked whether it got one too. */
#ifndef CLI_RUN_SIGNAL_PROBE_H
#define CLI_RUN_SIGNAL_PROBE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* 0 if none could be started */
    int lifeline;
    uint64_t inherited; /* signals that earlier witnesses saw, and that nobody has asked about */
};

/* It inherits the caller's blocked signals, and ends when the caller does. */
struct witness witness_start(void);
void witness_stop(struct witness witness);

/* A pending signal cannot be taken back, so a witness that saw one is replaced. */
bool witness_saw(struct witness *witness, int signal);

/* Forgets signals that only the witness got, which would swallow a later one. */
void witness_refresh(struct witness *witness);

#endif
