/* A log on a file system that is unsafe to map lives in /dev/shm or /tmp until its process exits. */
#ifndef CLI_REPORT_RESCUE_H
#define CLI_REPORT_RESCUE_H

/* If the process was killed and its files are still there, moves them into its folder. Nothing is removed
 * unless all of it was copied. */
void rescue_from_memory(const char *folder);

#endif
