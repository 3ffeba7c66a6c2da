/* Whoever waits for `run`, as a shell does, must see it stop when the job stops. */
#ifndef CLI_RUN_STOP_H
#define CLI_RUN_STOP_H

#include <stdbool.h>
#include <sys/types.h>

bool process_is_stopped(pid_t process);

/* Stops this process by the same signal, until it or the job is continued. Returns the process that may have
 * sent us a SIGCONT because the job went on, which is not to be passed back to the job. */
pid_t stop_with_job(pid_t job, int signal);

#endif
