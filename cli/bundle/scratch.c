#include "cli/bundle/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "record/log/log.h"

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};

/* A child does the removing: a signal handler could not, and after SIGKILL or a crash nothing else would. */
static struct {
    char *root;
    unsigned folders;
    pid_t owner, cleaner;
    int line;
} scratch;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    remove(path);
    return 0;
}

static _Noreturn void clean_up_when_told(int line)
{
    setsid();
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        signal(ending_signals[i], SIG_IGN);
    while (read(line, &(char){0}, 1) < 0 && errno == EINTR)
        continue;
    nftw(scratch.root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    _exit(0);
}

static void clean_up(void)
{
    if (getpid() != scratch.owner)
        return;
    shutdown(scratch.line, SHUT_WR);
    while (waitpid(scratch.cleaner, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static void clean_up_and_die(int number)
{
    clean_up();
    raise(number);
}

static bool start_cleaner(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || (scratch.cleaner = fork()) < 0)
        return false;
    close(ends[scratch.cleaner != 0]);
    if (!scratch.cleaner)
        clean_up_when_told(ends[1]);
    scratch.line = ends[0];
    scratch.owner = getpid();
    atexit(clean_up);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction old, action = {.sa_handler = clean_up_and_die, .sa_flags = SA_RESETHAND};
        if (sigaction(ending_signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(ending_signals[i], &action, NULL);
    }
    return true;
}

static bool make_root(void)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *pattern = path_join(parent, "cutriage-bundle-XXXXXX");
    bool made = mkdtemp(pattern);
    if (!made || !(scratch.root = realpath(pattern, NULL)) || !start_cleaner()) {
        complain("cannot make a temporary folder in %s: %s; set TMPDIR", parent, strerror(errno));
        if (made)
            rmdir(pattern);
        free(scratch.root);
        scratch.root = NULL;
    }
    free(pattern);
    return scratch.root;
}

char *scratch_folder(void)
{
    if (!scratch.root && !make_root())
        return NULL;
    char *folder = format_text("%s/%u", scratch.root, ++scratch.folders);
    if (mkdir(folder, 0700) == 0)
        return folder;
    complain("cannot make %s: %s", folder, strerror(errno));
    free(folder);
    return NULL;
}
