#include "cli/render/screen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/bundle/archive.h"
#include "cli/cli.h"
#include "cli/render/circumstances.h"
#include "cli/render/core_dump.h"
#include "cli/render/describe.h"
#include "cli/render/holders.h"
#include "cli/render/reference_row.h"
#include "cli/render/safe.h"
#include "cli/render/source_row.h"
#include "cli/render/suspect_rows.h"
#include "cli/render/vendor_messages.h"
#include "cli/render/whereabouts.h"
#include "probes/replay/plan.h"
#include "verdict/analysis/operation.h"
#include "verdict/analysis/source.h"

#define ERRORS_SHOWN 3
#define HOLDERS_SHOWN 3
#define SHORT_ADVICE 3
#define PROBE_EVIDENCE 2

struct screen {
    FILE *out;
    enum screen_form form;
    const struct incident *incident;
    const struct verdict *verdict;
};

static void put_headline(const struct screen *screen, const char *headline)
{
    const struct verdict *verdict = screen->verdict;
    screen_headline(screen->out, "%s [%s: %s, %s]", headline, cause_class(verdict->cause),
                    cause_name(verdict->cause), confidence_name(verdict->confidence));
}

static void put_status(const struct screen *screen, const char **label)
{
    const struct incident *incident = screen->incident;
    char buffer[DESCRIPTION_SIZE];
    struct text text = TEXT_OVER(buffer);
    if (fact_text(&incident->facts, FACT_SOUGHT))
        text_printf(&text, "%s did not load", incident->call.shape->soname);
    else if (fact_text(&incident->facts, FACT_SYMBOL_USER))
        text_add(&text, "undefined symbol");
    else
        describe_status(&text, &incident->call);
    /* What a call was part of does not matter if it only noticed an earlier fault. */
    struct operation operation = operation_of(&incident->facts);
    if (operation.name[0] && screen->verdict->role != BLAME_VICTIM)
        text_printf(&text, ", in the operation %s", operation.name);
    screen_row(screen->out, label, "%s -> %s", incident->call.shape->api, buffer);
}

static void put_shape(const struct screen *screen, const char **label)
{
    const struct incident *incident = screen->incident;
    char buffer[DESCRIPTION_SIZE];
    struct text text = TEXT_OVER(buffer);
    describe_shape(&text, &incident->call);
    const struct gemm *gemm = &incident->model.gemm;
    /* Frameworks are row-major, so they hand cuBLAS the operands swapped. */
    if (incident->model.kind == CALL_GEMM && gemm->m != gemm->n && !gemm->vector && !gemm->c.row_major)
        text_add(&text, "; a framework may swap m and n");
    if (text.length)
        screen_row(screen->out, label, "%s", buffer);
}

/* False if the job's line is not known. */
static bool put_line(const struct screen *screen)
{
    const struct incident *incident = screen->incident;
    const struct python_frame *source = source_of_call(&incident->log, &incident->call);
    if (!source)
        return false;
    bool only_noticed = screen->verdict->role == BLAME_VICTIM && has_suspects_to_show(screen->verdict);
    const char *label = only_noticed ? "noticed at" : "at";
    bool has_traceback = only_noticed && call_returned(&incident->call);
    screen_source(screen->out, &label, &incident->log, source,
                  has_traceback ? "(the traceback shows this line)" : NULL);
    return true;
}

static void put_call(const struct screen *screen)
{
    const struct incident *incident = screen->incident;
    const char *label = "call";
    put_status(screen, &label);
    put_shape(screen, &label);
    /* Once the GPU has faulted, every call fails. */
    bool repeats_matter = screen->form == SCREEN_FULL || !(incident->state.flags & INCIDENT_DEAD_CONTEXT);
    bool counts_retries = pool_request(incident) >= 0;
    if (repeats_matter && !counts_retries && incident->state.count > 1 && call_returned(&incident->call))
        screen_row(screen->out, &label, "%" PRIu64 " later failure%s repeated it or followed from it",
                   incident->state.count - 1, plural(incident->state.count - 1, "s"));
    const char *fate = fate_describe(screen->verdict->fate, incident);
    if (fate)
        screen_row(screen->out, &label, "%s", fate);
}

/* Whether the headline, the call's status or the row of what is ruled out says the same. */
static bool is_said_elsewhere(const struct screen *screen, const struct note *note)
{
    if (strcmp(note->id, "context-dead") == 0)
        return call_status(&screen->incident->call).meaning == MEANING_STICKY;
    return strcmp(note->id, "not-a-shortage") == 0 && screen->verdict->ruled_out.count;
}

