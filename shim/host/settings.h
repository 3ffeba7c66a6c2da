/* The variables, and what else must be noted before the job changes it. */
#ifndef SHIM_HOST_SETTINGS_H
#define SHIM_HOST_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct settings {
    bool quiet;
    bool record_only;
    bool trace;
    bool python;
    int64_t keep;
    int64_t timeout;
    int32_t rank, rank_count;
    uint64_t launch;
    uint64_t run;
    pid_t verdicts_held_by; /* see cutriage_api_hold_verdicts */
    bool had_stderr;
    dev_t stderr_device;
    ino_t stderr_inode;
    char job[128];
    char first_directory[PATH_MAX];
    char log_folder[PATH_MAX];
    char tmpdir[PATH_MAX];
};

extern struct settings settings;

/* Runs at start-up and again when a process first records: a script may set its rank in between, or clear
 * its environment. A variable that has gone keeps its value. */
void settings_read(void);

/* One line about a variable whose value cannot be read, if there is one. */
void settings_tell_unreadable(void);

#endif
