#include "verdict/analysis/suspects.h"

#include <stdlib.h>
#include <string.h>

#define STREAMS_MAX 256
#define GRAPHS_MAX 16

/* How much speaks against a call, from least to most. A doubtful operand counts for less than a kernel, whose
 * accesses nobody has checked. */
enum grade {
    GRADE_TRANSFER,
    GRADE_COMPUTATION,
    GRADE_DOUBTFUL_OPERAND,
    GRADE_KERNEL,
    GRADE_MAYBE_HOST_POINTER,
    GRADE_BAD_OPERAND,
};

struct candidate {
    const struct logged_call *call;
    uint64_t ran_at; /* its own number, or that of its graph's launch */
    enum grade grade;
    bool is_placed_by_marks; /* the marks say that its stream had got this far */
    bool may_not_have_begun;
    bool is_before_gap; /* a wait for it may be among the calls that were lost */
};

struct search {
    const struct incident *incident;
    const struct progress *progress;
    struct candidate *candidates;
    size_t count, capacity;
    uint64_t expanded_graphs[GRAPHS_MAX];
    size_t expanded_count;
    uint64_t whole_from; /* the log has every call from this one on */
    struct suspicion suspicion;
};

struct stream {
    const struct record *any; /* one of its calls */
    bool synchronised, captured;
    bool has_candidate;
};

/* The log is read from its end. This is what the calls after the current one have shown. */
struct later_calls {
    struct stream streams[STREAMS_MAX];
    size_t stream_count;
    uint64_t synchronised_devices;
};

static struct stream *stream_of(struct later_calls *later, const struct record *record)
{
    for (size_t i = 0; i < later->stream_count; i++)
        if (same_stream(later->streams[i].any, record))
            return &later->streams[i];
    /* With no room, the last place is used over again, which can only add suspects. */
    if (later->stream_count < STREAMS_MAX)
        later->stream_count++;
    struct stream *stream = &later->streams[later->stream_count - 1];
    *stream = (struct stream){.any = record};
    return stream;
}

static uint64_t device_bit(const struct record *record)
{
    if (record->device < 0 || record->device >= 64)
        return 0;
    return UINT64_C(1) << record->device;
}

/* Of the blocking copies, only one to the host is sure to have waited for its stream. */
static bool waits_for_stream(const struct logged_call *call)
{
    if (call_class(call) != CLASS_COPY_BLOCKING)
        return call_class(call) == CLASS_SYNC_STREAM;
    struct call model;
    shape_model(call->shape, &model);
    return model.kind == CALL_COPY && model.copy.kind == COPY_D2H && copy_bytes(&model.copy) > 0;
}

static void note_waits_and_captures(struct later_calls *later, const struct logged_call *call)
{
    enum function_class class = call_class(call);
    struct stream *stream = stream_of(later, &call->record);
    if (class == CLASS_CAPTURE_END)
        stream->captured = true;
    if (class == CLASS_CAPTURE_BEGIN)
        stream->captured = false;
    if (call->record.status)
        return;
    if (class == CLASS_SYNC_DEVICE || call_ended_all_work(call))
        later->synchronised_devices |= device_bit(&call->record);
    if (waits_for_stream(call))
        stream->synchronised = true;
}

static bool was_awaited(const struct later_calls *later, const struct stream *stream,
                        const struct record *work)
{
    return stream->synchronised || later->synchronised_devices & device_bit(work);
}

static bool may_be_unfinished(struct later_calls *later, const struct logged_call *call)
{
    if (call->record.status || !queues_work(call))
        return false;
    const struct stream *stream = stream_of(later, &call->record);
    /* Captured work runs only if its graph is launched, which is then a suspect of its own. */
    return !was_awaited(later, stream, &call->record) && !stream->captured;
}

static enum grade grade_of(const struct logged_call *call, const struct finding *finding)
{
    if (finding->cause != CAUSE_UNKNOWN) {
        if (finding->confidence > POSSIBLE)
            return GRADE_BAD_OPERAND;
        return finding->cause == CAUSE_HOST_POINTER ? GRADE_MAYBE_HOST_POINTER : GRADE_DOUBTFUL_OPERAND;
    }
    if (call->shape->kind == CALL_LAUNCH)
        return GRADE_KERNEL;
    if (call->shape->kind == CALL_COPY || call->shape->kind == CALL_OTHER)
        return GRADE_TRANSFER;
    return GRADE_COMPUTATION;
}

bool is_transfer(const struct logged_call *call)
{
    return call->shape->kind == CALL_COPY || call_does(call, ACTION_MEMSET);
}

