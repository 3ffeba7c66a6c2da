/* The driver's error log, which exists from CUDA 12.9: a line for each of its calls that failed. */
#include "driver/driver.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FIRST_DRIVER = 12090, KEPT_LINES = 100, LINE_SIZE = 256 };

/* Line number N is at N % KEPT_LINES. An iterator is the number of the next line to read. */
static char lines[KEPT_LINES][LINE_SIZE];
static unsigned line_count;

bool has_error_log(void)
{
    return sim_settings.driver >= FIRST_DRIVER;
}

void log_error(const char *function, int status)
{
    const struct sim_status *row = sim_status_find("cuda", status, false);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct tm local;
    localtime_r(&now.tv_sec, &local);
    snprintf(lines[line_count++ % KEPT_LINES], LINE_SIZE,
             "[%02d:%02d:%02d.%03d][%lu][CUDA][E] Returning %d (%s) from %s\n", local.tm_hour, local.tm_min,
             local.tm_sec, (int)(now.tv_nsec / 1000000), (unsigned long)pthread_self(), status,
             row ? row->driver_name : "CUDA_ERROR_UNKNOWN", function);
}

/* The oldest line from `first` on that is still kept and that fits, together with all after it. */
static unsigned oldest_that_fits(unsigned first, size_t room)
{
    unsigned oldest = line_count;
    while (oldest > first && line_count - oldest < KEPT_LINES) {
        size_t length = strlen(lines[(oldest - 1) % KEPT_LINES]);
        if (length >= room)
            break;
        room -= length;
        oldest--;
    }
    return oldest;
}

static int dump(unsigned *iterator, char *buffer, size_t *size, unsigned flags)
{
    if (!buffer || !size || !*size || flags)
        return CU_INVALID_VALUE;
    unsigned first = iterator ? *iterator : 0;
    unsigned oldest = oldest_that_fits(first, *size);
    char *end = stpcpy(buffer, "");
    for (unsigned line = oldest; line < line_count; line++)
        end = stpcpy(end, lines[line % KEPT_LINES]);
    *size = end - buffer;
    if (first < line_count && oldest == line_count)
        return CU_INVALID_VALUE;
    if (iterator)
        *iterator = line_count;
    return 0;
}

/* An older driver lacks the names. One file serves every release here, so they refuse instead. */
ENTRY(cuLogsCurrent, (unsigned *iterator), has_error_log() ? STORE(iterator, line_count) : CU_NOT_SUPPORTED);
ENTRY(cuLogsDumpToMemory, (unsigned *iterator, char *buffer, size_t *size, unsigned flags),
      has_error_log() ? dump(iterator, buffer, size, flags) : CU_NOT_SUPPORTED);
