#include "cli/render/whereabouts.h"

#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/render/demangle.h"
#include "cli/render/rows.h"
#include "cli/render/short_name.h"

#define STREAMS_SHOWN 4
#define FRAMES_SHOWN 4
#define NAME_SHOWN 48
#define NAME_IN_JSON 4096

static void add_work(struct text *text, const char *state, const struct logged_call *call)
{
    const struct shape *shape = call->shape;
    text_add(text, state);
    short_name_add(text, shape->kind == CALL_LAUNCH ? shape->kernel : shape->api);
    text_printf(text, " (call %" PRIu64 ")", call->seq);
}

static void describe_stream(struct text *text, const struct stream_progress *stream, bool is_partial)
{
    const struct record *record = &stream->any->record;
    if (record->stream <= STREAM_LEGACY)
        text_printf(text, "default of GPU %d:", record->device);
    else if (record->stream == STREAM_PER_THREAD)
        text_printf(text, "thread %" PRIu32 "'s own:", record->thread);
    else
        text_printf(text, "%#" PRIx64 ":", record->stream);
    if (stream->finished) {
        add_work(text, " finished ", stream->finished);
        text_add(text, ",");
    }
    if (stream->running)
        add_work(text, is_partial && !stream->finished ? " at or before " : " running ", stream->running);
    else
        text_add(text, " idle");
    if (stream->waiting)
        text_printf(text, ", %zu more queued", stream->waiting);
}

void screen_streams(FILE *out, const struct progress *progress)
{
    const char *label = "streams";
    for (size_t i = 0; i < progress->count && i < STREAMS_SHOWN; i++) {
        char buffer[512];
        struct text text = TEXT_OVER(buffer);
        describe_stream(&text, &progress->streams[i], progress->is_partial);
        screen_row(out, &label, "%s", buffer);
    }
    if (progress->count > STREAMS_SHOWN)
        screen_row(out, &label, "and %zu more, %zu of them busy (report --json lists them)",
                   progress->count - STREAMS_SHOWN,
                   progress->busy > STREAMS_SHOWN ? progress->busy - STREAMS_SHOWN : 0);
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Start-up code, nvcc's launch stubs and a framework's dispatcher and allocator are in every stack, and tell
 * nothing. */
static bool is_plumbing(const char *module, const char *function)
{
    static const char *const parts[] = {"__device_stub_",       "__cudaLaunchKernel", "wrap_kernel_functor",
                                        "10redispatch",         "_Function_handler",  "_PyEval_EvalFrame",
                                        "CUDACachingAllocator", "empty_generic",      "empty_cuda",
                                        "empty_strided",        "libcudart_static_"};
    if (text_starts_with(module, "libc.so") || text_starts_with(module, "libpthread"))
        return true;
    for (size_t i = 0; function && i < COUNT_OF(parts); i++)
        if (strstr(function, parts[i]))
            return true;
    return function && strcmp(function, "_start") == 0;
}

/* `module` is null where the function's name is enough. */
static void add_frame(struct text *row, const char *function, const char *module, int64_t offset)
{
    if (function)
        short_name_add(row, function);
    if (function && module)
        text_printf(row, " (%.*s+%#" PRIx64 ")", NAME_SHOWN, module, offset);
    else if (module)
        text_printf(row, "%.*s+%#" PRIx64, NAME_SHOWN, module, offset);
}

/* The first frame has its offset, for addr2line. Of those without a name, only the first in each file is
 * worth its room. */
void screen_host_stack(FILE *out, const struct facts *facts)
{
    const char *previous = "";
    char buffer[1024];
    struct text row = TEXT_OVER(buffer);
    int shown = 0;
    for (int i = 0; shown < FRAMES_SHOWN && fact_text_at(facts, FACT_FRAME_MODULE, i); i++) {
        const char *module = file_name(fact_text_at(facts, FACT_FRAME_MODULE, i));
        const char *function = fact_text_at(facts, FACT_FRAME_FUNCTION, i);
        if (is_plumbing(module, function) || (!function && strcmp(module, previous) == 0))
            continue;
        previous = module;
        if (shown)
            text_add(&row, " < ");
        add_frame(&row, function, shown && function ? NULL : module, fact_at(facts, FACT_FRAME_OFFSET, i));
        shown++;
    }
    if (shown)
        screen_line(out, "called from", "%s", buffer);
}

json_t *json_demangled(const char *name)
{
    if (!name)
        return json_null();
    char buffer[NAME_IN_JSON + 4];
    struct text text = TEXT_OVER(buffer);
    demangle(&text, name, NAME_WITH_PARAMETERS, NAME_IN_JSON);
    return json_text(buffer);
}

static json_t *json_call_or_null(const struct log *log, const struct logged_call *call)
{
    return call ? json_call(log, call) : json_null();
}

json_t *json_streams(const struct log *log, const struct progress *progress)
{
    json_t *array = must(json_array());
    for (const struct stream_progress *stream = progress->streams;
         stream < progress->streams + progress->count; stream++)
        json_array_append_new(array, json_pack("{s:I, s:o, s:o, s:I}", "stream",
                                               (json_int_t)stream->any->record.stream, "finished",
                                               json_call_or_null(log, stream->finished), "running",
                                               json_call_or_null(log, stream->running), "waiting",
                                               (json_int_t)stream->waiting));
    return array;
}

json_t *json_host_stack(const struct facts *facts)
{
    json_t *array = must(json_array());
    const char *module;
    for (int i = 0; (module = fact_text_at(facts, FACT_FRAME_MODULE, i)); i++)
        json_array_append_new(array, json_pack("{s:o, s:I, s:o}", "module", json_text(module), "offset",
                                               (json_int_t)fact_at(facts, FACT_FRAME_OFFSET, i), "function",
                                               json_demangled(fact_text_at(facts, FACT_FRAME_FUNCTION, i))));
    return array;
}
