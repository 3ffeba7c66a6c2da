#include "cli/render/python.h"

#include "cli/cli.h"
#include "cli/render/json.h"
#include "verdict/analysis/operation.h"
#include "verdict/analysis/python_notes.h"

json_t *json_frame(const struct python_frame *frame)
{
    if (!frame)
        return json_null();
    return must(json_pack("{s:o, s:i, s:o}", "file", json_text(frame->file), "line", frame->line, "function",
                          json_text(frame->function)));
}

static json_t *json_frames(struct python_stack stack)
{
    if (!stack.count)
        return json_null();
    json_t *frames = must(json_array());
    for (size_t i = 0; i < stack.count; i++)
        json_array_append_new(frames, json_frame(&stack.frames[i]));
    return frames;
}

void json_add_python(json_t *call, const struct log *log, uint32_t id)
{
    json_object_set_new(call, "python", json_frames(log_python_stack(log, id)));
    json_object_set_new(call, "source", json_frame(source_of_id(log, id)));
    json_object_set_new(call, "backward", json_boolean(source_is_backward(log, id)));
}

static json_t *json_unless_empty(const char *text)
{
    return json_text(text[0] ? text : NULL);
}

json_t *json_operation(const struct incident *incident)
{
    return json_unless_empty(operation_of(&incident->facts).name);
}

json_t *json_python_version(const struct log *log)
{
    return json_unless_empty(python_version(log).string);
}

json_t *json_frameworks(const struct incident *incident)
{
    json_t *array = must(json_array());
    const char *name;
    for (int i = 0; (name = fact_text_at(&incident->facts, FACT_FRAMEWORK, i)); i++) {
        const char *version = fact_text_at(&incident->facts, FACT_FRAMEWORK_VERSION, i);
        json_array_append_new(
            array, json_pack("{s:o, s:o}", "name", json_text(name), "version", json_text(version)));
    }
    return array;
}
