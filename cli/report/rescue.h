/* A log on a file system that is unsafe to map lives in /dev/shm or /tmp until its process exits. */
#ifndef CLI_REPORT_RESCUE_H
#define CLI_REPORT_RESCUE_H

#include <stdbool.h>

/* If the process is alive and its files are there, copies them into its folder for other hosts to read. The
 * copy says when it was made, as a bundle's does. */
bool rescue_publish(const char *folder);
/* Marks that copy as out of date. */
void rescue_withdraw(const char *folder);

/* If the process was killed and its files are still there, moves them into its folder. Nothing is removed
 * unless all of it was copied. */
void rescue_from_memory(const char *folder);

#endif
