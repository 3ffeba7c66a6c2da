#include <stdlib.h>
#include <string.h>

#include "record/call/spec.h"
#include "record/log/log.h"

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
        known[position] = slot = hash | (uint64_t)call.kind;
    }
    *kind = slot & KIND_MASK;
    return true;
}

bool shape_parse(struct shape *shape, const char *line)
{
    char *api = strdup(line);
    char *soname = api ? strchr(api, ' ') : NULL;
    char *spec = soname ? strchr(soname + 1, ' ') : NULL;
    enum call_kind kind;
    if (!spec || soname == api || !find_kind(spec + 1, &kind)) {
        free(api);
        return false;
    }
    *soname++ = *spec++ = '\0';
    text_unescape(soname);
    *shape = (struct shape){api, soname, spec, function_find(api), library_identify(soname), kind, 0, 0};
    return true;
}

void shape_model(const struct shape *shape, struct call *call)
{
    if (!parse_spec(shape->spec, call))
        call_init(call, CALL_OTHER);
}

enum function_class call_class(const struct logged_call *call)
{
    return call->shape->function ? call->shape->function->class : CLASS_CONTEXT;
}
