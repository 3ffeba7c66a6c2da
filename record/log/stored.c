#include "record/log/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/ordering.h"

/* Far above anything that is written, so that a forged size cannot exhaust memory. */
#define SECTION_SIZE_LIMIT (64 << 20)
#define TEXT_SIZE_LIMIT (1 << 20)

static bool fail(const struct stored *file, const char *problem)
{
    text_printf(file->error, "cannot read %s: %s", file->path ? file->path : "the log", problem);
    return false;
}

bool stored_open(struct stored *file, const char *folder, const char *name, struct text *error)
{
    *file = (struct stored){.descriptor = -1, .error = error};
    if (asprintf(&file->path, "%s/%s", folder, name) < 0) {
        file->path = NULL;
        return fail(file, strerror(ENOMEM));
    }
    struct stat status;
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return fail(file, strerror(errno));
    file->size = (uint64_t)status.st_size;
    return S_ISREG(status.st_mode) || fail(file, "it is not a regular file");
}

void stored_close(struct stored *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
}

void stored_skip(struct stored *file, uint64_t size)
{
    if (size == 0 || size > file->size)
        size = file->size;
    file->start += size;
    file->size -= size;
}

bool stored_damaged(const struct stored *file, const char *how)
{
    text_printf(file->error, "%s is damaged: %s", file->path, how);
    return false;
}

bool stored_read(const struct stored *file, void *buffer, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        off_t position = (off_t)(file->start + offset + done);
        ssize_t count = pread(file->descriptor, (char *)buffer + done, size - done, position);
        if (count < 0)
            return fail(file, strerror(errno));
        if (count == 0)
            return stored_damaged(file, "it is cut short");
        done += (size_t)count;
    }
    /* A live process may be storing into the file, and the readers rely on the order of their reads. */
    order_loads();
    return true;
}

bool stored_read_header(const struct stored *file, void *header, size_t size, const char *magic)
{
    struct {
        char magic[MAGIC_SIZE];
        uint32_t version, file_size;
    } start = {0};
    if (!stored_read(file, &start, file->size < sizeof start ? file->size : sizeof start, 0))
        return false;
    if (memcmp(start.magic, magic, MAGIC_SIZE) != 0) {
        if (file->start)
            return stored_damaged(file, "a ring is missing");
        text_printf(file->error, "%s is not a cutriage log", file->path);
        return false;
    }
    if (start.version > FORMAT_VERSION) {
        text_printf(file->error, "%s has format %u, and this cutriage reads up to %d: use a newer one",
                    file->path, start.version, FORMAT_VERSION);
        return false;
    }
    if (!start.version || start.file_size > file->size)
        return stored_damaged(file, "it is cut short");
    return stored_read(file, header, size, 0);
}

bool stored_holds(const struct stored *file, const struct section *section, size_t item_size)
{
    uint64_t size = (uint64_t)section->capacity * item_size;
    return (size <= SECTION_SIZE_LIMIT && section->offset + size <= file->size) ||
           stored_damaged(file, "a table lies outside the file");
}

static void *read_new(const struct stored *file, size_t size, uint64_t offset)
{
    char *bytes = malloc(size + 1);
    if (!bytes) {
        fail(file, strerror(ENOMEM));
        return NULL;
    }
    if (!stored_read(file, bytes, size, offset)) {
        free(bytes);
        return NULL;
    }
    bytes[size] = '\0';
    return bytes;
}

void *stored_read_section(const struct stored *file, const struct section *section, size_t item_size)
{
    if (!stored_holds(file, section, item_size))
        return NULL;
    return read_new(file, section_count(section) * item_size, section->offset);
}

void *stored_read_table(const struct stored *file, const struct section *section, size_t stored_size,
                        size_t wanted_size)
{
    char *stored = stored_read_section(file, section, stored_size);
    if (!stored || stored_size == wanted_size)
        return stored;
    size_t count = section_count(section);
    size_t common_size = stored_size < wanted_size ? stored_size : wanted_size;
    char *table = calloc(count + 1, wanted_size);
    if (!table)
        fail(file, strerror(ENOMEM));
    for (size_t i = 0; table && i < count; i++)
        memcpy(table + i * wanted_size, stored + i * stored_size, common_size);
    free(stored);
    return table;
}

char *stored_read_text(const char *folder, const char *name, struct text *error)
{
    struct stored file;
    char *text = NULL;
    if (stored_open(&file, folder, name, error) &&
        (file.size <= TEXT_SIZE_LIMIT || stored_damaged(&file, "it is too large")))
        text = read_new(&file, file.size, 0);
    stored_close(&file);
    return text;
}
