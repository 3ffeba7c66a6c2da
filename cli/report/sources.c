#include "cli/report/sources.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>

#include "cli/bundle/archive.h"
#include "cli/cli.h"
#include "cli/report/rescue.h"
#include "record/clock.h"
#include "record/log/extra_files.h"
#include "record/log/folders.h"
#include "record/variables.h"

/* As in gathered/node7/cutriage-logs/PROCESS. */
#define GATHERED_DEPTH 2

static bool holds(const char *folder, const char *name)
{
    char *path = path_join(folder, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* A ring without its process file is a damaged log, not a stranger. */
static bool is_process_folder(const char *folder)
{
    return holds(folder, PROCESS_FILE) || holds(folder, ELSEWHERE_FILE) ||
           holds(folder, THREAD_FILE_PREFIX "0");
}

struct known_folder {
    uint64_t key[2]; /* device and inode */
    size_t position;
    UT_hash_handle hh;
};

/* Returns the folder's source if there is one already, and else notes that it is the next. */
static struct source *recall(struct sources *sources, const char *folder)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return NULL;
    struct known_folder *known, wanted = {{status.st_dev, status.st_ino}, sources->count, {0}};
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it loses track of the bytes */
    HASH_FIND(hh, sources->known, wanted.key, sizeof wanted.key, known);
    if (known)
        return &sources->items[known->position];
    known = memcpy(must(malloc(sizeof wanted)), &wanted, sizeof wanted);
    HASH_ADD(hh, sources->known, key, sizeof known->key, known);
    return NULL;
}

bool source_includes(const struct source *source, uint32_t incident)
{
    for (size_t i = 0; i < source->incident_count; i++)
        if (source->incidents[i] == incident)
            return true;
    return !source->incident_count;
}

/* Two PATHs may lead to one process. Asking for the whole of it, with 0, takes in any of its incidents. */
static void add(struct sources *sources, struct source source, uint32_t incident)
{
    struct source *first = recall(sources, source.folder);
    if (!first) {
        if (incident)
            *APPEND(source.incidents, source.incident_count) = incident;
        *APPEND(sources->items, sources->count) = source;
        return;
    }
    if (!incident)
        first->incident_count = 0;
    else if (!source_includes(first, incident))
        *APPEND(first->incidents, first->incident_count) = incident;
    free(source.folder);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Returns how many it found, or -1. Counts in `closed` the folders that it may not look into. */
static int add_children(struct sources *sources, const char *folder, int *closed)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort), found = 0;
    if (count < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        char *child = path_join(folder, entries[i]->d_name);
        if (is_process_folder(child)) {
            add(sources, (struct source){.folder = child, .is_incident = holds(child, FACTS_FILE)}, 0);
            found++;
        } else {
            *closed += errno == EACCES;
            free(child);
        }
        free(entries[i]);
    }
    free(entries);
    return found;
}

void sources_add_folder(struct sources *sources, const char *folder)
{
    add_children(sources, folder, &(int){0});
}

static void add_incident(struct sources *sources, const char *path)
{
    char *real = realpath(path, NULL);
    if (!real)
        real = must(strdup(path));
    char *end, *name = strrchr(real, '/');
    unsigned long number = name ? strtoul(name + 1, &end, 10) : 0;
    if (number && number <= UINT32_MAX && !*end) {
        *name = '\0';
        if (is_process_folder(real)) {
            add(sources, (struct source){.folder = real}, (uint32_t)number);
            return;
        }
    }
    free(real);
    add(sources, (struct source){.folder = must(strdup(path)), .is_incident = true}, 0);
}

/* Log folders that were copied together from several hosts. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_gathered(struct sources *sources, const char *folder, int depth)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort), found = 0;
    for (int i = 0; i < count; i++) {
        char *child = path_join(folder, entries[i]->d_name);
        int direct = add_children(sources, child, &(int){0});
        if (direct > 0)
            found += direct;
        else if (direct == 0 && depth > 1)
            found += add_gathered(sources, child, depth - 1);
        free(child);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    return found;
}

static bool add_log_folder(struct sources *sources, const char *path)
{
    int closed = 0, found = add_children(sources, path, &closed);
    if (found < 0)
        return !complain("cannot read %s: %s", path, strerror(errno));
    if (found > 0)
        return true;
    if (closed)
        return !complain("cannot read the folders in %s: they belong to another user", path);
    /* The folder that the job was started in. */
    char *inner = path_join(path, DEFAULT_LOG_FOLDER);
    found = add_children(sources, inner, &closed);
    free(inner);
    if (found <= 0)
        found = add_gathered(sources, path, GATHERED_DEPTH);
    char *shown = bundle_shown(path);
    if (found <= 0)
        complain("%s holds no cutriage log", shown);
    free(shown);
    return found > 0;
}

static bool add_folder(struct sources *sources, const char *path)
{
    if (holds(path, FACTS_FILE))
        add_incident(sources, path);
    else if (is_process_folder(path))
        add(sources, (struct source){.folder = must(strdup(path))}, 0);
    else
        return add_log_folder(sources, path);
    return true;
}

static bool add_bundle(struct sources *sources, const char *file, const char *inside)
{
    const char *root = bundle_unpack(file);
    if (!root)
        return false;
    size_t first = sources->count;
    char *path = format_text("%s%s", root, inside);
    bool added = access(path, F_OK) == 0 ? add_folder(sources, path)
                                         : !complain("the bundle %s holds no %s", file, inside + 1);
    for (size_t i = first; i < sources->count; i++)
        sources->items[i].from_bundle = true;
    free(path);
    return added;
}