static void add_candidate(struct search *search, const struct logged_call *call, uint64_t ran_at)
{
    if (search->count == search->capacity)
        return;
    struct finding finding;
    operands_check_queued(search->incident, call, ran_at, &finding);
    if (finding.lacks_sides)
        search->suspicion.lacks_sides = true;

    enum grade grade = grade_of(call, &finding);
    bool is_before_gap = ran_at < search->whole_from;
    if (is_before_gap && grade == GRADE_BAD_OPERAND)
        search->suspicion.has_old_bad_operand = true;
    const struct logged_call *failed = &search->incident->call;
    /* Work that never began can hang, but cannot fault. */
    bool is_fault = call_returned(failed) && failed->record.status;
    search->candidates[search->count++] = (struct candidate){
        .call = call,
        .ran_at = ran_at,
        .grade = grade,
        .is_placed_by_marks = search->progress->count > 0 && grade < GRADE_MAYBE_HOST_POINTER,
        .may_not_have_begun = is_fault && progress_is_dormant(search->progress, call),
        .is_before_gap = is_before_gap,
    };
}

static bool instantiates_graph(const struct logged_call *call)
{
    return call_does(call, ACTION_INSTANTIATE_GRAPH);
}

static bool ends_capture(const struct logged_call *call)
{
    return call_class(call) == CLASS_CAPTURE_END;
}

/* The latest call of the kind sought, before `user`, that made the graph which `user` names. */
static const struct logged_call *find_maker(const struct log *log, const struct logged_call *user,
                                            bool (*is_sought)(const struct logged_call *))
{
    if (!user)
        return NULL;
    for (size_t i = (size_t)(user - log->calls); i-- > 0;) {
        const struct logged_call *call = &log->calls[i];
        bool made_it = call->record.operands[OPERAND_B] == user->record.operands[OPERAND_A];
        if (made_it && !call->record.status && is_sought(call))
            return call;
    }
    return NULL;
}

/* Returns whether the ring holds the whole capture. Other streams may join a capture by events, which are not
 * logged, so only its own stream is followed. */
static bool add_capture_from_ring(struct search *search, const struct logged_call *launch)
{
    const struct log *log = &search->incident->log;
    const struct logged_call *instantiation = find_maker(log, launch, instantiates_graph);
    const struct logged_call *end = find_maker(log, instantiation, ends_capture);
    if (!end)
        return false;
    for (size_t i = (size_t)(end - log->calls); i-- > 0;) {
        const struct logged_call *call = &log->calls[i];
        if (call->record.stream != end->record.stream || call->record.status)
            continue;
        if (call_class(call) == CLASS_CAPTURE_BEGIN)
            return true;
        if (queues_work(call))
            add_candidate(search, call, launch->seq);
    }
    return false;
}

/* For a capture that has left the ring. Returns whether the shim had kept all of it. */
static bool add_kept_capture(struct search *search, const struct logged_call *launch)
{
    const struct incident *incident = search->incident;
    uint64_t found = 0, size = 0;
    for (size_t i = incident->graph_call_count; i-- > 0;) {
        const struct graph_call *kept = &incident->graph_calls[i];
        if (kept->executable != launch->record.operands[OPERAND_A])
            continue;
        found++;
        size = kept->graph_size;
        if (queues_work(&kept->call))
            add_candidate(search, &kept->call, launch->seq);
    }
    return found > 0 && found == size;
}

static bool was_updated_since(const struct log *log, const struct logged_call *launch)
{
    for (const struct logged_call *call = launch + 1; call < log->calls + log->call_count; call++)
        if (instantiates_graph(call) && !call->record.status &&
            call->record.operands[OPERAND_B] == launch->record.operands[OPERAND_A])
            return true;
    return false;
}

/* Adds what the graph had captured. Its latest launch stands for the earlier ones. */
static void expand_graph(struct search *search, const struct logged_call *launch)
{
    uint64_t graph = launch->record.operands[OPERAND_A];
    for (size_t i = 0; i < search->expanded_count; i++)
        if (search->expanded_graphs[i] == graph)
            return;
    if (search->expanded_count == GRAPHS_MAX) {
        search->suspicion.has_unknown_graph = true;
        return;
    }
    search->expanded_graphs[search->expanded_count++] = graph;
    if (add_capture_from_ring(search, launch))
        return;
    /* The shim keeps only the latest capture of each executable. */
    if (was_updated_since(&search->incident->log, launch) || !add_kept_capture(search, launch))
        search->suspicion.has_unknown_graph = true;
}

