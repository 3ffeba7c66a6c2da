#include "verdict/analysis/suspects.h"

#include <stdlib.h>
#include <string.h>

#define STREAMS_MAX 256
#define GRAPHS_MAX 16
#define RANK_HOST_POINTER 4

struct stream {
    uint64_t handle;
    uint32_t thread; /* for a per-thread stream */
    int16_t device;  /* for a default stream */
    bool synchronised, captured;
};

/* What the calls after the one in hand, going backwards, have shown. */
struct backward_scan {
    struct stream streams[STREAMS_MAX];
    size_t stream_count;
    uint64_t synchronised_devices;
};

struct candidate {
    const struct logged_call *call;
    uint64_t ran_at; /* its own number, or that of its graph's launch */
    int64_t rank;
};

struct lineup {
    const struct incident *incident;
    const struct progress *progress;
    struct candidate *candidates;
    size_t count, capacity;
    uint64_t graphs[GRAPHS_MAX]; /* that were expanded */
    size_t graph_count;
    struct suspicion suspicion;
};

static struct stream *stream_of(struct backward_scan *scan, const struct record *record)
{
    bool is_default = record->stream <= STREAM_PER_THREAD;
    struct stream wanted = {
        .handle = record->stream == STREAM_LEGACY ? 0 : record->stream,
        .thread = record->stream == STREAM_PER_THREAD ? record->thread : 0,
        .device = (int16_t)(is_default ? record->device : 0),
    };
    for (struct stream *stream = scan->streams; stream < scan->streams + scan->stream_count; stream++)
        if (stream->handle == wanted.handle && stream->thread == wanted.thread &&
            stream->device == wanted.device)
            return stream;
    /* With no room, the last place is used over again, which can only add suspects. */
    scan->stream_count += scan->stream_count < STREAMS_MAX;
    return memcpy(&scan->streams[scan->stream_count - 1], &wanted, sizeof wanted);
}

static uint64_t device_bit(const struct record *record)
{
    return record->device >= 0 && record->device < 64 ? UINT64_C(1) << record->device : 0;
}

/* Only a copy to the host is sure to have waited for its stream. */
static bool waits_for_stream(const struct logged_call *call)
{
    if (call_class(call) != CLASS_COPY_BLOCKING)
        return call_class(call) == CLASS_SYNC_STREAM;
    struct call model;
    shape_model(call->shape, &model);
    return model.kind == CALL_COPY && model.copy.kind == COPY_D2H && copy_bytes(&model.copy) > 0;
}

static bool may_be_unfinished(struct backward_scan *scan, const struct logged_call *call)
{
    enum function_class class = call_class(call);
    struct stream *stream = stream_of(scan, &call->record);
    if (class == CLASS_CAPTURE_BEGIN || class == CLASS_CAPTURE_END)
        stream->captured = class == CLASS_CAPTURE_END;
    if (call->record.status)
        return false;
    if (class == CLASS_SYNC_DEVICE)
        scan->synchronised_devices |= device_bit(&call->record);
    stream->synchronised |= waits_for_stream(call);
    if (!call->shape->function || !function_queues_work(call->shape->function))
        return false;
    /* Captured work runs only if its graph is launched, which is then a suspect of its own. */
    return !stream->captured && !stream->synchronised &&
           !(scan->synchronised_devices & device_bit(&call->record));
}

/* A doubtful operand counts for less than a kernel, whose accesses nobody has checked. */
static int rank_of(struct lineup *lineup, const struct logged_call *call, uint64_t ran_at)
{
    struct finding finding;
    operands_check_queued(lineup->incident, call, ran_at, &finding);
    lineup->suspicion.lacks_sides |= finding.lacks_sides;
    if (finding.cause != CAUSE_UNKNOWN)
        return finding.confidence > POSSIBLE         ? 5
               : finding.cause == CAUSE_HOST_POINTER ? RANK_HOST_POINTER
                                                     : 2;
    if (call->shape->kind == CALL_LAUNCH)
        return 3;
    return call->shape->kind != CALL_COPY && call->shape->kind != CALL_OTHER;
}

static bool is_graph_launch(const struct logged_call *call)
{
    return call_does(call, ACTION_LAUNCH_GRAPH);
}

bool is_transfer(const struct logged_call *call)
{
    return call->shape->kind == CALL_COPY || call_does(call, ACTION_MEMSET);
}

static void add(struct lineup *lineup, const struct logged_call *call, uint64_t ran_at)
{
    if (lineup->count == lineup->capacity)
        return;
    int64_t rank = rank_of(lineup, call, ran_at);
    /* With marks, each is its stream's running call. Short of a bad operand, the one that is furthest behind
     * comes first, and a transfer last. Work that may never have begun can hang, but cannot fault. */
    bool may_not_have_begun = call_returned(&lineup->incident->call) &&
                              lineup->incident->call.record.status &&
                              progress_is_dormant(lineup->progress, call);
    if (lineup->progress->count && rank < RANK_HOST_POINTER)
        rank -= (int64_t)ran_at * RANK_HOST_POINTER + (is_transfer(call) ? INT64_MAX / 2 : 0) +
                (may_not_have_begun ? INT64_MAX / 4 : 0);
    lineup->candidates[lineup->count++] = (struct candidate){call, ran_at, rank};
}

