/* A line is "[05:13:04.971][THREAD][CUDA][E] text", in local time. A call that fails writes its reasons, and
 * then a line that begins with "Returning" and its status. */
#include "shim/evidence/driver_log.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "record/clock.h"
#include "record/log/facts.h"
#include "record/vendor/status.h"

#define LINES_QUOTED 4
#define LINES_HELD 64
#define QUOTED_LENGTH 255
#define DAY (86400 * SECOND)
#define LAST_LINE_OF_CALL "Returning "

struct line {
    int64_t time_of_day;
    uint64_t thread;
    char *text;
};

static bool read_number(char **at, const char *then, uint64_t *number)
{
    char *end;
    *number = strtoull(*at, &end, 10);
    if (end == *at || !text_starts_with(end, then))
        return false;
    *at = end + strlen(then);
    return true;
}

static bool parse_line(char *at, struct line *line)
{
    uint64_t hour, minute, second, millisecond;
    if (*at++ != '[' || !read_number(&at, ":", &hour) || !read_number(&at, ":", &minute) ||
        !read_number(&at, ".", &second) || !read_number(&at, "][", &millisecond) ||
        !read_number(&at, "]", &line->thread))
        return false;
    line->time_of_day = (int64_t)(((hour * 60 + minute) * 60 + second) * SECOND + millisecond * MILLISECOND);
    line->text = strstr(at, "] ");
    if (line->text)
        line->text += 2;
    return line->text != NULL;
}

static bool is_recent(const struct line *line, int64_t since)
{
    int64_t now = clock_read(CLOCK_REALTIME);
    struct tm local;
    if (!localtime_r(&(time_t){now / SECOND}, &local))
        return false;
    int64_t time_of_day = (now + local.tm_gmtoff * SECOND) % DAY;
    int64_t age = (time_of_day - line->time_of_day % DAY + DAY) % DAY;
    return age <= now - since;
}

/* Libraries ask for the current context all the time, and expect that there may be none. */
static bool ends_routine_call(const char *text, int own_status)
{
    long status = strtol(text + strlen(LAST_LINE_OF_CALL), NULL, 10);
    return status == CODE_INVALID_CONTEXT && status != own_status;
}

void driver_log_quote(struct text *facts, char *log, const struct driver_log_filter *filter)
{
    char *kept[LINES_HELD]; /* a ring */
    int count = 0, start_of_call = 0, start_of_last_call = 0;
    struct line line;
    for (char *text; (text = strsep(&log, "\n"));) {
        if (!parse_line(text, &line) || line.thread != filter->thread || !is_recent(&line, filter->since))
            continue;
        kept[count++ % LINES_HELD] = line.text;
        if (!text_starts_with(line.text, LAST_LINE_OF_CALL))
            continue;
        if (ends_routine_call(line.text, filter->status))
            count = start_of_call;
        else
            start_of_last_call = start_of_call;
        start_of_call = count;
    }
    int first = filter->last_call_only ? start_of_last_call : 0;
    if (count - first > LINES_QUOTED)
        first = count - LINES_QUOTED;
    for (int i = first; i < count; i++) {
        char *text = kept[i % LINES_HELD];
        text[strnlen(text, QUOTED_LENGTH)] = '\0';
        fact_add_text_at(facts, FACT_DRIVER_SAID, i - first, text);
    }
}