/* Launches from before an update ran other calls, so the later ones do not stand for them. */
static void note_graph_update(struct search *search, const struct logged_call *call)
{
    if (!instantiates_graph(call) || call->record.status)
        return;
    for (size_t i = 0; i < search->expanded_count; i++)
        if (search->expanded_graphs[i] == call->record.operands[OPERAND_B])
            search->expanded_graphs[i] = 0;
}

/* Each thread's ring wraps by itself, so a quiet thread's calls may be from long before the others' oldest.
 * The calls that were lost leave a gap in the numbers. */
static uint64_t first_after_last_gap(const struct log *log)
{
    if (!log->call_count)
        return 1;
    size_t first = log->call_count - 1;
    while (first > 0 && log->calls[first - 1].seq + 1 == log->calls[first].seq)
        first--;
    return log->calls[first].seq;
}

/* Whether some stream with unfinished work has had no wait, back to the call in hand. */
static bool has_stream_without_wait(const struct later_calls *later)
{
    for (size_t i = 0; i < later->stream_count; i++) {
        const struct stream *stream = &later->streams[i];
        if (stream->has_candidate && !was_awaited(later, stream, stream->any))
            return true;
    }
    return false;
}

static void gather_candidates(struct search *search)
{
    const struct log *log = &search->incident->log;
    struct later_calls later = {0};
    search->whole_from = first_after_last_gap(log);
    /* Other threads may have queued work while the failing call waited, so later records count too. */
    for (size_t i = log->call_count; i-- > 0;) {
        const struct logged_call *call = &log->calls[i];
        note_waits_and_captures(&later, call);
        note_graph_update(search, call);
        if (may_be_unfinished(&later, call) && !progress_clears(search->progress, call)) {
            stream_of(&later, &call->record)->has_candidate = true;
            add_candidate(search, call, call->seq);
            if (call_does(call, ACTION_LAUNCH_GRAPH))
                expand_graph(search, call);
        }
        if (call->seq == search->whole_from && call->seq > 1)
            search->suspicion.lacks_older_work = has_stream_without_wait(&later);
    }
    /* Marks know how far each stream had got, wait or no wait. */
    if (search->progress->count && !search->progress->is_partial)
        search->suspicion.lacks_older_work = false;
}

/* Each is the running call of its stream. The stream that is furthest behind is likeliest to have stopped. */
static int compare_by_marks(const struct candidate *a, const struct candidate *b)
{
    if (is_transfer(a->call) != is_transfer(b->call))
        return ASCENDING(is_transfer(a->call), is_transfer(b->call));
    if (a->may_not_have_begun != b->may_not_have_begun)
        return ASCENDING(a->may_not_have_begun, b->may_not_have_begun);
    return ASCENDING(a->ran_at, b->ran_at);
}

static int most_suspect_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->is_before_gap != b->is_before_gap)
        return ASCENDING(a->is_before_gap, b->is_before_gap);
    if (a->is_placed_by_marks && b->is_placed_by_marks && compare_by_marks(a, b) != 0)
        return compare_by_marks(a, b);
    if (a->grade != b->grade)
        return DESCENDING(a->grade, b->grade);
    return DESCENDING(a->call->seq, b->call->seq);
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

static void list_suspects(struct search *search, struct verdict *verdict)
{
    verdict->suspect_count = 0;
    for (size_t i = 0; i < search->count; i++) {
        const struct logged_call *call = search->candidates[i].call;
        if (call->shape->kind == CALL_LAUNCH)
            search->suspicion.has_kernel = true;
        if (verdict->suspect_count < SUSPECTS_MAX && !is_listed(verdict, call->shape))
            verdict->suspects[verdict->suspect_count++] = call;
    }
}

struct suspicion suspects_find(const struct triage *triage)
{
    progress_find(triage->log, &triage->verdict->progress);
    struct search search = {
        .incident = triage->incident,
        .progress = &triage->verdict->progress,
        .capacity = 2 * triage->log->call_count + triage->incident->graph_call_count + 1,
    };
    search.candidates = malloc(search.capacity * sizeof *search.candidates);
    if (!search.candidates)
        return search.suspicion;
    gather_candidates(&search);
    qsort(search.candidates, search.count, sizeof *search.candidates, most_suspect_first);
    list_suspects(&search, triage->verdict);
    if (search.count > 0) {
        const struct candidate *first = &search.candidates[0];
        search.suspicion.first_is_old = first->is_before_gap;
        operands_check_queued(triage->incident, first->call, first->ran_at, &search.suspicion.finding);
    }
    free(search.candidates);
    return search.suspicion;
}
