#include <string.h>
#include <sys/param.h>

#include "record/call/spec.h"
#include "record/call/spec_keys.h"

#define BLANKS " \t\r\n"
/* No key or name is longer, and an error quotes no more. */
#define WORD_LIMIT 40

/* A piece of the SPEC. `start` is NULL for a key that was not given. */
struct word {
    const char *start;
    size_t length;
};

struct parser {
    struct call *call;
    const struct spec_kind *kind;
    struct spec_context context;
    struct word values[SPEC_MAX_KEYS];
    struct text *error;
};

struct suggestion {
    const char *name;
    size_t distance;
};

/* Not tolower, whose answer depends on the locale. */
static int lower(char character)
{
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

static bool word_starts_with(struct word word, const char *prefix)
{
    for (size_t i = 0; prefix[i]; i++)
        if (i == word.length || lower(word.start[i]) != prefix[i])
            return false;
    return true;
}

static bool word_is(struct word word, const char *name)
{
    return word.length == strlen(name) && word_starts_with(word, name);
}

static struct word word_after(struct word word, size_t skipped)
{
    return (struct word){word.start + skipped, word.length - skipped};
}

static struct word next_word(const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, BLANKS);
    *cursor = start + strcspn(start, BLANKS);
    return (struct word){start, *cursor - start};
}

static size_t smaller(size_t a, size_t b)
{
    return MIN(a, b);
}

/* Escaped, because the SPEC may come from a stranger's log and the error goes to a terminal. */
static void add_quoted(struct text *error, struct word word)
{
    char shown[WORD_LIMIT + 1] = "";
    memcpy(shown, word.start, smaller(word.length, WORD_LIMIT));
    text_add_char(error, '\'');
    text_add_escaped(error, shown, true);
    text_add(error, word.length > WORD_LIMIT ? "...'" : "'");
}

