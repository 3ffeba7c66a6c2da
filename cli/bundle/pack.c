#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/bundle/archive.h"
#include "cli/cli.h"

/* 2000-01-01. tar warns of a time of 0. */
#define FIXED_TIME 946684800

static bool add_contents(struct archive *archive, const char *path)
{
    static char buffer[1 << 16];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = -1;
    while (descriptor >= 0 && (count = read(descriptor, buffer, sizeof buffer)) > 0 &&
           archive_write_data(archive, buffer, (size_t)count) == count)
        continue;
    if (count < 0)
        archive_set_error(archive, errno, "a file could not be read");
    if (descriptor >= 0)
        close(descriptor);
    return count == 0;
}

static bool add_entry(struct archive *archive, const FTSENT *file, const char *name)
{
    bool is_folder = file->fts_info == FTS_D;
    struct archive_entry *entry = must(archive_entry_new());
    char *path = format_text(BUNDLE_FOLDER "%s", name);
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, is_folder ? AE_IFDIR | 0755 : AE_IFREG | 0644);
    archive_entry_set_size(entry, is_folder ? 0 : file->fts_statp->st_size);
    archive_entry_set_mtime(entry, FIXED_TIME, 0);
    bool added = archive_write_header(archive, entry) == ARCHIVE_OK &&
                 (is_folder || add_contents(archive, file->fts_path));
    archive_entry_free(entry);
    free(path);
    return added;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* It follows links, which is how saved operands get in without being copied first. */
static bool add_tree(struct archive *archive, const char *folder)
{
    FTS *walk = must(fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL, by_name));
    int64_t bytes = 0, entries = 0;
    bool good = true;
    for (FTSENT *file; good && (file = fts_read(walk));) {
        if (file->fts_info != FTS_D && file->fts_info != FTS_F)
            continue;
        bytes += file->fts_info == FTS_F ? file->fts_statp->st_size : 0;
        good = bytes <= BUNDLE_BYTES_LIMIT && ++entries <= BUNDLE_ENTRY_LIMIT;
        if (good)
            good = add_entry(archive, file, file->fts_path + strlen(folder));
        else
            archive_set_error(archive, 0, "a bundle holds at most %d GiB in %d files; give fewer PATHs",
                              (int)(BUNDLE_BYTES_LIMIT >> 30), BUNDLE_ENTRY_LIMIT);
    }
    fts_close(walk);
    return good;
}

static const char *reason_of(struct archive *archive)
{
    if (archive_errno(archive) > 0)
        return strerror(archive_errno(archive));
    return archive_error_string(archive) ?: "libarchive gave no reason";
}

bool bundle_pack(const char *folder, int descriptor, const char *name)
{
    struct archive *archive = must(archive_write_new());
    bool good = archive_write_add_filter_gzip(archive) == ARCHIVE_OK &&
                archive_write_set_filter_option(archive, "gzip", "timestamp", NULL) == ARCHIVE_OK &&
                archive_write_set_format_ustar(archive) == ARCHIVE_OK &&
                archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
                archive_write_open_fd(archive, descriptor) == ARCHIVE_OK && add_tree(archive, folder) &&
                archive_write_close(archive) == ARCHIVE_OK;
    if (!good)
        complain("cannot write %s: %s", name, reason_of(archive));
    archive_write_free(archive);
    return good;
}
