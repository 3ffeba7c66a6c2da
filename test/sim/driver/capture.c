/* Stream capture, the calls that ruin it, and graphs. A graph is its work in the order of capture. */
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>

enum capture_mode { MODE_GLOBAL, MODE_THREAD_LOCAL, MODE_RELAXED };
enum capture_status { NOT_CAPTURING, CAPTURING, RUINED };

struct graph {
    struct work *first, *last;
};

struct capture {
    struct capture *next;
    struct stream *origin;
    struct graph *graph;
    enum capture_mode mode;
    uint64_t id, thread;
    bool ruined;
};

static const char graph_kind[] = "graph", executable_kind[] = "executable graph";
static struct capture *captures;
static _Thread_local enum capture_mode thread_mode;

static int ruin(struct capture *capture, int status)
{
    capture->ruined = true;
    return status;
}

int refuse_unsafe_call(void)
{
    int status = 0;
    for (struct capture *capture = captures; capture && thread_mode != MODE_RELAXED;
         capture = capture->next) {
        bool forbids = capture->thread == this_thread()
                           ? capture->mode != MODE_RELAXED
                           : capture->mode == MODE_GLOBAL && thread_mode == MODE_GLOBAL;
        if (forbids)
            status = ruin(capture, CU_CAPTURE_UNSUPPORTED);
    }
    return status;
}

int refuse_if_capturing(struct stream *stream)
{
    return stream->capture ? ruin(stream->capture, CU_CAPTURE_UNSUPPORTED) : 0;
}

int refuse_if_context_captures(const struct context *context)
{
    int status = 0;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (capture->origin->context == context)
            status = ruin(capture, CU_CAPTURE_UNSUPPORTED);
    return status;
}

static struct capture *capture_blocking(const struct stream *legacy)
{
    if (!captures || legacy->kind != STREAM_LEGACY)
        return NULL;
    for (const struct stream *other = streams; other; other = other->next)
        if (other->capture && other->context == legacy->context && !(other->flags & STREAM_NON_BLOCKING))
            return other->capture;
    return NULL;
}

int refuse_legacy_use(const struct stream *stream)
{
    struct capture *capture = capture_blocking(stream);
    return capture ? ruin(capture, CU_CAPTURE_IMPLICIT) : 0;
}

static struct capture *find_capture(uint64_t id)
{
    struct capture *capture = captures;
    while (capture && capture->id != id)
        capture = capture->next;
    return capture;
}

int refuse_captured_event(uint64_t capture_id)
{
    struct capture *capture = find_capture(capture_id);
    return capture ? ruin(capture, CU_CAPTURED_EVENT) : CU_INVALID_VALUE;
}

uint64_t capture_id(const struct capture *capture)
{
    return capture->id;
}

int capture_join(struct stream *stream, uint64_t capture_id)
{
    struct capture *capture = find_capture(capture_id);
    if (!capture)
        return CU_INVALID_VALUE;
    if (stream->capture && stream->capture != capture)
        return ruin(capture, CU_CAPTURE_MERGE);
    stream->capture = capture;
    return 0;
}

static void graph_append(struct graph *graph, struct work *work)
{
    work->next = NULL;
    *(graph->first ? &graph->last->next : &graph->first) = work;
    graph->last = work;
}

int capture_add(struct capture *capture, struct work *work)
{
    graph_append(capture->graph, work);
    return capture->ruined ? CU_CAPTURE_INVALIDATED : 0;
}

static int need_graph(const struct graph *graph, const char *kind)
{
    return need_driver() ?: sim_object_is(graph, kind) ? 0 : CU_INVALID_VALUE;
}

static void empty(struct graph *graph)
{
    for (struct work *work; (work = graph->first); free(work))
        graph->first = work->next;
}

static int destroy_graph(struct graph *graph, const char *kind)
{
    empty(graph);
    sim_object_delete(graph, kind);
    return 0;
}

static int begin(struct stream *stream, enum capture_mode mode)
{
    static uint64_t last_id;
    int status = mode > MODE_RELAXED ? CU_INVALID_VALUE : find_stream(stream, &stream) ?: stream->context->fault;
    if (status)
        return status;
    if (stream->kind == STREAM_LEGACY)
        return CU_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CU_ILLEGAL_STATE;
    struct capture *capture = sim_allocate(sizeof *capture);
    struct graph *graph = sim_object_new(graph_kind, sizeof *graph);
    *capture = (struct capture){captures, stream, graph, mode, ++last_id, this_thread(), false};
    captures = stream->capture = capture;
    return 0;
}

static void forget(struct capture *capture)
{
    for (struct stream *stream = streams; stream; stream = stream->next)
        if (stream->capture == capture)
            stream->capture = NULL;
    struct capture **link = &captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    free(capture);
}

static int end(struct stream *stream, struct graph **answer)
{
    struct capture *capture = stream->capture;
    if (!capture)
        return CU_ILLEGAL_STATE;
    if (capture->origin != stream)
        return ruin(capture, CU_CAPTURE_UNMATCHED);
    if (capture->mode != MODE_RELAXED && capture->thread != this_thread())
        return ruin(capture, CU_CAPTURE_WRONG_THREAD);
    int status = capture->ruined ? CU_CAPTURE_INVALIDATED : 0;
    if (answer)
        *answer = status ? NULL : capture->graph;
    if (status || !answer)
        destroy_graph(capture->graph, graph_kind);
    forget(capture);
    return status;
}

