#include "shim/evidence/workspace.h"

#include "record/call/validate.h"
#include "shim/bind/objects.h"
#include "shim/host/io.h"

static const struct {
    const char *name;
    enum role first, second, result;
} cudnn_queries[] = {
    [CONV_FORWARD] = {"cudnnGetConvolutionForwardWorkspaceSize", ROLE_X_DESCRIPTOR, ROLE_W_DESCRIPTOR,
                      ROLE_Y_DESCRIPTOR},
    [CONV_BACKWARD_DATA] = {"cudnnGetConvolutionBackwardDataWorkspaceSize", ROLE_W_DESCRIPTOR,
                            ROLE_Y_DESCRIPTOR, ROLE_X_DESCRIPTOR},
    [CONV_BACKWARD_FILTER] = {"cudnnGetConvolutionBackwardFilterWorkspaceSize", ROLE_X_DESCRIPTOR,
                              ROLE_Y_DESCRIPTOR, ROLE_W_DESCRIPTOR},
};

/* cublasLtMatmulHeuristicResult_t */
struct lt_result {
    uint64_t algorithm[8];
    uint64_t workspace;
    int32_t rest[6];
};

struct search {
    struct workspace_query *query;
    uintptr_t neighbour;
};

static void find_beside(const struct objects *objects, void *context)
{
    struct search *search = context;
    const struct object *object = objects_find_address(objects, search->neighbour);
    search->query->function = object ? object_define(object, search->query->name, NULL).address : NULL;
}

static void take_arguments(struct workspace_query *query, const struct event *event, const enum role *roles,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        query->arguments[i] = event_word(event, roles[i]);
}

static void prepare_for_cudnn(struct workspace_query *query, const struct event *event,
                              const struct call *call)
{
    typeof(cudnn_queries[0]) *row = &cudnn_queries[call->conv.direction];
    const enum role roles[] = {ROLE_HANDLE,          row->first,  row->second,
                               ROLE_CONV_DESCRIPTOR, row->result, ROLE_ALGO};
    take_arguments(query, event, roles, COUNT_OF(roles));
    query->name = row->name;
}

static void prepare_for_lt(struct workspace_query *query, const struct event *event)
{
    const enum role roles[] = {ROLE_HANDLE,   ROLE_OBJECT,   ROLE_A_LAYOUT,
                               ROLE_B_LAYOUT, ROLE_C_LAYOUT, ROLE_D_LAYOUT};
    /* The call may have failed before the library looked at the algorithm, so the pointer may be wild. */
    if (!memory_read(query->algorithm, event_word(event, ROLE_PARAMETERS), sizeof query->algorithm))
        return;
    take_arguments(query, event, roles, COUNT_OF(roles));
    query->name = "cublasLtMatmulAlgoCheck";
    query->is_lt = true;
}

void workspace_prepare(struct workspace_query *query, const struct event *event, const struct call *call)
{
    struct violation violation;
    /* A handle or descriptor that we did not see made might crash the query. */
    if (!event_has(event, ROLE_WORKSPACE_BYTES) || !event->handle || call->unmodelled[0] ||
        !call_validate(call, &violation))
        return;
    if (call->kind == CALL_CONV)
        prepare_for_cudnn(query, event, call);
    else if (call->kind == CALL_GEMM)
        prepare_for_lt(query, event);
    if (query->name)
        objects_visit(find_beside, &(struct search){query, (uintptr_t)event->site->target});
}

static int64_t ask_cudnn(const struct workspace_query *query)
{
    const uint64_t *a = query->arguments;
    uint64_t bytes = 0;
    int (*get_size)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, int, uint64_t *) = query->function;
    int status = get_size(a[0], a[1], a[2], a[3], a[4], (int)a[5], &bytes);
    return status ? -1 : clamp_to_int64(bytes);
}

static int64_t ask_lt(const struct workspace_query *query)
{
    const uint64_t *a = query->arguments;
    struct lt_result result = {0};
    int (*check)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, const void *,
                 struct lt_result *) = query->function;
    int status = check(a[0], a[1], a[2], a[3], a[4], a[5], query->algorithm, &result);
    return status ? -1 : clamp_to_int64(result.workspace);
}

int64_t workspace_ask(const struct workspace_query *query)
{
    return query->is_lt ? ask_lt(query) : ask_cudnn(query);
}
