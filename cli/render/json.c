#include "cli/render/json.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "cli/render/checks.h"
#include "cli/render/collective.h"
#include "cli/render/core_dump.h"
#include "cli/render/holders.h"
#include "cli/render/python.h"
#include "cli/render/safe.h"
#include "cli/render/vendor_messages.h"
#include "cli/render/whereabouts.h"
#include "record/clock.h"
#include "record/log/launch_sizes.h"

json_t *json_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    if (string)
        return string;
    char *repaired;
    size_t size;
    FILE *out = must(open_memstream(&repaired, &size));
    put_safely(out, text, true);
    fclose(out);
    string = json_string(repaired);
    free(repaired);
    return string;
}

json_t *json_count(uint64_t count)
{
    return json_integer(clamp_to_int64(count));
}

static json_t *json_unless_negative(int64_t value)
{
    return value < 0 ? json_null() : json_integer(value);
}

static json_t *json_dims(const struct tensor *tensor)
{
    json_t *dims = json_array();
    for (int axis = 0; axis < tensor_rank(tensor); axis++)
        json_array_append_new(dims, json_integer(tensor->dims[axis]));
    return dims;
}

static json_t *json_dim3(const uint32_t dims[3])
{
    return json_pack("[I, I, I]", (json_int_t)dims[0], (json_int_t)dims[1], (json_int_t)dims[2]);
}

static void add_launch(json_t *json, const struct logged_call *call, const char *kernel)
{
    SET(json, "kernel", json_text(kernel));
    SET(json, "kernel_demangled", json_demangled(kernel));
    struct launch_sizes sizes;
    bool is_known = launch_sizes_read(call->entries, &sizes);
    SET(json, "grid", is_known ? json_dim3(sizes.grid) : json_null());
    SET(json, "block", is_known ? json_dim3(sizes.block) : json_null());
    SET(json, "shared_bytes", is_known ? json_count(sizes.shared_bytes) : json_null());
}

static void add_sizes(json_t *json, const struct logged_call *call)
{
    struct call model;
    shape_model(call->shape, &model);
    if (model.kind == CALL_GEMM) {
        SET(json, "m", json_integer(model.gemm.m));
        SET(json, "n", json_integer(model.gemm.n));
        SET(json, "k", json_integer(model.gemm.k));
        SET(json, "batch", json_integer(model.gemm.batch));
    } else if (model.kind == CALL_CONV) {
        SET(json, "x", json_dims(&model.conv.x));
        SET(json, "w", json_dims(&model.conv.w));
        SET(json, "y", json_dims(&model.conv.y));
    } else if (model.kind == CALL_COPY) {
        SET(json, "bytes", json_integer(copy_bytes(&model.copy)));
    } else if (model.kind == CALL_LAUNCH) {
        add_launch(json, call, call->shape->kernel ?: model.kernel);
    } else if (model.bytes || call_class(call) == CLASS_ALLOCATE) {
        SET(json, "bytes",
            json_count(model.bytes ? (uint64_t)model.bytes : call->record.operands[OPERAND_B]));
    }
}

json_t *json_call(const struct log *log, const struct logged_call *call)
{
    static const char *const kinds[] = {"other", "gemm", "conv", "copy", "launch"};
    bool returned = call_returned(call);
    json_t *json = must(json_object());
    SET(json, "api", json_text(call->shape->api));
    SET(json, "library", json_text(call->shape->soname));
    SET(json, "seq", json_count(call->seq));
    SET(json, "time", json_real((double)call->time / SECOND));
    SET(json, "thread", json_integer(call->record.thread));
    SET(json, "device", json_unless_negative(call->record.device));
    SET(json, "stream", json_integer((json_int_t)call->record.stream));
    SET(json, "returned", json_boolean(returned));
    SET(json, "status", returned ? json_integer(call->record.status) : json_null());
    SET(json, "status_name", json_text(returned ? call_status(call).name : NULL));
    SET(json, "kind", json_text(kinds[call->shape->kind]));
    SET(json, "spec", json_text(call->shape->spec));
    add_sizes(json, call);
    json_add_python(json, log, call->python);
    json_add_collective(json, call);
    if (call->count > 1)
        SET(json, "count", json_count(call->count));
    return json;
}

static json_t *json_calls(const struct log *log, const struct logged_call *const *calls, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_call(log, calls[i]));
    return array;
}

static json_t *json_suspects(const struct log *log, const struct lineup *lineup)
{
    json_t *array = json_array();
    for (size_t i = 0; i < lineup->count; i++)
        json_array_append_new(array, json_call(log, lineup->suspects[i].call));
    return array;
}

static json_t *json_unfinished(const struct lineup *lineup)
{
    if (!lineup->count)
        return json_null();
    return json_pack("{s:o, s:o, s:b}", "calls", json_count(lineup->calls), "places",
                     json_count(lineup->places), "partial", lineup->is_partial);
}

static json_t *json_note(const struct note *note)
{
    return json_pack("{s:s, s:o}", "id", note->id, "text", json_text(note->text));
}

static json_t *json_caveats(const struct caveats *caveats)
{
    json_t *array = json_array();
    for (size_t i = 0; i < caveats->count; i++) {
        struct note note = caveat_note(caveats, i);
        json_array_append_new(array, json_note(&note));
    }
    return array;
}

json_t *json_notes(const struct notes *notes)
{
    json_t *array = json_array();
    for (const struct note *note = notes->items; note < notes->items + notes->count; note++)
        json_array_append_new(array, json_note(note));
    return array;
}

