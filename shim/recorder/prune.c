#include "shim/recorder/prune.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/log/extra_files.h"
#include "record/log/folders.h"
#include "record/log/log.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"

/* The job is waiting to start. What is left undone falls to the next process. */
#define MEASURING_TIME (150 * MILLISECOND)
#define REMOVING_TIME (150 * MILLISECOND)
#define BLOCK_BYTES 512

struct candidate {
    int64_t changed;
    int64_t bytes;
    char name[112];
};

struct survey {
    int64_t total;
    struct candidate *candidates;
    size_t count;
    char root[PATH_MAX], path[PATH_MAX];
};

static DIR *open_listing(int parent, const char *name, int flags)
{
    int descriptor = descriptor_lift(openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags));
    DIR *listing = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!listing && descriptor >= 0)
        close(descriptor);
    return listing;
}

static const char *next_name(DIR *listing)
{
    const struct dirent *entry;
    while ((entry = readdir(listing)) &&
           (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
        continue;
    return entry ? entry->d_name : NULL;
}

static bool is_numbered(const char *name, const char *prefix)
{
    if (!text_starts_with(name, prefix))
        return false;
    const char *number = name + strlen(prefix);
    return *number && !number[strspn(number, "0123456789")];
}

/* Operands and core dumps are not among them: somebody asked for those. */
static bool is_log_file(const char *name)
{
    static const char *const names[] = {PROCESS_FILE, FACTS_FILE, REPORT_FILE};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return is_extra_file_name(name) || is_numbered(name, THREAD_FILE_PREFIX) ||
           is_numbered(name, TRACE_FILE_PREFIX);
}

/* Adds a file to the candidate's size and age. False if it is none of the log's own. */
static bool measure_file(const char *name, const struct stat *status, struct candidate *candidate)
{
    int64_t changed = status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec;
    if (changed > candidate->changed)
        candidate->changed = changed;
    candidate->bytes += status->st_blocks * BLOCK_BYTES;
    return S_ISREG(status->st_mode) && is_log_file(name);
}

static bool measure_incident(int parent, const char *folder, struct candidate *candidate)
{
    DIR *listing = open_listing(parent, folder, O_NOFOLLOW);
    if (!listing)
        return false;
    bool only_ours = is_numbered(folder, "");
    struct stat status;
    for (const char *name; (name = next_name(listing));) {
        bool found = fstatat(dirfd(listing), name, &status, AT_SYMLINK_NOFOLLOW) == 0;
        only_ours &= found && measure_file(name, &status, candidate);
    }
    closedir(listing);
    return only_ours;
}

/* False if the folder holds anything but a process's own files and incidents. */
static bool measure(DIR *listing, struct candidate *candidate)
{
    bool only_ours = true;
    struct stat status;
    for (const char *name; (name = next_name(listing));) {
        if (fstatat(dirfd(listing), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            only_ours = false;
        else if (S_ISDIR(status.st_mode))
            only_ours &= measure_incident(dirfd(listing), name, candidate);
        else
            only_ours &= measure_file(name, &status, candidate);
    }
    return only_ours;
}

static void survey_folder(struct survey *survey, int root, const char *name)
{
    struct candidate candidate = {0};
    struct stat status;
    DIR *listing = strlen(name) < sizeof candidate.name ? open_listing(root, name, O_NOFOLLOW) : NULL;
    if (!listing)
        return;
    bool is_log = fstatat(dirfd(listing), PROCESS_FILE, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool removable = is_log && measure(listing, &candidate);
    closedir(listing);
    survey->total += candidate.bytes;
    struct candidate *grown =
        removable ? realloc(survey->candidates, (survey->count + 1) * sizeof *grown) : NULL;
    if (!grown)
        return;
    text_copy(candidate.name, sizeof candidate.name, name);
    survey->candidates = grown;
    survey->candidates[survey->count++] = candidate;
}

/* The judge cannot be asked from inside a job. It calls each of these recovered, and a few more. */
static bool is_plainly_recovered(const struct incident_entry *incident, bool ended_well)
{
    if (incident->flags & INCIDENT_PICKED_UP)
        return false;
    if (incident->flags & INCIDENT_REDONE)
        return true;
    if (incident->flags & INCIDENT_ALLOCATES)
        return ended_well || incident->flags & INCIDENT_COMPUTED_LATER ||
               incident->later_kernels == LATER_WORK_LIMIT;
    return incident->flags & INCIDENT_OTHER_ALGORITHM_WORKED && ended_well;
}

static bool has_only_recovered_failures(const struct log *log)
{
    bool ended_well = log->header.exited && log->header.exit_status == 0;
    for (size_t i = 0; i < log->incident_count; i++)
        if (!is_plainly_recovered(&log->incidents[i], ended_well))
            return false;
    /* An autotuner overflows the table. Nothing is known of what was dropped but how the job ended. */
    return (!log->header.dropped_incidents || ended_well) && !log->has_unreturned_call;
}

/* A lock tells only of this host's processes. A folder that was renamed is one that somebody wants. */
static bool is_expendable(const char *folder, const char *name, const char *own_host)
{
    char buffer[32];
    struct text text = TEXT_OVER(buffer);
    struct log log;
    if (!folder_is_private(folder) || !log_open(&log, folder, LOG_SUMMARY, &text))
        return false;
    const struct process_header *header = &log.header;
    text = TEXT_OVER(buffer);
    text_printf(&text, "-%d-", header->identity.pid);
    const char *pid = strstr(name, buffer);
    bool finished =
        !log.live && (header->exited || (!header->is_copy && strcmp(header->identity.host, own_host) == 0));
    bool uneventful = has_only_recovered_failures(&log);
    log_close(&log);
    return finished && uneventful && pid && is_numbered(pid, buffer);
}

static int oldest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return (a->changed > b->changed) - (a->changed < b->changed);
}

/* `path` is the process's folder, and is so again afterwards. */
static void remove_incidents(struct text *path)
{
    DIR *listing = open_listing(AT_FDCWD, path->data, O_NOFOLLOW);
    if (!listing)
        return;
    size_t length = path->length;
    for (const char *name; (name = next_name(listing));) {
        if (!is_numbered(name, ""))
            continue;
        text_printf(path, "/%s", name);
        if (!path->truncated && folder_is_private(path->data))
            folder_remove(path->data);
        path->length = length;
        path->data[length] = '\0';
    }
    closedir(listing);
}

static void remove_oldest(struct survey *survey, const char *own_host)
{
    int64_t deadline = clock_now() + REMOVING_TIME;
    qsort(survey->candidates, survey->count, sizeof *survey->candidates, oldest_first);
    for (size_t i = 0; i < survey->count && survey->total > settings.keep && time_left(deadline); i++) {
        struct text path = TEXT_OVER(survey->path);
        text_printf(&path, "%s/%s", survey->root, survey->candidates[i].name);
        if (path.truncated || !is_expendable(survey->path, survey->candidates[i].name, own_host))
            continue;
        remove_incidents(&path);
        folder_remove(survey->path);
        survey->total -= survey->candidates[i].bytes;
    }
}

void prune_beside(const char *own_folder, const char *own_host)
{
    const char *slash = strrchr(own_folder, '/');
    struct survey *survey = slash ? calloc(1, sizeof *survey) : NULL;
    if (!survey)
        return;
    memcpy(survey->root, own_folder, (size_t)(slash - own_folder));
    DIR *root = open_listing(AT_FDCWD, survey->root, 0);
    /* Of a job's many ranks, one is enough. Some file systems have no such lock. */
    if (root && (flock(dirfd(root), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)) {
        int64_t deadline = clock_now() + MEASURING_TIME;
        for (const char *name; time_left(deadline) && (name = next_name(root));)
            survey_folder(survey, dirfd(root), name);
        if (survey->count && survey->total > settings.keep)
            remove_oldest(survey, own_host);
    }
    if (root)
        closedir(root);
    free(survey->candidates);
    free(survey);
}