/* Edits that turn the word into the name, where swapping two neighbours is one edit. */
static size_t edit_distance(struct word word, const char *name)
{
    size_t length = smaller(word.length, WORD_LIMIT);
    size_t name_length = strnlen(name, WORD_LIMIT);
    uint8_t edits[WORD_LIMIT + 1][WORD_LIMIT + 1];
    for (size_t i = 0; i <= length; i++) {
        for (size_t j = 0; j <= name_length; j++) {
            size_t best = i + j;
            if (i && j) {
                best = smaller(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = smaller(best, edits[i - 1][j - 1] + (lower(word.start[i - 1]) != name[j - 1]));
            }
            if (i > 1 && j > 1 && lower(word.start[i - 1]) == name[j - 2] &&
                lower(word.start[i - 2]) == name[j - 1])
                best = smaller(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[length][name_length];
}

static void consider(struct suggestion *best, struct word word, const char *name)
{
    /* "padding" means "pad", however many edits apart they are. */
    bool extends_name = strlen(name) > 2 && word_starts_with(word, name);
    size_t distance = 2 * edit_distance(word, name);
    if (extends_name)
        distance = smaller(distance, 3);
    if (!best->name || distance < best->distance)
        *best = (struct suggestion){name, distance};
}

static bool parse_kind(struct parser *parser, struct word word)
{
    for (int kind = 0; kind < SPEC_KIND_COUNT; kind++) {
        if (word_is(word, spec_kinds[kind].name)) {
            parser->kind = &spec_kinds[kind];
            call_init(parser->call, kind);
            return true;
        }
    }
    text_add(parser->error, "a SPEC starts with gemm, conv, copy, launch or other, not ");
    add_quoted(parser->error, word);
    return false;
}

static bool reject_unknown_key(struct parser *parser, struct word name)
{
    struct suggestion nearest = {0};
    for (size_t i = 0; i < parser->kind->key_count; i++)
        consider(&nearest, name, parser->kind->keys[i].name);
    text_printf(parser->error, "%s has no key ", parser->kind->name);
    add_quoted(parser->error, name);
    text_printf(parser->error, "; the nearest is '%s'", nearest.name);
    return false;
}

static bool collect_pair(struct parser *parser, struct word pair)
{
    const char *equals = memchr(pair.start, '=', pair.length);
    if (!equals) {
        add_quoted(parser->error, pair);
        text_add(parser->error, " is not of the form key=value");
        return false;
    }
    struct word name = {pair.start, equals - pair.start};
    for (size_t i = 0; i < parser->kind->key_count; i++) {
        if (!word_is(name, parser->kind->keys[i].name))
            continue;
        if (parser->values[i].start) {
            text_printf(parser->error, "'%s' is given twice", parser->kind->keys[i].name);
            return false;
        }
        parser->values[i] = word_after(pair, name.length + 1);
        return true;
    }
    return reject_unknown_key(parser, name);
}

static bool check_required(struct parser *parser, const struct spec_key *key)
{
    size_t given = 0;
    for (size_t i = 0; i < parser->kind->key_count; i++) {
        const struct spec_key *other = &parser->kind->keys[i];
        given += other->required && other->offset == key->offset && parser->values[i].start;
    }
    if (given == 0)
        text_printf(parser->error, "%s needs the key '%s'", parser->kind->name, key->name);
    if (given > 1)
        text_printf(parser->error, "'%s' is given twice, under two names", key->name);
    return given == 1;
}

static bool parse_number(struct word word, int64_t *number)
{
    bool negative = word_starts_with(word, "-");
    struct word digits = word_after(word, negative);
    *number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        int digit = digits.start[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, negative ? -digit : digit, number))
            return false;
    }
    return digits.length > 0;
}

static bool parse_list(struct word word, struct spec_value *value)
{
    value->count = 0;
    size_t start = 0;
    for (size_t end = 0; end <= word.length; end++) {
        if (end < word.length && lower(word.start[end]) != 'x')
            continue;
        struct word item = {word.start + start, end - start};
        if (value->count == TENSOR_MAX_RANK || !parse_number(item, &value->numbers[value->count++]))
            return false;
        start = end + 1;
    }
    return true;
}

static bool parse_name(struct word word, const struct spec_names *names, int64_t *number)
{
    for (*number = 0; *number < names->count; ++*number)
        if (word_is(word, names->names[*number]))
            return true;
    if (!names->allows_foreign || !word_starts_with(word, SPEC_FOREIGN_PREFIX))
        return false;
    int64_t vendor_value;
    if (!parse_number(word_after(word, strlen(SPEC_FOREIGN_PREFIX)), &vendor_value))
        return false;
    *number = FOREIGN(vendor_value);
    return vendor_value >= INT32_MIN && vendor_value <= INT32_MAX;
}

static bool parse_spatial(struct word word, int axes, struct spec_value *value)
{
    if (!parse_list(word, value))
        return false;
    if (value->count == 1) {
        for (int axis = 1; axis < axes; axis++)
            value->numbers[axis] = value->numbers[0];
        value->count = axes;
    }
    return value->count == axes;
}

static bool is_spatial_rank(const struct spec_key *key, const struct call *call)
{
    return call->kind == CALL_CONV && key->offset == offsetof(struct call, conv.spatial_rank);
}

static bool parse_value(const struct spec_key *key, const struct call *call, struct word word,
                        struct spec_value *value)
{
    value->count = 1;
    switch (key->syntax) {
    case SYNTAX_NAME:
        return parse_name(word, key->names, value->numbers);
    case SYNTAX_DIMS:
        value->count = 0;
        return word_is(word, SPEC_NO_TENSOR) || parse_list(word, value);
    case SYNTAX_STRIDES:
        return parse_list(word, value) && value->count == spec_key_length(key, call);
    case SYNTAX_SPATIAL:
        return parse_spatial(word, spec_key_length(key, call), value);
    default:
        return parse_number(word, value->numbers) &&
               (!is_spatial_rank(key, call) || (uint64_t)value->numbers[0] <= CONV_MAX_SPATIAL);
    }
}

static void add_expected(struct text *error, const struct spec_key *key, const struct call *call)
{
    switch (key->syntax) {
    case SYNTAX_NAME:
        for (int i = 0; i < key->names->count; i++) {
            bool is_last = i + 1 == key->names->count;
            if (i > 0)
                text_add(error, is_last ? " or " : ", ");
            text_add(error, key->names->names[i]);
        }
        break;
    case SYNTAX_STRING:
        text_printf(error, "at most %zu characters", key->string_size - 1);
        break;
    case SYNTAX_DIMS:
        text_printf(error, "up to %d sizes joined by x, as in 4x3x32x32", TENSOR_MAX_RANK);
        break;
    case SYNTAX_STRIDES:
        text_printf(error, "%d numbers joined by x, one for each dimension", spec_key_length(key, call));
        break;
    case SYNTAX_SPATIAL:
        text_printf(error, "one number, or %d joined by x", spec_key_length(key, call));
        break;
    default:
        if (is_spatial_rank(key, call))
            text_printf(error, "a number from 0 to %d", CONV_MAX_SPATIAL);
        else
            text_add(error, "a whole number that fits in 64 bits");
    }
}

static bool reject_value(struct parser *parser, const struct spec_key *key, struct word word)
{
    text_printf(parser->error, "'%s' takes ", key->name);
    add_expected(parser->error, key, parser->call);
    text_add(parser->error, ", not ");
    add_quoted(parser->error, word);
    return false;
}

static bool store_string(struct parser *parser, const struct spec_key *key, struct word word)
{
    char string[SPEC_SIZE];
    if (word.length >= sizeof string)
        return reject_value(parser, key, word);
    memcpy(string, word.start, word.length);
    string[word.length] = '\0';
    text_unescape(string);
    if (strlen(string) >= key->string_size)
        return reject_value(parser, key, word);
    text_copy((char *)parser->call + key->offset, key->string_size, string);
    return true;
}

static void store_value(struct parser *parser, const struct spec_key *key, const struct spec_value *value)
{
    char *base = key->shorthand ? (char *)&parser->context.shorthands : (char *)parser->call;
    memcpy(base + key->offset, value->numbers, value->count * sizeof value->numbers[0]);
    if (key->syntax == SYNTAX_DIMS) {
        void *tensor = base + key->offset - offsetof(struct tensor, dims);
        ((struct tensor *)tensor)->rank = value->count;
    }
}

static bool apply_key(struct parser *parser, const struct spec_key *key, struct word word)
{
    if (key->required && !check_required(parser, key))
        return false;
    if (!word.start && (key->required || key->syntax == SYNTAX_STRING))
        return true;
    if (key->syntax == SYNTAX_STRING)
        return store_string(parser, key, word);
    struct spec_value value;
    if (!word.start)
        spec_key_default(key, &parser->context, &value);
    else if (!parse_value(key, parser->call, word, &value))
        return reject_value(parser, key, word);
    store_value(parser, key, &value);
    return true;
}

bool spec_parse(const char *spec, struct call *call, struct text *error)
{
    struct parser parser = {.call = call, .context.call = call, .error = error};
    if (!parse_kind(&parser, next_word(&spec)))
        return false;
    for (struct word pair = next_word(&spec); pair.length; pair = next_word(&spec))
        if (!collect_pair(&parser, pair))
            return false;
    for (size_t i = 0; i < parser.kind->key_count; i++)
        if (!apply_key(&parser, &parser.kind->keys[i], parser.values[i]))
            return false;
    return true;
}
