#include "cli/render/holders.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "cli/render/json.h"
#include "cli/render/rows.h"
#include "verdict/analysis/tensor_place.h"

/* A line with less than this share of the memory is not worth a row. */
#define LEAST_SHARE 50

static void put_holder(FILE *out, const char **label, const struct holder *holder, const char *noun)
{
    char buffer[NOTE_SIZE];
    struct text text = TEXT_OVER(buffer);
    text_printf(&text, "%s is held by ", size_text(holder->bytes).string);
    if (holder->is_backward)
        text_add(&text, "the backward pass of ");
    text_printf(&text, "%s, in %" PRId64 " %s%s", line_text(holder->source).string, holder->blocks, noun,
                plural((uint64_t)holder->blocks, "s"));
    if (holder->is_growing)
        text_add(&text, ", and growing");
    screen_row(out, label, "%s", buffer);
}

void screen_holders(FILE *out, const struct holdings *holdings, size_t most)
{
    if (!holdings->explain_failure)
        return;
    const char *label = "memory", *noun = holdings->view == VIEW_TENSORS ? "tensor" : "allocation";
    int64_t rest = holdings->allocated, least = holdings->allocated / LEAST_SHARE;
    for (size_t i = 0; i < holdings->count && i < most && holdings->holders[i].bytes >= least; i++) {
        put_holder(out, &label, &holdings->holders[i], noun);
        rest -= holdings->holders[i].bytes;
    }
    if (most == 1 || rest <= least)
        return;
    if (holdings->without_line > rest / 2)
        screen_row(out, &label, "%s more is held, for most of which no line is known",
                   size_text(rest).string);
    else
        screen_row(out, &label, "%s is held by other lines (report --json lists them)",
                   size_text(rest).string);
}

static json_t *json_holder(const struct holder *holder)
{
    return json_pack("{s:o, s:i, s:o, s:I, s:I, s:b, s:b}", "file", json_text(holder->source->file), "line",
                     holder->source->line, "function", json_text(holder->source->function), "bytes",
                     (json_int_t)holder->bytes, "blocks", (json_int_t)holder->blocks, "backward",
                     holder->is_backward, "growing", holder->is_growing);
}

json_t *json_holdings(const struct holdings *holdings)
{
    static const char *const views[] = {
        [VIEW_TENSORS] = "tensors", [VIEW_TOTALS] = "totals", [VIEW_ALLOCATIONS] = "allocations"};
    if (holdings->view == VIEW_NONE)
        return json_null();
    json_t *lines = json_array();
    for (size_t i = 0; i < holdings->count; i++)
        json_array_append_new(lines, json_holder(&holdings->holders[i]));
    json_t *requested = holdings->requested < 0 ? json_null() : json_integer(holdings->requested);
    return json_pack("{s:s, s:o, s:I, s:I, s:o, s:I}", "view", views[holdings->view], "requested", requested,
                     "allocated", (json_int_t)holdings->allocated, "reserved", (json_int_t)holdings->reserved,
                     "by_line", lines, "without_line", (json_int_t)holdings->without_line);
}
