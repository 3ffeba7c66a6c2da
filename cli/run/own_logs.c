#include "cli/run/own_logs.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/rescue.h"
#include "cli/run/ending.h"
#include "record/clock.h"
#include "record/log/extra_files.h"

/* A file server's clock may be behind ours. */
#define CLOCK_SLACK (3600 * SECOND)

/* A process that has logged since the job began. */
struct recent {
    char *folder;
    struct process_identity identity;
    bool is_own, has_collectives;
    bool failed;
    bool died; /* it ended, and not by exit */
    bool is_live;
    uint64_t last_tick;
};

struct recents {
    struct recent *items;
    size_t count;
};

/* Runs may know one folder by different names. */
static void add_folder_once(struct folders *folders, const char *folder)
{
    struct stat added, other;
    if (stat(folder, &added) != 0)
        return;
    for (size_t i = 0; i < folders->count; i++)
        if (stat(folders->items[i], &other) == 0 && other.st_dev == added.st_dev &&
            other.st_ino == added.st_ino)
            return;
    *APPEND(folders->items, folders->count) = must(strdup(folder));
}

struct folders own_logs_folders(const struct runs *runs)
{
    struct folders folders = {0};
    for (size_t i = 0; i < runs->count; i++)
        add_folder_once(&folders, runs->items[i].folder);
    char *temporary = log_folder_temporary();
    add_folder_once(&folders, temporary);
    free(temporary);
    return folders;
}

void folders_free(struct folders *folders)
{
    while (folders->count)
        free(folders->items[--folders->count]);
    free(folders->items);
}

bool own_logs_predate(const struct ended_job *job, const char *folder)
{
    struct stat status;
    return stat(folder, &status) != 0 || status.st_mtime < (job->started - CLOCK_SLACK) / SECOND;
}

bool log_shows_end(const struct log *log)
{
    return !log->live && (log->header.exited || !log->header.is_copy);
}

static void add_if_recent(struct recents *recents, const struct ended_job *job, const char *folder)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct log log;
    if (own_logs_predate(job, folder) || !log_open(&log, folder, LOG_SUMMARY, &error))
        return;
    *APPEND(recents->items, recents->count) = (struct recent){
        .folder = must(strdup(folder)),
        .identity = log.header.identity,
        .is_own = runs_include(&job->runs, log.header.identity.run),
        .has_collectives = has_extra_file(&log.header, EXTRA_COLLECTIVES),
        .failed = !log.live && !(log.header.exited && log.header.exit_status == 0),
        .died = !log.live && !log.header.exited,
        .is_live = log.live,
        .last_tick = log.latest.tick,
    };
    log_close(&log);
}

static struct recents find_recent(const struct ended_job *job)
{
    struct folders roots = own_logs_folders(&job->runs);
    struct sources all = {0};
    for (size_t i = 0; i < roots.count; i++)
        sources_add_folder(&all, roots.items[i]);
    struct recents recents = {0};
    for (size_t i = 0; i < all.count; i++)
        add_if_recent(&recents, job, all.items[i].folder);
    sources_free(&all);
    folders_free(&roots);
    return recents;
}

static void recents_free(struct recents *recents)
{
    for (size_t i = 0; i < recents->count; i++)
        free(recents->items[i].folder);
    free(recents->items);
}

static void add_source(struct sources *sources, const struct recent *process)
{
    APPEND(sources->items, sources->count)->folder = must(strdup(process->folder));
}

static bool more_likely_ended_job(const struct recent *one, const struct recent *other)
{
    if (one->failed != other->failed)
        return one->failed;
    return one->last_tick >= other->last_tick;
}

struct sources own_logs_find(const struct ended_job *job, size_t *last)
{
    struct recents recents = find_recent(job);
    struct sources own = {0};
    const struct recent *likeliest = NULL;
    for (const struct recent *process = recents.items; process < recents.items + recents.count; process++) {
        if (!process->is_own)
            continue;
        if (last && (!likeliest || more_likely_ended_job(process, likeliest))) {
            likeliest = process;
            *last = own.count;
        }
        add_source(&own, process);
    }
    recents_free(&recents);
    return own;
}

/* With no scheduler each `run` makes up a job id, and only their communicators link the ranks. */
static bool may_be_peer(const struct recent *process, const struct recent *own)
{
    if (strcmp(process->identity.job, own->identity.job) == 0)
        return true;
    return process->has_collectives && own->has_collectives && text_starts_with(own->identity.job, "run-") &&
           text_starts_with(process->identity.job, "run-");
}

struct sources own_logs_list(const struct ended_job *job, bool with_peers)
{
    struct recents recents = find_recent(job);
    const struct recent *end = recents.items + recents.count, *own = NULL;
    for (const struct recent *process = recents.items; process < end; process++)
        if (process->is_own && (!own || process->has_collectives))
            own = process;
    struct sources sources = {.is_silent = true};
    for (const struct recent *process = recents.items; own && process < end; process++)
        if (process->is_own || (with_peers && may_be_peer(process, own)))
            add_source(&sources, process);
    recents_free(&recents);
    return sources;
}

static int fatal_signal(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return WTERMSIG(wait_status);
    /* A shell in between passes a signal on as 128 more. */
    int passed_on = WEXITSTATUS(wait_status) - 128;
    return passed_on > 0 && passed_on <= SIGSYS ? passed_on : 0;
}

void own_logs_note_ending(const struct ended_job *job)
{
    struct stop_request stop = job->stop;
    if (!stop.signal)
        stop.time = clock_read(CLOCK_REALTIME);
    if (!stop.signal && job_was_told_to_stop(job))
        stop.signal = fatal_signal(job->wait_status);
    struct recents recents = find_recent(job);
    const char *dead_folder = NULL;
    size_t deaths = 0;
    for (const struct recent *process = recents.items; process < recents.items + recents.count; process++) {
        if (!process->is_own)
            continue;
        rescue_from_memory(process->folder);
        /* Our clock says nothing of another host's. */
        char host[sizeof process->identity.host] = "";
        gethostname(host, sizeof host - 1);
        if ((process->failed || stop.signal) && !process->is_live &&
            strcmp(process->identity.host, host) == 0)
            ending_note_job_end(process->folder, stop);
        if (process->died) {
            deaths++;
            dead_folder = process->folder;
        }
    }
    /* Of several, nothing says which one got the signal. */
    if (deaths == 1 && fatal_signal(job->wait_status))
        ending_record(dead_folder, fatal_signal(job->wait_status));
    recents_free(&recents);
}
