/* Escapes are undone wherever they stand, so a notebook's JSON, a Python repr and a CSV cell all read like
 * the text inside them, whole or in part, with no parser to lose its place. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/import/input.h"
#include "cli/import/pattern.h"
#include "record/text.h"

#define NARROWEST_TERMINAL 20

/* clang-format off */
static const char terminal_controls[] =
    "(?: \\e | \\^\\[ ) \\[ [\\d;?]* [a-z]" /* a colour or a movement, also with its ESC spelled out */
    "| \\e \\] [^\\a\\e\\n]* \\a?"          /* a title or a link */
    "| \\e (?: \\( [^\\n] | \\\\ )?"
    "| \\?? \\[ [\\d;]+ (?-i:m)";           /* a colour whose ESC was lost */

/* What stands before each line of a job's output, and is no part of it. */
#define TIME "\\d+ - \\d+ - \\d+ [T\\x20] [\\d:.,Z+]{8,}+"
#define LABELS                                                                                        \
    "\"?, \\x20? \" (?:stream|attrs|time) \": .{0,300}? \"\\}+" /* Docker, after the line */        \
    "| \\{\"log\":"                                  /* and before it */                              \
    "| \", (?= \\x20* (?: \" | $ ))"                   /* between the strings of a JSON array */        \
    "| [\\x00-\\x20>|#%]++ | \""                     /* quoting, a frame or a comment */              \
    "| \\[ (?:rank|default) \\d+ \\]:"               /* torchrun */                                   \
    "| \\[ (?:[\\w.-]+@)? \\d+ , \\d+ \\] <\\w+>:"   /* mpirun --tag-output */                        \
    "| \\( [^)]{1,80}? pid= [^)]{1,80} \\) \\x20"    /* Ray and vLLM */                               \
    "| " TIME " | \\[ " TIME " \\]"                  /* docker logs -t, and CI services */            \
    "| ={9} | [IWEiwe]!"                             /* compute-sanitizer, and the libraries' logs */ \
    "| std (?:out|err) \\x20 F \\x20"                /* Kubernetes, after the time */                 \
    "| [a-z] [a-z\\d_.-]{3,}+ (?<=\\d) \\x20+ \\| \\x20" /* docker compose */

/* The rest of a line that was cut can begin like these. A short name is likelier the end of a word. */
#define AMBIGUOUS_LABELS                                                                              \
    "\\[ \\d+ \\] \\x20"                             /* MPICH */                                      \
    "| \\d+ : \\x20"                                 /* srun --label */                               \
    "| (?!lib) [a-z] [a-z\\d_.-]{3,}+ (?<=\\d) : \\x20"      /* pdsh and DeepSpeed, not the loader */                         \
    "| E \\x20{3}"                                   /* pytest */

static const char sure_labels[] = "(?-i) (?: " LABELS " )*+";
static const char all_labels[] = "(?-i) (?: " LABELS " | ( " AMBIGUOUS_LABELS " ) )*+";

/* A line of Python as a traceback quotes it, perhaps after IPython's or Rich's arrow and line number. */
static const char python_statement[] =
    "(?-i) [\\x00-\\x20\\d>?|%-]*+ (?: q' [\\x00-\\x20\\d%]++ )?" /* Rich's arrow in UTF-16 */
    "(?: [a-z_.]++ \\( f? [\"']"
    "  | (?:if|elif|while|assert|raise|return) \\x20 .*? (?: \\( | [\"'] \\x20 in \\x20 ) )";
/* clang-format on */

static const struct {
    const char *written;
    char meant;
} escapes[] = {
    {"\\n", '\n'},   {"\\r", '\n'},  {"\\t", ' '},    {"\\\\", '\\'},   {"\\\"", '"'},  {"\\'", '"'},
    {"\\/", '/'},    {"\\_", '_'},   {"\\[", '['},    {"\\]", ']'},     {"\\>", '>'},   {"\\033", '\033'},
    {"&gt;", '>'},   {"&lt;", '<'},  {"&amp;", '&'},  {"&quot;", '"'},  {"&#39;", '"'}, {"&#x27;", '"'},
    {"&nbsp;", ' '}, {"<br>", '\n'}, {"<br/>", '\n'}, {"#033", '\033'},
};

/* \x1b or \u001b. Returns its length, or 0. */
static size_t read_numeric_escape(const char *at, char *meant)
{
    if (at[0] != '\\' || (at[1] != 'u' && at[1] != 'x'))
        return 0;
    char digits[5] = {0};
    size_t count = at[1] == 'u' ? 4 : 2;
    for (size_t i = 0; i < count; i++) {
        digits[i] = at[2 + i];
        if (!isxdigit((unsigned char)digits[i]))
            return 0;
    }
    unsigned long code = strtoul(digits, NULL, 16);
    *meant = ' ';
    if (code > 0 && code <= SCHAR_MAX)
        *meant = (char)code;
    return 2 + count;
}

