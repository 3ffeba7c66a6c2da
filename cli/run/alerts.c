#include "cli/run/alerts.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/replay/replay.h"
#include "cli/report/findings.h"
#include "cli/run/own_logs.h"
#include "verdict/text/phrases.h"

/* So that one that hangs does not keep back the next for ever. */
#define COMMAND_TIME_LIMIT (60 * SECOND)

#define SAY(alerts, ...) ((alerts)->job->quiet ? 0 : complain(__VA_ARGS__))

void alerts_add_hang(struct alerts *alerts)
{
    if (alerts->command)
        *APPEND(alerts->queue, alerts->count) = NULL;
}

static struct noticed_incident *notice(struct watched *process, uint32_t number)
{
    for (size_t i = 0; i < process->incident_count; i++)
        if (process->incidents[i].number == number)
            return &process->incidents[i];
    struct noticed_incident *noticed = APPEND(process->incidents, process->incident_count);
    *noticed = (struct noticed_incident){.number = number, .time = clock_now()};
    return noticed;
}

/* A process lists an incident before its helper has added the facts that the verdict needs. */
static bool is_judged(const struct log *log, const struct noticed_incident *noticed)
{
    char *report = format_text("%s/%u/" REPORT_FILE, log->folder, noticed->number);
    bool exists = access(report, F_OK) == 0;
    free(report);
    return exists || clock_now() - noticed->time > replay_time_limit(NULL);
}

/* A quiet incident, such as a refused allocation, is printed when its process or its job fails. */
static bool is_loud(const struct incident_entry *entry, const struct log *log, bool has_ended)
{
    if (!(entry->flags & INCIDENT_QUIET) || entry->flags & INCIDENT_PRINTED)
        return true;
    struct process_state state = process_state_of(log);
    return has_ended && fate_is_due_at_end(fate_of(entry, &state), entry->flags, process_ended_badly(&state));
}

void alerts_add_incidents(struct alerts *alerts, struct watched *process, const struct log *log,
                          bool job_has_ended)
{
    bool has_ended = job_has_ended || log_shows_end(log);
    for (size_t i = 0; alerts->command && i < log->incident_count; i++) {
        const struct incident_entry *entry = &log->incidents[i];
        if (!is_loud(entry, log, has_ended))
            continue;
        struct noticed_incident *noticed = notice(process, entry->number);
        if (noticed->is_told || !(has_ended || entry->flags & INCIDENT_PRINTED || is_judged(log, noticed)))
            continue;
        noticed->is_told = true;
        *APPEND(alerts->queue, alerts->count) = format_text("%s/%u", log->folder, entry->number);
    }
}

/* In a file, not a pipe, so that it does not matter whether the command reads it. */
static FILE *write_report(const struct ended_job *job, bool with_peers)
{
    FILE *report = tmpfile();
    if (!report)
        return NULL;
    struct sources sources = own_logs_list(job, with_peers);
    struct findings findings = {.as_json = true};
    findings_collect(&findings, &sources);
    findings_print_json(report, &findings, true);
    findings_free(&findings);
    sources_free(&sources);
    rewind(report);
    return report;
}

/* The job's stdout is its own, so the command's goes to stderr. Returns an errno, or 0. */
static int spawn_shell(pid_t *child, const char *command, int input)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    int error = posix_spawn(child, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static void start_next(struct alerts *alerts)
{
    char *incident = alerts->queue[alerts->started++];
    setenv("CUTRIAGE_EVENT", incident ? "incident" : "hang", 1);
    setenv("CUTRIAGE_INCIDENT", incident ?: "", 1);
    FILE *report = write_report(alerts->job, !incident);
    int error = report ? spawn_shell(&alerts->running, alerts->command, fileno(report)) : errno;
    if (error) {
        alerts->running = 0;
        SAY(alerts, "cannot run the --on-incident command: %s", strerror(error));
    }
    alerts->deadline = clock_now() + COMMAND_TIME_LIMIT;
    if (report)
        fclose(report);
    free(incident);
}

static void kill_command(struct alerts *alerts)
{
    kill(-alerts->running, SIGKILL);
    waitpid(alerts->running, NULL, 0);
    alerts->running = 0;
    SAY(alerts, "the --on-incident command took too long, and was killed");
}

static void reap_command(struct alerts *alerts)
{
    int status;
    if (waitpid(alerts->running, &status, WNOHANG) <= 0) {
        if (!time_left(alerts->deadline))
            kill_command(alerts);
        return;
    }
    alerts->running = 0;
    if (WIFSIGNALED(status))
        SAY(alerts, "the --on-incident command was killed by %s", signal_name(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        SAY(alerts, "the --on-incident command exited with status %d", WEXITSTATUS(status));
}

void alerts_advance(struct alerts *alerts)
{
    if (alerts->running)
        reap_command(alerts);
    if (!alerts->running && alerts->started < alerts->count)
        start_next(alerts);
}

bool alerts_are_pending(const struct alerts *alerts)
{
    return alerts->running || alerts->started < alerts->count;
}

void alerts_give_up(struct alerts *alerts)
{
    if (alerts->running)
        kill_command(alerts);
    size_t left = alerts->count - alerts->started;
    if (left)
        SAY(alerts, "there was no time to run the --on-incident command %zu more time%s", left,
            plural(left, "s"));
}
