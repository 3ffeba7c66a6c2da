#include "record/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char hex_digits[] = "0123456789abcdef";

struct text text_over(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
    size_t room = text->capacity - 1 - text->length;
    if (count > room) {
        count = room;
        text->truncated = true;
    }
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_add_char(struct text *text, char character)
{
    text_add_bytes(text, &character, 1);
}

static inline void add_digits(struct text *text, uint64_t value, unsigned base)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = hex_digits[value % base];
        value /= base;
    } while (value);
    text_add_bytes(text, digits + start, sizeof digits - start);
}

void text_add_int(struct text *text, int64_t value)
{
    if (value < 0)
        text_add_char(text, '-');
    add_digits(text, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

void text_add_hex(struct text *text, uint64_t value)
{
    text_add(text, "0x");
    add_digits(text, value, 16);
}

void text_add_size(struct text *text, int64_t bytes)
{
    static const char *const units[] = {" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    if (bytes < 1024) {
        text_add_int(text, bytes);
        text_add(text, bytes == 1 ? " byte" : " bytes");
        return;
    }
    size_t unit = 0;
    double scaled = (double)bytes / 1024;
    for (; scaled >= 1024; unit++)
        scaled /= 1024;
    /* Integer arithmetic, because the job may have set a locale with a decimal comma. */
    int64_t tenths = (int64_t)(scaled * 20 + 1) / 2;
    text_add_int(text, tenths / 10);
    if (tenths % 10 && tenths < 1000) {
        text_add_char(text, '.');
        text_add_int(text, tenths % 10);
    }
    text_add(text, units[unit]);
}

struct size_text size_text(int64_t bytes)
{
    struct size_text size;
    struct text text = TEXT_OVER(size.string);
    text_add_size(&text, bytes);
    return size;
}

void text_printf(struct text *text, const char *format, ...)
{
    size_t room = text->capacity - text->length;
    va_list arguments;
    va_start(arguments, format);
    int wanted = vsnprintf(text->data + text->length, room, format, arguments);
    va_end(arguments);
    if (wanted < 0) {
        text->data[text->length] = '\0';
        return;
    }
    text->truncated |= (size_t)wanted >= room;
    text->length += (size_t)wanted < room ? (size_t)wanted : room - 1;
}

static bool is_plain(unsigned char byte, bool keep_spaces)
{
    return (byte > ' ' && byte < 0x7f && byte != '%') || (byte == ' ' && keep_spaces);
}

size_t text_escaped_length(const char *string, bool keep_spaces)
{
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)string; *at; at++)
        length += is_plain(*at, keep_spaces) ? 1 : strlen("%XX");
    return length;
}

void text_add_escaped(struct text *text, const char *string, bool keep_spaces)
{
    for (const unsigned char *at = (const unsigned char *)string; *at && !text->truncated; at++) {
        if (is_plain(*at, keep_spaces)) {
            text_add_char(text, (char)*at);
            continue;
        }
        const char escape[] = {'%', hex_digits[*at >> 4], hex_digits[*at & 15]};
        text_add_bytes(text, escape, sizeof escape);
    }
}

static int hex_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    int lower = digit | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

static bool is_printable_ascii(char character)
{
    return character >= ' ' && character <= '~';
}

static void add_quoted(struct text *text, const char *word)
{
    text_add_char(text, '\'');
    for (; *word; word++)
        if (*word == '\'')
            text_add(text, "'\\''");
        else
            text_add_char(text, *word);
    text_add_char(text, '\'');
}

static void add_with_escapes(struct text *text, const char *word)
{
    text_add(text, "$'");
    for (; *word; word++)
        if (is_printable_ascii(*word) && *word != '\'' && *word != '\\')
            text_add_char(text, *word);
        else
            text_printf(text, "\\%03o", (unsigned char)*word);
    text_add_char(text, '\'');
}

void text_add_shell_word(struct text *text, const char *word, bool is_printable)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@,=";
    const char *first_other = word;
    while (is_printable_ascii(*first_other))
        first_other++;
    if (*word && !word[strspn(word, plain)])
        text_add(text, word);
    else if (is_printable || !*first_other)
        add_quoted(text, word);
    else
        add_with_escapes(text, word);
}

void text_unescape(char *string)
{
    char *out = string;
    for (const char *at = string; *at; at++) {
        int high = *at == '%' ? hex_value(at[1]) : -1;
        int low = high >= 0 ? hex_value(at[2]) : -1;
        if (low < 0 || (high == 0 && low == 0)) {
            *out++ = *at;
            continue;
        }
        *out++ = (char)(high << 4 | low);
        at += 2;
    }
    *out = '\0';
}

void text_copy(char *buffer, size_t capacity, const char *string)
{
    struct text text = text_over(buffer, capacity);
    text_add(&text, string);
}

bool text_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}
