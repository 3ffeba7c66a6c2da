#include "record/log/facts.h"

#include <stdlib.h>
#include <string.h>

static const char *const names[FACT_COUNT] = {
#define FACT(name, stored_name) stored_name,
#include "record/log/facts.def"
#undef FACT
};

void fact_add_text_at(struct text *lines, enum fact fact, int index, const char *value)
{
    text_add(lines, names[fact]);
    if (index) {
        text_add_char(lines, '[');
        text_add_int(lines, index);
        text_add_char(lines, ']');
    }
    text_add_char(lines, ' ');
    text_add_escaped(lines, value, true);
    text_add_char(lines, '\n');
}

void fact_add_at(struct text *lines, enum fact fact, int index, int64_t value)
{
    char digits[24];
    struct text number = TEXT_OVER(digits);
    text_add_int(&number, value);
    fact_add_text_at(lines, fact, index, digits);
}

void fact_add_text(struct text *lines, enum fact fact, const char *value)
{
    fact_add_text_at(lines, fact, 0, value);
}

void fact_add(struct text *lines, enum fact fact, int64_t value)
{
    fact_add_at(lines, fact, 0, value);
}

static enum fact find_name(const char *name, size_t length)
{
    enum fact fact = 0;
    while (fact < FACT_COUNT && (strlen(names[fact]) != length || strncmp(names[fact], name, length) != 0))
        fact++;
    return fact;
}

static bool parse_line(struct facts *facts, const char *line, const char *end)
{
    size_t name_length = strcspn(line, "[ \n");
    const char *space = memchr(line, ' ', (size_t)(end - line));
    enum fact fact = find_name(line, name_length);
    if (!space || fact == FACT_COUNT)
        return true;

    struct fact_line *lines = realloc(facts->lines, (facts->count + 1) * sizeof *lines);
    if (!lines)
        return false;
    facts->lines = lines;
    char *value = strndup(space + 1, (size_t)(end - space - 1));
    if (!value)
        return false;
    text_unescape(value);
    int index = line[name_length] == '[' ? (int)strtol(line + name_length + 1, NULL, 10) : 0;
    lines[facts->count++] = (struct fact_line){fact, index, value};
    return true;
}

bool facts_parse(struct facts *facts, const char *text)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        if (!parse_line(facts, text, end))
            return false;
    return true;
}

void facts_free(struct facts *facts)
{
    for (size_t i = 0; i < facts->count; i++)
        free(facts->lines[i].value);
    free(facts->lines);
    *facts = (struct facts){0};
}

const char *fact_text_at(const struct facts *facts, enum fact fact, int index)
{
    for (size_t i = facts->count; i-- > 0;)
        if (facts->lines[i].fact == fact && facts->lines[i].index == index)
            return facts->lines[i].value;
    return NULL;
}

int64_t fact_at(const struct facts *facts, enum fact fact, int index)
{
    const char *text = fact_text_at(facts, fact, index);
    if (!text)
        return FACT_UNKNOWN;
    char *end;
    int64_t value = strtoll(text, &end, 10);
    return end == text || *end ? FACT_UNKNOWN : value;
}

const char *fact_text(const struct facts *facts, enum fact fact)
{
    return fact_text_at(facts, fact, 0);
}

int64_t fact_value(const struct facts *facts, enum fact fact)
{
    return fact_at(facts, fact, 0);
}

bool fact_is_at(const struct facts *facts, enum fact fact, int index, const char *value)
{
    const char *text = fact_text_at(facts, fact, index);
    return text && strcmp(text, value) == 0;
}

bool fact_is(const struct facts *facts, enum fact fact, const char *value)
{
    return fact_is_at(facts, fact, 0, value);
}
