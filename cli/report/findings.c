#include "cli/report/findings.h"

#include <malloc.h>
#include <stdlib.h>

#include "cli/bundle/archive.h"
#include "cli/cli.h"
#include "cli/render/last_calls.h"
#include "cli/render/ranks.h"
#include "cli/render/screen.h"
#include "cli/report/core_dumps.h"
#include "cli/report/groups.h"
#include "cli/report/retries.h"
#include "cli/report/unfinished.h"
#include "probes/machine/symbols.h"
#include "verdict/analysis/source.h"

/* Beyond so many processes, what is slow and seldom shown is left out. */
#define FEW_PROCESSES 16
#define LIBRARIES_LISTED 64
#define KEPT_MEMORY (16 << 20)
#define TEXT_CHUNK (1 << 20)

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
    char *kept = obstack_copy0(&findings->memory, text, length);
    free(text);
    return kept;
}

static void render(struct findings *findings, struct finding_entry *entry, const struct incident *incident,
                   const struct verdict *verdict, const char *process)
{
    if (findings->as_json) {
        entry->json = keep(findings, json_serialise(json_incident(incident, verdict, process), false));
        return;
    }
    entry->function = keep(findings, strdup(incident->call.shape->api));
    entry->spec = keep(findings, strdup(incident->call.shape->spec));
    enum screen_form form = findings->is_among_output ? SCREEN_SHORT : SCREEN_FULL;
    entry->whole = keep(findings, screen_text(form, incident, verdict));
    entry->brief = keep(findings, screen_text(SCREEN_REPEAT, incident, verdict));
    if (findings->is_among_output)
        entry->recap = keep(findings, screen_text(SCREEN_RECAP, incident, verdict));
    entry->next_command = keep(findings, strdup(verdict->next_command));
}

/* The reading of one process. */
struct reader {
    struct findings *findings;
    struct sources *sources;
    const struct source *source;
    const struct log *log;
    const char *process_id;
    struct rank *facts;
    struct text error;
    size_t unsaved;
    char *dump_facts; /* null unless it dumped core */
};

/* Takes over the incident. For null, it complains of the reader's error, if there is one. */
static void add_incident(struct reader *reader, struct incident *incident)
{
    struct findings *findings = reader->findings;
    if (!incident) {
        if (reader->error.length)
            sources_complain(reader->sources, reader->error.data);
        reader->error = text_over(reader->error.data, reader->error.capacity);
        return;
    }
    if (findings->is_small)
        name_frames(incident);
    retry_if_never_retried(&findings->retries, incident);
    char *folder = incident->path;
    incident->path = bundle_shown(folder);
    free(folder);

    struct verdict verdict;
    judge(incident, &verdict);
    struct finding_entry *entry = APPEND(findings->entries, findings->count);
    entry->digest = digest_of(incident, &verdict);
    entry->digest.process = findings->process_count;
    entry->headline = keep(findings, strdup(verdict_headline(&verdict)));
    const struct logged_call *culprit = verdict.suspect_count ? verdict.suspects[0] : &incident->call;
    entry->source = frame_copy(&findings->memory, source_of_call(&incident->log, culprit));
    render(findings, entry, incident, &verdict, reader->process_id);
    incident_free(incident);
}

static void add_listed(struct reader *reader, const struct incident_entry *entry)
{
    struct process_state process = process_state_of(reader->log);
    enum fate fate = fate_of(entry, &process);
    bool was_asked_for = reader->source->incident_count > 0;
    if (fate == FATE_ABSORBED && !was_asked_for)
        return;
    if (fate_is_routine(fate, entry->flags) && !reader->findings->with_recovered && !was_asked_for) {
        reader->findings->recovered_count++;
        return;
    }
    struct incident *incident = NULL;
    if (incident_can_be_opened(reader->log, entry))
        incident = incident_open(reader->log, entry, &reader->error);
    if (!incident && !reader->error.length)
        reader->unsaved++;
    core_dump_add_to(incident, reader->dump_facts);
    add_incident(reader, incident);
}

/* An incident that was asked for by its folder, though its process lists it no longer. */
static void add_if_unlisted(struct reader *reader, uint32_t number)
{
    for (size_t i = 0; i < reader->log->incident_count; i++)
        if (reader->log->incidents[i].number == number)
            return;
    char *folder = format_text("%s/%u", reader->source->folder, number);
    add_incident(reader, incident_open_alone(folder, &reader->error));
    free(folder);
}

/* A process that saved no incident may still have dumped core, or stopped inside a call. */
static void add_unannounced(struct reader *reader)
{
    struct incident *incident = core_dump_incident(reader->log, reader->dump_facts, &reader->error);
    if (!incident)
        incident = unfinished_find(reader->log, reader->facts->stalled, &reader->error);
    add_incident(reader, incident);
}

