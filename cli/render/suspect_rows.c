#include "cli/render/suspect_rows.h"

#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/render/describe.h"
#include "cli/render/rows.h"
#include "cli/render/source_row.h"
#include "verdict/analysis/source.h"

#define OTHER_LINES_SHOWN 8
#define OTHER_LINES_SIZE 1024

static const size_t most_shown[] = {[SUSPECTS_RECAP] = 3, [SUSPECTS_LEADING] = 3, [SUSPECTS_MORE] = 5};

bool has_suspects_to_show(const struct verdict *verdict)
{
    return verdict->lineup.places > 0 && verdict->role != BLAME_CULPRIT;
}

/* A call that hangs or crashes has had no error, so the work before it is not blamed. A core dump shows
 * an error that no call lived to return. */
static bool had_error(const struct incident *incident)
{
    if (fact_text(&incident->facts, FACT_DUMP_KERNEL))
        return true;
    return call_returned(&incident->call) && incident->call.record.status;
}

static const char *label_of(const struct incident *incident, const struct lineup *lineup, size_t place,
                            bool has_line)
{
    static const struct {
        const char *at_line, *in_call;
    } likely = {"likely at", "likely in"}, perhaps = {"perhaps at", "perhaps in"}, other = {"or at", "or in"},
      queued = {"queued", "queued"}, none = {"", ""}, *labels;
    if (!had_error(incident))
        labels = place ? &none : &queued;
    else if (place)
        labels = &other;
    else
        labels = lineup->is_singled_out ? &likely : &perhaps;
    return has_line ? labels->at_line : labels->in_call;
}

static void add_distance(struct text *text, const struct incident *incident, uint64_t ran_at)
{
    uint64_t failed_at = incident->call.seq;
    if (ran_at > failed_at)
        text_add(text, ", queued by another thread meanwhile");
    else if (ran_at < failed_at)
        text_printf(text, ", %" PRIu64 " call%s %s", failed_at - ran_at, plural(failed_at - ran_at, "s"),
                    had_error(incident) ? "before the error appeared" : "earlier");
}

static void put_work(FILE *out, const char **label, const struct incident *incident,
                     const struct suspect *suspect, bool with_distance)
{
    char buffer[DESCRIPTION_SIZE];
    struct text text = TEXT_OVER(buffer);
    if (source_is_backward(&incident->log, suspect->call->python))
        text_add(&text, "in the backward pass: ");
    describe_call(&text, suspect->call);
    if (suspect->ran_at != suspect->call->seq)
        text_add(&text, ", captured in a CUDA graph");
    if (with_distance)
        add_distance(&text, incident, suspect->ran_at);
    screen_row(out, label, "%s", buffer);
}

static void add_basis(struct text *text, const struct lineup *lineup)
{
    bool is_one = lineup->leading == 1;
    if (lineup->leading == lineup->places)
        return;
    if (lineup->basis == BASIS_ASSERTION)
        text_printf(text, "; the assertion fits %s%zu", is_one ? "only " : "", lineup->leading);
    else if (lineup->basis == BASIS_DUMP)
        text_printf(text, "; the core dump fits %s%zu", is_one ? "only " : "", lineup->leading);
    else if (lineup->basis == BASIS_INDEXING)
        text_printf(text, "; the first %zu index%s by data", lineup->leading, is_one ? "es" : "");
}

static void put_totals(FILE *out, const struct incident *incident, const struct lineup *lineup)
{
    if (lineup->places == 1 && !lineup->is_partial)
        return;
    bool has_lines = source_of_call(&incident->log, lineup->suspects[0].call) != NULL;
    char buffer[256];
    struct text text = TEXT_OVER(buffer);
    text_printf(&text, "%s%zu call%s", lineup->is_partial ? "at least " : "", lineup->calls,
                plural(lineup->calls, "s"));
    if (has_lines)
        text_printf(&text, " from %zu line%s", lineup->places, plural(lineup->places, "s"));
    else if (lineup->places < lineup->calls)
        text_printf(&text, " of %zu kind%s", lineup->places, plural(lineup->places, "s"));
    text_add(&text, " may not have finished");
    add_basis(&text, lineup);
    screen_line(out, "among", "%s", buffer);
}

static void add_place_after(struct text *text, const char *separator, const struct python_frame *source)
{
    text_add(text, separator);
    source_add_place(text, source);
}

/* The lines that got no row, as "train.py:45, 47; model.py:12". The fault may as well be in one of them. */
static void put_other_lines(FILE *out, const struct incident *incident, const struct lineup *lineup,
                            size_t from)
{
    char buffer[OTHER_LINES_SIZE];
    struct text text = TEXT_OVER(buffer);
    const char *file = NULL;
    size_t listed = 0;
    for (size_t i = from; i < lineup->count; i++) {
        const struct python_frame *source = source_of_call(&incident->log, lineup->suspects[i].call);
        if (!source || !lineup->suspects[i].calls)
            continue;
        if (listed++ == OTHER_LINES_SHOWN) {
            text_add(&text, "; and more");
            break;
        }
        if (file && strcmp(file, source->file) == 0)
            text_printf(&text, ", %d", source->line);
        else
            add_place_after(&text, file ? "; " : "", source);
        file = source->file;
    }
    if (listed)
        screen_line(out, "or at", "%s", buffer);
}

static size_t count_shown(const struct lineup *lineup, enum suspects_shown shown)
{
    size_t most = most_shown[shown];
    if (shown == SUSPECTS_MORE && lineup->basis != BASIS_ASSERTION)
        return most;
    if (lineup->is_singled_out)
        return 1;
    bool has_favourites = lineup->basis >= BASIS_ASSERTION && lineup->leading < most;
    return has_favourites ? lineup->leading : most;
}

void screen_suspects(FILE *out, const struct incident *incident, const struct verdict *verdict,
                     enum suspects_shown shown)
{
    const struct lineup *lineup = &verdict->lineup;
    size_t wanted = count_shown(lineup, shown), printed = 0, next = 0;
    while (next < lineup->count && printed < wanted) {
        const struct suspect *suspect = &lineup->suspects[next++];
        if (!suspect->calls)
            continue;
        const struct python_frame *source = source_of_call(&incident->log, suspect->call);
        const char *label = label_of(incident, lineup, printed, source != NULL);
        if (source)
            screen_source(out, &label, &incident->log, source, NULL);
        if (!source || shown != SUSPECTS_RECAP || wanted == 1)
            put_work(out, &label, incident, suspect, !printed || shown == SUSPECTS_MORE);
        printed++;
    }
    if (had_error(incident) && !lineup->is_singled_out && lineup->basis < BASIS_ASSERTION)
        put_other_lines(out, incident, lineup, next);
    bool are_all_shown = printed == lineup->places && !lineup->is_partial;
    if (shown != SUSPECTS_RECAP || !(are_all_shown || lineup->is_singled_out))
        put_totals(out, incident, lineup);
}
