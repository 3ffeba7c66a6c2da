#include "cli/replay/typed_spec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/import/pattern.h"
#include "cli/replay/spellings.h"
#include "record/call/validate.h"
#include "record/quantity.h"

#define SEPARATORS " \t\r\n,;"

struct pair {
    char *name, *value;
};

struct pairs {
    char *kind;
    struct pair *items;
    size_t count;
};

/* What a browser or a word processor makes of plain characters. */
static const char *const lookalikes[][2] = {
    {"\u00a0", " "}, {"\u202f", " "}, {"\ufeff", ""},  {"\u00d7", "x"}, {"\u2212", "-"},
    {"\u2018", ""},  {"\u2019", ""},  {"\u201c", ""},  {"\u201d", ""},  {"'", ""},
    {"\"", ""},      {"`", ""},       {"\\\r\n", " "}, {"\\\n", " "},
};

static void add_plain_characters(struct text *plain, const char *typed)
{
    while (*typed) {
        size_t i = 0;
        while (i < COUNT_OF(lookalikes) && !text_starts_with(typed, lookalikes[i][0]))
            i++;
        if (i == COUNT_OF(lookalikes)) {
            text_add_char(plain, *typed++);
            continue;
        }
        text_add(plain, lookalikes[i][1]);
        typed += strlen(lookalikes[i][0]);
    }
}

static char *trimmed(const char *start, const char *end, const char *unwanted)
{
    while (start < end && strchr(unwanted, *start))
        start++;
    while (end > start && strchr(unwanted, end[-1]))
        end--;
    return must(strndup(start, end - start));
}

/* A value may hold spaces and commas, so it reaches to the next key. */
static struct pairs split(const char *line)
{
    const struct pattern *next_key = pattern_get("(?s) .*? \\b ( [a-z] [\\w-]* ) \\s* = ", ANCHORED);
    struct span whole = {line, line + strlen(line)}, fields[PATTERN_GROUPS_MAX];
    struct pairs pairs = {0};
    for (const char *at = line; at;) {
        bool has_more = pattern_match(next_key, whole, at, at, fields);
        const char *end = has_more ? fields[1].start : whole.end;
        if (pairs.count)
            pairs.items[pairs.count - 1].value = trimmed(at, end, SEPARATORS);
        else
            pairs.kind = trimmed(at, end, SEPARATORS ":");
        if (has_more)
            APPEND(pairs.items, pairs.count)->name = trimmed(fields[1].start, fields[1].end, "");
        at = has_more ? fields[0].end : NULL;
    }
    return pairs;
}

static void pairs_free(struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        free(pairs->items[i].name);
        free(pairs->items[i].value);
    }
    free(pairs->items);
    free(pairs->kind);
}

static bool has_form(const char *value, const char *pattern)
{
    struct span whole = {value, value + strlen(value)}, fields[PATTERN_GROUPS_MAX];
    return pattern_match(pattern_get(pattern, ANCHORED), whole, value, value, fields);
}

/* Adds the numbers in the value, joined by x. `within` is what may stand between one number's digits. */
static void add_numbers(struct text *spec, const char *value, const char *within)
{
    static const char numeric[] = "-0123456789";
    for (const char *at = strpbrk(value, numeric); at;) {
        for (; *at && (strchr(numeric, *at) || strchr(within, *at)); at++)
            if (strchr(numeric, *at))
                text_add_char(spec, *at);
        at = strpbrk(at, numeric);
        if (at)
            text_add_char(spec, 'x');
    }
}

static bool counts_bytes(const struct spec_key *key)
{
    static const char *const names[] = {"bytes", "width", "workspace", "srcpitch", "dstpitch"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(key->name, names[i]) == 0)
            return true;
    return false;
}

#define NUMBER " -? \\d+ (?: _ \\d+ )* "
#define LIST(separator) NUMBER "(?: \\s* " separator " \\s* " NUMBER ")*"

/* A value of no known form is passed on, for spec_parse to say what is wrong with it. */
static void add_value(struct text *spec, const struct spec_key *key, const char *value)
{
    static const char number[] = "(?: \\d{1,3} (?: , \\d{3} )+ | " NUMBER ") $";
    static const char list[] = "(?: " LIST("[x*]") " | " LIST(
        ",") " | (?: torch\\.Size \\( )? [[(] \\s* " LIST(",") " [\\s,]* [])]{1,2} ) $";
    bool takes_list =
        key->syntax == SYNTAX_DIMS || key->syntax == SYNTAX_STRIDES || key->syntax == SYNTAX_SPATIAL;
    int64_t bytes;
    if (key->syntax == SYNTAX_NAME)
        text_add(spec, spelled_value(key, value));
    else if (key->syntax == SYNTAX_NUMBER && has_form(value, number))
        add_numbers(spec, value, "_,");
    else if (takes_list && has_form(value, list))
        add_numbers(spec, value, "_");
    else if (counts_bytes(key) && has_form(value, "[\\d.]+ \\s* [a-z]+ $") && size_parse(value, &bytes))
        text_add_int(spec, bytes);
    else
        text_add(spec, value);
}

