/* Tells a signal that was sent to this process alone from one that its whole group or control group got,
 * as from `timeout`, a notebook or a scheduler. Nothing in the signal says which, so an idle process stands
 * beside the job with its signals blocked, and is asked whether it got one too. */
#ifndef CLI_RUN_SIGNAL_PROBE_H
#define CLI_RUN_SIGNAL_PROBE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct signal_probe {
    pid_t pid; /* 0 if none could be started */
    int lifeline;
    uint64_t inherited; /* signals that earlier probes saw, and that nobody has asked about */
};

/* It inherits the caller's blocked signals, and ends when the caller does. */
struct signal_probe signal_probe_start(void);
void signal_probe_stop(struct signal_probe probe);
/* For one that something else has killed, and that the caller has reaped. */
void signal_probe_forget(struct signal_probe *probe);

/* A pending signal cannot be taken back, so a probe that saw one is replaced. */
bool signal_probe_saw(struct signal_probe *probe, int signal);

/* Forgets signals that only the probe got, which would swallow a later one. */
void signal_probe_refresh(struct signal_probe *probe);

#endif