static bool instantiates_graph(const struct logged_call *call)
{
    return call_does(call, ACTION_INSTANTIATE_GRAPH);
}

static bool ends_capture(const struct logged_call *call)
{
    return call_class(call) == CLASS_CAPTURE_END;
}

/* The latest call before `later` that made what `later` names, and is of the kind sought. */
static const struct logged_call *maker_of(const struct log *log, const struct logged_call *later,
                                          bool (*is_sought)(const struct logged_call *))
{
    for (const struct logged_call *call = later; call && call-- > log->calls;)
        if (call->record.operands[OPERAND_B] == later->record.operands[OPERAND_A] && !call->record.status &&
            is_sought(call))
            return call;
    return NULL;
}

/* Other streams may join a capture by events, which are not logged, so only its own stream is followed. */
static bool add_captured(struct lineup *lineup, const struct logged_call *launch)
{
    const struct log *log = &lineup->incident->log;
    const struct logged_call *end = maker_of(log, maker_of(log, launch, instantiates_graph), ends_capture);
    for (const struct logged_call *call = end; call && call-- > log->calls;) {
        if (call->record.stream != end->record.stream || call->record.status || !call->shape->function)
            continue;
        if (call_class(call) == CLASS_CAPTURE_BEGIN)
            return true;
        if (function_queues_work(call->shape->function))
            add(lineup, call, launch->seq);
    }
    return false;
}

/* For a capture that has left the ring. */
static bool add_kept(struct lineup *lineup, const struct logged_call *launch)
{
    const struct incident *incident = lineup->incident;
    uint64_t found = 0, size = 0;
    for (size_t i = incident->graph_call_count; i-- > 0;) {
        const struct graph_call *kept = &incident->graph_calls[i];
        if (kept->executable != launch->record.operands[OPERAND_A])
            continue;
        found++;
        size = kept->graph_size;
        if (kept->call.shape->function && function_queues_work(kept->call.shape->function))
            add(lineup, &kept->call, launch->seq);
    }
    return found && found == size;
}

/* Its latest launch stands for the earlier ones. */
static void expand_graph(struct lineup *lineup, const struct logged_call *launch)
{
    for (size_t i = 0; i < lineup->graph_count; i++)
        if (lineup->graphs[i] == launch->record.operands[OPERAND_A])
            return;
    bool has_room = lineup->graph_count < GRAPHS_MAX;
    if (has_room)
        lineup->graphs[lineup->graph_count++] = launch->record.operands[OPERAND_A];
    lineup->suspicion.has_unseen_graph |=
        !has_room || !(add_captured(lineup, launch) || add_kept(lineup, launch));
}

static int by_rank(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->rank != b->rank ? (a->rank < b->rank) - (a->rank > b->rank)
                              : (a->call->seq < b->call->seq) - (a->call->seq > b->call->seq);
}

static bool is_listed(const struct verdict *verdict, const struct shape *shape)
{
    for (size_t i = 0; i < verdict->suspect_count; i++) {
        const struct shape *listed = verdict->suspects[i]->shape;
        if (strcmp(listed->api, shape->api) == 0 && strcmp(listed->spec, shape->spec) == 0)
            return true;
    }
    return false;
}

static void gather(struct lineup *lineup)
{
    const struct log *log = &lineup->incident->log;
    struct backward_scan scan = {0};
    /* Other threads may have queued work while the failing call waited, so later records count too. */
    for (size_t i = log->call_count; i-- > 0;) {
        const struct logged_call *call = &log->calls[i];
        if (!may_be_unfinished(&scan, call) || progress_clears(lineup->progress, call))
            continue;
        add(lineup, call, call->seq);
        if (is_graph_launch(call))
            expand_graph(lineup, call);
    }
}

struct suspicion suspects_find(const struct triage *triage)
{
    struct verdict *verdict = triage->verdict;
    progress_find(triage->log, &verdict->progress);
    struct lineup lineup = {.incident = triage->incident,
                            .progress = &verdict->progress,
                            .capacity = 2 * triage->log->call_count + triage->incident->graph_call_count + 1};
    lineup.candidates = malloc(lineup.capacity * sizeof *lineup.candidates);
    if (!lineup.candidates)
        return lineup.suspicion;
    gather(&lineup);
    qsort(lineup.candidates, lineup.count, sizeof *lineup.candidates, by_rank);
    verdict->suspect_count = 0;
    for (size_t i = 0; i < lineup.count; i++) {
        const struct logged_call *call = lineup.candidates[i].call;
        lineup.suspicion.has_kernel |= call->shape->kind == CALL_LAUNCH;
        if (verdict->suspect_count < SUSPECTS_MAX && !is_listed(verdict, call->shape))
            verdict->suspects[verdict->suspect_count++] = call;
    }
    if (lineup.count)
        operands_check_queued(triage->incident, lineup.candidates[0].call, lineup.candidates[0].ran_at,
                              &lineup.suspicion.finding);
    free(lineup.candidates);
    return lineup.suspicion;
}
