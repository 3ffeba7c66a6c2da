#include "shim/host/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/clock.h"
#include "shim/arch/arch.h"
#include "shim/host/settings.h"
#include "shim/host/valgrind.h"

int descriptor_lift(int descriptor)
{
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int lifted = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return lifted;
}

int file_open(const char *folder, const char *name, int flags, mode_t mode)
{
    int directory = descriptor_lift(open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (directory < 0)
        return -1;
    int descriptor = descriptor_lift(openat(directory, name, flags | O_NOFOLLOW | O_CLOEXEC, mode));
    close(directory);
    return descriptor;
}

static bool write_all(typeof(pwrite) *write_at, int descriptor, const void *bytes, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write_at(descriptor, (const char *)bytes + done, size - done, offset + (off_t)done);
        if (written <= 0 && (written == 0 || errno != EINTR))
            return false;
        if (written > 0)
            done += (size_t)written;
    }
    return true;
}

bool file_write_at(int descriptor, const void *bytes, size_t size, off_t offset)
{
    return write_all(pwrite, descriptor, bytes, size, offset);
}

static ssize_t kernel_pwrite(int descriptor, const void *bytes, size_t size, off_t offset)
{
    return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

bool file_write_live_at(int descriptor, const void *bytes, size_t size, off_t offset)
{
    return write_all(kernel_pwrite, descriptor, bytes, size, offset);
}

bool file_append(const char *folder, const char *name, const void *bytes, size_t size)
{
    int descriptor = file_open(folder, name, O_WRONLY | O_CREAT, 0600);
    if (descriptor < 0)
        return false;
    bool written = file_write_at(descriptor, bytes, size, lseek(descriptor, 0, SEEK_END));
    return close(descriptor) == 0 && written;
}

void folder_remove(const char *folder)
{
    int descriptor = file_open(folder, ".", O_RDONLY | O_DIRECTORY, 0);
    DIR *directory = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!directory) {
        if (descriptor >= 0)
            close(descriptor);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        unlinkat(descriptor, entry->d_name, 0);
    closedir(directory);
    rmdir(folder);
}

bool descriptor_wait(int descriptor, short events, int64_t deadline)
{
    struct pollfd wanted = {.fd = descriptor, .events = events};
    int ready;
    do {
        struct timespec left = as_timespec(time_left(deadline));
        ready = ppoll(&wanted, 1, &left, NULL);
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
}

/* Notebooks and loggers put a pipe or a terminal there on purpose, with dup2. A file or a socket may be the
 * job's own data, which was given the number after it closed stderr. */
static bool stderr_is_for_messages(void)
{
    struct stat status;
    if (!settings.had_stderr || fstat(STDERR_FILENO, &status) != 0)
        return false;
    if (status.st_dev == settings.stderr_device && status.st_ino == settings.stderr_inode)
        return true;
    return (S_ISFIFO(status.st_mode) || isatty(STDERR_FILENO)) && fcntl(STDERR_FILENO, F_GETFD) == 0;
}

/* To record only is to start no other process, which the holder would have to. */
bool verdicts_are_held(void)
{
    return !settings.record_only && __atomic_load_n(&settings.verdicts_held_by, __ATOMIC_RELAXED) == getpid();
}

bool print_to_job(const char *bytes, size_t size, int64_t deadline)
{
    return !settings.quiet && !verdicts_are_held() && print_even_if_quiet(bytes, size, deadline);
}

bool print_even_if_quiet(const char *bytes, size_t size, int64_t deadline)
{
    if (!stderr_is_for_messages())
        return false;
    /* A pipe that polls writable takes PIPE_BUF bytes without blocking. */
    while (size && descriptor_wait(STDERR_FILENO, POLLOUT, deadline)) {
        ssize_t written = write(STDERR_FILENO, bytes, size < PIPE_BUF ? size : PIPE_BUF);
        if (written <= 0 && (written == 0 || errno != EINTR))
            break;
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        }
    }
    return !size;
}

bool memory_reader_open(struct memory_reader *reader)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    *reader = (struct memory_reader){.outlet = descriptor_lift(ends[0]), .inlet = descriptor_lift(ends[1])};
    return true;
}

/* The kernel answers a bad address with EFAULT. A pipe does this where a sandbox forbids process_vm_readv. */
bool memory_reader_copy(const struct memory_reader *reader, void *buffer, uint64_t address, size_t size)
{
    for (size_t done = 0; done < size;) {
        /* Past libc and valgrind, since a job's memory checker would look at the address itself. */
        valgrind_hush();
        ssize_t moved = raw_syscall(SYS_write, reader->inlet, (long)(address + done), (long)(size - done), 0);
        valgrind_unhush();
        if (moved <= 0 || read(reader->outlet, (char *)buffer + done, (size_t)moved) != moved)
            return false;
        done += (size_t)moved;
    }
    return true;
}

void memory_reader_close(const struct memory_reader *reader)
{
    close(reader->outlet);
    close(reader->inlet);
}

bool memory_read(void *buffer, uint64_t address, size_t size)
{
    struct memory_reader reader;
    if (!memory_reader_open(&reader))
        return false;
    bool copied = memory_reader_copy(&reader, buffer, address, size);
    memory_reader_close(&reader);
    return copied;
}
