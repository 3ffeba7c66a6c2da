#include "cli/report/findings.h"

#include <malloc.h>
#include <stdlib.h>

#include "cli/bundle/archive.h"
#include "cli/cli.h"
#include "cli/render/screen.h"
#include "cli/report/order.h"
#include "cli/report/unfinished.h"
#include "probes/machine/symbols.h"
#include "probes/reference/retry.h"
#include "record/clock.h"
#include "verdict/analysis/versions.h"

/* A report needs only summaries and incidents. For a few processes, the rest is read too, to find damage. */
#define CHECKED_WHOLE_LIMIT 16
#define LIBRARIES_LISTED 64
#define LONG_CALL (2 * SECOND)
#define KEPT_MEMORY (16 << 20)
#define TEXT_CHUNK (1 << 20)
#define RETRY_SECONDS 0.1
#define RETRY_TIME_IN_ALL SECOND

/* For an incident that no helper saw. */
static void name_frames(struct incident *incident)
{
    char buffer[32768];
    struct text facts = TEXT_OVER(buffer);
    symbols_probe(&facts, &incident->facts);
    facts_parse(&incident->facts, buffer);
}

/* Takes over a string. Left among each log's short-lived blocks, thousands would fragment the heap. */
static char *keep(struct findings *findings, char *text)
{
    size_t length = strlen(must(text));
    char *kept = obstack_copy0(&findings->texts, text, length);
    free(text);
    return kept;
}

/* A process that was killed had no chance to retry its quiet failures. The log itself is left as it is. */
static void retry_if_never_retried(struct findings *findings, struct incident *incident)
{
    if (!(incident->state.flags & INCIDENT_QUIET) || fact_text(&incident->facts, FACT_REFERENCE_OUTCOME) ||
        findings->retry_time > RETRY_TIME_IN_ALL)
        return;
    char buffer[1024];
    struct text facts = TEXT_OVER(buffer);
    int64_t start = clock_now();
    retry_probe(&facts, incident, NULL, RETRY_SECONDS);
    facts_parse(&incident->facts, buffer);
    findings->retry_time += clock_now() - start;
}

/* A process's second such incident is like another process's second, never like its own first. */
static uint64_t likeness_of(const struct findings *findings, const struct incident *incident,
                            const struct verdict *verdict)
{
    const uint64_t traits[] = {verdict->cause, verdict->confidence, verdict->role,
                               (uint32_t)incident->call.record.status,
                               incident->state.flags & (INCIDENT_QUIET | INCIDENT_RECOVERED)};
    uint64_t likeness = hash_string(hash_bytes(0, traits, sizeof traits), incident->call.shape->api);
    if (verdict->evidence.count)
        likeness = hash_string(likeness, verdict->evidence.items[0].id);
    size_t own = findings->count;
    while (own && findings->entries[own - 1].process == findings->process_count)
        own--;
    for (; own < findings->count; own++)
        likeness += findings->entries[own].likeness == likeness;
    return likeness;
}

static void add_incident(struct findings *findings, struct incident *incident, const char *process)
{
    struct verdict verdict;
    if (findings->check_whole)
        name_frames(incident);
    retry_if_never_retried(findings, incident);
    judge(incident, &verdict);
    char *folder = incident->path;
    incident->path = bundle_shown(folder);
    free(folder);
    uint64_t likeness = likeness_of(findings, incident, &verdict);
    struct finding_entry *entry = APPEND(findings->entries, findings->count);
    *entry = (struct finding_entry){.flags = incident->state.flags,
                                    .cause = verdict.cause,
                                    .role = verdict.role,
                                    .confidence = verdict.confidence,
                                    .returned = call_returned(&incident->call),
                                    .likeness = likeness,
                                    .time = incident->call.time,
                                    .process = findings->process_count};
    if (findings->as_json) {
        entry->json = keep(findings, json_serialise(json_incident(incident, &verdict, process), false));
    } else {
        entry->spec = keep(findings, strdup(incident->call.shape->spec));
        entry->whole = keep(findings, screen_whole(incident, &verdict));
        entry->brief = keep(findings, screen_brief(incident, &verdict));
        entry->recap = keep(findings, format_text("%s: %s [%s]", incident->call.shape->api,
                                                  verdict_headline(&verdict), cause_name(verdict.cause)));
        entry->next_command = keep(findings, strdup(verdict.next_command));
    }
    incident_free(incident);
}

