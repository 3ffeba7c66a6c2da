/* Stands between the job and whoever started `run`: signals go to the job, and its stops come back. */
#ifndef CLI_RUN_RELAY_H
#define CLI_RUN_RELAY_H

#include <sys/types.h>

/* Every signal must be blocked. Returns the job's wait status. */
int relay_until_job_ends(pid_t job);

#endif
