#include "cli/import/reading.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/import/logbook.h"
#include "record/call/spec.h"

static bool texts_agree(const char *a, const char *b)
{
    return !a || !b || !*a || !*b || strcmp(a, b) == 0;
}

bool apis_agree(const struct word *a, const struct word *b)
{
    size_t length = strcspn(a->text, "_");
    if (!a->text[0] || !b->text[0])
        return true;
    return length == strcspn(b->text, "_") && strncmp(a->text, b->text, length) == 0;
}

static bool agree(const struct failure *a, const struct failure *b)
{
    bool is_kind_known = (a->kind || a->api.text[0]) && (b->kind || b->api.text[0]);
    return a->library == b->library && a->standing == b->standing && a->signal == b->signal &&
           (!is_kind_known || a->kind == b->kind) && texts_agree(a->spec, b->spec) &&
           texts_agree(a->status.name, b->status.name) && apis_agree(&a->api, &b->api) &&
           texts_agree(a->framework, b->framework) && texts_agree(a->place.text, b->place.text);
}

/* Whether `a`, which agrees with `b`, tells something that matters and that `b` does not. */
static bool adds(const struct failure *a, const struct failure *b)
{
    return (a->spec[0] && !b->spec[0]) || (a->status.name && !b->status.name) ||
           (a->api.text[0] && !b->api.text[0]) || (a->kind && !b->kind);
}

static void merge(struct failure *into, const struct failure *from)
{
    if (!into->spec[0]) {
        memcpy(into->spec, from->spec, sizeof into->spec);
        into->assumed = from->assumed;
    } else if (from->spec[0]) {
        into->assumed &= from->assumed;
    }
    if (!into->status.name)
        into->status = from->status;
    if (!into->api.text[0])
        into->api = from->api;
    if (!into->place.text[0])
        into->place = from->place;
    into->framework = into->framework ?: from->framework;
    into->number = into->number ?: from->number;
    into->kind = into->kind ?: from->kind;
    into->type = into->type ?: from->type;
}

/* A notebook gives a message twice, and every rank gives it again. */
static void keep(struct reading *reading, const struct failure *failure)
{
    for (struct failure *kept = reading->failures; kept < reading->failures + reading->failure_count; kept++)
        if (agree(kept, failure) && !(adds(kept, failure) && adds(failure, kept))) {
            merge(kept, failure);
            return;
        }
    bool is_layer = failure->standing == STANDING_LAYER;
    if (reading->failure_count == FAILURES_MAX || (is_layer && reading->layer_count == LAYERS_MAX)) {
        reading->dropped_some = true;
        return;
    }
    reading->layer_count += is_layer;
    reading->failures[reading->failure_count++] = *failure;
}

/* With what the text said before it. */
static struct failure in_context(struct reading *reading, struct failure failure)
{
    if (!failure.place.text[0])
        failure.place = reading->node;
    reading->node.text[0] = '\0';
    if (reading->uses_fp8 && !failure.type && text_starts_with(failure.api.text, "cublasLtMatmul"))
        failure.type = TYPE_F8_E4M3;
    logbook_complete(&reading->logbook, &failure);
    return failure;
}

void reading_tell(struct reading *reading, const struct failure *told)
{
    const struct failure whole = in_context(reading, *told), *failure = &whole;
    struct failure *open = reading->latest = &reading->open[failure->library];
    /* A status that comes again after the shape belongs to the next failure. */
    if (open->order && agree(open, failure) && (adds(failure, open) || !open->spec[0])) {
        merge(open, failure);
        return;
    }
    if (open->order)
        keep(reading, open);
    *open = *failure;
    open->order = ++reading->told;
}

static int in_order_of_telling(const void *left, const void *right)
{
    const struct failure *a = left, *b = right;
    int layers_last = (a->standing == STANDING_LAYER) - (b->standing == STANDING_LAYER);
    if (layers_last)
        return layers_last;
    return (a->order > b->order) - (a->order < b->order);
}

void reading_close(struct reading *reading)
{
    /* An earlier file may have had the error, and this one the log. */
    for (size_t i = 0; i < reading->failures_of_earlier_files; i++)
        logbook_complete(&reading->logbook, &reading->failures[i]);
    for (struct failure *open = reading->open; open < reading->open + LIBRARY_KIND_COUNT; open++)
        if (open->order)
            keep(reading, open);
    memset(reading->open, 0, sizeof reading->open);
    reading->latest = NULL;
    qsort(reading->failures, reading->failure_count, sizeof *reading->failures, in_order_of_telling);
    reading->failures_of_earlier_files = reading->failure_count;
}

bool failure_set_spec(struct failure *failure, const char *format, ...)
{
    char written[SPEC_SIZE], ignored[8];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(written, sizeof written, format, arguments);
    va_end(arguments);
    struct call call;
    struct text error = TEXT_OVER(ignored), spec = TEXT_OVER(failure->spec);
    if (!spec_parse(written, &call, &error))
        return false;
    spec_format(&spec, &call);
    failure->kind = call.kind;
    if (spec.truncated)
        failure->spec[0] = '\0';
    return !spec.truncated;
}

enum library_kind library_of_function(const char *api)
{
    if (text_starts_with(api, "cublas"))
        return LIBRARY_CUBLAS;
    if (text_starts_with(api, "cudnn"))
        return LIBRARY_CUDNN;
    if (text_starts_with(api, "cusolver"))
        return LIBRARY_CUSOLVER;
    if (text_starts_with(api, "cusparse"))
        return LIBRARY_CUSPARSE;
    if (text_starts_with(api, "cufft"))
        return LIBRARY_CUFFT;
    return LIBRARY_CUDART;
}

void failure_set_api(struct failure *failure, const char *api)
{
    static const struct {
        const char *part;
        enum call_kind kind;
    } kinds[] = {{"gemm", CALL_GEMM},
                 {"gemv", CALL_GEMM},
                 {"matmul", CALL_GEMM},
                 {"convolution", CALL_CONV},
                 {"memcpy", CALL_COPY}};
    text_copy(failure->api.text, sizeof failure->api.text, api);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasestr(api, kinds[i].part))
            failure->kind = kinds[i].kind;
    if (!failure->library)
        failure->library = library_of_function(api);
}

void reading_message(struct reading *reading, enum message_kind kind, const char *first, const char *second)
{
    for (size_t i = 0; i < reading->message_count; i++)
        if (reading->messages[i].kind == kind)
            return;
    struct message *message = &reading->messages[reading->message_count++];
    message->kind = kind;
    text_copy(message->details[0], MESSAGE_DETAIL_SIZE, first);
    text_copy(message->details[1], MESSAGE_DETAIL_SIZE, second);
}

void reading_version(struct reading *reading, enum part part, struct version version, enum basis basis)
{
    const struct version *known = &reading->versions[part];
    bool is_finer = basis != BASIS_SYSTEM && version.major == known->major && known->minor < 0;
    if (version.major <= 0 || (basis <= reading->bases[part] && !is_finer))
        return;
    if (version.minor >= 0 || version.major != known->major || reading->bases[part] == BASIS_SYSTEM)
        reading->versions[part] = version;
    if (basis > reading->bases[part])
        reading->bases[part] = basis;
}