static void add_or_complain(struct findings *findings, struct sources *sources, struct incident *incident,
                            const char *process, struct text *error)
{
    if (incident) {
        add_incident(findings, incident, process);
    } else if (error->length) {
        sources_complain(sources, error->data);
        *error = text_over(error->data, error->capacity);
    }
}

/* A live process is nearly always in some call. */
static struct incident *open_unreturned(const struct log *log, struct text *error)
{
    struct incident *incident = incident_of_unreturned_call(log->folder, error);
    if (!incident || !log->live)
        return incident;
    int64_t waited = clock_read(CLOCK_REALTIME) - incident->call.time;
    if (waited < LONG_CALL) {
        incident_free(incident);
        return NULL;
    }
    char buffer[64];
    struct text fact = TEXT_OVER(buffer);
    fact_add(&fact, FACT_WAITED, waited / SECOND);
    facts_parse(&incident->facts, buffer);
    return incident;
}

static bool is_listed(const struct log *log, uint32_t number)
{
    for (size_t i = 0; i < log->incident_count; i++)
        if (log->incidents[i].number == number)
            return true;
    return false;
}

static void add_incidents(struct findings *findings, struct sources *sources, const struct source *source,
                          const struct log *log, const char *id)
{
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    if (source->is_incident) {
        add_or_complain(findings, sources, incident_open_alone(source->folder, &error), id, &error);
        return;
    }
    for (const struct incident_entry *entry = log->incidents; entry < log->incidents + log->incident_count;
         entry++) {
        bool is_routine =
            (entry->flags & (INCIDENT_QUIET | INCIDENT_RECOVERED)) == (INCIDENT_QUIET | INCIDENT_RECOVERED);
        if (!source_includes(source, entry->number))
            continue;
        if (is_routine && !findings->with_recovered && !source->incident_count)
            findings->recovered_count++;
        else if (!incident_is_saved(log, entry))
            findings->unsaved_count++;
        else
            add_or_complain(findings, sources, incident_open(log, entry, &error), id, &error);
    }
    for (size_t i = 0; i < source->incident_count; i++) {
        if (is_listed(log, source->incidents[i]))
            continue;
        char *folder = format_text("%s/%u", source->folder, source->incidents[i]);
        add_or_complain(findings, sources, incident_open_alone(folder, &error), id, &error);
        free(folder);
    }
    if (source->incident_count)
        return;
    /* A thread that is still in a call when its process exits with 0 was simply not waited for. */
    bool ended_well = log->header.exited && log->header.exit_status == 0;
    if (log->has_unreturned_call && !ended_well)
        add_or_complain(findings, sources, open_unreturned(log, &error), id, &error);
    else
        add_or_complain(findings, sources, unfinished_work(log, &error), id, &error);
}

static void merge_caveats(struct findings *findings, const struct log *log)
{
    struct notes caveats = {0};
    versions_caveats(&caveats, log);
    for (const struct note *note = caveats.items; note < caveats.items + caveats.count; note++) {
        size_t i = 0;
        while (i < findings->caveats.count && strcmp(findings->caveats.items[i].text, note->text) != 0)
            i++;
        if (i == findings->caveats.count)
            note_add(&findings->caveats, note->id, "%s", note->text);
    }
}

static void merge_libraries(struct findings *findings, const struct log *log)
{
    for (const struct library_entry *entry = log->libraries; entry < log->libraries + log->library_count;
         entry++) {
        size_t i = 0;
        while (i < findings->library_count && (strcmp(findings->libraries[i].path, entry->path) != 0 ||
                                               strcmp(findings->libraries[i].version, entry->version) != 0))
            i++;
        if (i == findings->library_count && i < LIBRARIES_LISTED)
            *APPEND(findings->libraries, findings->library_count) = *entry;
    }
}

