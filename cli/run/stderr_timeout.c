#include "cli/run/stderr_timeout.h"

#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "record/clock.h"

struct outlet {
    struct timespec patience;
    bool is_stuck;
};

/* The descriptor is shared with others, so it cannot be made non-blocking. A pipe that polls as writable
 * has room for PIPE_BUF. */
static ssize_t write_patiently(void *cookie, const char *bytes, size_t size)
{
    struct outlet *outlet = cookie;
    for (size_t done = 0; done < size && !outlet->is_stuck;) {
        size_t piece = size - done < PIPE_BUF ? size - done : PIPE_BUF;
        ssize_t written = 0;
        if (ppoll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, &outlet->patience, NULL) > 0)
            written = write(STDERR_FILENO, bytes + done, piece);
        outlet->is_stuck = written <= 0;
        done += (size_t)written;
    }
    return (ssize_t)size;
}

void stderr_timeout_begin(int64_t patience)
{
    static struct outlet outlet;
    outlet.patience = as_timespec(patience);
    FILE *patient = fopencookie(&outlet, "w", (cookie_io_functions_t){.write = write_patiently});
    if (patient)
        stderr = patient;
}
