/* Runs a job under the preload, as nearly as possible as if there were no parent in between. */
#ifndef CLI_RUN_LAUNCH_H
#define CLI_RUN_LAUNCH_H

#include <stdbool.h>

#include "cli/run/relay.h"

/* Passes signals on until the job ends. False, with a shell's 126 or 127 as the wait status and a complaint
 * made, if it could not be started. */
bool launch_and_wait(char **command, int *wait_status, struct stop_request *stop);

/* Ends this process as the job ended. */
_Noreturn void launch_exit_alike(int wait_status);

#endif
