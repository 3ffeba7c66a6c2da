#include "cli/render/screen.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/bundle/archive.h"
#include "cli/cli.h"
#include "cli/render/describe.h"
#include "cli/render/safe.h"
#include "cli/render/vendor_messages.h"
#include "cli/render/whereabouts.h"
#include "probes/replay/plan.h"
#include "verdict/analysis/versions.h"

#define SUSPECTS_SHOWN 4
#define ERRORS_SHOWN 3

__attribute__((format(printf, 3, 0))) static void put_row(FILE *out, const char *label, const char *format,
                                                          va_list arguments)
{
    char text[ERROR_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    print_line(out, "  %-8s %s", label, text);
}

void screen_row(FILE *out, const char **label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_row(out, *label, format, arguments);
    va_end(arguments);
    *label = "";
}

void screen_line(FILE *out, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_row(out, label, format, arguments);
    va_end(arguments);
}

void screen_caveats(FILE *out, const struct caveats *caveats)
{
    const char *label = "caveats";
    for (size_t i = 0; i < caveats->count; i++)
        screen_row(out, &label, "%s", caveat_note(caveats, i).text);
}

void screen_notes(FILE *out, const char *label, const struct notes *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        screen_row(out, &label, "%s", notes->items[i].text);
}

static void put_call(FILE *out, const struct incident *incident, const struct verdict *verdict)
{
    const struct logged_call *call = &incident->call;
    const struct process_identity *identity = &incident->log.header.identity;
    const char *label = "call";
    char buffer[DESCRIPTION_SIZE];
    struct text text = TEXT_OVER(buffer);
    if (fact_text(&incident->facts, FACT_SOUGHT))
        text_printf(&text, "%s did not load", call->shape->soname);
    else if (fact_text(&incident->facts, FACT_SYMBOL_USER))
        text_add(&text, "undefined symbol");
    else
        describe_status(&text, call);
    text_printf(&text, "   pid %d", identity->pid);
    if (identity->rank >= 0)
        text_printf(&text, ", rank %d on %s", identity->rank, identity->host);
    if (call->record.device >= 0 && fact_text(&incident->facts, FACT_GPU_NAME))
        text_printf(&text, ", GPU %d", call->record.device);
    screen_row(out, &label, "%s -> %s", call->shape->api, buffer);

    text = TEXT_OVER(buffer);
    describe_shape(&text, call);
    const struct gemm *gemm = &incident->model.gemm;
    /* Frameworks are row-major, so they hand cuBLAS the operands swapped. */
    if (incident->model.kind == CALL_GEMM && gemm->m != gemm->n && !gemm->vector && !gemm->c.row_major)
        text_printf(&text, "; your framework may print this as m=%" PRId64 " n=%" PRId64 " k=%" PRId64,
                    gemm->n, gemm->m, gemm->k);
    if (text.length)
        screen_row(out, &label, "%s", buffer);
    if (incident->state.count > 1 && call_returned(call))
        screen_row(out, &label, "%" PRIu64 " later failure%s repeated it or followed from it",
                   incident->state.count - 1, plural(incident->state.count - 1, "s"));
    const char *fate = fate_describe(verdict->fate, incident);
    if (fate)
        screen_row(out, &label, "%s", fate);
}

static void put_computed(FILE *out, const char **label, const struct incident *incident, const char *result)
{
    const struct facts *facts = &incident->facts;
    int64_t percent = fact_value(facts, FACT_REFERENCE_SHARE) / 10000;
    char buffer[32];
    struct text share = TEXT_OVER(buffer);
    if (percent < 1)
        text_add(&share, "under 1% sampled, ");
    else if (percent < 100)
        text_printf(&share, "%" PRId64 "%% sampled, ", percent);
    screen_row(out, label, "the CPU reference computed it from %s operands (%s%s)",
               fact_is(facts, FACT_REFERENCE_DATA, "job") ? "the job's" : "generated", buffer, result);
}

static void put_reference(FILE *out, const char **label, const struct incident *incident)
{
    const struct facts *facts = &incident->facts;
    const char *detail = fact_text(facts, FACT_REFERENCE_DETAIL);
    enum call_kind kind = incident->model.kind;
    if (kind == CALL_OTHER || kind == CALL_LAUNCH || !call_returned(&incident->call) ||
        call_is_one_descriptor(&incident->model))
        return;
    if (fact_is(facts, FACT_REFERENCE_OUTCOME, "ok") && kind == CALL_COPY)
        screen_row(out, label, "the CPU reference found %s",
                   detail ? detail : "the copy sound: both ranges are there, and they do not overlap");
    else if (fact_is(facts, FACT_REFERENCE_OUTCOME, "ok"))
        put_computed(out, label, incident, "all finite");
    else if (fact_is(facts, FACT_REFERENCE_OUTCOME, "non-finite"))
        put_computed(out, label, incident, detail ? detail : "not all finite");
    else if (fact_is(facts, FACT_REFERENCE_OUTCOME, "invalid"))
        screen_row(out, label, "the CPU reference rejects these arguments too, so the GPU is not to blame");
    else if (fact_is(facts, FACT_REFERENCE_OUTCOME, "unreadable"))
        screen_row(out, label, "the CPU reference could not read the operands: %s",
                   detail ? detail : "no reason was stored");
    else if (detail)
        screen_row(out, label, "the CPU reference was not run: %s", detail);
    else
        screen_row(out, label, "the CPU reference was not run");
}

static void put_other_call(FILE *out, const char **label, const struct logged_call *call)
{
    char buffer[DESCRIPTION_SIZE];
    struct text text = TEXT_OVER(buffer);
    if (call->record.status) {
        text_add(&text, " -> ");
        describe_status(&text, call);
    }
    char shape_buffer[DESCRIPTION_SIZE];
    struct text shape = TEXT_OVER(shape_buffer);
    describe_shape(&shape, call);
    if (shape.length)
        text_printf(&text, ", %s", shape_buffer);
    if (call->count > 1)
        text_printf(&text, ", %" PRIu64 " times", call->count);
    screen_row(out, label, "%s%s (call %" PRIu64 "%s)", call->shape->api, buffer, call->seq,
               call->inner ? ", inside a library" : "");
}

static void put_suspects(FILE *out, const struct verdict *verdict)
{
    const char *label = "suspects";
    for (size_t i = 0; i < verdict->suspect_count && i < SUSPECTS_SHOWN; i++)
        put_other_call(out, &label, verdict->suspects[i]);
    if (verdict->suspect_count > SUSPECTS_SHOWN)
        screen_row(out, &label,
                   "and %s%zu more queued since the last good synchronisation (report --json lists them)",
                   verdict->suspect_count == SUSPECTS_MAX ? "at least " : "",
                   verdict->suspect_count - SUSPECTS_SHOWN);
}

/* The first error and the latest ones. */
static void put_preceding(FILE *out, const struct verdict *verdict)
{
    const char *label = "before";
    size_t count = verdict->preceding_count;
    if (!count && verdict->had_failed_probes)
        screen_row(out, &label, "only routine probes had failed (log --failed lists them)");
    else if (!count)
        screen_row(out, &label, "no CUDA errors were seen");
    for (size_t i = 0; i < count; i++)
        if (i == 0 || i + ERRORS_SHOWN > count)
            put_other_call(out, &label, verdict->preceding[i]);
    if (count > ERRORS_SHOWN)
        screen_row(out, &label, "and more in between (log --failed lists them)");
}

static void put_versions(FILE *out, const struct incident *incident)
{
    const char *label = "versions";
    char buffer[DESCRIPTION_SIZE];
    struct text text = TEXT_OVER(buffer);
    versions_describe(&text, incident);
    if (text.length)
        screen_row(out, &label, "%s", buffer);
}

/* Such work is found anew by each report, and `replay` does not look for it. */
static bool is_unfinished_work(const struct incident *incident)
{
    bool is_stored = fact_text(&incident->facts, FACT_CALL) != NULL;
    return !is_stored && (incident->process.live || call_returned(&incident->call));
}

static void put_next_step(FILE *out, const struct incident *incident, const struct verdict *verdict)
{
    struct plan plan = plan_of_incident(incident);
    if (incident->state.flags & INCIDENT_IN_LOG_ONLY) {
        screen_line(out, "saved", "only the call itself, since too many failures came before it: %s",
                    incident->path);
        return;
    }
    if (plan_obstacle(&plan) || is_unfinished_work(incident)) {
        screen_line(out, "saved", "%s", incident->path);
        return;
    }
    if (fact_value(&incident->facts, FACT_DATA_SAVED) == 1)
        screen_line(out, "data", "the operands are saved as .npy files in the folder below");
    else if (fact_text(&incident->facts, FACT_DATA_DETAIL))
        screen_line(out, "data", "the operands were not saved: %s",
                    fact_text(&incident->facts, FACT_DATA_DETAIL));
    char *shown = bundle_shown(incident->path), *path = shell_word(shown);
    const char *not_an_option = shown[0] == '-' ? "./" : "";
    const char *options = verdict_may_depend_on_size(verdict) ? " --shrink" : "";
    screen_line(out, "replay", "cutriage replay %s%s%s", not_an_option, path, options);
    free(path);
    free(shown);
}

static void put_whole(FILE *out, const struct incident *incident, const struct verdict *verdict)
{
    print_line(out, "cutriage: %s [%s: %s, %s]", verdict_headline(verdict), cause_class(verdict->cause),
               cause_name(verdict->cause), confidence_name(verdict->confidence));
    put_call(out, incident, verdict);
    screen_host_stack(out, &incident->facts);
    screen_notes(out, "because", &verdict->evidence);
    screen_vendor_messages(out, incident);
    put_reference(out, &(const char *){"cpu"}, incident);
    if (verdict->role != BLAME_CULPRIT)
        screen_streams(out, &verdict->progress);
    put_suspects(out, verdict);
    screen_notes(out, "not", &verdict->ruled_out);
    put_preceding(out, verdict);
    put_versions(out, incident);
    screen_notes(out, "try", &verdict->advice);
    put_next_step(out, incident, verdict);
}

static void put_brief(FILE *out, const struct incident *incident, const struct verdict *verdict)
{
    print_line(out, "cutriage: another call failed for the same reason [%s: %s, %s]",
               cause_class(verdict->cause), cause_name(verdict->cause), confidence_name(verdict->confidence));
    put_call(out, incident, verdict);
    if (incident->creation || verdict->role == BLAME_CULPRIT)
        screen_line(out, "because", "%s", verdict->evidence.items[0].text);
    if (fact_is(&incident->facts, FACT_REFERENCE_OUTCOME, "ok"))
        put_reference(out, &(const char *){"cpu"}, incident);
}

static char *render(void (*put)(FILE *, const struct incident *, const struct verdict *),
                    const struct incident *incident, const struct verdict *verdict)
{
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    put(out, incident, verdict);
    fclose(out);
    return text;
}

char *screen_whole(const struct incident *incident, const struct verdict *verdict)
{
    return render(put_whole, incident, verdict);
}

char *screen_brief(const struct incident *incident, const struct verdict *verdict)
{
    return render(put_brief, incident, verdict);
}