static void put_evidence(const struct screen *screen, const char *label, size_t most)
{
    const struct notes *evidence = &screen->verdict->evidence;
    size_t shown = 0;
    for (size_t i = 0; i < evidence->count && shown < most; i++) {
        if (screen->form != SCREEN_FULL && is_said_elsewhere(screen, &evidence->items[i]))
            continue;
        screen_row(screen->out, &label, "%s", evidence->items[i].text);
        shown++;
    }
}

static void put_other_call(FILE *out, const char **label, const struct logged_call *call)
{
    char buffer[DESCRIPTION_SIZE];
    struct text text = TEXT_OVER(buffer);
    describe_call(&text, call);
    if (call->count > 1)
        text_printf(&text, ", %" PRIu64 " times", call->count);
    screen_row(out, label, "%s (call %" PRIu64 "%s)", buffer, call->seq,
               call->inner ? ", inside a library" : "");
}

static void put_ruled_out(const struct screen *screen)
{
    const struct notes *notes = &screen->verdict->ruled_out;
    char buffer[NOTE_SIZE];
    struct text list = TEXT_OVER(buffer);
    for (size_t i = 0; i < notes->count; i++)
        text_printf(&list, "%s%s", i ? ", " : "", notes->items[i].text);
    if (list.length)
        screen_line(screen->out, "ruled out", "%s", buffer);
}

/* The first error and the latest ones. */
static void put_preceding(const struct screen *screen)
{
    const struct verdict *verdict = screen->verdict;
    const char *label = "before it";
    size_t count = verdict->preceding_count;
    if (!count && screen->form != SCREEN_FULL)
        return;
    if (!count && verdict->had_failed_probes)
        screen_row(screen->out, &label, "only routine probes had failed (log --failed lists them)");
    else if (!count)
        screen_row(screen->out, &label, "no CUDA errors were seen");
    for (size_t i = 0; i < count; i++)
        if (i == 0 || i + ERRORS_SHOWN > count)
            put_other_call(screen->out, &label, verdict->preceding[i]);
    if (count > ERRORS_SHOWN)
        screen_row(screen->out, &label, "and more in between (log --failed lists them)");
}

static void put_advice(const struct screen *screen, size_t most)
{
    const struct notes *advice = &screen->verdict->advice;
    const char *label = "try";
    for (size_t i = 0; i < advice->count && i < most; i++)
        screen_row(screen->out, &label, "%s", advice->items[i].text);
    if (advice->count > most)
        screen_row(screen->out, &label, "`cutriage report` has %zu more", advice->count - most);
}

/* Such work is found anew by each report, and `replay` does not look for it. */
static bool is_unfinished_work(const struct incident *incident)
{
    bool is_stored = fact_text(&incident->facts, FACT_CALL) != NULL;
    return !is_stored && (incident->process.live || call_returned(&incident->call));
}

static void put_replay(const struct screen *screen)
{
    const struct facts *facts = &screen->incident->facts;
    if (fact_value(facts, FACT_DATA_SAVED) == 1)
        screen_line(screen->out, "data", "the operands are saved as .npy files in the folder below");
    else if (fact_text(facts, FACT_DATA_DETAIL))
        screen_line(screen->out, "data", "the operands were not saved: %s",
                    fact_text(facts, FACT_DATA_DETAIL));
    char *shown = bundle_shown(screen->incident->path), *path = shell_word(shown);
    const char *not_an_option = shown[0] == '-' ? "./" : "";
    const char *options = verdict_may_depend_on_size(screen->verdict) ? " --shrink" : "";
    screen_line(screen->out, "replay", "cutriage replay %s%s%s", not_an_option, path, options);
    free(path);
    free(shown);
}

static void put_folder(const struct screen *screen)
{
    const struct incident *incident = screen->incident;
    struct plan plan = plan_of_incident(incident);
    const char *label = "saved in";
    bool has_folder = !(incident->state.flags & INCIDENT_IN_LOG_ONLY);
    if (has_folder && !plan_obstacle(&plan) && !is_unfinished_work(incident)) {
        put_replay(screen);
        return;
    }
    screen_verbatim(screen->out, &label, "%s", incident->path);
    if (!has_folder)
        screen_row(screen->out, &label, "only the call itself, since too many failures came before it");
}

/* The call's cause is known, but not that it matters, so no confidence is given. */
static void put_probe(const struct screen *screen)
{
    const struct verdict *verdict = screen->verdict;
    screen_line(screen->out, "seen", "%s [%s: %s]", verdict_headline(verdict), cause_class(verdict->cause),
                cause_name(verdict->cause));
}

static void put_opening(const struct screen *screen)
{
    if (screen->verdict->probe == PROBE_NONE) {
        put_headline(screen, verdict_headline(screen->verdict));
        return;
    }
    screen_headline(screen->out, "%s", probe_headline(screen->verdict->probe));
    put_probe(screen);
}