static struct seen_process summarise(struct findings *findings, const struct log *log, const char *id)
{
    const struct process_identity *identity = &log->header.identity;
    return (struct seen_process){
        .job = keep(findings, strdup(identity->job)),
        .host = keep(findings, strdup(identity->host)),
        .pid = identity->pid,
        .rank = identity->rank,
        .live = log->live,
        .exited = log->header.exited,
        .exit_status = log->header.exit_status,
        .json = findings->as_json ? keep(findings, json_serialise(json_process(log, id), false)) : NULL,
    };
}

static void add_process(struct findings *findings, struct sources *sources, const struct source *source)
{
    struct log log;
    if (!sources_open(sources, source, &log, findings->check_whole ? LOG_WHOLE : LOG_SUMMARY))
        return;
    if (!findings->job || strcmp(findings->job, log.header.identity.job) == 0) {
        char *id = process_id(&log);
        add_incidents(findings, sources, source, &log, id);
        *APPEND(findings->processes, findings->process_count) = summarise(findings, &log, id);
        merge_caveats(findings, &log);
        merge_libraries(findings, &log);
        findings->live_count += log.live;
        findings->calls += log.total_calls;
        for (size_t i = 0; i < CHECKS_CAPACITY; i++)
            findings->checks[i] += log.header.checks[i];
        free(id);
    }
    log_close(&log);
}

void findings_collect(struct findings *findings, struct sources *sources)
{
    /* Each log reuses the last one's memory, which glibc would otherwise hand back and fault in again. */
    mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY);
    mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
    obstack_specify_allocation(&findings->texts, TEXT_CHUNK, 0, malloc, free);
    findings->check_whole = sources->count <= CHECKED_WHOLE_LIMIT;
    for (size_t i = 0; i < sources->count; i++)
        add_process(findings, sources, &sources->items[i]);
    if (findings->unsaved_count)
        note_add(&findings->caveats, "incidents-unsaved",
                 "no details were saved of %zu incident%s; `cutriage log --failed` lists the calls",
                 findings->unsaved_count, plural(findings->unsaved_count, "s"));
    order_findings(findings);
}

const char *findings_text(const struct finding_entry *entry, const struct finding_entry *previous)
{
    bool repeats =
        previous && previous->process == entry->process && screen_repeats(previous->cause, entry->cause);
    return repeats ? entry->brief : entry->whole;
}

void findings_print(FILE *out, const struct finding_entry *entry, const struct finding_entry *previous)
{
    fputs(findings_text(entry, previous), out);
}

/* The items are kept as text, which takes a tenth of the room of their trees. */
void findings_print_json(FILE *out, struct findings *findings, bool on_one_line)
{
    char *start = format_text("{\n  \"format\": %d,\n  \"rules_version\": %d,\n  \"processes\": [",
                              JSON_FORMAT, RULES_VERSION);
    json_put_piece(out, start, 0, on_one_line);
    free(start);
    size_t count = 0;
    for (const struct seen_job *job = findings->jobs; job < findings->jobs + findings->job_count; job++)
        for (size_t i = 0; i < job->process_count; i++) {
            json_put_piece(out, count++ ? ",\n" : "\n", 4, on_one_line);
            json_put_piece(out, job->processes[i]->json, 4, on_one_line);
        }
    json_put_piece(out, "\n  ],\n  \"incidents\": [", 0, on_one_line);
    for (size_t i = 0; i < findings->count; i++) {
        json_put_piece(out, i ? ",\n" : "\n", 4, on_one_line);
        json_put_piece(out, findings->entries[i].json, 4, on_one_line);
    }
    json_put_piece(out, findings->count ? "\n  ]\n}" : "]\n}", 0, on_one_line);
    fputc('\n', out);
}

void findings_free(struct findings *findings)
{
    obstack_free(&findings->texts, NULL);
    void *const owned[] = {findings->entries, findings->processes, findings->by_job, findings->jobs,
                           findings->libraries};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
}
