#include "cli/import/output.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/import/leads.h"
#include "cli/render/colour.h"
#include "cli/render/json.h"
#include "cli/render/safe.h"
#include "cli/render/screen.h"
#include "probes/replay/plan.h"
#include "verdict/analysis/versions.h"
#include "verdict/text/causes.h"

#define FAILURES_SHOWN 8
#define LAYERS_SHOWN 4
#define LOGGED_SHOWN 3
#define LEADS_EXPLAINED 5
#define SET(object, key, value) json_object_set_new(object, key, must(value))

static const struct {
    const char *key, *title;
} parts[PART_COUNT] = {
    [PART_TOOLKIT] = {"cuda", "CUDA"},
    [PART_CUBLAS] = {"cublas", "cuBLAS"},
    [PART_CUDNN] = {"cudnn", "cuDNN"},
    [PART_DRIVER] = {"driver", "driver"},
    [PART_DRIVER_CUDA] = {"driver_cuda", "a driver for up to CUDA"},
};

static const struct {
    const char *name, *remark;
} standings[] = {
    [STANDING_FAILED] = {"failed", NULL},
    [STANDING_RETRIED] = {"retried", "this was only a warning: the framework went on to try another way"},
    [STANDING_NOT_CALLED] = {"not-called",
                             "the framework's own check stopped it, so the library was never called"},
    [STANDING_LAYER] = {"layer", NULL},
    [STANDING_LOGGED] = {"logged", NULL},
};

static struct version_text part_text(const struct reading *reading, enum part part)
{
    struct version version = reading->versions[part];
    return part == PART_DRIVER ? versions_driver_text(version) : versions_text(version);
}

static void name_call(struct text *text, const struct failure *failure)
{
    static const char *const kinds[] = {[CALL_OTHER] = "call",
                                        [CALL_GEMM] = "product",
                                        [CALL_CONV] = "convolution",
                                        [CALL_COPY] = "copy",
                                        [CALL_LAUNCH] = "launch"};
    const char *library = failure->library == LIBRARY_CUDART ? "CUDA" : library_title(failure->library);
    if (failure->api.text[0])
        text_add(text, failure->api.text);
    else
        text_printf(text, "a %s %s", library, kinds[failure->kind]);
}

/* TensorFlow stores matrices by rows, and so gives cuBLAS the operands of a product the other way round. */
static bool has_swapped_sizes(const struct failure *failure)
{
    bool is_tensorflows = failure->framework && strcmp(failure->framework, "TensorFlow") == 0;
    return is_tensorflows && failure->kind == CALL_GEMM && !strstr(failure->spec, "vector");
}

static void put_failure(FILE *out, const struct reading *reading, const struct failure *failure)
{
    char buffer[512];
    struct text text = TEXT_OVER(buffer);
    const char *label = "call";
    int64_t number = failure_status_number(reading, failure);
    name_call(&text, failure);
    if (failure->status.name)
        text_printf(&text, " -> %s", failure->status.name);
    if (number)
        text_printf(&text, " (%" PRId64 ")", number);
    if (failure->signal)
        text_printf(&text, " -> signal %d", failure->signal);
    if (failure->type && !failure->spec[0])
        text_printf(&text, ", %s", type_shown(failure->type));
    if (failure->place.text[0])
        text_printf(&text, ", in %s", failure->place.text);
    screen_row(out, &label, "%s", buffer);
    if (standings[failure->standing].remark)
        screen_row(out, &label, "%s", standings[failure->standing].remark);
    if (failure->spec[0])
        screen_verbatim(out, &(const char *){"spec"}, "%s%s", failure->spec,
                        has_swapped_sizes(failure) ? "   (in cuBLAS's terms: TensorFlow's m is its n)" : "");
}

