#include "shim/recorder/folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/log/folders.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/recorder/snapshot.h"

#define XFS_MAGIC 0x58465342
#define OVERLAY_MAGIC 0x794c7630
#define ROOM_FOR_NAMES 64
#define NAME_ATTEMPTS 100
#define RELOCATIONS_LIMIT 16

/* On a network or copy-on-write file system a store can block, or raise SIGBUS. */
static bool is_safe_to_map(const char *folder, uint64_t room_needed)
{
    static const long safe[] = {EXT4_SUPER_MAGIC, XFS_MAGIC, TMPFS_MAGIC, OVERLAY_MAGIC};
    struct statfs status;
    if (statfs(folder, &status) != 0 || status.f_bavail * (uint64_t)status.f_bsize < room_needed)
        return false;
    for (size_t i = 0; i < COUNT_OF(safe); i++)
        if (status.f_type == safe[i])
            return true;
    return false;
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static bool add_root(struct text *path, enum place place)
{
    if (place == PLACE_TEMPORARY) {
        folder_add_temporary(path, settings.tmpdir);
        mkdir(path->data, 0700);
        return folder_is_private(path->data);
    }
    if (settings.log_folder[0] != '/') {
        if (!settings.first_directory[0])
            return false;
        text_add(path, settings.first_directory);
        text_add(path, path->length > 1 ? "/" : "");
    }
    text_add(path, settings.log_folder);
    while (path->length && path->data[path->length - 1] == '/')
        path->data[--path->length] = '\0';
    /* Anyone can plant a link called cutriage-logs in a shared folder. */
    struct stat status;
    return lstat(path->data, &status) != 0 || !S_ISLNK(status.st_mode) || status.st_uid == geteuid() ||
           status.st_uid == 0;
}

static void add_name(struct text *path, const struct process_identity *identity, int attempt)
{
    for (const char *at = identity->host; *at; at++) {
        bool plain = isascii(*at) &&
                     (isalnum((unsigned char)*at) || *at == '-' || (*at == '.' && at > identity->host));
        text_add_char(path, (char)(plain ? *at : '_'));
    }
    text_printf(path, "-%d-%lld", identity->pid, (long long)identity->start_nanoseconds / SECOND + attempt);
}

/* An exec, or a container's small range of pids, can bring the same name again within a second. */
static bool make_unique(struct text *path, const struct process_identity *identity)
{
    size_t root_length = path->length;
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        path->length = root_length;
        add_name(path, identity, attempt);
        if (path->length + ROOM_FOR_NAMES >= path->capacity)
            return false;
        if (mkdir(path->data, 0700) == 0)
            return true;
        if (errno != EEXIST)
            return false;
    }
    return false;
}

static bool make_live_folder(struct process *process, const struct process_identity *identity)
{
    for (const struct live_place *place = live_places; place < live_places + LIVE_PLACES; place++) {
        struct text live = TEXT_OVER(process->live_folder);
        text_add(&live, place->prefix);
        if (is_safe_to_map(place->folder, place->room_needed) && make_unique(&live, identity))
            return file_append(process->first_folder, ELSEWHERE_FILE, live.data, live.length);
    }
    process->live_folder[0] = '\0';
    return false;
}

/* `folder` has room for PATH_MAX, and is left empty on failure. */
static bool make_folder(char *folder, const struct process_identity *identity, enum place place)
{
    struct text path = text_over(folder, PATH_MAX);
    bool has_root = add_root(&path, place);
    text_add(&path, "/");
    if (has_root && !path.truncated)
        make_parents(path.data);
    if (has_root && make_unique(&path, identity))
        return true;
    folder[0] = '\0';
    return false;
}

bool folder_create(struct process *process, const struct process_identity *identity, enum place place)
{
    if (!make_folder(process->first_folder, identity, place))
        return false;
    if (is_safe_to_map(process->folder, 0)) {
        text_copy(process->live_folder, sizeof process->live_folder, process->folder);
        return true;
    }
    if (make_live_folder(process, identity))
        return true;
    folder_abandon(process);
    return false;
}

void folder_abandon(struct process *process)
{
    folder_remove(process->live_folder);
    folder_remove(process->folder);
    process->first_folder[0] = process->live_folder[0] = '\0';
}

/* Other threads may still be reading the old path, so it is never freed. */
bool folder_relocate(struct process *process, enum place place)
{
    char *folder = process->relocations < RELOCATIONS_LIMIT ? malloc(PATH_MAX) : NULL;
    if (!folder)
        return false;
    if (!make_folder(folder, &process->file->identity, place) ||
        !snapshot_write(process, folder, SNAPSHOT_COUNTS)) {
        folder_remove(folder);
        free(folder);
        return false;
    }
    process->relocations++;
    __atomic_store_n(&process->folder, folder, __ATOMIC_RELEASE);
    return true;
}

void folder_sync(struct process *process, bool last_time)
{
    if (!process->relocations && strcmp(process->folder, process->live_folder) == 0)
        return;
    enum snapshot_extent extent = last_time ? SNAPSHOT_EVERYTHING : SNAPSHOT_COUNTS;
    if (!snapshot_write(process, process->folder, extent) || !last_time)
        return;
    if (strcmp(process->first_folder, process->live_folder) == 0)
        return;
    int directory = file_open(process->first_folder, ".", O_PATH, 0);
    if (directory >= 0) {
        unlinkat(directory, ELSEWHERE_FILE, 0);
        close(directory);
    }
    folder_remove(process->live_folder);
}