/* Without its name, the kind is the one that needs the first key. */
static const struct spec_kind *kind_of(const struct pairs *pairs)
{
    if (*pairs->kind || !pairs->count)
        return spelled_kind(pairs->kind);
    for (const struct spec_kind *kind = spec_kinds; kind < spec_kinds + SPEC_KIND_COUNT; kind++) {
        const struct spec_key *key = spelled_key(kind, pairs->items[0].name);
        if (key && key->required)
            return kind;
    }
    return NULL;
}

static void add_plain_spec(struct text *spec, const struct pairs *pairs)
{
    const struct spec_kind *kind = kind_of(pairs);
    text_add(spec, kind ? kind->name : pairs->kind);
    for (const struct pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        const struct spec_key *key = kind ? spelled_key(kind, pair->name) : NULL;
        text_printf(spec, " %s=", key ? key->name : pair->name);
        if (key)
            add_value(spec, key, pair->value);
        else
            text_add(spec, pair->value);
    }
}

/* The orders in which frameworks print a tensor's sizes. */
enum order { CHANNELS_FIRST, CHANNELS_LAST, SPATIAL_FIRST /* TensorFlow's filters: H, W, in, out */ };

static void add_channels_first(struct text *spec, const char *key, const struct tensor *typed,
                               enum order order)
{
    int rank = tensor_rank(typed);
    const struct {
        int outer, channels, spatial;
    } places[] = {[CHANNELS_FIRST] = {0, 1, 2},
                  [CHANNELS_LAST] = {0, rank - 1, 1},
                  [SPATIAL_FIRST] = {rank - 1, rank - 2, 0}};
    text_printf(spec, " %s=%" PRId64 "x%" PRId64, key, typed->dims[places[order].outer],
                typed->dims[places[order].channels]);
    for (int axis = 0; axis < rank - 2; axis++)
        text_printf(spec, "x%" PRId64, typed->dims[places[order].spatial + axis]);
}

static void add_reordered(struct text *spec, const char *plain, const struct conv *conv,
                          enum order filter_order)
{
    text_add(spec, "conv");
    add_channels_first(spec, "x", &conv->x, CHANNELS_LAST);
    add_channels_first(spec, "w", &conv->w, filter_order);
    for (const char *word = strchr(plain, ' '); word; word = strchr(word + 1, ' '))
        if (!has_form(word, "\\s (?: [xwy] | layout ) ="))
            text_add_bytes(spec, word, 1 + strcspn(word + 1, " "));
    text_add(spec, " layout=nhwc");
}

/* Only for a call that is invalid as it stands, and valid if its input was typed with the channels last. */
static void hint_at_order(struct text *hint, const char *plain, const struct call *call)
{
    struct violation violation;
    bool has_channels =
        call->kind == CALL_CONV && call->conv.x.rank > 2 && call->conv.w.rank == call->conv.x.rank;
    if (!has_channels || call_validate(call, &violation))
        return;
    static const enum order likeliest_first[] = {SPATIAL_FIRST, CHANNELS_LAST, CHANNELS_FIRST};
    bool is_square_first = call->conv.w.dims[0] == call->conv.w.dims[1];
    for (size_t i = 0; i < COUNT_OF(likeliest_first); i++) {
        enum order order = likeliest_first[(i + !is_square_first) % COUNT_OF(likeliest_first)];
        char buffer[SPEC_SIZE], unused[ERROR_SIZE];
        struct text spec = TEXT_OVER(buffer), error = TEXT_OVER(unused);
        struct call reordered;
        add_reordered(&spec, plain, &call->conv, order);
        if (spec_parse(buffer, &reordered, &error) && call_validate(&reordered, &violation)) {
            text_printf(
                hint,
                "sizes are given with the channels first, whatever the layout. If yours are last, you mean:"
                " cutriage replay %s",
                buffer);
            return;
        }
    }
}

bool typed_spec_parse(const char *typed, struct call *call, struct text *message)
{
    char characters[SPEC_SIZE], plain[2 * SPEC_SIZE];
    struct text line = TEXT_OVER(characters), spec = TEXT_OVER(plain);
    add_plain_characters(&line, typed);
    struct pairs pairs = split(characters);
    add_plain_spec(&spec, &pairs);
    pairs_free(&pairs);
    if (!spec_parse(plain, call, message))
        return false;
    hint_at_order(message, plain, call);
    return true;
}
