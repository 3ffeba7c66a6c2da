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
    const char *number = name + strlen(prefix);
    return text_starts_with(name, prefix) && *number && !number[strspn(number, "0123456789")];
}

static int64_t incident_bytes(int parent, const char *name)
{
    DIR *listing = open_listing(parent, name, O_NOFOLLOW);
    if (!listing)
        return 0;
    int64_t bytes = 0;
    struct stat status;
    for (const char *file; (file = next_name(listing));)
        if (fstatat(dirfd(listing), file, &status, AT_SYMLINK_NOFOLLOW) == 0)
            bytes += status.st_blocks * BLOCK_BYTES;
    closedir(listing);
    return bytes;
}

/* False if the folder holds anything but a process's own files. */
static bool measure(DIR *listing, struct candidate *candidate)
{
    bool only_ours = true;
    struct stat status;
    for (const char *name; (name = next_name(listing));) {
        bool found = fstatat(dirfd(listing), name, &status, AT_SYMLINK_NOFOLLOW) == 0;
        only_ours &= found && S_ISREG(status.st_mode) &&
                     (strcmp(name, PROCESS_FILE) == 0 || strcmp(name, GRAPHS_FILE) == 0 ||
                      is_numbered(name, THREAD_FILE_PREFIX) || is_numbered(name, TRACE_FILE_PREFIX));
        if (!found)
            continue;
        candidate->bytes +=
            S_ISDIR(status.st_mode) ? incident_bytes(dirfd(listing), name) : status.st_blocks * BLOCK_BYTES;
        int64_t changed = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
        candidate->changed = changed > candidate->changed ? changed : candidate->changed;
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
    bool uneventful = !log.incident_count && !header->dropped_incidents && !log.has_unreturned_call;
    log_close(&log);
    return finished && uneventful && pid && is_numbered(pid, buffer);
}

static int oldest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return (a->changed > b->changed) - (a->changed < b->changed);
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
