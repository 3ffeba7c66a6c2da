#include "record/log/incident.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/log/format1.h"
#include "record/log/python_stacks.h"
#include "record/log/stored.h"
#include "record/log/unsaved.h"

static void free_one(struct incident *incident)
{
    if (!incident)
        return;
    free(incident->path);
    free(incident->process.incidents);
    free(incident->shape.api);
    free(incident->graph_calls);
    facts_free(&incident->facts);
    log_close(&incident->log);
    free(incident);
}

void incident_free(struct incident *incident)
{
    if (!incident)
        return;
    free_one(incident->creation);
    free_one(incident->ignored);
    free_one(incident);
}

static struct incident *begin(const char *folder, struct text *error)
{
    struct incident *incident = calloc(1, sizeof *incident);
    if (!incident || !(incident->path = strdup(folder)))
        text_add(error, "out of memory");
    else if (log_open(&incident->log, folder, LOG_WHOLE, error))
        return incident;
    free_one(incident);
    return NULL;
}

static int64_t fact_or_zero(const struct facts *facts, enum fact fact, int index)
{
    int64_t value = fact_at(facts, fact, index);
    return value == FACT_UNKNOWN ? 0 : value;
}

/* Adds what only the log has: the call's typed entries, and a long kernel name. */
static void complete_call(struct incident *incident, const char *line)
{
    const struct log *log = &incident->log;
    struct logged_call *call = &incident->call;
    uint32_t shape = (uint32_t)fact_or_zero(&incident->facts, FACT_SHAPE, 0);
    if (fact_text(&incident->facts, FACT_SHAPE))
        call->shape = log_whole_launch(log, shape, line) ?: call->shape;
    for (size_t i = 0; i < log->journal_count; i++)
        if (log->journal[i].record.tick == call->record.tick)
            call->entries = log->journal[i].entries;
    /* Other threads went on while the call ran. Its own record has its true place among them. */
    const struct logged_call *logged = log_find_call(log, &call->record);
    if (logged) {
        call->seq = logged->seq;
        call->entries = logged->entries;
    }
    /* The entries have only its innermost frames. */
    call->python = (uint32_t)fact_or_zero(&incident->facts, FACT_PYTHON_STACK, 0);
    if (!call->python)
        call->python = python_stack_id(call->entries);
}

static bool read_call(struct incident *incident)
{
    const struct facts *facts = &incident->facts;
    const char *line = fact_text(facts, FACT_CALL);
    if (!line || fact_value(facts, FACT_STATUS) == FACT_UNKNOWN || !shape_parse(&incident->shape, line))
        return false;
    shape_model(&incident->shape, &incident->model);
    struct logged_call *call = &incident->call;
    *call = (struct logged_call){
        .shape = &incident->shape,
        .record = {.tick = fact_or_zero(facts, FACT_TICK, 0),
                   .stream = fact_or_zero(facts, FACT_STREAM, 0),
                   .thread = (uint32_t)fact_or_zero(facts, FACT_THREAD, 0),
                   .status = (int32_t)fact_value(facts, FACT_STATUS),
                   .device = (int16_t)fact_or_zero(facts, FACT_DEVICE, 0)},
        .seq = fact_or_zero(facts, FACT_SEQ, 0),
        .time = fact_or_zero(facts, FACT_TIME, 0),
        .count = 1,
    };
    for (int i = 0; i < RECORD_OPERANDS; i++)
        call->record.operands[i] = fact_or_zero(facts, FACT_OPERAND_ADDRESS, i);
    complete_call(incident, line);
    return true;
}

static void read_graph_calls(struct incident *incident)
{
    struct log *log = &incident->log;
    size_t *count = &incident->graph_call_count;
    if (log->header.version > 1) {
        incident->graph_calls = captured_read(log, count);
        return;
    }
    incident->graph_calls = format1_read_captured(log, &incident->facts, count);
    format1_read_sides(log, &incident->facts, incident->graph_calls, *count);
}

struct incident *incident_open_alone(const char *folder, struct text *error)
{
    char *text = stored_read_text(folder, FACTS_FILE, error);
    struct incident *incident = text ? begin(folder, error) : NULL;
    if (incident && !(text_starts_with(text, FACTS_HEADER) && facts_parse(&incident->facts, text) &&
                      read_call(incident))) {
        text_printf(error, "%s/" FACTS_FILE " is damaged: it describes no failed call", folder);
        free_one(incident);
        incident = NULL;
    }
    free(text);
    if (!incident)
        return NULL;
    read_graph_calls(incident);
    incident->state = (struct incident_entry){
        .count = 1, .flags = fact_value(&incident->facts, FACT_QUIET) == 1 ? INCIDENT_QUIET : 0};
    return incident;
}

static char *folder_of(const struct log *process, uint32_t number)
{
    char *folder;
    return asprintf(&folder, "%s/%u", process->folder, number) < 0 ? NULL : folder;
}

