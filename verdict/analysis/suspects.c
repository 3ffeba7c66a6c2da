#include "verdict/analysis/suspects.h"

#include <stdlib.h>
#include <string.h>

#include "verdict/analysis/assertion.h"
#include "verdict/analysis/fault_site.h"
#include "verdict/analysis/finished.h"
#include "verdict/analysis/source.h"
#include "verdict/tables/indexing.h"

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
    enum site_match site;
    enum assertion_match match;
    bool indexes;
    bool is_expanded;        /* a graph's launch, whose calls are candidates of their own */
    bool is_placed_by_marks; /* the marks say that its stream had got this far */
    bool may_not_have_begun;
    bool is_before_gap; /* a wait for it may be among the calls that were lost */
};

struct search {
    const struct incident *incident;
    const struct progress *progress;
    bool is_fault; /* as against a hang, or a call that never returned */
    bool is_assert;
    const struct assertion *assertion; /* null if its text is not known */
    struct fault_site site;
    struct candidate *candidates;
    size_t count, capacity;
    uint64_t expanded_graphs[GRAPHS_MAX];
    size_t expanded_count;
    uint64_t whole_from; /* the log has every call from this one on */
    struct suspicion suspicion;
};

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
    /* A bad operand explains a bad address, and not a failed check. */
    if (search->is_assert)
        finding.cause = CAUSE_UNKNOWN;

    enum grade grade = grade_of(call, &finding);
    bool is_before_gap = ran_at < search->whole_from;
    if (is_before_gap && grade == GRADE_BAD_OPERAND)
        search->suspicion.has_old_bad_operand = true;
    bool is_kernel = call->shape->kind == CALL_LAUNCH;
    search->candidates[search->count++] = (struct candidate){
        .call = call,
        .ran_at = ran_at,
        .grade = grade,
        .site = fault_site_match(search->incident, &search->site, call),
        .match = search->assertion ? assertion_match(search->assertion, call) : ASSERTION_NO_MATCH,
        .indexes = search->is_fault && is_kernel && kernel_indexes(call->shape->kernel),
        .is_placed_by_marks = search->progress->count > 0 && grade < GRADE_MAYBE_HOST_POINTER,
        /* Work that never began can hang, but cannot fault. */
        .may_not_have_begun = search->is_fault && progress_is_dormant(search->progress, call),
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

/* Returns whether the ring holds the whole capture. */
static bool add_capture_from_ring(struct search *search, const struct logged_call *launch)
{
    const struct log *log = &search->incident->log;
    const struct logged_call *instantiation = find_maker(log, launch, instantiates_graph);
    const struct logged_call *end = find_maker(log, instantiation, ends_capture);
    if (!end)
        return false;
    struct finished capture = {.log = log};
    for (size_t i = (size_t)(end - log->calls) + 1; i-- > 0;) {
        const struct logged_call *call = &log->calls[i];
        bool is_captured = !call->record.status && finished_capture_of(&capture, call) == end;
        if (is_captured && call_class(call) == CLASS_CAPTURE_BEGIN)
            return true;
        if (is_captured && queues_work(call))
            add_candidate(search, call, launch->seq);
        finished_note(&capture, call);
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

/* Adds what the graph had captured, and returns whether that is known. Its latest launch stands for the
 * earlier ones. */
static bool expand_graph(struct search *search, const struct logged_call *launch)
{
    uint64_t graph = launch->record.operands[OPERAND_A];
    for (size_t i = 0; i < search->expanded_count; i++)
        if (search->expanded_graphs[i] == graph)
            return true;
    if (search->expanded_count == GRAPHS_MAX)
        return false;
    search->expanded_graphs[search->expanded_count++] = graph;
    if (add_capture_from_ring(search, launch))
        return true;
    /* The shim keeps only the latest capture of each executable. */
    return !was_updated_since(&search->incident->log, launch) && add_kept_capture(search, launch);
}

static void add_work(struct search *search, const struct logged_call *call)
{
    size_t place = search->count;
    add_candidate(search, call, call->seq);
    if (!call_does(call, ACTION_LAUNCH_GRAPH))
        return;
    if (!expand_graph(search, call))
        search->suspicion.has_unknown_graph = true;
    else if (place < search->count)
        search->candidates[place].is_expanded = true;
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

/* The driver aborts the process after it has written a dump, so the last marks may not have reached the log.
 */
static bool is_cleared_by_marks(const struct search *search, const struct logged_call *call)
{
    if (progress_had_finished(search->progress, call))
        return true;
    return !search->site.kernel && progress_had_not_begun(search->progress, call);
}

static void gather_candidates(struct search *search)
{
    const struct log *log = &search->incident->log;
    struct finished finished = {.log = log};
    search->whole_from = first_after_last_gap(log);
    /* Other threads may have queued work while the failing call waited, so later records count too. */
    for (size_t i = log->call_count; i-- > 0;) {
        const struct logged_call *call = &log->calls[i];
        finished_note(&finished, call);
        note_graph_update(search, call);
        if (!is_cleared_by_marks(search, call) && finished_leaves_open(&finished, call))
            add_work(search, call);
        if (call->seq == search->whole_from && call->seq > 1)
            search->suspicion.lacks_older_work = finished_lacks_a_wait(&finished);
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

/* A library's call runs kernels whose names are not logged, but none that the job has launched itself. */
static bool could_have_run_dumped_kernel(const struct candidate *candidate, bool is_launch_logged)
{
    if (candidate->site == SITE_RULED_OUT || candidate->is_expanded)
        return false;
    if (candidate->call->shape->kind == CALL_LAUNCH || call_does(candidate->call, ACTION_LAUNCH_GRAPH))
        return true;
    bool is_sound_transfer = is_transfer(candidate->call) && candidate->grade == GRADE_TRANSFER;
    return !is_launch_logged && !is_sound_transfer;
}

static void keep_what_the_dump_allows(struct search *search)
{
    bool is_launch_logged = false;
    for (size_t i = 0; i < search->count; i++)
        if (search->candidates[i].site >= SITE_IS_KERNEL)
            is_launch_logged = true;
    size_t kept = 0;
    for (size_t i = 0; i < search->count; i++)
        if (could_have_run_dumped_kernel(&search->candidates[i], is_launch_logged))
            search->candidates[kept++] = search->candidates[i];
    search->count = kept;
}

static int most_suspect_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->is_before_gap != b->is_before_gap)
        return ASCENDING(a->is_before_gap, b->is_before_gap);
    if (a->site != b->site)
        return DESCENDING(a->site, b->site);
    if (a->match != b->match)
        return DESCENDING(a->match, b->match);
    if (a->is_placed_by_marks && b->is_placed_by_marks && compare_by_marks(a, b) != 0)
        return compare_by_marks(a, b);
    if (a->grade != b->grade)
        return DESCENDING(a->grade, b->grade);
    if (a->indexes != b->indexes)
        return DESCENDING(a->indexes, b->indexes);
    if (a->ran_at != b->ran_at)
        return ASCENDING(a->ran_at, b->ran_at);
    return ASCENDING(a->call->seq, b->call->seq);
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

/* Equal for calls that are shown as one suspect. */
static uint64_t place_of(const struct log *log, const struct logged_call *call)
{
    const struct python_frame *source = source_of_call(log, call);
    if (source)
        return hash_string((uint64_t)source->line, source->file);
    return hash_string(hash_string(0, call->shape->api), call->shape->spec);
}

/* A copy between sound operands runs no code that could go astray. */
static bool could_be_at_fault(const struct search *search, const struct candidate *candidate)
{
    if (candidate->is_expanded)
        return false;
    bool is_sound_transfer = is_transfer(candidate->call) && candidate->grade == GRADE_TRANSFER;
    return !search->is_fault || !is_sound_transfer || candidate == search->candidates;
}

static enum lineup_basis basis_of(const struct candidate *candidate)
{
    if (candidate->site >= SITE_IS_KERNEL)
        return BASIS_DUMP;
    if (candidate->site == SITE_HAS_POINTER)
        return BASIS_ADDRESS;
    if (candidate->match != ASSERTION_NO_MATCH)
        return BASIS_ASSERTION;
    return candidate->indexes && !candidate->is_placed_by_marks ? BASIS_INDEXING : BASIS_AGE;
}

static bool is_as_suspect(const struct candidate *candidate, const struct candidate *first)
{
    return basis_of(candidate) == basis_of(first) && candidate->match == first->match;
}

struct place {
    uint64_t key;
    size_t calls; /* that could be at fault */
};

/* `places` has room for every candidate. The first of them are the lineup's suspects. */
static void group_by_place(const struct search *search, struct place *places, struct lineup *lineup)
{
    size_t place_count = 0;
    for (const struct candidate *each = search->candidates; each < search->candidates + search->count;
         each++) {
        uint64_t key = place_of(&search->incident->log, each->call);
        size_t i = 0;
        while (i < place_count && places[i].key != key)
            i++;
        if (i == place_count) {
            places[place_count++] = (struct place){.key = key};
            if (i < SUSPECTS_MAX)
                lineup->suspects[lineup->count++] = (struct suspect){each->call, each->ran_at, 0};
        }
        if (!could_be_at_fault(search, each))
            continue;
        lineup->calls++;
        if (i < SUSPECTS_MAX)
            lineup->suspects[i].calls++;
        if (places[i].calls++)
            continue;
        lineup->places++;
        if (is_as_suspect(each, search->candidates))
            lineup->leading++;
    }
}

static void line_up(const struct search *search, struct lineup *lineup)
{
    const struct suspicion *suspicion = &search->suspicion;
    struct place *places = calloc(search->count, sizeof *places);
    if (!places)
        return;
    group_by_place(search, places, lineup);
    free(places);
    lineup->basis = basis_of(search->candidates);
    lineup->is_partial = suspicion->lacks_older_work || suspicion->has_unknown_graph;
    bool is_only_one = lineup->places == 1 && !lineup->is_partial;
    bool is_named = lineup->basis >= BASIS_ASSERTION && lineup->leading == 1;
    lineup->is_singled_out = (is_only_one || is_named) && !suspicion->first_is_old;
}

void suspects_blame_first(struct lineup *lineup, enum confidence confidence)
{
    lineup->basis = BASIS_ADDRESS;
    lineup->leading = 1;
    if (confidence > POSSIBLE)
        lineup->is_singled_out = true;
}

static bool failed_an_assertion(const struct triage *triage)
{
    return has_code(triage, CODE_ASSERT) || fact_value(triage->facts, FACT_HEALTH) == CODE_ASSERT;
}

struct suspicion suspects_find(const struct triage *triage)
{
    struct assertion assertion;
    progress_find(triage->log, &triage->verdict->progress);
    triage->verdict->lineup = (struct lineup){0};
    struct search search = {
        .incident = triage->incident,
        .progress = &triage->verdict->progress,
        .is_fault = call_returned(triage->call) && triage->call->record.status,
        .is_assert = failed_an_assertion(triage),
        .assertion = assertion_of(triage->incident, &assertion) ? &assertion : NULL,
        .site = fault_site_of(triage->incident),
        .capacity = 2 * triage->log->call_count + triage->incident->graph_call_count + 1,
    };
    search.candidates = malloc(search.capacity * sizeof *search.candidates);
    if (!search.candidates)
        return search.suspicion;
    gather_candidates(&search);
    if (search.site.kernel)
        keep_what_the_dump_allows(&search);
    qsort(search.candidates, search.count, sizeof *search.candidates, most_suspect_first);
    list_suspects(&search, triage->verdict);
    if (search.count > 0) {
        const struct candidate *first = &search.candidates[0];
        search.suspicion.first_is_old = first->is_before_gap;
        operands_check_queued(triage->incident, first->call, first->ran_at, &search.suspicion.finding);
        line_up(&search, &triage->verdict->lineup);
    }
    free(search.candidates);
    return search.suspicion;
}
