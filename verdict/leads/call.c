/* Questions about a call that a text describes. */
#include <string.h>

#include "record/call/spec.h"
#include "verdict/leads/inside.h"

bool text_call_model(const struct text_call *call, struct call *model)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    return call->spec[0] && spec_parse(call->spec, model, &error);
}

int64_t text_call_type(const struct text_call *call)
{
    struct call model;
    if (!text_call_model(call, &model) || call->assumes_type)
        return call->type;
    return model.kind == CALL_GEMM ? model.gemm.a.type : model.conv.x.type;
}

/* A text has the name that the source uses, which may lack the _v2 of the hooked one. */
const struct function *text_call_function(const struct text_call *call)
{
    char buffer[128];
    struct text versioned = TEXT_OVER(buffer);
    text_printf(&versioned, "%s_v2", call->api);
    const struct function *function = function_find(call->api);
    return function ? function : function_find(buffer);
}

bool text_call_makes_handle(const struct text_call *call)
{
    const struct function *function = text_call_function(call);
    return function && function->class == CLASS_CREATE;
}

/* Only a computation of another kind is known not to be about one of this kind: a query may be about any. */
bool text_call_may_be(const struct text_call *call, enum call_kind kind)
{
    if (call->kind != CALL_OTHER)
        return call->kind == kind;
    const struct function *function = text_call_function(call);
    if (!function || function->action == ACTION_BACKEND)
        return true;
    return !function_computes(function) && function->class != CLASS_CREATE;
}

bool text_call_is_a_librarys(const struct text_call *call)
{
    bool is_cudas = call->library == LIBRARY_CUDART || call->library == LIBRARY_DRIVER;
    return call->library != LIBRARY_NONE && !is_cudas && !call->was_stopped && !call->signal;
}

static bool has_meaning(const struct text_call *call, enum meaning meaning)
{
    return call->status.name && call->status.meaning == meaning;
}

bool text_call_failed_to_start(const struct text_call *call)
{
    return text_call_is_a_librarys(call) &&
           (text_call_makes_handle(call) || has_meaning(call, MEANING_NOT_INITIALIZED) ||
            has_meaning(call, MEANING_NO_MEMORY));
}

bool text_call_was_refused(const struct text_call *call)
{
    return has_meaning(call, MEANING_BAD_VALUE) || has_meaning(call, MEANING_NOT_SUPPORTED);
}

static struct candidates candidates_of_kind(const struct text_call *call, enum meaning kind)
{
    return status_candidates((struct status){kind, CODE_NONE, CODE_NONE, ""}, call->library);
}

static void append_new(struct candidates *list, const struct candidates *more)
{
    for (size_t i = 0; i < more->count && list->count < COUNT_OF(list->items); i++)
        if (!candidates_include(list, more->items[i].cause))
            list->items[list->count++] = more->items[i];
}

struct candidates text_call_candidates(const struct text_call *call)
{
    struct candidates by_status = {0};
    if (call->status.name)
        by_status = status_candidates(call->status, call->library);
    else if (text_call_is_a_librarys(call))
        by_status = candidates_of_kind(call, MEANING_FAILED);
    if (!text_call_makes_handle(call) || !text_call_is_a_librarys(call))
        return by_status;

    /* Whatever its status, a library that makes no handle has not started. */
    struct candidates list = by_status, at_start = candidates_of_kind(call, MEANING_NOT_INITIALIZED);
    list.count = list.own_count;
    append_new(&list, &at_start);
    append_new(&list, &by_status);
    return list;
}
