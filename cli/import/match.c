#include "cli/import/match.h"

#include <ctype.h>
#include <sys/param.h>

/* No pattern that is sought is longer. */
#define LONGEST_SOUGHT 2048

static const char *limit(const struct match *match, size_t reach)
{
    const struct window *window = match->window;
    size_t left = (size_t)(window->text + window->length - match->at);
    return match->at + MIN(reach, left);
}

static bool find(struct match *match, size_t reach, const char *pattern, enum anchoring anchoring)
{
    struct span subject = {match->window->text, limit(match, reach + LONGEST_SOUGHT)};
    return pattern_match(pattern_get(pattern, anchoring), subject, match->at, limit(match, reach),
                         match->fields);
}

bool ahead(struct match *match, size_t reach, const char *pattern)
{
    return find(match, reach, pattern, reach ? UNANCHORED : ANCHORED);
}

bool seek(struct match *match, size_t reach, const char *pattern)
{
    if (!ahead(match, reach, pattern))
        return false;
    match->at = match->fields[0].end;
    return true;
}

bool follows(struct match *match, const char *pattern)
{
    return seek(match, 0, pattern);
}

bool behind(struct match *match, const char *pattern)
{
    const struct window *window = match->window;
    size_t end = (size_t)(match->start - window->text), reach = MIN(end, WINDOW_BEHIND);
    const unsigned char *line_gap = memrchr(window->gaps + end - reach, GAP_LINE, reach + 1);
    struct span line = {match->start - reach, match->start};
    if (line_gap)
        line.start = window->text + (line_gap - window->gaps);
    return pattern_match(pattern_get(pattern, UNANCHORED), line, line.start, line.end, match->fields);
}

size_t rest_of_line(const struct match *match, size_t most)
{
    const unsigned char *gaps = match->window->gaps + (match->at - match->window->text);
    size_t reach = (size_t)(limit(match, most) - match->at);
    const unsigned char *line_gap = memchr(gaps, GAP_LINE, reach);
    return line_gap ? (size_t)(line_gap - gaps) : reach;
}

bool is_word_edge(const struct match *match, const char *at)
{
    if (at == match->window->text || window_gap_before(match->window, at) != GAP_NONE)
        return true;
    return !isalnum((unsigned char)at[-1]) || !isalnum((unsigned char)at[0]);
}

bool has_field(const struct match *match, int field)
{
    return match->fields[field].start;
}

static int64_t number_in(struct span span)
{
    int64_t number = 0;
    for (const char *at = span.start; at < span.end; at++)
        if (isdigit((unsigned char)*at))
            number = saturated_sum(saturated_product(number, 10), *at - '0');
    return span.start < span.end && *span.start == '-' ? -number : number;
}

int64_t field_number(const struct match *match, int field)
{
    return number_in(match->fields[field]);
}

struct numbers field_list(const struct match *match, int field)
{
    struct span span = match->fields[field];
    struct numbers numbers = {0};
    while (span.start < span.end && numbers.count < TENSOR_MAX_RANK) {
        const char *end = MIN(span.start + strspn(span.start, "-0123456789\n"), span.end);
        numbers.items[numbers.count++] = number_in((struct span){span.start, end});
        span.start = end + 1;
    }
    return numbers;
}

struct numbers_text field_dims(const struct match *match, int field)
{
    struct numbers numbers = field_list(match, field);
    return numbers_text(&numbers);
}

struct version field_version(const struct match *match, int field)
{
    return version_parse(field_name(match, field).text);
}

static struct word copy_up_to(const struct match *match, int field, bool stops_at_blank)
{
    struct span span = match->fields[field];
    struct word word;
    size_t length = 0;
    for (const char *at = span.start; at < span.end && length + 1 < sizeof word.text; at++) {
        if (stops_at_blank && at > span.start && window_gap_before(match->window, at) >= GAP_SPACE)
            break;
        if (!isspace((unsigned char)*at))
            word.text[length++] = *at;
    }
    word.text[length] = '\0';
    return word;
}

struct word field_name(const struct match *match, int field)
{
    return copy_up_to(match, field, false);
}

struct word field_word(const struct match *match, int field)
{
    return copy_up_to(match, field, true);
}

struct quotation field_quotation(const struct match *match, int field)
{
    struct span span = match->fields[field];
    struct quotation quotation;
    struct text text = TEXT_OVER(quotation.text);
    for (const char *at = span.start; at < span.end; at++) {
        if (at > span.start && window_gap_before(match->window, at) >= GAP_SPACE)
            text_add_char(&text, ' ');
        if (!isspace((unsigned char)*at))
            text_add_char(&text, *at);
    }
    return quotation;
}
