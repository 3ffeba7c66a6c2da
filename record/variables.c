#include "record/variables.h"

#include <stdlib.h>
#include <string.h>

#include "record/quantity.h"

#define QUOTED_LIMIT 32

struct syntax {
    bool (*is_valid)(const char *value);
    const char *description;
};

static bool is_switch(const char *value)
{
    return switch_parse(value, &(bool){false});
}

static bool is_time(const char *value)
{
    return seconds_parse(value, &(int64_t){0});
}

static bool is_size(const char *value)
{
    return size_parse(value, &(int64_t){0});
}

static const struct syntax a_switch = {is_switch, "1 or 0, or words such as true and off"};
static const struct syntax a_time = {is_time, "a number of seconds, such as 10, 0.5 or 30s"};
static const struct syntax a_size = {is_size, "a size, such as 500M or 2G"};
static const struct syntax a_count = {is_switch, "how many calls of each shape to check, such as 1"};

/* The switches come last. */
static const struct variable {
    const char *name, *option;
    const struct syntax *syntax;
} variables[] = {
    {"CUTRIAGE_TIMEOUT", "--timeout", &a_time}, {"CUTRIAGE_KEEP", "--keep", &a_size},
    {"CUTRIAGE_VERIFY", "--verify", &a_count},  {"CUTRIAGE_TRACE", NULL, &a_switch},
    {"CUTRIAGE_MARKS", NULL, &a_switch},        {"CUTRIAGE_SYNC", NULL, &a_switch},
    {"CUTRIAGE_QUIET", NULL, &a_switch},        {"CUTRIAGE_RECORD_ONLY", NULL, &a_switch},
    {"CUTRIAGE_SAVE_DATA", NULL, &a_switch},    {"CUTRIAGE_PYTHON", NULL, &a_switch},
};

bool variable_is_on(const char *name, bool otherwise)
{
    const char *value = getenv(name);
    if (!value || !*value)
        return otherwise;
    bool is_on = true;
    switch_parse(value, &is_on);
    return is_on;
}

bool variable_add_log_folder(struct text *path)
{
    const char *folder = getenv("CUTRIAGE_DIR"), *home = getenv("HOME");
    /* A script that was saved on Windows ends each value with a carriage return. */
    if (!folder || !strcspn(folder, "\r"))
        return false;
    bool starts_at_home = folder[0] == '~' && (folder[1] == '/' || !folder[1]);
    if (starts_at_home && home) {
        text_add(path, home);
        folder++;
    }
    size_t length = strlen(folder);
    if (length && folder[length - 1] == '\r')
        length--;
    text_add_bytes(path, folder, length);
    return true;
}

static const struct variable *first_unreadable(void)
{
    for (const struct variable *variable = variables; variable < variables + COUNT_OF(variables);
         variable++) {
        const char *value = getenv(variable->name);
        if (value && *value && !variable->syntax->is_valid(value))
            return variable;
    }
    return NULL;
}

static void add_complaint(struct text *complaint, const struct variable *variable)
{
    char start[QUOTED_LIMIT + 1];
    text_copy(start, sizeof start, getenv(variable->name) ?: "");
    text_add(complaint, variable->name);
    if (variable->option)
        text_printf(complaint, " (%s)", variable->option);
    text_printf(complaint, " takes %s, not \"", variable->syntax->description);
    text_add_escaped(complaint, start, true);
    text_add_char(complaint, '"');
}

bool variables_check(struct text *complaint)
{
    const struct variable *variable = first_unreadable();
    if (!variable || variable->syntax == &a_switch)
        return true;
    add_complaint(complaint, variable);
    return false;
}

bool variables_check_all(struct text *warning)
{
    const struct variable *variable = first_unreadable();
    if (!variable)
        return true;
    add_complaint(warning, variable);
    text_add(warning, variable->syntax == &a_switch ? "; it is taken as on" : "; it is ignored");
    return false;
}