/* Some leading part of the path is a file. */
static bool add_inside_bundle(struct sources *sources, const char *path)
{
    struct stat status;
    char *file = must(strdup(path));
    for (char *slash; stat(file, &status) != 0 && (slash = strrchr(file, '/'));)
        *slash = '\0';
    bool added = add_bundle(sources, file, path + strlen(file));
    free(file);
    return added;
}

static bool add_path(struct sources *sources, char *path)
{
    struct stat status;
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    bool exists = stat(path, &status) == 0;
    if (!exists && errno == ENOTDIR)
        return add_inside_bundle(sources, path);
    if (!exists)
        return !complain("cannot read %s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode)) {
        const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
        bool is_ours = strcmp(name, PROCESS_FILE) == 0 || strcmp(name, FACTS_FILE) == 0 ||
                       strcmp(name, REPORT_FILE) == 0 || is_extra_file_name(name) ||
                       text_starts_with(name, THREAD_FILE_PREFIX);
        if (!is_ours)
            return add_bundle(sources, path, "");
        path = dirname(path);
    }
    return add_folder(sources, path);
}

char *log_folder_chosen(void)
{
    char buffer[PATH_MAX];
    struct text path = TEXT_OVER(buffer);
    return must(strdup(variable_add_log_folder(&path) ? buffer : DEFAULT_LOG_FOLDER));
}

char *log_folder_temporary(void)
{
    char buffer[PATH_MAX];
    struct text path = TEXT_OVER(buffer);
    folder_add_temporary(&path, getenv("TMPDIR"));
    return must(strdup(buffer));
}

/* The temporary folder gathers jobs from anywhere, so it is read only where the shim would have used it. */
static bool add_default(struct sources *sources)
{
    char *chosen = log_folder_chosen(), *temporary = log_folder_temporary();
    bool exists = access(chosen, F_OK) == 0, added;
    if (!exists && !getenv("CUTRIAGE_DIR") && access(".", W_OK) != 0 && folder_is_private(temporary))
        added = add_path(sources, temporary);
    else if (exists)
        added = add_path(sources, chosen);
    else
        added = !complain(
            "there are no logs in %s: run a job with `cutriage run -- JOB` first, or give a PATH", chosen);
    free(chosen);
    free(temporary);
    return added;
}

struct sources sources_find(int count, char **paths)
{
    struct sources sources = {0};
    if (!count)
        sources.incomplete = !add_default(&sources);
    for (int i = 0; i < count; i++)
        sources.incomplete |= !add_path(&sources, paths[i]);
    return sources;
}

void sources_free(struct sources *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        free(sources->items[i].folder);
        free(sources->items[i].incidents);
    }
    free(sources->items);
    struct known_folder *known = sources->known;
    HASH_CLEAR(hh, sources->known);
    for (struct known_folder *next; known; known = next) {
        next = known->hh.next;
        free(known);
    }
}

void sources_complain(struct sources *sources, const char *problem)
{
    char *shown = bundle_shown(problem);
    if (!sources->is_silent)
        complain("%s", shown);
    free(shown);
    sources->incomplete = true;
}

bool sources_open(struct sources *sources, const struct source *source, struct log *log, enum log_depth depth)
{
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    rescue_from_memory(source->folder);
    if (log_open(log, source->folder, depth, &error))
        return true;
    if (!holds(source->folder, PROCESS_FILE) && holds(source->folder, ELSEWHERE_FILE))
        snprintf(buffer, sizeof buffer,
                 "the log of %s is still in its own host's memory: run `cutriage report` there",
                 source->folder);
    sources_complain(sources, buffer);
    return false;
}

bool selection_take(struct selection *selection, int option, const char *value)
{
    if (option == OPTION_JOB)
        selection->job = value;
    if (option != OPTION_RANK)
        return true;
    char *end;
    long rank = strtol(value, &end, 10);
    if (value[0] < '0' || value[0] > '9' || *end || rank > INT32_MAX)
        return !complain("--rank takes a number, not \"%s\"", value);
    selection->has_rank = true;
    selection->rank = (int32_t)rank;
    return true;
}

bool sources_open_selected(struct sources *sources, const struct source *source, struct selection *selection,
                           struct log *log)
{
    const struct process_identity *identity = &log->header.identity;
    if (selection->job || selection->has_rank) {
        if (!sources_open(sources, source, log, LOG_SUMMARY))
            return false;
        bool fits = (!selection->job || strcmp(selection->job, identity->job) == 0) &&
                    (!selection->has_rank || selection->rank == identity->rank);
        log_close(log);
        if (!fits)
            return false;
    }
    bool opened = sources_open(sources, source, log, LOG_WHOLE);
    selection->found += opened;
    return opened;
}

int selection_exit_status(const struct selection *selection, const struct sources *sources)
{
    if (sources->incomplete)
        return EXIT_BAD_INPUT;
    return selection->found ? EXIT_DONE : complain("no process in these logs has that job and rank");
}

/* The folder's name is unique where the identity may not be, but it may have been renamed. */
char *process_id(const struct log *log)
{
    const struct process_identity *identity = &log->header.identity;
    const char *slash = strrchr(log->folder, '/'), *name = slash ? slash + 1 : log->folder;
    char buffer[160];
    struct text id = TEXT_OVER(buffer);
    text_printf(&id, "-%d-", identity->pid);
    if (strstr(name, buffer))
        return must(strdup(name));
    id = TEXT_OVER(buffer);
    text_printf(&id, "%s-%d-%lld", identity->host, identity->pid,
                (long long)(identity->start_nanoseconds / SECOND));
    return must(strdup(buffer));
}
