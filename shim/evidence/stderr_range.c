#include "shim/evidence/stderr_range.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/log/facts.h"
#include "record/log/format.h"
#include "shim/host/io.h"

static struct {
    dev_t device;
    ino_t inode;
    off_t offset;
} first;

static bool stderr_is_file(struct stat *status)
{
    return fstat(STDERR_FILENO, status) == 0 && S_ISREG(status->st_mode);
}

void stderr_range_begin(void)
{
    struct stat status;
    if (!stderr_is_file(&status))
        return;
    bool appends = fcntl(STDERR_FILENO, F_GETFL) & O_APPEND;
    first.device = status.st_dev;
    first.inode = status.st_ino;
    first.offset = appends ? status.st_size : lseek(STDERR_FILENO, 0, SEEK_CUR);
}

void stderr_range_save(const char *folder)
{
    struct stat status;
    if (!stderr_is_file(&status))
        return;
    /* Not the file's size: that would take in what ranks with descriptors of their own have added since. */
    off_t end = lseek(STDERR_FILENO, 0, SEEK_CUR);
    bool is_same_file = status.st_dev == first.device && status.st_ino == first.inode;
    bool was_emptied = status.st_size < first.offset;
    char buffer[128];
    struct text facts = TEXT_OVER(buffer);
    fact_add(&facts, FACT_STDERR_INODE, (int64_t)status.st_ino);
    fact_add(&facts, FACT_STDERR_START, is_same_file && !was_emptied ? first.offset : 0);
    fact_add(&facts, FACT_STDERR_END, end);
    file_append(folder, FACTS_FILE, facts.data, facts.length);
}
