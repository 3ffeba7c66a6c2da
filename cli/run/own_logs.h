/* Finds the logs of the processes that a job started, among those of other jobs. */
#ifndef CLI_RUN_OWN_LOGS_H
#define CLI_RUN_OWN_LOGS_H

#include "cli/run/summary.h"

struct folders {
    char **items;
    size_t count;
};

/* Where they may be, each once. */
struct folders own_logs_folders(const struct runs *runs);
void folders_free(struct folders *folders);

/* Whether the folder has not changed since well before the job began. */
bool own_logs_predate(const struct ended_job *job, const char *folder);

/* A log that is not live may be a copy that another host made of one that is. */
bool log_shows_end(const struct log *log);

/* `last`, which may be null, gets the place of the process that most likely ended the job: the last to be
 * active of those that failed. */
struct sources own_logs_find(const struct ended_job *job, size_t *last);

/* These complain of nothing. The peers are the processes that may be other ranks of the same job. */
struct sources own_logs_list(const struct ended_job *job, bool with_peers);

/* Stores beside the logs when the job ended, and the signal that killed it, where it is clear whose that was.
 */
void own_logs_note_ending(const struct ended_job *job);

#endif
