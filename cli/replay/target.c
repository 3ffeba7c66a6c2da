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

/* Lower is better: first those that can be replayed, and among them the gravest. */
static int rank_of(const struct incident *incident)
{
    struct plan plan = plan_of_incident(incident);
    int rank = fate_gravity(fate_of(&incident->state, &incident->process), incident->state.flags);
    return plan_obstacle(&plan) ? rank + FATE_GRAVITIES : rank;
}

static bool is_better(const struct incident *incident, int rank, const struct choice *best)
{
    if (!best->incident)
        return true;
    if (rank != best->rank)
        return rank < best->rank;
    return incident->call.time < best->incident->call.time;
}

/* Takes over the incident, which may be null. */
static void consider(struct choice *best, struct incident *incident, const struct source *source,
                     const struct log *log)
{
    if (!incident)
        return;
    int rank = rank_of(incident);
    if (!is_better(incident, rank, best)) {
        incident_free(incident);
        return;
    }
    incident_free(best->incident);
    free(best->process);
    *best = (struct choice){incident, source, process_id(log), rank};
}

static void consider_listed(struct choice *best, const struct source *source, const struct log *log,
                            struct text *error)
{
    for (size_t i = 0; i < log->incident_count && !error->length; i++) {
        const struct incident_entry *entry = &log->incidents[i];
        if (source_includes(source, entry->number) && incident_can_be_opened(log, entry))
            consider(best, incident_open(log, entry, error), source, log);
    }
    struct process_state process = process_state_of(log);
    if (log->has_unreturned_call && process_ended_badly(&process) && !source->incident_count &&
        !error->length)
        consider(best, incident_of_unreturned_call(log->folder, error), source, log);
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
    else
        consider_listed(best, source, &log, &error);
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
    replay->rig.uuid =
        fact_text(&incident->facts, FACT_GPU_SLICE) ?: fact_text(&incident->facts, FACT_GPU_UUID);
    return true;
}

bool replay_is_of_routine_failure(const struct replay *replay)
{
    const struct incident *incident = replay->incident;
    return fate_is_routine(fate_of(&incident->state, &incident->process), incident->state.flags);
}
