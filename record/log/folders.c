#include "record/log/folders.h"

#include <sys/stat.h>
#include <unistd.h>

/* A container's /dev/shm has 64 MiB by default, and the job's data loaders and NCCL need all of it. */
const struct live_place live_places[LIVE_PLACES] = {
    {"/dev/shm", "/dev/shm/cutriage-", 512 << 20},
    {"/tmp", "/tmp/cutriage-live-", 0},
    {"/dev/shm", "/dev/shm/cutriage-", 0},
};

void folder_add_temporary(struct text *path, const char *tmpdir)
{
    text_add(path, tmpdir && tmpdir[0] == '/' ? tmpdir : "/tmp");
    text_add(path, "/cutriage-");
    text_add_int(path, geteuid());
}

bool folder_is_private(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IRWXG | S_IRWXO));
}