static int get_info(struct stream *stream, int *answer, uint64_t *id)
{
    int status = find_stream(stream, &stream) ?: capture_blocking(stream) ? CU_CAPTURE_IMPLICIT : 0;
    if (status || !stream->capture)
        return status ?: STORE(answer, NOT_CAPTURING);
    if (id)
        *id = stream->capture->id;
    return STORE(answer, stream->capture->ruined ? RUINED : CAPTURING);
}

static int exchange_mode(enum capture_mode *mode)
{
    if (!mode || *mode > MODE_RELAXED)
        return CU_INVALID_VALUE;
    enum capture_mode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return 0;
}

static struct work *duplicate(const struct work *work)
{
    return memcpy(sim_allocate(sizeof *work + work->size), work, sizeof *work + work->size);
}

static int instantiate(struct graph **executable, const struct graph *graph)
{
    int status =
        need_graph(graph, graph_kind) ?: STORE(executable, sim_object_new(executable_kind, sizeof *graph));
    if (status)
        return status;
    for (const struct work *work = graph->first; work; work = work->next)
        graph_append(*executable, duplicate(work));
    return 0;
}

/* The start of CUgraphExecUpdateResultInfo. */
enum update_result { UPDATE_SUCCESS, UPDATE_TOPOLOGY_CHANGED = 2 };

static bool have_same_nodes(const struct work *a, const struct work *b)
{
    for (; a && b; a = a->next, b = b->next)
        if (a->run != b->run)
            return false;
    return !a && !b;
}

static int update(struct graph *executable, const struct graph *graph, enum update_result *result)
{
    int status = need_graph(executable, executable_kind) ?: need_graph(graph, graph_kind);
    if (status)
        return status;
    if (!have_same_nodes(executable->first, graph->first))
        return STORE(result, UPDATE_TOPOLOGY_CHANGED) ?: CU_GRAPH_UPDATE_FAILURE;
    empty(executable);
    for (const struct work *work = graph->first; work; work = work->next)
        graph_append(executable, duplicate(work));
    return STORE(result, UPDATE_SUCCESS);
}

/* Only the count: a node is no object here. */
static int count_nodes(const struct graph *graph, const void *nodes, size_t *count)
{
    int status = need_graph(graph, graph_kind) ?: nodes ? CU_NOT_SUPPORTED : STORE(count, 0);
    for (const struct work *work = status ? NULL : graph->first; work; work = work->next)
        ++*count;
    return status;
}

static int launch(const struct graph *executable, struct stream *stream)
{
    int status = need_graph(executable, executable_kind) ?: use_stream(stream, &stream);
    if (status)
        return status;
    for (const struct work *work = executable->first; work && !status; work = work->next)
        status = submit(stream, duplicate(work));
    return status;
}

STREAM_ENTRY(cuStreamBeginCapture, _ptsz, (void *stream), begin(stream, MODE_GLOBAL));
STREAM_ENTRY(cuStreamBeginCapture_v2, _ptsz, (void *stream, int mode), begin(stream, mode));
STREAM_ENTRY(cuStreamEndCapture, _ptsz, (struct stream * stream, struct graph **graph),
             find_stream(stream, &stream) ?: end(stream, graph));
STREAM_ENTRY(cuStreamIsCapturing, _ptsz, (void *stream, int *status), get_info(stream, status, NULL));
STREAM_ENTRY(cuStreamGetCaptureInfo, _ptsz, (void *stream, int *status, uint64_t *id),
             get_info(stream, status, id));
STREAM_ENTRY(cuStreamGetCaptureInfo_v2, _ptsz, (void *stream, int *status, uint64_t *id),
             get_info(stream, status, id));
STREAM_ENTRY(cuStreamGetCaptureInfo_v3, _ptsz, (void *stream, int *status, uint64_t *id),
             get_info(stream, status, id));
ENTRY(cuThreadExchangeStreamCaptureMode, (enum capture_mode * mode), need_driver() ?: exchange_mode(mode));
ENTRY(cuGraphInstantiate_v2, (void *executable, void *graph), instantiate(executable, graph));
ENTRY(cuGraphInstantiateWithFlags, (void *executable, void *graph), instantiate(executable, graph));
ENTRY(cuGraphExecUpdate_v2, (void *executable, void *graph, void *result), update(executable, graph, result));
STREAM_ENTRY(cuGraphLaunch, _ptsz, (void *executable, void *stream), launch(executable, stream));
ENTRY(cuGraphGetNodes, (void *graph, void *nodes, size_t *count), count_nodes(graph, nodes, count));
ENTRY(cuGraphDestroy, (void *graph), need_graph(graph, graph_kind) ?: destroy_graph(graph, graph_kind));
ENTRY(cuGraphExecDestroy, (void *graph),
      need_graph(graph, executable_kind) ?: destroy_graph(graph, executable_kind));
