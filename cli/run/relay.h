/* Stands between the job and whoever started `run`: signals go to the job, and its stops come back. */
#ifndef CLI_RUN_RELAY_H
#define CLI_RUN_RELAY_H

#include <stdint.h>
#include <sys/types.h>

/* The SIGTERM, SIGINT or SIGHUP that came shortly before the job's end. A launcher may turn it into any
 * status. */
struct stop_request {
    int signal;   /* 0 for none */
    int64_t time; /* nanoseconds since 1970 */
};

/* Every signal must be blocked. Returns the job's wait status. */
int relay_until_job_ends(pid_t job, struct stop_request *stop);

#endif
