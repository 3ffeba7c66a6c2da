/* Finds the incident to replay, and decides how far its log may be trusted. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/replay/replay.h"

struct choice {
    struct incident *incident;
    const struct source *source;
    char *process;
    int rank;
};

/* Lower is better: replayable, then loud, then never made good. */
static int rank_of(const struct incident *incident)
{
    struct plan plan = plan_of_incident(incident);
    uint32_t flags = incident->state.flags;
    return 4 * (plan_obstacle(&plan) != NULL) + (!(flags & INCIDENT_QUIET)    ? 0
                                                 : flags & INCIDENT_RECOVERED ? 2
                                                                              : 1);
}

static void consider(struct choice *best, struct incident *incident, const struct source *source,
                     const struct log *log)
{
    int rank = incident ? rank_of(incident) : 0;
    if (!incident ||
        (best->incident &&
         (rank != best->rank ? rank > best->rank : incident->call.time >= best->incident->call.time))) {
        incident_free(incident);
        return;
    }
    incident_free(best->incident);
    free(best->process);
    *best = (struct choice){incident, source, process_id(log), rank};
}

static void consider_process(struct choice *best, struct sources *sources, const struct source *source)
{
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    struct log log;
    if (!sources_open(sources, source, &log, LOG_SUMMARY))
        return;
    if (source->is_incident)
        consider(best, incident_open_alone(source->folder, &error), source, &log);
    for (const struct incident_entry *entry = log.incidents;
         !source->is_incident && !error.length && entry < log.incidents + log.incident_count; entry++)
        if (source_includes(source, entry->number) && incident_is_saved(&log, entry))
            consider(best, incident_open(&log, entry, &error), source, &log);
    bool ended_badly = !log.live && !(log.header.exited && log.header.exit_status == 0);
    if (log.has_unreturned_call && ended_badly && !source->incident_count && !source->is_incident &&
        !error.length)
        consider(best, incident_of_unreturned_call(log.folder, &error), source, &log);
    if (error.length)
        sources_complain(sources, buffer);
    log_close(&log);
}

static bool is_own(const char *folder, const char *name)
{
    char *path = path_join(folder, name);
    struct stat status;
    bool own = lstat(path, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & S_IWOTH);
    free(path);
    return own;
}

static bool is_own_log(const char *folder)
{
    return is_own(folder, ".") && is_own(folder, PROCESS_FILE);
}

static bool is_same_job(const struct process_identity *a, const struct process_identity *b)
{
    char host[sizeof a->host] = "";
    gethostname(host, sizeof host - 1);
    if (a->pid == b->pid && a->start_nanoseconds == b->start_nanoseconds)
        return true;
    return strcmp(b->host, host) == 0 &&
           ((a->run && a->run == b->run) || (a->job[0] && strcmp(a->job, b->job) == 0));
}

/* The job's other processes may be using the GPU as well. */
static int find_live_process(const struct source *source, const struct process_identity *identity)
{
    char ignored[8], *root = path_join(source->folder, "..");
    struct sources neighbours = {0};
    int pid = 0;
    sources_add_folder(&neighbours, root);
    APPEND(neighbours.items, neighbours.count)->folder = must(strdup(source->folder));
    for (size_t i = 0; i < neighbours.count && !pid; i++) {
        struct text error = TEXT_OVER(ignored);
        struct log log;
        if (!log_open(&log, neighbours.items[i].folder, LOG_SUMMARY, &error))
            continue;
        const struct process_identity *other = &log.header.identity;
        if (log.live && !(other->flags & PROCESS_COPIED_LIVE) && is_same_job(identity, other))
            pid = other->pid;
        log_close(&log);
    }
    sources_free(&neighbours);
    free(root);
    return pid;
}

bool replay_choose_incident(struct replay *replay, struct sources *sources)
{
    struct choice best = {0};
    for (size_t i = 0; i < sources->count; i++)
        consider_process(&best, sources, &sources->items[i]);
    struct incident *incident = replay->incident = best.incident;
    if (!incident)
        return false;
    bool is_trusted = !best.source->from_bundle && is_own_log(incident->path);
    replay->process = best.process;
    replay->plan = plan_of_incident(incident);
    replay->may_store = is_trusted;
    replay->live_pid =
        best.source->from_bundle ? 0 : find_live_process(best.source, &incident->log.header.identity);
    replay->rig.libraries = (struct library_choice){&incident->log, incident->call.shape->soname, is_trusted};
    replay->rig.uuid = fact_text(&incident->facts, FACT_GPU_UUID);
    return true;
}
