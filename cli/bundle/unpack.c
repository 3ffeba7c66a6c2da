/* Only folders and regular files are ever made here, under a private folder, so no name can lead outside. */
#include <archive.h>
#include <archive_entry.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/bundle/archive.h"
#include "cli/bundle/scratch.h"
#include "cli/cli.h"
#include "record/log/log.h"

#define DEPTH_LIMIT 6

struct unpacking {
    struct archive *archive;
    int folder;
    int64_t bytes, entries;
    struct text problem;
};

static struct unpacked {
    char *file, *root;
} * unpacked;
static size_t unpacked_count;

static bool refuse(struct unpacking *unpacking, const char *name, const char *reason)
{
    text_printf(&unpacking->problem, "its entry %.200s %s", name, reason);
    return false;
}

static bool is_damaged(struct unpacking *unpacking)
{
    text_printf(&unpacking->problem, "it is damaged (%s)",
                archive_error_string(unpacking->archive) ?: "cut short");
    return false;
}

static bool stays_inside(const char *name)
{
    int depth = 0;
    if (name[0] == '/')
        return false;
    for (size_t length; *name; name += length + strspn(name + length, "/")) {
        length = strcspn(name, "/");
        if ((length == 2 && name[0] == '.' && name[1] == '.') || ++depth > DEPTH_LIMIT)
            return false;
    }
    return true;
}

static void make_parents(struct unpacking *unpacking, const char *name)
{
    char *path = must(strdup(name));
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        unpacking->entries += mkdirat(unpacking->folder, path, 0700) == 0;
        *slash = '/';
    }
    free(path);
}

static bool write_file(struct unpacking *unpacking, const char *name)
{
    static char buffer[1 << 16];
    make_parents(unpacking, name);
    int descriptor =
        openat(unpacking->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);
    FILE *out = descriptor < 0 ? NULL : must(fdopen(descriptor, "w"));
    ssize_t count = 0;
    while (out && (count = archive_read_data(unpacking->archive, buffer, sizeof buffer)) > 0 &&
           fwrite(buffer, (size_t)count, 1, out))
        continue;
    if (!out || fclose(out) != 0 || count > 0) {
        text_printf(&unpacking->problem, "cannot unpack its entry %.200s: %s", name, strerror(errno));
        return false;
    }
    return count == 0 || is_damaged(unpacking);
}

static bool take_entry(struct unpacking *unpacking, struct archive_entry *entry)
{
    const char *name = archive_entry_pathname(entry) ?: "";
    const char *last = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    int64_t size = archive_entry_size(entry);
    bool is_folder = archive_entry_filetype(entry) == AE_IFDIR;
    if (!stays_inside(name))
        return refuse(unpacking, name, "has an absolute path, a \"..\" or too many folders");
    if (archive_entry_hardlink(entry) || (!is_folder && archive_entry_filetype(entry) != AE_IFREG))
        return refuse(unpacking, name, "is a link or a special file");
    if (size < 0 || size > BUNDLE_BYTES_LIMIT - unpacking->bytes ||
        ++unpacking->entries > BUNDLE_ENTRY_LIMIT) {
        text_printf(&unpacking->problem, "it holds more than the limit of %d GiB in %d files",
                    (int)(BUNDLE_BYTES_LIMIT >> 30), BUNDLE_ENTRY_LIMIT);
        return false;
    }
    unpacking->bytes += size;
    /* That file would send the reader to a folder of this machine's. */
    return is_folder || strcmp(last, ELSEWHERE_FILE) == 0 || write_file(unpacking, name);
}

static bool take_all(struct unpacking *unpacking)
{
    for (;;) {
        struct archive_entry *entry;
        int result = archive_read_next_header(unpacking->archive, &entry);
        if (result == ARCHIVE_EOF)
            return true;
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return is_damaged(unpacking);
        if (!take_entry(unpacking, entry))
            return false;
    }
}

/* Steps into the one folder that wraps an archive's contents, unless that is a process's own. */
static char *unwrapped(char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, NULL), visible = 0;
    char *inner = NULL;
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.' && !visible++)
            inner = path_join(folder, entries[i]->d_name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    char *process = inner ? path_join(inner, PROCESS_FILE) : NULL;
    bool wraps = visible == 1 && process && access(process, F_OK) != 0 && errno == ENOENT;
    free(process);
    free(wraps ? folder : inner);
    return wraps ? inner : folder;
}

static char *unpack_archive(struct archive *archive, const char *file)
{
    char buffer[ERROR_SIZE], *folder = scratch_folder();
    if (!folder)
        return NULL;
    struct unpacking unpacking = {.archive = archive,
                                  .folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC),
                                  .problem = TEXT_OVER(buffer)};
    bool good = take_all(&unpacking);
    close(unpacking.folder);
    if (good)
        return unwrapped(folder);
    complain("cannot read the bundle %s: %s", file, buffer);
    free(folder);
    return NULL;
}

static char *unpack(const char *file)
{
    int descriptor = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        complain("cannot read %s: %s", file, strerror(errno));
        return NULL;
    }
    fcntl(descriptor, F_SETFL, 0);
    struct archive *archive = must(archive_read_new());
    archive_read_support_filter_gzip(archive);
    archive_read_support_format_tar(archive);
    char *root = NULL;
    unsigned char start[2] = {0};
    if (archive_read_open_fd(archive, descriptor, 1 << 16) == ARCHIVE_OK)
        root = unpack_archive(archive, file);
    else if (pread(descriptor, start, sizeof start, 0) > 0 && start[0] == 0x1f && start[1] == 0x8b)
        complain("cannot read the bundle %s: it is damaged, or is no tar file", file);
    else
        complain("%s is not a cutriage log: give a folder of logs or a bundle; `cutriage import` reads error "
                 "text",
                 file);
    archive_read_free(archive);
    close(descriptor);
    return root;
}

const char *bundle_unpack(const char *file)
{
    for (size_t i = 0; i < unpacked_count; i++)
        if (strcmp(unpacked[i].file, file) == 0)
            return unpacked[i].root;
    char *root = unpack(file);
    if (root)
        *APPEND(unpacked, unpacked_count) = (struct unpacked){must(strdup(file)), root};
    return root;
}

char *bundle_shown(const char *text)
{
    for (size_t i = unpacked_count; i-- > 0;) {
        const char *at = strstr(text, unpacked[i].root);
        if (at)
            return format_text("%.*s%s%s", (int)(at - text), text, unpacked[i].file,
                               at + strlen(unpacked[i].root));
    }
    return must(strdup(text));
}
