#include "cli/render/core_dump.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/json.h"
#include "cli/render/rows.h"
#include "cli/render/short_name.h"

static void add_index(struct text *text, const char *what, const struct facts *facts, enum fact fact)
{
    if (fact_text(facts, fact))
        text_printf(text, ", %s (%" PRId64 ",%" PRId64 ",%" PRId64 ")", what, fact_at(facts, fact, 0),
                    fact_at(facts, fact, 1), fact_at(facts, fact, 2));
}

void screen_core_dump(FILE *out, const struct facts *facts)
{
    const char *function = fact_text(facts, FACT_DUMP_FUNCTION),
               *file = fact_text(facts, FACT_DUMP_SOURCE_FILE);
    const char *name = fact_text(facts, FACT_DUMP_KERNEL) ?: function;
    if (!name)
        return;
    char buffer[NOTE_SIZE];
    struct text text = TEXT_OVER(buffer);
    short_name_add(&text, name);
    if (file)
        text_printf(&text, " at %s:%" PRId64, file, fact_value(facts, FACT_DUMP_SOURCE_LINE));
    add_index(&text, "block", facts, FACT_DUMP_BLOCK_INDEX);
    add_index(&text, "thread", facts, FACT_DUMP_THREAD_INDEX);
    if (!file && function)
        text_add(&text, "; for its line, build it with -lineinfo");
    screen_line(out, "on the GPU", "%s", buffer);
}

static json_t *json_number_fact(const struct facts *facts, enum fact fact)
{
    int64_t value = fact_value(facts, fact);
    return value == FACT_UNKNOWN ? json_null() : json_integer(value);
}

static json_t *json_text_fact(const struct facts *facts, enum fact fact)
{
    const char *text = fact_text(facts, fact);
    return text ? json_text(text) : json_null();
}

static json_t *json_dims(const struct facts *facts, enum fact fact)
{
    if (!fact_text(facts, fact))
        return json_null();
    json_t *dims = must(json_array());
    for (int axis = 0; axis < 3; axis++)
        json_array_append_new(dims, json_integer(fact_at(facts, fact, axis)));
    return dims;
}

static json_t *json_source_path(const struct facts *facts)
{
    const char *folder = fact_text(facts, FACT_DUMP_SOURCE_FOLDER),
               *file = fact_text(facts, FACT_DUMP_SOURCE_FILE);
    if (!folder || !file)
        return json_text_fact(facts, FACT_DUMP_SOURCE_FILE);
    char *path = path_join(folder, file);
    json_t *json = json_text(path);
    free(path);
    return json;
}

json_t *json_core_dump(const struct facts *facts)
{
    if (!fact_text(facts, FACT_DUMP_PATH))
        return json_null();
    json_t *json = must(json_object());
    json_object_set_new(json, "path", json_text_fact(facts, FACT_DUMP_PATH));
    json_object_set_new(json, "exception", json_number_fact(facts, FACT_DUMP_EXCEPTION));
    json_object_set_new(json, "kernel", json_text_fact(facts, FACT_DUMP_KERNEL));
    json_object_set_new(json, "function", json_text_fact(facts, FACT_DUMP_FUNCTION));
    json_object_set_new(json, "offset", json_number_fact(facts, FACT_DUMP_OFFSET));
    json_object_set_new(json, "file", json_source_path(facts));
    json_object_set_new(json, "line", json_number_fact(facts, FACT_DUMP_SOURCE_LINE));
    json_object_set_new(json, "grid", json_dims(facts, FACT_DUMP_GRID));
    json_object_set_new(json, "block", json_dims(facts, FACT_DUMP_BLOCK));
    json_object_set_new(json, "block_index", json_dims(facts, FACT_DUMP_BLOCK_INDEX));
    json_object_set_new(json, "thread_index", json_dims(facts, FACT_DUMP_THREAD_INDEX));
    return json;
}
