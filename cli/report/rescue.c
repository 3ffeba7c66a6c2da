#include "cli/report/rescue.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "record/log/extra_files.h"
#include "record/log/log.h"

#define DRAFT ".rescued"

static bool copy_file(int from, int to, const char *name)
{
    int source = openat(from, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    int draft = source >= 0 ? openat(to, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400) : -1;
    ssize_t sent = -1;
    while (draft >= 0 && (sent = sendfile(draft, source, NULL, 1 << 24)) > 0)
        continue;
    bool copied = draft >= 0 && close(draft) == 0 && sent == 0 && renameat(to, DRAFT, to, name) == 0;
    if (draft >= 0 && !copied)
        unlinkat(to, DRAFT, 0);
    if (source >= 0)
        close(source);
    return copied;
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

void rescue_from_memory(const char *folder)
{
    char *memory = log_elsewhere(folder), ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct log log;
    if (!memory || !log_open(&log, folder, LOG_SUMMARY, &error)) {
        free(memory);
        return;
    }
    int from = open(memory, O_PATH | O_DIRECTORY | O_CLOEXEC),
        to = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!log.live && for_each_file(copy_file, from, to, &log.header) &&
        unlinkat(to, ELSEWHERE_FILE, 0) == 0 && for_each_file(remove_file, from, to, &log.header))
        rmdir(memory);
    close(from);
    close(to);
    log_close(&log);
    free(memory);
}
