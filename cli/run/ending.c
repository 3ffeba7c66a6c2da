#include "cli/run/ending.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/render/screen.h"
#include "probes/machine/installation.h"
#include "record/log/stored.h"

#define PROBE_SECONDS 10

/* Loading a broken library may crash or hang. */
static void probe_apart(int file, const struct log *log)
{
    pid_t child = fork();
    if (child == 0) {
        char buffer[256];
        struct text facts = TEXT_OVER(buffer);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGALRM, SIG_DFL);
        alarm(PROBE_SECONDS);
        installation_probe_cudnn(&facts, log);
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
        probe_apart(file, &log);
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
