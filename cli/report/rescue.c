#include "cli/report/rescue.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "record/clock.h"
#include "record/log/extra_files.h"
#include "record/log/log.h"

#define DRAFT ".rescued"
#define LIVE_DRAFT ".published"

static bool read_header(int folder, struct process_header *header)
{
    int file = openat(folder, PROCESS_FILE, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return false;
    bool is_read = pread(file, header, sizeof *header, 0) == sizeof *header;
    close(file);
    return is_read;
}

static bool write_header(int file, struct process_header *header)
{
    header->checksum = identity_checksum(&header->identity);
    return pwrite(file, header, sizeof *header, 0) == sizeof *header;
}

static bool mark_as_live(int draft)
{
    struct process_header header;
    if (pread(draft, &header, sizeof header, 0) != sizeof header)
        return false;
    header.identity.flags |= PROCESS_COPIED_LIVE;
    header.copied_nanoseconds = clock_read(CLOCK_REALTIME);
    return write_header(draft, &header);
}

/* A process that exits writes its own files into the folder, and an older copy must not replace those. */
static bool finish_live_copy(int from, int draft, const char *name)
{
    struct process_header now;
    if (strcmp(name, PROCESS_FILE) == 0 && !mark_as_live(draft))
        return false;
    return fsync(draft) == 0 && read_header(from, &now) && !now.exited;
}

static bool copy_by_draft(int from, int to, const char *name, bool is_live)
{
    const char *draft_name = is_live ? LIVE_DRAFT : DRAFT;
    int source = openat(from, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (source < 0)
        return false;
    int draft = openat(to, draft_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, is_live ? 0600 : 0400);
    ssize_t sent = -1;
    while (draft >= 0 && (sent = sendfile(draft, source, NULL, 1 << 24)) > 0)
        continue;
    close(source);
    if (draft < 0)
        return false;
    bool is_whole = sent == 0 && (!is_live || finish_live_copy(from, draft, name));
    bool copied = close(draft) == 0 && is_whole && renameat(to, draft_name, to, name) == 0;
    if (!copied)
        unlinkat(to, draft_name, 0);
    return copied;
}

static bool copy_file(int from, int to, const char *name)
{
    return copy_by_draft(from, to, name, false);
}

static bool copy_live_file(int from, int to, const char *name)
{
    return copy_by_draft(from, to, name, true);
}

static bool remove_file(int from, int to, const char *name)
{
    (void)to;
    return unlinkat(from, name, 0) == 0;
}

/* The process file goes last, since it says how many rings there are. */
static bool for_each_file(bool (*act)(int from, int to, const char *name), int from, int to,
                          const struct process_header *header)
{
    for (enum extra_file file = 0; file < EXTRA_FILE_COUNT; file++)
        if (has_extra_file(header, file) && !act(from, to, extra_files[file].name))
            return false;
    for (uint32_t i = 0; i < header->thread_count; i++) {
        char name[32];
        snprintf(name, sizeof name, THREAD_FILE_PREFIX "%u", i);
        if (!act(from, to, name))
            return false;
    }
    return act(from, to, PROCESS_FILE);
}

struct transfer {
    char *memory;
    struct log log;
    int from, to;
};

/* False unless the process's files are in this host's memory. */
static bool transfer_open(struct transfer *transfer, const char *folder)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    transfer->memory = log_elsewhere(folder);
    if (!transfer->memory || !log_open(&transfer->log, folder, LOG_SUMMARY, &error)) {
        free(transfer->memory);
        return false;
    }
    transfer->from = open(transfer->memory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    transfer->to = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return true;
}

static void transfer_close(struct transfer *transfer)
{
    close(transfer->from);
    close(transfer->to);
    log_close(&transfer->log);
    free(transfer->memory);
}

void rescue_from_memory(const char *folder)
{
    struct transfer transfer;
    if (!transfer_open(&transfer, folder))
        return;
    int from = transfer.from, to = transfer.to;
    const struct process_header *header = &transfer.log.header;
    if (!transfer.log.live && for_each_file(copy_file, from, to, header) &&
        unlinkat(to, ELSEWHERE_FILE, 0) == 0 && for_each_file(remove_file, from, to, header))
        rmdir(transfer.memory);
    transfer_close(&transfer);
}

bool rescue_publish(const char *folder)
{
    struct transfer transfer;
    if (!transfer_open(&transfer, folder))
        return false;
    bool is_copied =
        transfer.log.live && for_each_file(copy_live_file, transfer.from, transfer.to, &transfer.log.header);
    transfer_close(&transfer);
    return is_copied;
}

/* In place, so that a file which has replaced the copy is left alone. */
void rescue_withdraw(const char *folder)
{
    char *path = path_join(folder, PROCESS_FILE);
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    free(path);
    if (file < 0)
        return;
    struct process_header header;
    if (pread(file, &header, sizeof header, 0) == sizeof header &&
        header.identity.flags & PROCESS_COPIED_LIVE) {
        header.identity.flags &= ~(uint32_t)PROCESS_COPIED_LIVE;
        header.is_copy = true;
        write_header(file, &header);
    }
    close(file);
}
