#include "cli/render/last_calls.h"

#include <string.h>

#include "cli/cli.h"

#define RUNS_SHOWN 6

static bool is_repeat(const struct logged_call *call)
{
    return call->record.status == call[-1].record.status &&
           strcmp(call->shape->api, call[-1].shape->api) == 0;
}

static size_t start_of_last_runs(const struct log *log)
{
    size_t start = log->call_count;
    for (int runs = 0; start && runs < RUNS_SHOWN; runs++) {
        start--;
        while (start && is_repeat(&log->calls[start]))
            start--;
    }
    return start;
}

char *last_calls_text(const struct log *log)
{
    char buffer[1024];
    struct text names = TEXT_OVER(buffer);
    for (size_t start = start_of_last_runs(log), end; start < log->call_count; start = end) {
        const struct logged_call *call = &log->calls[start];
        end = start + 1;
        while (end < log->call_count && is_repeat(&log->calls[end]))
            end++;
        if (names.length)
            text_add(&names, ", ");
        text_add(&names, call->shape->api);
        if (end - start > 1)
            text_printf(&names, " x%zu", end - start);
        if (call->record.status)
            text_add(&names, call_returned(call) ? " (failed)" : " (never returned)");
    }
    return must(strdup(buffer));
}
