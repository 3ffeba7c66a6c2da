/* What only `run` can know of a process's hangs and its death, kept beside its log. */
#ifndef CLI_RUN_ENDING_H
#define CLI_RUN_ENDING_H

#include <stdbool.h>
#include <stdio.h>

#include "cli/run/relay.h"

/* Stores that the process has now stood still for as long as --hang-after allows. */
void ending_note_stall(const char *process_folder);

/* Stores that the process is dead, while others of its job still wait. */
void ending_note_outlived(const char *process_folder);

/* Stores when the job ended, or was told to. The signal may be 0. */
void ending_note_job_end(const char *process_folder, struct stop_request stop);

/* Stores the signal, and after an abort, which part of cuDNN cannot be loaded. */
void ending_record(const char *process_folder, int signal);

/* cuDNN also aborts in calls that are too small to be logged, which leave no incident. */
void ending_print_lead(FILE *out, const char *process_folder);

/* The GPU and the libraries' versions. Probing finds more than the log has, and takes a moment. */
void ending_print_versions(FILE *out, const char *process_folder, bool may_probe);

#endif
