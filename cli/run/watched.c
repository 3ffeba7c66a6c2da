#include "cli/run/watched.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/run/own_logs.h"
#include "record/clock.h"

/* A folder's time may be coarse, or cached by a network file system. */
#define LIST_AT_LEAST_EVERY (30 * SECOND)
#define SETTLING_TIME (2 * SECOND)
/* The logs of other hosts may stay unreadable, and there may be thousands. */
#define FIRST_RETRY (SECOND / 10)
#define LATEST_RETRY (600 * SECOND)

static void add_if_new(struct watch_list *list, const char *root, const char *name)
{
    char *folder = path_join(root, name);
    struct watched *process;
    HASH_FIND_STR(list->processes, folder, process);
    if (process) {
        free(folder);
        return;
    }
    process = must(calloc(1, sizeof *process));
    process->folder = folder;
    process->retry_after = FIRST_RETRY;
    HASH_ADD_KEYPTR(hh, list->processes, folder, strlen(folder), process);
}

static void list_folder(struct watch_list *list, const char *root)
{
    DIR *directory = opendir(root);
    if (!directory)
        return;
    for (struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            add_if_new(list, root, entry->d_name);
    closedir(directory);
}

void watch_list_update(struct watch_list *list, const struct ended_job *job)
{
    struct folders roots = own_logs_folders(&job->runs);
    uint64_t stamp = 0;
    for (size_t i = 0; i < roots.count; i++) {
        struct stat status;
        if (stat(roots.items[i], &status) == 0)
            stamp = hash_bytes(stamp, &status.st_mtim, sizeof status.st_mtim);
    }
    int64_t now = clock_now();
    if (stamp != list->stamp)
        list->changed = now;
    list->stamp = stamp;
    if (list->listed < list->changed + SETTLING_TIME || now - list->listed > LIST_AT_LEAST_EVERY) {
        for (size_t i = 0; i < roots.count; i++)
            list_folder(list, roots.items[i]);
        list->listed = now;
    }
    folders_free(&roots);
}

bool watched_open(struct watched *process, const struct ended_job *job, bool insists, struct log *log)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    if (process->is_finished || (!insists && clock_now() < process->next_look))
        return false;
    if (!process->is_own && own_logs_predate(job, process->folder)) {
        process->is_finished = true;
        return false;
    }
    if (!log_open(log, process->folder, LOG_SUMMARY, &error)) {
        process->next_look = clock_now() + process->retry_after;
        if (process->retry_after < LATEST_RETRY)
            process->retry_after *= 2;
        return false;
    }
    process->is_own = runs_include(&job->runs, log->header.identity.run);
    if (process->is_own)
        return true;
    process->is_finished = true;
    log_close(log);
    return false;
}