static void put_failures(FILE *out, const struct reading *reading)
{
    size_t count = reading->failure_count - reading->layer_count;
    for (size_t i = 0; i < count && i < FAILURES_SHOWN; i++)
        put_failure(out, reading, &reading->failures[i]);
    if (count > FAILURES_SHOWN || reading->dropped_some)
        screen_row(out, &(const char *){""}, "and more (--json lists the first %d)", FAILURES_MAX);
    const char *label = "layers";
    for (size_t i = 0; i < reading->layer_count && i < LAYERS_SHOWN; i++)
        screen_verbatim(out, &label, "%s", reading->failures[count + i].spec);
    if (reading->layer_count > LAYERS_SHOWN)
        screen_row(out, &label, "and %zu more (--json lists them)", reading->layer_count - LAYERS_SHOWN);
}

static void put_logged_calls(FILE *out, const struct logbook *logbook)
{
    const char *label = "logged";
    for (size_t i = 0; i < logbook->count && i < LOGGED_SHOWN; i++)
        screen_verbatim(out, &label, "%s", logbook->calls[i].spec);
    if (logbook->count > LOGGED_SHOWN)
        screen_row(out, &label, "and %zu earlier ones (--json lists them)", logbook->count - LOGGED_SHOWN);
}

static void put_versions(FILE *out, const struct reading *reading)
{
    char buffer[512];
    struct text text = TEXT_OVER(buffer);
    if (reading->capability)
        text_printf(&text, "%s (sm_%" PRId64 ")", reading->gpu[0] ? reading->gpu : "a GPU",
                    reading->capability);
    for (enum part part = 0; part < PART_COUNT; part++)
        if (reading->bases[part])
            text_printf(&text, "%s%s %s", text.length ? ", " : "", parts[part].title,
                        part_text(reading, part).string);
    if (text.length)
        screen_row(out, &(const char *){"versions"}, "%s", buffer);
}

static void put_headline(FILE *out, const struct reading *reading, const struct leads *leads)
{
    const struct lead *first = leads->items;
    if (leads->count && first->confidence == LIKELY)
        screen_headline(out, "%s [%s: %s, likely, from the text alone]", cause_text(first->cause)->headline,
                        cause_class(first->cause), cause_name(first->cause));
    else if (leads->has_only_warnings)
        screen_headline(out, "the text shows only warnings, after which the framework went on");
    else if (leads->count)
        screen_headline(out, "the text shows a failure, but not its cause; these are the leads");
    else if (reading->failure_count > reading->layer_count)
        screen_headline(out, "the text shows a failure, but not its cause");
    else
        screen_headline(out, "no cuBLAS, cuDNN or CUDA error was recognised in the text");
}

static void put_leads(FILE *out, const struct leads *leads)
{
    char buffer[NOTE_SIZE * 2];
    struct text rest = TEXT_OVER(buffer);
    const char *label = "leads";
    for (size_t i = 0; i < leads->count; i++) {
        const struct lead *lead = &leads->items[i];
        if (i < LEADS_EXPLAINED || lead->confidence == LIKELY)
            screen_row(out, &label, "%s (%s): %s", cause_name(lead->cause), confidence_name(lead->confidence),
                       lead->because);
        else
            text_printf(&rest, "%s%s", rest.length ? ", " : "", cause_name(lead->cause));
    }
    if (rest.length)
        screen_row(out, &label, "not ruled out either: %s", buffer);
}

static bool can_be_replayed(const char *spec)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct call call;
    if (!spec_parse(spec, &call, &error))
        return false;
    struct plan plan = plan_of(&call);
    return !plan_obstacle(&plan);
}

static void put_all(FILE *out, const struct reading *reading)
{
    struct leads leads;
    leads_find(reading, &leads);
    put_headline(out, reading, &leads);
    put_failures(out, reading);
    put_logged_calls(out, &reading->logbook);
    put_leads(out, &leads);
    put_versions(out, reading);
    if (!reading->failure_count && !leads.count)
        return;
    struct notes gaps = {0};
    leads_add_gaps(reading, &gaps);
    screen_notes(out, "missing", &gaps);
    const char *label = "next";
    if (leads.count)
        screen_row(out, &label, "cutriage explain %s", cause_name(leads.items[0].cause));
    for (size_t i = 0; i < reading->failure_count - reading->layer_count; i++)
        if (can_be_replayed(reading->failures[i].spec)) {
            screen_row(out, &label, "cutriage replay '%s'", reading->failures[i].spec);
            break;
        }
}

