#include "cli/run/nested.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/sources.h"
#include "record/log/folders.h"
#include "record/log/protocol.h"

/* The run's log folder. CUTRIAGE_DIR would not do, since the job may set that for the inner run. */
#define FOLDER_VARIABLE "CUTRIAGE_RUN_DIR"

/* The file holds entries of a hexadecimal id, a space, a folder and a null byte. Others may be able to write
 * to a log folder, so it must be a plain file of our own. */
static int open_notes(const char *folder, uint64_t run, int flags, bool removes)
{
    char *path = format_text("%s/.inner-runs-%" PRIx64, folder, run);
    int file = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat status;
    if (file >= 0 && (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())) {
        close(file);
        file = -1;
    }
    if (file >= 0 && removes)
        unlink(path);
    free(path);
    return file;
}

/* The outer log folder is preferred, since other hosts may share it. It is not made for this alone. */
static int open_outer_notes(const struct run_logs *outer)
{
    const int flags = O_WRONLY | O_CREAT | O_APPEND;
    int file = open_notes(outer->folder, outer->run, flags, false);
    if (file >= 0)
        return file;
    char *temporary = log_folder_temporary();
    mkdir(temporary, 0700);
    if (folder_is_private(temporary))
        file = open_notes(temporary, outer->run, flags, false);
    free(temporary);
    return file;
}

static void tell_outer_run(const struct runs *runs)
{
    int file = runs->outer.run ? open_outer_notes(&runs->outer) : -1;
    if (file < 0)
        return;
    for (size_t i = 0; i < runs->count; i++)
        dprintf(file, "%" PRIx64 " %s%c", runs->items[i].run, runs->items[i].folder, '\0');
    close(file);
}

bool runs_include(const struct runs *runs, uint64_t run)
{
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].run == run)
            return true;
    return false;
}

static void add_run(struct runs *runs, uint64_t run, const char *folder)
{
    if (!runs_include(runs, run))
        *APPEND(runs->items, runs->count) = (struct run_logs){run, must(strdup(folder))};
}

struct runs runs_begin(uint64_t run)
{
    struct runs runs = {0};
    const char *outer_run = getenv(RUN_VARIABLE), *outer_folder = getenv(FOLDER_VARIABLE);
    if (outer_run && outer_folder)
        runs.outer = (struct run_logs){strtoull(outer_run, NULL, 16), must(strdup(outer_folder))};
    char *id = format_text("%" PRIx64, run), *folder = log_folder_chosen();
    setenv(RUN_VARIABLE, id, 1);
    setenv(FOLDER_VARIABLE, folder, 1);
    add_run(&runs, run, folder);
    free(id);
    free(folder);
    /* Now, as well as at the end: this run may be killed. */
    tell_outer_run(&runs);
    return runs;
}

static void read_notes_in(struct runs *runs, const char *folder, bool removes)
{
    int file = open_notes(folder, runs->items[0].run, O_RDONLY, removes);
    if (file < 0)
        return;
    FILE *notes = must(fdopen(file, "r"));
    char *entry = NULL, *rest;
    for (size_t size = 0; getdelim(&entry, &size, '\0', notes) > 0;) {
        uint64_t run = strtoull(entry, &rest, 16);
        if (run && *rest == ' ')
            add_run(runs, run, rest + 1);
    }
    free(entry);
    fclose(notes);
}

static void read_notes(struct runs *runs, bool removes)
{
    char *temporary = log_folder_temporary();
    read_notes_in(runs, runs->items[0].folder, removes);
    read_notes_in(runs, temporary, removes);
    free(temporary);
}

void runs_refresh(struct runs *runs)
{
    read_notes(runs, false);
}

void runs_collect(struct runs *runs)
{
    read_notes(runs, true);
    tell_outer_run(runs);
}
