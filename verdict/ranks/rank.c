#include "verdict/ranks/rank.h"

#include <string.h>

#include "verdict/analysis/source.h"

/* Only the latest sends and receives are ever shown. */
#define TRANSFERS_KEPT 16
#define SOURCES_REMEMBERED 64

struct gathering {
    struct obstack *memory;
    const struct log *log;
    struct rank *rank;
    /* A job makes its collectives from a few lines, which are copied once. */
    struct {
        uint32_t id;
        const struct python_frame *copy;
    } sources[SOURCES_REMEMBERED];
};

void *allocate_zeroed(struct obstack *memory, size_t size)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): an obstack exits when memory runs out. */
    return memset(obstack_alloc(memory, size), 0, size);
}

static const char *copy_text(const struct gathering *gathering, const char *text)
{
    return obstack_copy0(gathering->memory, text, strlen(text));
}

const struct python_frame *frame_copy(struct obstack *memory, const struct python_frame *frame)
{
    if (!frame)
        return NULL;
    struct python_frame copy = *frame;
    copy.file = obstack_copy0(memory, frame->file, strlen(frame->file));
    copy.function = obstack_copy0(memory, frame->function, strlen(frame->function));
    return obstack_copy(memory, &copy, sizeof copy);
}

static const struct python_frame *copy_source(struct gathering *gathering, uint32_t id)
{
    size_t slot = hash_mix(0, id) % SOURCES_REMEMBERED;
    if (id && gathering->sources[slot].id != id) {
        gathering->sources[slot].id = id;
        gathering->sources[slot].copy = frame_copy(gathering->memory, source_of_id(gathering->log, id));
    }
    return id ? gathering->sources[slot].copy : NULL;
}

/* A damaged log may hold any number. With none below 0, no difference of two times overflows. */
static int64_t as_time(int64_t nanoseconds)
{
    return nanoseconds > 0 ? nanoseconds : 0;
}

static int64_t time_of_tick(const struct gathering *gathering, uint64_t tick)
{
    return as_time(log_time_of(gathering->log, tick));
}

static struct operation *copy_operations(struct gathering *gathering, const struct collective *stored,
                                         size_t count)
{
    struct operation *operations = ALLOCATE_ZEROED(gathering->memory, struct operation, count);
    for (size_t i = 0; i < count; i++)
        operations[i] = (struct operation){
            .count = stored[i].count,
            .digest = stored[i].digest,
            .time = time_of_tick(gathering, stored[i].tick),
            .source = copy_source(gathering, stored[i].python),
            .root = stored[i].root,
            .kind = stored[i].kind,
            .type = stored[i].type,
            .reduction = stored[i].reduction,
        };
    return operations;
}

static struct membership copy_membership(struct gathering *gathering, const struct communicator *communicator)
{
    const struct communicator_entry *stored = &communicator->stored;
    size_t transfers = communicator->transfer_count;
    if (transfers > TRANSFERS_KEPT)
        transfers = TRANSFERS_KEPT;
    struct membership membership = {
        .owner = gathering->rank,
        .id = stored->id,
        .rank = stored->rank,
        .size = stored->size,
        .state = stored->state,
        .is_matchable =
            !(stored->flags & COMMUNICATOR_UNMATCHABLE) && stored->rank >= 0 && stored->rank < stored->size,
        .has_peer_counts = !(stored->flags & COMMUNICATOR_PEERS_LOST),
        .error = stored->error,
        .created = time_of_tick(gathering, stored->created_tick),
        .state_changed = time_of_tick(gathering, stored->state_tick),
        .polled = stored->polled_tick ? time_of_tick(gathering, stored->polled_tick) : 0,
        .source = copy_source(gathering, stored->python),
        .made = communicator->made,
        .captured = stored->captured,
        .recent = copy_operations(gathering, communicator->recent, communicator->recent_count),
        .recent_count = communicator->recent_count,
        .transfer_count = transfers,
        .peers = ALLOCATE_ZEROED(gathering->memory, struct peer, communicator->peer_count),
        .peer_count = communicator->peer_count,
    };
    if (transfers)
        membership.transfers = copy_operations(
            gathering, communicator->transfers + communicator->transfer_count - transfers, transfers);
    for (size_t i = 0; i < communicator->peer_count; i++)
        membership.peers[i] = communicator->peers[i];
    return membership;
}

