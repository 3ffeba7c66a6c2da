#include "shim/recorder/mapping.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/text.h"
#include "shim/host/fork.h"
#include "shim/host/io.h"

#define CACHE_LINE 64

struct draft_name {
    char string[48];
};

static struct draft_name draft_name(const char *name)
{
    struct draft_name draft;
    struct text text = TEXT_OVER(draft.string);
    text_add(&text, ".");
    text_add(&text, name);
    return draft;
}

/* Read-only from the start: truncating a mapped file would kill the job with SIGBUS. */
int draft_open(const char *folder, const char *name)
{
    return file_open(folder, draft_name(name).string, O_RDWR | O_CREAT | O_EXCL, 0400);
}

bool draft_commit(int descriptor, const char *folder, const char *name, bool complete)
{
    complete &= close(descriptor) == 0;
    int directory = file_open(folder, ".", O_PATH, 0);
    if (directory < 0)
        return false;
    struct draft_name draft = draft_name(name);
    complete = complete && renameat(directory, draft.string, directory, name) == 0;
    if (!complete)
        unlinkat(directory, draft.string, 0);
    close(directory);
    return complete;
}

void *map_file(const char *folder, const char *name, const void *header, size_t header_size, size_t size)
{
    int descriptor = draft_open(folder, name);
    if (descriptor < 0)
        return NULL;
    /* A store into a hole on a full disk would be a SIGBUS. */
    bool allocated =
        posix_fallocate(descriptor, 0, (off_t)size) == 0 && file_write_at(descriptor, header, header_size, 0);
    void *mapping =
        allocated ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0) : MAP_FAILED;
    flock(descriptor, LOCK_EX | LOCK_NB);
    if (!draft_commit(descriptor, folder, name, mapping != MAP_FAILED)) {
        if (mapping != MAP_FAILED)
            munmap(mapping, size);
        return NULL;
    }
    /* A child that kept the mapping would keep the lock, and its parent would seem alive. */
    if (fork_page_is_reliable())
        madvise(mapping, size, MADV_DONTFORK);
    return mapping;
}

void *map_private(size_t size)
{
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

/* In a job under LeakSanitizer, which looks for pointers in no mapping that it was not told of. It would take
 * our blocks for leaks, and change the job's exit status. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((weak, visibility("default"))) void __lsan_register_root_region(const void *start, size_t size);

void *map_for_good(size_t size)
{
    void *mapping = map_private(size);
    if (mapping && __lsan_register_root_region)
        __lsan_register_root_region(mapping, size);
    return mapping;
}

struct section section_add(uint32_t *file_size, uint32_t capacity, size_t item_size)
{
    struct section section = {.offset = *file_size, .capacity = capacity};
    *file_size += (uint32_t)((capacity * item_size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE);
    return section;
}
