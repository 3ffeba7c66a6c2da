#include "cli/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/sources.h"
#include "cli/run/relay.h"
#include "record/log/folders.h"

#define LIBRARY "libcutriage.so"

static char *find_library(void)
{
    static const char *const places[] = {LIBRARY, "../lib/" LIBRARY, "../lib64/" LIBRARY};
    char *program = realpath("/proc/self/exe", NULL), *library = NULL;
    if (!program)
        return NULL;
    const char *folder = dirname(program);
    for (size_t i = 0; !library && i < COUNT_OF(places); i++) {
        char *candidate = path_join(folder, places[i]);
        library = realpath(candidate, NULL);
        free(candidate);
    }
    free(program);
    return library;
}

/* The loader splits LD_PRELOAD at spaces and colons and expands $, with no way to escape them. */
static char *with_plain_name(char *library)
{
    if (!strpbrk(library, " :$"))
        return library;
    char *folder = log_folder_temporary(), name[64];
    snprintf(name, sizeof name, ".libcutriage-%016" PRIx64 ".so", hash_string(0, library));
    char *link = path_join(folder, name);
    mkdir(folder, 0700);
    if (strpbrk(link, " :$") || !folder_is_private(folder) ||
        (symlink(library, link) != 0 && errno != EEXIST)) {
        free(link);
        link = NULL;
    }
    free(folder);
    free(library);
    return link;
}

/* We go first, so that another wrapper of dlsym cannot hide the job's look-ups. A sanitizer insists on that
 * place itself. */
static char *add_to_preload(const char *library, const char *existing)
{
    if (!existing || !*existing)
        return must(strdup(library));
    if (strstr(existing, "libasan") || strstr(existing, "libtsan") || strstr(existing, "libclang_rt."))
        return format_text("%s:%s", existing, library);
    return format_text("%s:%s", library, existing);
}

/* A program built with AddressSanitizer refuses to start behind any preload, for fear that it replaces
 * malloc. Ours does not. The job's own options come last, and so win. */
static void reassure_address_sanitizer(void)
{
    const char *existing = getenv("ASAN_OPTIONS");
    char *options = format_text("verify_asan_link_order=0:%s", existing ? existing : "");
    setenv("ASAN_OPTIONS", options, 1);
    free(options);
}

bool launch_set_preload(void)
{
    const char *existing = getenv("LD_PRELOAD");
    if (existing && strstr(existing, "libcutriage"))
        return true;
    char *library = find_library();
    if (library)
        library = with_plain_name(library);
    if (!library)
        return !complain("cannot preload " LIBRARY
                         " from beside this program or ../lib, so the job runs unwatched");
    char *preload = add_to_preload(library, existing);
    setenv("LD_PRELOAD", preload, 1);
    reassure_address_sanitizer();
    free(preload);
    free(library);
    return true;
}

/* What we were started with, which the job must get in its turn. */
struct inherited {
    sigset_t mask;
    struct sigaction child_action;
};

static _Noreturn void become_job(char **command, const struct inherited *inherited, int error_pipe)
{
    /* The only way to pass on a SIGKILL. Whoever sends one wants the GPU back. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigaction(SIGCHLD, &inherited->child_action, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(command[0], command);
    int error = errno;
    _exit(write(error_pipe, &error, sizeof error) < 0);
}

/* Returns why the job could not be started, or 0. */
static int start_and_relay(char **command, const struct inherited *inherited, int *wait_status)
{
    int error_pipe[2], error = 0;
    if (pipe2(error_pipe, O_CLOEXEC) != 0)
        return errno;
    pid_t job = fork();
    if (job == 0)
        become_job(command, inherited, error_pipe[1]);
    if (job < 0)
        return errno;
    close(error_pipe[1]);
    if (read(error_pipe[0], &error, sizeof error) <= 0)
        error = 0;
    close(error_pipe[0]);
    *wait_status = relay_until_job_ends(job);
    return error;
}

bool launch_and_wait(char **command, int *wait_status)
{
    struct inherited inherited;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.child_action);
    int error = start_and_relay(command, &inherited, wait_status);
    /* What we print from here on must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
    if (!error)
        return true;
    complain("cannot run %s: %s", command[0], strerror(error));
    *wait_status = W_EXITCODE(error == ENOENT ? 127 : 126, 0);
    return false;
}

void launch_exit_alike(int wait_status)
{
    if (WIFEXITED(wait_status))
        exit(WEXITSTATUS(wait_status));
    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    fflush(NULL);
    /* Our core would overwrite the job's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    exit(128 + number);
}