static void mark_abandoned(struct rank *rank)
{
    int64_t newest_in_use = 0;
    for (size_t i = 0; i < rank->membership_count; i++) {
        const struct membership *membership = &rank->memberships[i];
        if ((membership->made || membership->peer_count) && membership->created > newest_in_use)
            newest_in_use = membership->created;
    }
    for (size_t i = 0; i < rank->membership_count; i++) {
        struct membership *membership = &rank->memberships[i];
        bool is_closed = membership->state == COMMUNICATOR_ABORTED ||
                         membership->state == COMMUNICATOR_DESTROYED ||
                         membership->state == COMMUNICATOR_FAILED;
        int64_t last_used = membership->created;
        if (membership->recent_count)
            last_used = membership->recent[membership->recent_count - 1].time;
        membership->is_abandoned = is_closed && newest_in_use > last_used;
    }
}

static void add_memberships(struct gathering *gathering, const struct collectives *collectives)
{
    struct rank *rank = gathering->rank;
    const struct collectives_header *header = &collectives->header;
    rank->memberships = ALLOCATE_ZEROED(gathering->memory, struct membership, collectives->count);
    rank->membership_count = collectives->count;
    for (size_t i = 0; i < collectives->count; i++)
        rank->memberships[i] = copy_membership(gathering, &collectives->communicators[i]);
    mark_abandoned(rank);
    rank->has_unlisted_calls = header->lost_communicators || header->unmatched_calls;
    size_t length = strnlen(header->unknown_collective, sizeof header->unknown_collective);
    if (length)
        rank->unknown_collective = obstack_copy0(gathering->memory, header->unknown_collective, length);
}

static bool is_wait(const struct logged_call *call)
{
    enum function_class class = call_class(call);
    return class == CLASS_SYNC_DEVICE || class == CLASS_SYNC_STREAM || class == CLASS_COPY_BLOCKING;
}

/* Polls and the clearing up before an exit do not show how far a job got. */
static bool is_work(const struct logged_call *call)
{
    return queues_work(call) || is_wait(call) || call_class(call) == CLASS_ALLOCATE;
}

static void note_work(struct rank *rank, int64_t time, const struct python_frame *source)
{
    if (time < rank->last_work)
        return;
    rank->last_work = time;
    if (source)
        rank->source = source;
}

static void add_last_work(const struct gathering *gathering)
{
    struct rank *rank = gathering->rank;
    const struct log *log = gathering->log;
    const struct python_frame *source = NULL;
    for (size_t i = log->call_count; i-- > 0;) {
        const struct logged_call *call = &log->calls[i];
        if (!is_work(call))
            continue;
        if (!rank->has_worked)
            rank->last_work = as_time(call->time);
        rank->has_worked = true;
        if (!source && call->python)
            source = source_of_call(log, call);
        if (is_wait(call) && !call->record.status && !rank->last_finished_wait)
            rank->last_finished_wait = as_time(call->time);
    }
    if (!rank->has_worked && log->call_count) {
        const struct logged_call *last = &log->calls[log->call_count - 1];
        rank->last_work = as_time(last->time);
        source = source_of_call(log, last);
    }
    rank->source = frame_copy(gathering->memory, source);

    for (const struct membership *each = rank->memberships; each < rank->memberships + rank->membership_count;
         each++) {
        note_work(rank, each->created, each->source);
        if (each->recent_count)
            note_work(rank, each->recent[each->recent_count - 1].time,
                      each->recent[each->recent_count - 1].source);
        if (each->transfer_count)
            note_work(rank, each->transfers[each->transfer_count - 1].time,
                      each->transfers[each->transfer_count - 1].source);
    }
}

/* The oldest, since other threads come and go while one is stuck. */
static void add_unreturned_call(const struct gathering *gathering)
{
    struct rank *rank = gathering->rank;
    const struct log *log = gathering->log;
    if (!log->has_unreturned_call || (rank->has_exited && rank->exit_status == 0))
        return;
    for (const struct logged_call *call = log->calls; call < log->calls + log->call_count; call++) {
        if (call_returned(call))
            continue;
        rank->is_blocked = true;
        rank->in_call = copy_text(gathering, call->shape->api);
        rank->last_work = as_time(call->time);
        rank->source = frame_copy(gathering->memory, source_of_call(log, call)) ?: rank->source;
        return;
    }
}

static int32_t signal_in(const struct facts *facts, enum fact fact)
{
    int64_t number = fact_value(facts, fact);
    return number > 0 && number < 128 ? (int32_t)number : 0;
}

/* The end of the job says nothing of a process that was dead by then. */
static void add_job_end(struct rank *rank, const struct facts *ending)
{
    int64_t job_ended = as_time(fact_value(ending, FACT_JOB_ENDED_AT));
    int64_t found_dead = as_time(fact_value(ending, FACT_OUTLIVED_AT));
    rank->was_outlived = found_dead && (!job_ended || found_dead < job_ended);
    if (rank->was_outlived)
        return;
    rank->job_ended = job_ended;
    rank->job_stop_signal = signal_in(ending, FACT_JOB_STOP_SIGNAL);
}

