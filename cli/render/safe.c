#include "cli/render/safe.h"

#include <locale.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "cli/cli.h"
#include "record/text.h"

/* What a character's first byte says of its length; 0 for a byte that begins none. */
static size_t announced_length(unsigned char first)
{
    if (first < 0x80)
        return 1;
    if (first < 0xc0 || first >= 0xf8)
        return 0;
    if (first < 0xe0)
        return 2;
    return first < 0xf0 ? 3 : 4;
}

/* The length of the character at `at`, or 0 if it is not well-formed UTF-8. */
static size_t decode(const unsigned char *at, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = announced_length(at[0]);
    *code = length == 1 ? at[0] : at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    return *code >= least[length] && *code <= 0x10ffff && (*code < 0xd800 || *code > 0xdfff) ? length : 0;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void put_safely(FILE *out, const char *text, bool keep_controls)
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code;
        size_t length = decode(at, &code);
        if (length && (keep_controls || !is_control(code))) {
            fwrite_unlocked(at, 1, length, out);
            at += length;
        } else {
            fprintf(out, "\\x%02x", *at++);
        }
    }
}

char *safe_text(const char *text)
{
    char *safe;
    size_t size;
    FILE *out = must(open_memstream(&safe, &size));
    put_safely(out, text, false);
    fclose(out);
    return safe;
}

/* The text is UTF-8 whatever the job's locale. A character of unknown width counts as a wide one. */
static size_t character_width(uint32_t code)
{
    static locale_t utf8;
    if (code < 0x80)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 2 : (size_t)width;
}

/* Moves `at` past a character, and returns its width. */
static size_t pass_character(const char *text, size_t *at)
{
    uint32_t code;
    *at += decode((const unsigned char *)text + *at, &code) ?: 1;
    return character_width(code);
}

size_t display_width(const char *text, size_t length)
{
    size_t width = 0;
    for (size_t at = 0; at < length;)
        width += pass_character(text, &at);
    return width;
}

size_t display_fit(const char *text, size_t length, size_t columns)
{
    size_t fitted = 0, width = 0;
    for (size_t at = 0; at < length; fitted = at) {
        width += pass_character(text, &at);
        if (width > columns && fitted)
            break;
    }
    return fitted;
}

void print_line(FILE *out, const char *format, ...)
{
    char *line;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    put_safely(out, must(length < 0 ? NULL : line), false);
    fputc('\n', out);
    free(line);
}

static bool is_shown_as_it_is(const char *text)
{
    char *shown;
    size_t size;
    FILE *out = must(open_memstream(&shown, &size));
    put_safely(out, text, false);
    fclose(out);
    bool is_same = strcmp(shown, text) == 0;
    free(shown);
    return is_same;
}

char *shell_words(char *const *words)
{
    size_t size = 1;
    for (size_t i = 0; words[i]; i++)
        size += strlen(words[i]) * strlen("\\377") + strlen(" $''");
    struct text line = text_over(must(malloc(size)), size);
    for (size_t i = 0; words[i]; i++) {
        text_add(&line, i ? " " : "");
        text_add_shell_word(&line, words[i], is_shown_as_it_is(words[i]));
    }
    return line.data;
}

char *shell_word(const char *text)
{
    return shell_words((char *[]){(char *)text, NULL});
}