/* Returns how many characters stand for `*meant`. */
static size_t read_escape(const char *at, char *meant)
{
    size_t length = read_numeric_escape(at, meant);
    if (length)
        return length;
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        if (escapes[i].written[1] == at[1] && text_starts_with(at, escapes[i].written)) {
            *meant = escapes[i].meant;
            return strlen(escapes[i].written);
        }
    *meant = *at;
    return 1;
}

/* Returns the new end. */
static char *unescape(char *text)
{
    static const char starts[] = "\\&<#";
    char *out = text + strcspn(text, starts);
    for (const char *at = out; *at;) {
        at += read_escape(at, out++);
        size_t plain = strcspn(at, starts);
        memmove(out, at, plain);
        out += plain;
        at += plain;
    }
    return out;
}

/* Returns the new end. */
static char *remove_controls(char *text, const char *end)
{
    const struct pattern *controls = pattern_get(terminal_controls, UNANCHORED);
    struct span found[PATTERN_GROUPS_MAX];
    const char *at = text;
    for (; pattern_match(controls, (struct span){at, end}, at, end, found); at = found->end) {
        memmove(text, at, (size_t)(found->start - at));
        text += found->start - at;
    }
    memmove(text, at, (size_t)(end - at));
    return text + (end - at);
}

static bool starts_with(struct span line, const char *pattern, struct span *groups)
{
    return pattern_match(pattern_get(pattern, ANCHORED), line, line.start, line.start, groups);
}

static size_t labels_length(struct cleaner *cleaner, struct span line)
{
    /* Labels are on every line or on none, so the line before tells what an ambiguous one is. */
    bool may_be_a_rest = cleaner->was_cut && !cleaner->had_ambiguous_label;
    struct span found[PATTERN_GROUPS_MAX];
    if (!starts_with(line, may_be_a_rest ? sure_labels : all_labels, found))
        return 0;
    cleaner->had_ambiguous_label = found[1].start;
    return (size_t)(found->end - line.start);
}

/* A frame's right edge, or the end of one string in an indented JSON array. */
static size_t trailer_length(const char *line, const char *end)
{
    if (end - line < 2)
        return 0;
    if (memcmp(end - 2, " |", 2) == 0)
        return 1;
    bool is_in_array = memcmp(end - 2, "\",", 2) == 0 && line[0] == ' ' && line[strspn(line, " ")] == '"';
    return is_in_array ? 2 : 0;
}

/* A program that tests for a message, or could print it, has not thereby met that error. */
static void blank_quoted_literals(char *at, const char *end)
{
    struct span found[PATTERN_GROUPS_MAX];
    bool has_quotes = memchr(at, '"', (size_t)(end - at)) || memchr(at, '\'', (size_t)(end - at));
    if (!has_quotes || !starts_with((struct span){at, end}, python_statement, found))
        return;
    for (; at < end; at++) {
        if (*at != '"' && *at != '\'')
            continue;
        char *close = memchr(at + 1, *at, (size_t)(end - at - 1));
        if (close) {
            memset(at, ' ', (size_t)(close - at));
            at = close;
        }
    }
}

/* Such a line is not the rest of a number, however wide the one before it was. */
static bool starts_like_date_or_progress(const char *at, const char *end)
{
    const char *after = at;
    while (after < end && isdigit((unsigned char)*after))
        after++;
    return after > at && after < end && strchr("/:-%", *after);
}

static bool looks_cut(const struct cleaner *cleaner, size_t width)
{
    static const size_t usual[] = {72, 76, 78, 79, 80, 100, 120, 132};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (width == usual[i])
            return true;
    return width >= NARROWEST_TERMINAL && width == cleaner->previous_width;
}

static void clean_line(struct cleaner *cleaner, char *line, const char *end, bool is_whole)
{
    size_t width = (size_t)(end - line);
    char *at = line;
    if (is_whole)
        end -= trailer_length(line, end);
    if (!cleaner->is_mid_line) {
        at += labels_length(cleaner, (struct span){line, end});
        if (at == end && is_whole)
            return;
        blank_quoted_literals(at, end);
        if (starts_like_date_or_progress(at, end))
            window_add_gap(cleaner->window, GAP_LINE);
    }
    window_add(cleaner->window, at, (size_t)(end - at));
    cleaner->is_mid_line = !is_whole;
    if (is_whole) {
        cleaner->was_cut = looks_cut(cleaner, width);
        cleaner->previous_width = width;
        window_add_gap(cleaner->window, cleaner->was_cut ? GAP_CUT : GAP_LINE);
    }
}

void clean_block(struct cleaner *cleaner, char *block)
{
    char *end = remove_controls(block, unescape(block));
    *end = '\0';
    for (char *line = block, *line_end; line < end; line = line_end + 1) {
        line_end = strchrnul(line, '\n');
        if (line_end > line || cleaner->is_mid_line)
            clean_line(cleaner, line, line_end, line_end < end);
    }
}
