#include "verdict/text/phrases.h"

#include <inttypes.h>
#include <signal.h>

#include "record/clock.h"

#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define RANGES_SHOWN 12

void text_add_duration(struct text *text, int64_t nanoseconds)
{
    int64_t seconds = nanoseconds / SECOND;
    if (seconds < 1)
        text_add(text, "under 1 s");
    else if (seconds < MINUTE)
        text_printf(text, "%" PRId64 " s", seconds);
    else if (seconds < HOUR)
        text_printf(text, "%" PRId64 " min", seconds / MINUTE);
    else if (seconds < 2 * DAY)
        text_printf(text, "%" PRId64 " h %" PRId64 " min", seconds / HOUR, seconds % HOUR / MINUTE);
    else
        text_printf(text, "%" PRId64 " days %" PRId64 " h", seconds / DAY, seconds % DAY / HOUR);
}

const char *signal_name(int number)
{
#define NAME(signal) [signal] = #signal
    static const char *const names[] = {
        NAME(SIGHUP),    NAME(SIGINT),  NAME(SIGQUIT), NAME(SIGILL),  NAME(SIGTRAP), NAME(SIGABRT),
        NAME(SIGBUS),    NAME(SIGFPE),  NAME(SIGKILL), NAME(SIGUSR1), NAME(SIGSEGV), NAME(SIGUSR2),
        NAME(SIGPIPE),   NAME(SIGALRM), NAME(SIGTERM), NAME(SIGXCPU), NAME(SIGXFSZ), NAME(SIGPROF),
        NAME(SIGVTALRM), NAME(SIGIO),   NAME(SIGPWR),  NAME(SIGSYS),
    };
#undef NAME
    return (size_t)number < COUNT_OF(names) && names[number] ? names[number] : "a signal";
}

static void write_range(struct ranges *ranges)
{
    if (ranges->written == RANGES_SHOWN) {
        ranges->hidden += ranges->last - ranges->first + 1;
        return;
    }
    if (ranges->written++)
        text_add(ranges->text, ", ");
    text_add_int(ranges->text, ranges->first);
    if (ranges->last != ranges->first)
        text_printf(ranges->text, "-%" PRId64, ranges->last);
}

void ranges_add(struct ranges *ranges, int64_t first, int64_t last)
{
    if (ranges->total && first <= ranges->last)
        first = ranges->last + 1;
    if (first > last)
        return;
    bool continues = ranges->total && first == ranges->last + 1;
    if (ranges->total && !continues)
        write_range(ranges);
    if (!continues)
        ranges->first = first;
    ranges->last = last;
    ranges->total += last - first + 1;
}

void ranges_end(struct ranges *ranges)
{
    if (ranges->total)
        write_range(ranges);
    if (ranges->hidden)
        text_printf(ranges->text, " and %" PRId64 " more", ranges->hidden);
}
