#include "cli/run/ending.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/render/screen.h"
#include "probes/machine/installation.h"
#include "probes/machine/loaded_versions.h"
#include "record/clock.h"
#include "record/log/stored.h"

#define PROBE_SECONDS 10
#define LINE_SIZE 512

/* Loading a broken library may crash, hang or print, so a child does it and writes its text to `file`. */
static void probe_apart(void (*probe)(struct text *, const struct log *), const struct log *log, int file)
{
    pid_t child = fork();
    if (child == 0) {
        char buffer[LINE_SIZE];
        struct text found = TEXT_OVER(buffer);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGALRM, SIG_DFL);
        alarm(PROBE_SECONDS);
        int nowhere = open("/dev/null", O_WRONLY);
        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
        probe(&found, log);
        _exit(dprintf(file, "%s", buffer) < 0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

/* An inner `run` has seen the end from closer by, so what it stored stays. */
static bool is_stored(const char *process_folder, enum fact fact)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct facts facts = {0};
    char *stored = stored_read_text(process_folder, ENDING_FILE, &error);
    bool is_there = stored && facts_parse(&facts, stored) && fact_text(&facts, fact);
    facts_free(&facts);
    free(stored);
    return is_there;
}

/* Returns the file, for more to be appended, or -1. */
static int append_fact(const char *process_folder, enum fact fact, int64_t value)
{
    char buffer[128], *path = path_join(process_folder, ENDING_FILE);
    struct text text = TEXT_OVER(buffer);
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    free(path);
    if (file < 0)
        return file;
    if (lseek(file, 0, SEEK_END) == 0)
        text_add(&text, FACTS_HEADER);
    fact_add(&text, fact, value);
    dprintf(file, "%s", buffer);
    return file;
}

static void note_fact(const char *process_folder, enum fact fact, int64_t value)
{
    int file = append_fact(process_folder, fact, value);
    if (file >= 0)
        close(file);
}

void ending_note_stall(const char *process_folder)
{
    note_fact(process_folder, FACT_STALLED_AT, clock_read(CLOCK_REALTIME));
}

void ending_note_outlived(const char *process_folder)
{
    if (!is_stored(process_folder, FACT_OUTLIVED_AT))
        note_fact(process_folder, FACT_OUTLIVED_AT, clock_read(CLOCK_REALTIME));
}

void ending_note_job_end(const char *process_folder, struct stop_request stop)
{
    if (is_stored(process_folder, FACT_JOB_ENDED_AT))
        return;
    note_fact(process_folder, FACT_JOB_ENDED_AT, stop.time);
    if (stop.signal)
        note_fact(process_folder, FACT_JOB_STOP_SIGNAL, stop.signal);
}

void ending_record(const char *process_folder, int signal)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct log log;
    if (is_stored(process_folder, FACT_SIGNAL) || !log_open(&log, process_folder, LOG_SUMMARY, &error))
        return;
    int file = append_fact(process_folder, FACT_SIGNAL, signal);
    if (file >= 0 && signal == SIGABRT)
        probe_apart(installation_probe_cudnn, &log, file);
    if (file >= 0)
        close(file);
    log_close(&log);
}

static bool has_cudnn_part(const struct log *log)
{
    for (size_t i = 0; i < log->library_count; i++)
        if (library_identify(log->libraries[i].soname).sublibrary)
            return true;
    return false;
}

void ending_print_lead(FILE *out, const char *process_folder)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct facts facts = {0};
    struct log log;
    char *stored = stored_read_text(process_folder, ENDING_FILE, &error);
    const char *missing =
        stored && facts_parse(&facts, stored) ? fact_text(&facts, FACT_CUDNN_MISSING) : NULL;
    if (missing && log_open(&log, process_folder, LOG_SUMMARY, &error)) {
        if (has_cudnn_part(&log) && !log.has_unreturned_call)
            screen_row(
                out, &(const char *){"perhaps"},
                "%s cannot be loaded, and cuDNN aborts when a part is missing: see `cutriage explain missing-sublibrary`",
                missing);
        log_close(&log);
    }
    facts_free(&facts);
    free(stored);
}

static void probe_versions(struct text *line, const struct log *log)
{
    char answer[LINE_SIZE] = "";
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    probe_apart(loaded_versions_probe, log, ends[1]);
    if (read(ends[0], answer, sizeof answer - 1) > 0)
        text_add(line, answer);
    close(ends[0]);
    close(ends[1]);
}

void ending_print_versions(FILE *out, const char *process_folder, bool may_probe)
{
    char buffer[LINE_SIZE];
    struct text line = TEXT_OVER(buffer);
    struct log log;
    if (!log_open(&log, process_folder, LOG_SUMMARY, &line))
        return;
    if (may_probe)
        probe_versions(&line, &log);
    if (!line.length)
        loaded_versions_list(&line, &log);
    if (line.length)
        screen_line(out, "versions", "%s", buffer);
    log_close(&log);
}