static void add_incidents(struct reader *reader)
{
    const struct source *source = reader->source;
    const struct log *log = reader->log;
    if (source->is_incident) {
        add_incident(reader, incident_open_alone(source->folder, &reader->error));
        return;
    }
    reader->dump_facts = core_dump_facts(log);
    for (size_t i = 0; i < log->incident_count; i++)
        if (source_includes(source, log->incidents[i].number))
            add_listed(reader, &log->incidents[i]);
    for (size_t i = 0; i < source->incident_count; i++)
        add_if_unlisted(reader, source->incidents[i]);
    if (!source->incident_count)
        add_unannounced(reader);
    free(reader->dump_facts);
}

static bool has_library(const struct findings *findings, const struct library_entry *library)
{
    for (size_t i = 0; i < findings->library_count; i++)
        if (strcmp(findings->libraries[i].path, library->path) == 0 &&
            strcmp(findings->libraries[i].version, library->version) == 0)
            return true;
    return false;
}

static void merge_libraries(struct findings *findings, const struct log *log)
{
    for (size_t i = 0; i < log->library_count && findings->library_count < LIBRARIES_LISTED; i++)
        if (!has_library(findings, &log->libraries[i]))
            *APPEND(findings->libraries, findings->library_count) = log->libraries[i];
}

static void add_summary(const struct reader *reader)
{
    struct findings *findings = reader->findings;
    const struct log *log = reader->log;
    const struct process_identity *identity = &log->header.identity;
    struct seen_process *process = APPEND(findings->processes, findings->process_count);
    *process = (struct seen_process){
        .id = reader->process_id,
        .job = reader->facts->job,
        .host = reader->facts->host,
        .pid = identity->pid,
        .facts = reader->facts,
        .live = log->live,
        .exited = log->header.exited,
        .exit_status = log->header.exit_status,
    };
    if (findings->as_json) {
        struct caveats own = {0};
        caveats_add_process(&own, log, reader->unsaved);
        process->json = keep(findings, json_serialise(json_process(log, reader->process_id, &own), false));
    }
    if (log->call_count && findings->is_small && !findings->as_json)
        process->last_calls = keep(findings, last_calls_text(log));
    caveats_add_process(&findings->caveats, log, reader->unsaved);
    merge_libraries(findings, log);
    findings->unsaved_count += reader->unsaved;
    findings->live_count += log->live;
    findings->calls += log->total_calls;
    for (size_t i = 0; i < CHECKS_CAPACITY; i++)
        findings->checks[i] += log->header.checks[i];
}

static void add_process(struct findings *findings, struct sources *sources, const struct source *source)
{
    struct log log;
    if (!sources_open(sources, source, &log, LOG_WHOLE))
        return;
    if (!findings->job || strcmp(findings->job, log.header.identity.job) == 0) {
        char buffer[ERROR_SIZE];
        struct reader reader = {
            .findings = findings,
            .sources = sources,
            .source = source,
            .log = &log,
            .process_id = keep(findings, process_id(&log)),
            .facts = groups_gather(findings, sources, &log),
            .error = TEXT_OVER(buffer),
        };
        add_incidents(&reader);
        add_summary(&reader);
    }
    log_close(&log);
}

void findings_collect(struct findings *findings, struct sources *sources)
{
    /* Each log reuses the last one's memory, which glibc would otherwise hand back and fault in again. */
    mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY);
    mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
    obstack_specify_allocation(&findings->memory, TEXT_CHUNK, 0, malloc, free);
    findings->is_small = sources->count <= FEW_PROCESSES;
    for (size_t i = 0; i < sources->count; i++)
        add_process(findings, sources, &sources->items[i]);
    groups_judge(findings);
}

/* A healthy job waits too, as for a checkpoint, and a scheduler may ask at any moment. */
static bool is_passing_wait(const struct findings *findings, const struct digest *digest)
{
    const struct rank *rank = findings->processes[digest->process].facts;
    return digest->is_unfinished && rank->is_live && rank_wait(rank) < WAIT_LONG;
}

static bool is_lasting(const struct group *group, const void *unused)
{
    (void)unused;
    return !group->verdict->may_pass;
}

bool findings_have_failure(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct digest *digest = &findings->entries[i].digest;
        if (digest->fate != FATE_RECOVERED && !is_passing_wait(findings, digest))
            return true;
    }
    return findings->unsaved_count || groups_find_troubled(findings, is_lasting, NULL);
}

const char *findings_text(const struct finding_entry *entry, const struct finding_entry *previous)
{
    bool repeats = previous && digest_repeats_cause(&previous->digest, &entry->digest);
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
    json_put_piece(out, "\n  ],\n  \"jobs\": [", 0, on_one_line);
    ranks_put_json(out, findings, on_one_line);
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
    obstack_free(&findings->memory, NULL);
    retries_free(findings->retries);
    void *const owned[] = {findings->entries, findings->processes, findings->by_job, findings->jobs,
                           findings->libraries};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
}
