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

void ending_record(const char *process_folder, int signal)
{
    char buffer[128];
    struct text text = TEXT_OVER(buffer);
    struct log log;
    if (!log_open(&log, process_folder, LOG_SUMMARY, &text))
        return;
    char *path = path_join(process_folder, ENDING_FILE);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    text_add(&text, FACTS_HEADER);
    fact_add(&text, FACT_SIGNAL, signal);
    if (file >= 0 && dprintf(file, "%s", buffer) > 0 && signal == SIGABRT)
        probe_apart(installation_probe_cudnn, &log, file);
    if (file >= 0)
        close(file);
    free(path);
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
