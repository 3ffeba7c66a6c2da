/* Shapes, as the reader has them. */
#include <stdlib.h>
#include <string.h>

#include "record/call/spec.h"
#include "record/log/packed_shape.h"
#include "record/log/rings.h"

static bool parse_spec(const char *spec, struct call *call)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    return spec_parse(spec, call, &error);
}

/* The ranks of a job have the same shapes, and a report may open thousands of their logs. A slot holds a
 * hash with the kind in its low bits. */
static bool find_kind(const char *spec, enum call_kind *kind)
{
    enum { KIND_MASK = 7 };
    static _Atomic uint64_t known[1 << 14];
    uint64_t hash = hash_string(0, spec) & ~(uint64_t)KIND_MASK, position = (hash >> 32) % COUNT_OF(known);
    uint64_t slot = known[position];
    if (!slot || (slot & ~(uint64_t)KIND_MASK) != hash) {
        struct call call;
        if (!parse_spec(spec, &call))
            return false;
        slot = hash | (uint64_t)call.kind;
        known[position] = slot;
    }
    *kind = slot & KIND_MASK;
    return true;
}

/* A launch's SPEC is read here, since its kernel's name may be too long for the call model. */
static const char *escaped_kernel(const char *spec)
{
    return text_starts_with(spec, LAUNCH_SPEC_START) ? spec + strlen(LAUNCH_SPEC_START) : NULL;
}

/* One block holds the line, cut into its three parts, and after it the kernel's name. */
static char *copy_line(const char *line, const char *kernel, const char **name)
{
    size_t line_size = strlen(line) + 1, name_length = kernel ? strcspn(kernel, " ") : 0;
    char *copy = calloc(line_size + name_length + 1, 1);
    if (!copy)
        return NULL;
    memcpy(copy, line, line_size);
    if (kernel)
        text_unescape(memcpy(copy + line_size, kernel, name_length));
    *name = copy + line_size;
    return copy;
}

bool shape_parse(struct shape *shape, const char *line)
{
    const char *api_end = strchr(line, ' ');
    const char *soname_end = api_end ? strchr(api_end + 1, ' ') : NULL;
    if (!soname_end || api_end == line)
        return false;
    const char *kernel = escaped_kernel(soname_end + 1), *name;
    enum call_kind kind = CALL_LAUNCH;
    if (!kernel && !find_kind(soname_end + 1, &kind))
        return false;
    char *api = copy_line(line, kernel, &name);
    if (!api)
        return false;
    char *soname = api + (api_end - line) + 1, *spec = api + (soname_end - line) + 1;
    soname[-1] = spec[-1] = '\0';
    text_unescape(soname);
    *shape = (struct shape){.api = api,
                            .soname = soname,
                            .spec = spec,
                            .kernel = name,
                            .function = function_find(api),
                            .library = library_identify(soname),
                            .kind = kind};
    return true;
}

void shape_model(const struct shape *shape, struct call *call)
{
    if (shape->kind == CALL_LAUNCH && shape->kernel) {
        call_init(call, CALL_LAUNCH);
        text_copy(call->kernel, sizeof call->kernel, shape->kernel);
    } else if (!parse_spec(shape->spec, call)) {
        call_init(call, CALL_OTHER);
    }
}

bool call_is_pool_refusal(const struct logged_call *call)
{
    return !call->shape->function && strcmp(call->shape->api, POOL_FUNCTION) == 0;
}

struct status call_status(const struct logged_call *call)
{
    if (call_is_pool_refusal(call))
        return (struct status){MEANING_NO_MEMORY, CODE_NONE, CODE_NONE, "OutOfMemoryError"};
    return status_decode(call->shape->library, call->record.status);
}

enum function_class call_class(const struct logged_call *call)
{
    if (call_is_pool_refusal(call))
        return CLASS_ALLOCATE;
    return call->shape->function ? call->shape->function->class : CLASS_CONTEXT;
}

const struct shape *log_shape(const struct log *log, uint32_t number)
{
    return number < log->shape_count && log->shapes[number].api ? &log->shapes[number] : NULL;
}

const struct shape *log_whole_launch(const struct log *log, uint32_t number, const char *cut_line)
{
    const struct shape *shape = log_shape(log, number);
    const char *cut_spec = strstr(cut_line, LAUNCH_SPEC_START);
    return shape && cut_spec && text_starts_with(shape->spec, cut_spec) ? shape : NULL;
}

bool log_spilled_line(const struct log *log, const struct record *record, struct entries entries,
                      struct text *line)
{
    const struct shape *function = log_shape(log, record->shape & ~SHAPE_SPILLED);
    struct call model;
    if (!function || !shape_unpack(entries, &model))
        return false;
    shape_line_begin(line, function->api, function->soname);
    spec_format(line, &model);
    return true;
}

const struct shape *log_add_loose_shape(struct log *log, const char *line)
{
    struct shape *shape = owned_add(&log->loose_shapes, malloc(sizeof *shape));
    if (!shape || !shape_parse(shape, line) || !owned_add(&log->loose_shapes, shape->api))
        return NULL;
    return shape;
}
