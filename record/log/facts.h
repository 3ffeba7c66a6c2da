/* What is known about an incident: lines of "name[index] value", only ever appended. A later line
 * overrides an earlier one, and a name that this release does not know is skipped. */
#ifndef RECORD_LOG_FACTS_H
#define RECORD_LOG_FACTS_H

#include "record/hash.h"
#include "record/text.h"

#define FACTS_HEADER "cutriage facts 1\n"
#define FACT_UNKNOWN INT64_MIN
#define ASSERTIONS_MAX 4

enum fact {
#define FACT(name, stored_name) FACT_##name,
#include "record/log/facts.def"
#undef FACT
    FACT_COUNT
};

/* Writing: allocates nothing. */
void fact_add_text_at(struct text *lines, enum fact fact, int index, const char *value);
void fact_add_at(struct text *lines, enum fact fact, int index, int64_t value);
void fact_add_text(struct text *lines, enum fact fact, const char *value);
void fact_add(struct text *lines, enum fact fact, int64_t value);

/* Tells one build of a file from another. */
static inline int64_t file_stamp(int64_t size, int64_t seconds_modified)
{
    return (int64_t)(hash_mix((uint64_t)size, (uint64_t)seconds_modified) >> 1);
}

struct fact_line {
    enum fact fact;
    int index;
    char *value;
};

struct facts {
    struct fact_line *lines;
    size_t count;
};

/* Adds the whole lines of `text`: a last one that was cut short is dropped. False if out of memory. */
bool facts_parse(struct facts *facts, const char *text);
void facts_free(struct facts *facts);

/* NULL, or FACT_UNKNOWN, for a fact that is missing. */
const char *fact_text_at(const struct facts *facts, enum fact fact, int index);
int64_t fact_at(const struct facts *facts, enum fact fact, int index);
const char *fact_text(const struct facts *facts, enum fact fact);
int64_t fact_value(const struct facts *facts, enum fact fact);
bool fact_is_at(const struct facts *facts, enum fact fact, int index, const char *value);
bool fact_is(const struct facts *facts, enum fact fact, const char *value);

#endif