static struct incident *open_numbered(const struct log *process, uint32_t number, struct text *error)
{
    char *folder = folder_of(process, number);
    struct incident *incident = folder ? incident_open_alone(folder, error) : NULL;
    free(folder);
    return incident;
}

/* Null unless the fact gives the number of an earlier incident that is still there. */
static struct incident *open_related(const struct log *process, const struct incident *incident,
                                     enum fact fact)
{
    char ignored[8];
    struct text no_error = TEXT_OVER(ignored);
    int64_t number = fact_value(&incident->facts, fact);
    if (number <= 0 || number >= incident->state.number)
        return NULL;
    return open_numbered(process, (uint32_t)number, &no_error);
}

struct process_state process_state_of(const struct log *process)
{
    return (struct process_state){
        .live = process->live,
        .exited = process->header.exited,
        .exit_status = process->header.exit_status,
        .incidents = process->incidents,
        .incident_count = process->incident_count,
    };
}

/* The incident may outlast the process's log. */
static bool copy_process_state(struct incident *incident, const struct log *process)
{
    incident->process = process_state_of(process);
    incident->process.incidents = calloc(process->incident_count + 1, sizeof *process->incidents);
    for (size_t i = 0; incident->process.incidents && i < process->incident_count; i++)
        incident->process.incidents[i] = process->incidents[i];
    return incident->process.incidents != NULL;
}

static struct incident *open_from_log(const struct log *process, const struct incident_entry *entry,
                                      struct text *error)
{
    struct incident *incident = begin(process->folder, error);
    if (!incident || !unsaved_rebuild(incident, entry)) {
        free_one(incident);
        return NULL;
    }
    read_graph_calls(incident);
    return incident;
}

struct incident *incident_open(const struct log *process, const struct incident_entry *entry,
                               struct text *error)
{
    struct incident *incident = entry->flags & INCIDENT_IN_LOG_ONLY
                                    ? open_from_log(process, entry, error)
                                    : open_numbered(process, entry->number, error);
    if (!incident)
        return NULL;
    if (!copy_process_state(incident, process)) {
        text_add(error, "out of memory");
        free_one(incident);
        return NULL;
    }
    incident->state = *entry;
    incident->creation = open_related(process, incident, FACT_FAILED_CREATION);
    incident->ignored = open_related(process, incident, FACT_IGNORED_INCIDENT);
    return incident;
}

bool incident_can_be_opened(const struct log *process, const struct incident_entry *entry)
{
    return entry->flags & INCIDENT_IN_LOG_ONLY || incident_is_saved(process, entry);
}

bool incident_is_saved(const struct log *process, const struct incident_entry *entry)
{
    char *folder = folder_of(process, entry->number);
    bool saved = folder && access(folder, F_OK) == 0;
    free(folder);
    return saved;
}

/* Nobody asked the driver about a call that never returned. The process noted its GPUs beforehand. */
static void add_known_gpu(struct incident *incident)
{
    struct known_gpus gpus = incident->log.header.gpus;
    int device = incident->call.record.device;
    if (device < 0 || device >= KNOWN_GPUS_MAX || !gpus.capabilities[device])
        return;
    char buffer[512];
    struct text facts = TEXT_OVER(buffer);
    fact_add(&facts, FACT_GPU_CAPABILITY, gpus.capabilities[device]);
    gpus.name[sizeof gpus.name - 1] = '\0';
    if (gpus.named == device + 1 && gpus.name[0])
        fact_add_text(&facts, FACT_GPU_NAME, gpus.name);
    facts_parse(&incident->facts, buffer);
}

static struct incident *open_at_end(const char *process_folder, bool any_call_will_do, struct text *error)
{
    struct incident *incident = begin(process_folder, error);
    for (size_t i = incident ? incident->log.call_count : 0; i-- > 0;) {
        const struct logged_call *call = &incident->log.calls[i];
        if (call_returned(call))
            continue;
        incident->state.count++;
        if (!incident->call.shape || incident->log.live)
            incident->call = *call;
    }
    if (incident && !incident->call.shape && any_call_will_do && incident->log.call_count) {
        incident->call = incident->log.calls[incident->log.call_count - 1];
        incident->state.count = 1;
    }
    if (!incident || !incident->call.shape) {
        free_one(incident);
        return NULL;
    }
    incident->process.live = incident->log.live;
    shape_model(incident->call.shape, &incident->model);
    read_graph_calls(incident);
    add_known_gpu(incident);
    char ignored[8];
    struct text no_error = TEXT_OVER(ignored);
    char *ending = stored_read_text(process_folder, ENDING_FILE, &no_error);
    if (ending)
        facts_parse(&incident->facts, ending);
    free(ending);
    return incident;
}

struct incident *incident_of_unreturned_call(const char *process_folder, struct text *error)
{
    return open_at_end(process_folder, false, error);
}

struct incident *incident_of_last_call(const char *process_folder, struct text *error)
{
    return open_at_end(process_folder, true, error);
}
