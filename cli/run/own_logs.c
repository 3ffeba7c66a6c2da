#include "cli/run/own_logs.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cli/cli.h"
#include "cli/report/rescue.h"
#include "cli/run/ending.h"
#include "record/clock.h"

/* A file server's clock may be behind ours. */
#define CLOCK_SLACK (3600 * SECOND)

struct own_process {
    bool failed;
    bool died; /* it ended, and not by exit */
    uint64_t last_tick;
};

static bool includes_run(const struct runs *runs, uint64_t run)
{
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].run == run)
            return true;
    return false;
}

/* False if the job did not start it. */
static bool read_process(const char *folder, const struct ended_job *job, struct own_process *process)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct stat status;
    struct log log;
    if (stat(folder, &status) != 0 || status.st_mtime < (job->started - CLOCK_SLACK) / SECOND ||
        !log_open(&log, folder, LOG_SUMMARY, &error))
        return false;
    bool is_ours = includes_run(&job->runs, log.header.identity.run);
    *process = (struct own_process){
        .failed = !log.live && !(log.header.exited && log.header.exit_status == 0),
        .died = !log.live && !log.header.exited,
        .last_tick = log.latest.tick,
    };
    log_close(&log);
    return is_ours;
}

static bool more_likely_ended_job(const struct own_process *one, const struct own_process *other)
{
    if (one->failed != other->failed)
        return one->failed;
    return one->last_tick >= other->last_tick;
}

static int fatal_signal(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return WTERMSIG(wait_status);
    /* A shell in between passes a signal on as 128 more. */
    int passed_on = WEXITSTATUS(wait_status) - 128;
    return passed_on > 0 && passed_on <= SIGSYS ? passed_on : 0;
}

/* Runs may know one folder by different names. */
static void add_folder_once(struct sources *sources, char ***seen, size_t *seen_count, const char *folder)
{
    char *real = realpath(folder, NULL);
    bool is_new = real != NULL;
    for (size_t i = 0; i < *seen_count && is_new; i++)
        is_new = strcmp((*seen)[i], real) != 0;
    if (!is_new) {
        free(real);
        return;
    }
    *APPEND(*seen, *seen_count) = real;
    sources_add_folder(sources, folder);
}

static struct sources all_in_folders(const struct runs *runs)
{
    struct sources all = {0};
    char **seen = NULL, *temporary = log_folder_temporary();
    size_t seen_count = 0;
    for (size_t i = 0; i < runs->count; i++)
        add_folder_once(&all, &seen, &seen_count, runs->items[i].folder);
    add_folder_once(&all, &seen, &seen_count, temporary);
    while (seen_count)
        free(seen[--seen_count]);
    free(seen);
    free(temporary);
    return all;
}

struct sources own_logs_find(const struct ended_job *job, size_t *last)
{
    struct sources all = all_in_folders(&job->runs), own = {0};
    struct own_process process, likeliest = {0};
    const char *dead_folder = NULL;
    size_t deaths = 0;
    for (size_t i = 0; i < all.count; i++) {
        const char *folder = all.items[i].folder;
        if (!read_process(folder, job, &process))
            continue;
        if (last && more_likely_ended_job(&process, &likeliest)) {
            likeliest = process;
            *last = own.count;
        }
        if (process.died) {
            deaths++;
            dead_folder = folder;
        }
        rescue_from_memory(folder);
        APPEND(own.items, own.count)->folder = must(strdup(folder));
    }
    /* Of several, nothing says which one got the signal. */
    if (deaths == 1 && fatal_signal(job->wait_status))
        ending_record(dead_folder, fatal_signal(job->wait_status));
    sources_free(&all);
    return own;
}
