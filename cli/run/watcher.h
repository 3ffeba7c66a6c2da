/* The process behind --hang-after and --on-incident. It only reads the job's logs. It is apart from `run`, so
 * that a file system or a command that hangs cannot keep a signal from the job. */
#ifndef CLI_RUN_WATCHER_H
#define CLI_RUN_WATCHER_H

#include <sys/types.h>

#include "cli/run/summary.h"

struct watch_options {
    int64_t hang_after;      /* 0 for never */
    const char *on_incident; /* null for no command */
};

struct watcher {
    pid_t pid; /* 0 if there is none */
    int socket;
};

/* Call it before the library is added to the environment. It starts nothing if there is nothing to watch. */
struct watcher watcher_start(const struct watch_options *options, struct ended_job *job);

/* Gives it a last look, and its commands the time of CUTRIAGE_TIMEOUT. */
void watcher_finish(struct watcher watcher, int wait_status);

#endif