static void put_whole(const struct screen *screen)
{
    const struct incident *incident = screen->incident;
    const struct verdict *verdict = screen->verdict;
    bool is_full = screen->form == SCREEN_FULL;
    put_opening(screen);
    screen_holders(screen->out, &verdict->memory, is_full ? 2 * HOLDERS_SHOWN : HOLDERS_SHOWN);
    screen_core_dump(screen->out, &incident->facts);
    if (has_suspects_to_show(verdict))
        screen_suspects(screen->out, incident, verdict, is_full ? SUSPECTS_MORE : SUSPECTS_LEADING);
    put_evidence(screen, "because", NOTES_MAX);
    bool has_line = put_line(screen);
    put_call(screen);
    if (!has_line)
        screen_host_stack(screen->out, &incident->facts);
    screen_vendor_messages(screen->out, incident);
    if (is_full || reference_has_answer(incident))
        screen_reference(screen->out, incident);
    if (is_full && verdict->role != BLAME_CULPRIT)
        screen_streams(screen->out, &verdict->progress);
    put_ruled_out(screen);
    put_preceding(screen);
    screen_when(screen->out, incident);
    screen_versions(screen->out, incident, is_full || strcmp(cause_class(verdict->cause), "driver") == 0);
    bool hides_just_one = verdict->advice.count == SHORT_ADVICE + 1;
    put_advice(screen, is_full || hides_just_one ? NOTES_MAX : SHORT_ADVICE);
    put_folder(screen);
}

static void put_repeat(const struct screen *screen)
{
    put_headline(screen, "another call failed for the same reason");
    if (screen->incident->creation || screen->verdict->role == BLAME_CULPRIT)
        put_evidence(screen, "because", 1);
    put_line(screen);
    put_call(screen);
    if (fact_is(&screen->incident->facts, FACT_REFERENCE_OUTCOME, "ok"))
        screen_reference(screen->out, screen->incident);
    screen_when(screen->out, screen->incident);
}

/* Advice that ends in a command is left to `run`, which knows the job's own. */
static void put_first_advice(const struct screen *screen, const char *label)
{
    const struct notes *advice = &screen->verdict->advice;
    if (advice->count && !strstr(advice->items[0].text, BEFORE_JOB_PREFIX))
        screen_line(screen->out, label, "%s", advice->items[0].text);
}

static void put_probe_briefly(const struct screen *screen)
{
    if (screen->form == SCREEN_RECAP)
        screen_line(screen->out, "note", "%s", probe_headline(screen->verdict->probe));
    else
        screen_headline(screen->out, "%s", probe_headline(screen->verdict->probe));
    put_probe(screen);
    put_evidence(screen, "", PROBE_EVIDENCE);
    put_line(screen);
    put_status(screen, &(const char *){"call"});
    put_first_advice(screen, "if it does");
}

/* A framework's message seldom has a computation's sizes, and often not even its status. */
static void put_call_briefly(const struct screen *screen)
{
    enum call_kind kind = screen->incident->model.kind;
    bool is_computation = kind == CALL_GEMM || kind == CALL_CONV;
    bool has_line = put_line(screen);
    const char *label = "call";
    if (!has_line || is_computation)
        put_status(screen, &label);
    if (is_computation)
        put_shape(screen, &label);
}

static void put_recap(const struct screen *screen)
{
    const struct verdict *verdict = screen->verdict;
    screen_line(screen->out, "cause", "%s [%s, %s]", verdict_headline(verdict), cause_name(verdict->cause),
                confidence_name(verdict->confidence));
    bool has_suspects = has_suspects_to_show(verdict);
    if (!has_suspects || verdict->lineup.is_singled_out)
        put_evidence(screen, "", 1);
    screen_holders(screen->out, &verdict->memory, 1);
    screen_core_dump(screen->out, &screen->incident->facts);
    if (has_suspects)
        screen_suspects(screen->out, screen->incident, verdict, SUSPECTS_RECAP);
    else
        put_call_briefly(screen);
    put_first_advice(screen, "try");
}

char *screen_text(enum screen_form form, const struct incident *incident, const struct verdict *verdict)
{
    char *text;
    size_t size;
    struct screen screen = {must(open_memstream(&text, &size)), form, incident, verdict};
    if (verdict->probe != PROBE_NONE && form != SCREEN_FULL)
        put_probe_briefly(&screen);
    else if (form == SCREEN_REPEAT)
        put_repeat(&screen);
    else if (form == SCREEN_RECAP)
        put_recap(&screen);
    else
        put_whole(&screen);
    fclose(screen.out);
    return text;
}