static void add_ending(struct rank *rank, const struct rank_evidence *evidence)
{
    const struct log *log = evidence->log;
    const struct process_header *header = &log->header;
    add_job_end(rank, evidence->ending);
    rank->signal = signal_in(evidence->ending, FACT_SIGNAL);
    rank->stalled = as_time(fact_value(evidence->ending, FACT_STALLED_AT));
    rank->exited = header->exited ? as_time(header->exit_nanoseconds) : 0;
    if (header->identity.flags & PROCESS_COPIED_LIVE)
        rank->seen = as_time(header->copied_nanoseconds);
    else if (log->live)
        rank->seen = evidence->now;
    else if (log->call_count)
        rank->seen = as_time(log->calls[log->call_count - 1].time);
    if (rank->stalled > rank->seen)
        rank->seen = rank->stalled;
    for (size_t i = 0; i < rank->membership_count; i++)
        if (rank->memberships[i].polled > rank->seen)
            rank->seen = rank->memberships[i].polled;
}

static bool was_refused_memory(const struct log *log)
{
    for (size_t i = 0; i < log->incident_count; i++)
        if (log->incidents[i].flags & INCIDENT_ALLOCATES && !(log->incidents[i].flags & INCIDENT_REDONE))
            return true;
    return false;
}

struct rank *rank_gather(struct obstack *memory, const struct rank_evidence *evidence)
{
    const struct log *log = evidence->log;
    const struct process_identity *identity = &log->header.identity;
    struct rank *rank = ALLOCATE_ZEROED(memory, struct rank, 1);
    struct gathering gathering = {.memory = memory, .log = log, .rank = rank};
    *rank = (struct rank){
        .job = copy_text(&gathering, identity->job),
        .host = copy_text(&gathering, identity->host),
        .pid = identity->pid,
        .parent_pid = identity->parent_pid,
        .given_number = identity->rank < 0 ? NO_RANK : identity->rank,
        .given_count = identity->rank_count,
        .launch = identity->launch,
        .run = identity->run,
        .is_live = log->live,
        .has_exited = log->header.exited,
        .is_outdated = log->header.is_copy && !log->header.exited,
        .was_refused_memory = was_refused_memory(log),
        .exit_status = log->header.exit_status,
        .started = as_time(identity->start_nanoseconds),
        .last_work = as_time(identity->start_nanoseconds),
        .number = NO_RANK,
    };
    add_memberships(&gathering, evidence->collectives);
    add_last_work(&gathering);
    add_unreturned_call(&gathering);
    add_ending(rank, evidence);
    return rank;
}

bool digest_is_of_waiting(const struct digest *digest)
{
    return digest->is_unfinished || digest->cause == CAUSE_COMMUNICATION_FAILURE;
}

void rank_note_incident(struct rank *rank, const struct digest *digest, size_t place, const char *headline,
                        const struct python_frame *source)
{
    rank->is_blocked |= digest->is_unfinished;
    struct rank_incident *slot = digest_is_of_waiting(digest) ? &rank->nccl_error : &rank->failure;
    if (slot->exists || digest->is_unfinished || !digest_is_in_last_chain(digest))
        return;
    *slot = (struct rank_incident){
        .exists = true,
        .is_quiet = digest->flags & INCIDENT_QUIET,
        .cause = digest->cause,
        .confidence = digest->confidence,
        .time = as_time(digest->time),
        .place = place,
        .headline = headline,
        .source = source,
    };
}

const struct operation *membership_collective(const struct membership *membership, uint64_t number)
{
    if (number > membership->made || membership->made - number >= membership->recent_count)
        return NULL;
    return &membership->recent[membership->recent_count - 1 - (membership->made - number)];
}

uint64_t membership_number_of(const struct membership *membership, const struct operation *collective)
{
    return membership->made - (uint64_t)(membership->recent + membership->recent_count - 1 - collective);
}

struct peer_counts membership_counts_with(const struct membership *membership, int32_t peer)
{
    size_t low = 0, high = membership->peer_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (membership->peers[middle].rank == peer)
            return membership->peers[middle].counts;
        if (membership->peers[middle].rank < peer)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct peer_counts){0};
}

const struct operation *membership_latest_transfer(const struct membership *membership,
                                                   enum collective_kind kind, int32_t peer)
{
    for (size_t i = membership->transfer_count; i-- > 0;)
        if (membership->transfers[i].kind == kind && membership->transfers[i].root == peer)
            return &membership->transfers[i];
    return NULL;
}