static json_t *json_libraries(const struct log *log)
{
    json_t *array = json_array();
    for (const struct library_entry *entry = log->libraries; entry < log->libraries + log->library_count;
         entry++)
        json_array_append_new(array, json_pack("{s:o, s:o, s:o, s:b}", "path", json_text(entry->path),
                                               "soname", json_text(entry->soname), "version",
                                               json_text(entry->version[0] ? entry->version : NULL), "hooked",
                                               entry->flags & LIBRARY_HOOKED));
    return array;
}

json_t *json_process(const struct log *log, const char *id, const struct caveats *caveats)
{
    const struct process_identity *identity = &log->header.identity;
    json_t *json = must(json_object());
    SET(json, "id", json_text(id));
    SET(json, "job", json_text(identity->job[0] ? identity->job : NULL));
    SET(json, "host", json_text(identity->host));
    SET(json, "pid", json_integer(identity->pid));
    SET(json, "rank", json_unless_negative(identity->rank));
    SET(json, "program", json_text(identity->program));
    SET(json, "live", json_boolean(log->live));
    SET(json, "exit_status", log->header.exited ? json_integer(log->header.exit_status) : json_null());
    SET(json, "calls", json_count(log->total_calls));
    SET(json, "lost", json_count(log->lost_calls));
    SET(json, "python_version", json_python_version(log));
    SET(json, "libraries", json_libraries(log));
    SET(json, "verify", checks_json(log->header.checks));
    SET(json, "caveats", json_caveats(caveats));
    return json;
}

static json_t *json_reference(const struct facts *facts)
{
    const char *outcome = fact_text(facts, FACT_REFERENCE_OUTCOME);
    int64_t share = fact_value(facts, FACT_REFERENCE_SHARE);
    json_t *json = must(json_object());
    SET(json, "outcome", json_text(outcome ? outcome : "not-run"));
    SET(json, "data", json_text(fact_text(facts, FACT_REFERENCE_DATA)));
    SET(json, "share", share < 0 ? json_null() : json_real((double)share / 1e6));
    SET(json, "detail",
        json_text(outcome ? fact_text(facts, FACT_REFERENCE_DETAIL) : "the call was not retried"));
    return json;
}

json_t *json_incident(const struct incident *incident, const struct verdict *verdict, const char *process)
{
    json_t *json = must(json_object());
    SET(json, "path", json_text(incident->path));
    SET(json, "process", json_text(process));
    SET(json, "count", json_count(incident->state.count));
    SET(json, "quiet", json_boolean(incident->state.flags & INCIDENT_QUIET));
    SET(json, "recovered", json_boolean(verdict->fate == FATE_RECOVERED));
    SET(json, "probe", json_boolean(verdict->probe != PROBE_NONE));
    SET(json, "outlived", json_boolean(verdict->fate == FATE_OUTLIVED));
    SET(json, "call", json_call(&incident->log, &incident->call));
    SET(json, "preceding", json_calls(&incident->log, verdict->preceding, verdict->preceding_count));
    SET(json, "suspects", json_suspects(&incident->log, &verdict->lineup));
    SET(json, "singled_out", json_boolean(verdict->lineup.is_singled_out));
    SET(json, "unfinished", json_unfinished(&verdict->lineup));
    SET(json, "streams", json_streams(&incident->log, &verdict->progress));
    SET(json, "operation", json_operation(incident));
    SET(json, "frameworks", json_frameworks(incident));
    SET(json, "memory", json_holdings(&verdict->memory));
    SET(json, "host_stack", json_host_stack(&incident->facts));
    SET(json, "reference", json_reference(&incident->facts));
    SET(json, "class", json_text(cause_class(verdict->cause)));
    SET(json, "cause", json_text(cause_name(verdict->cause)));
    SET(json, "role", json_text(role_name(verdict->role)));
    SET(json, "confidence", json_text(confidence_name(verdict->confidence)));
    SET(json, "summary", json_text(verdict_headline(verdict)));
    SET(json, "evidence", json_notes(&verdict->evidence));
    SET(json, "vendor_messages", json_vendor_messages(incident));
    SET(json, "core_dump", json_core_dump(&incident->facts));
    SET(json, "ruled_out", json_notes(&verdict->ruled_out));
    SET(json, "advice", json_notes(&verdict->advice));
    return json;
}

char *json_serialise(json_t *json, bool on_one_line)
{
    /* ASCII only, so that no control character from a job reaches a terminal as itself. */
    char *text = must(
        json_dumps(json, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(16) | (on_one_line ? 0 : JSON_INDENT(2))));
    json_decref(json);
    return text;
}

void json_put_piece(FILE *out, const char *text, int indent, bool on_one_line)
{
    while (*text) {
        size_t plain = strcspn(text, "\n\x7f");
        fwrite_unlocked(text, 1, plain, out);
        text += plain;
        if (!*text)
            return;
        char special = *text++;
        /* Jansson takes DEL for a printable character. */
        if (special == '\x7f')
            fputs("\\u007f", out);
        else if (on_one_line)
            text += strspn(text, " ");
        else
            fprintf(out, "\n%*s", indent, "");
    }
}

void json_print(FILE *out, json_t *json, bool on_one_line)
{
    char *text = json_serialise(json, on_one_line);
    json_put_piece(out, text, 0, on_one_line);
    fputc('\n', out);
    free(text);
}