void import_print_text(const struct reading *reading)
{
    char *lines;
    size_t size;
    FILE *out = must(open_memstream(&lines, &size));
    put_all(out, reading);
    fclose(out);
    colour_print(stdout, lines, COLOUR_BOLD);
    free(lines);
}

static json_t *json_unless_empty(const char *text)
{
    return json_text(text && *text ? text : NULL);
}

/* A CALL, with null for whatever a text cannot tell. */
static json_t *json_failure(const struct reading *reading, const struct failure *failure)
{
    static const char *const untold[] = {"seq", "time", "thread", "device", "stream"};
    struct shape shape = {.api = "", .spec = failure->spec, .kind = failure->kind};
    json_t *json = json_call(NULL, &(struct logged_call){.shape = &shape});
    int64_t number = failure_status_number(reading, failure);
    for (size_t i = 0; i < COUNT_OF(untold); i++)
        SET(json, untold[i], json_null());
    SET(json, "api", json_unless_empty(failure->api.text));
    SET(json, "library", json_text(library_of(failure->library)->stem));
    SET(json, "returned", json_boolean(failure->standing <= STANDING_RETRIED && !failure->signal));
    SET(json, "status", number ? json_integer(number) : json_null());
    SET(json, "status_name", json_text(failure->status.name));
    SET(json, "spec", json_unless_empty(failure->spec));
    SET(json, "standing", json_text(standings[failure->standing].name));
    if (failure->signal)
        SET(json, "signal", json_integer(failure->signal));
    SET(json, "place", json_unless_empty(failure->place.text));
    if (!failure->spec[0])
        SET(json, "type", json_text(failure->type ? type_name(failure->type) : NULL));
    return json;
}

static json_t *json_versions(const struct reading *reading)
{
    json_t *json = must(json_object());
    SET(json, "gpu", json_unless_empty(reading->gpu));
    SET(json, "capability", reading->capability ? json_integer(reading->capability) : json_null());
    for (enum part part = 0; part < PART_COUNT; part++)
        SET(json, parts[part].key, json_text(reading->bases[part] ? part_text(reading, part).string : NULL));
    return json;
}

void import_print_json(const struct reading *reading)
{
    json_t *calls = json_array(), *shapeless = json_array(), *leads = json_array(), *untold = json_array();
    for (const struct failure *failure = reading->failures;
         failure < reading->failures + reading->failure_count; failure++)
        json_array_append_new(failure->spec[0] ? calls : shapeless, json_failure(reading, failure));
    for (size_t i = 0; i < reading->logbook.count; i++)
        json_array_append_new(calls, json_failure(reading, &reading->logbook.calls[i]));
    struct leads found;
    leads_find(reading, &found);
    for (const struct lead *lead = found.items; lead < found.items + found.count; lead++)
        json_array_append_new(leads,
                              json_pack("{s:s, s:o, s:s, s:s}", "cause", cause_name(lead->cause), "because",
                                        json_text(lead->because), "class", cause_class(lead->cause),
                                        "confidence", confidence_name(lead->confidence)));
    struct notes gaps = {0};
    leads_add_gaps(reading, &gaps);
    for (const struct note *gap = gaps.items; gap < gaps.items + gaps.count; gap++)
        json_array_append_new(untold, json_pack("{s:s, s:s}", "id", gap->id, "text", gap->text));
    json_print(stdout,
               must(json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:b}", "format", JSON_FORMAT, "calls", calls,
                              "leads", leads, "shapeless", shapeless, "stack", json_versions(reading),
                              "untold", untold, "truncated", reading->dropped_some)),
               false);
}
