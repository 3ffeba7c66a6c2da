#include "cli/render/rows.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/render/safe.h"

/* A wrapped row goes on further in, so that it does not look like the next one. */
#define CONTINUATION_COLUMN (TEXT_COLUMN + 2)

static bool begins_command(const char *text)
{
    static const char *const commands[] = {
        "cutriage run ",    "cutriage replay ",  "cutriage report ", "cutriage log ",
        "cutriage bundle ", "cutriage explain ", "cuda-gdb -",       "compute-sanitizer -",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_starts_with(text, commands[i]))
            return true;
    return false;
}

/* What must not be broken if it can be helped: mostly a word. */
struct piece {
    size_t length;
    bool is_pasted;
};

static struct piece next_piece(const char *text, const char *at)
{
    bool follows_colon = at - text >= 2 && at[-2] == ':';
    if ((at == text || follows_colon) && begins_command(at))
        return (struct piece){strlen(at), true};
    const char *closing = *at == '`' ? strchr(at + 1, '`') : NULL;
    if (closing && begins_command(at + 1))
        return (struct piece){(size_t)(closing - at) + strcspn(closing, " "), true};
    bool is_verdict = *at == '[' && strcspn(at, "]") + 1 == strlen(at) && strlen(at) < ROW_WIDTH;
    size_t length = is_verdict ? strlen(at) : strcspn(at, " ");
    return (struct piece){length, memchr(at, '/', length) != NULL};
}

struct cursor {
    FILE *out;
    size_t column;
    size_t indent; /* of the lines after the first */
};

static void break_line(struct cursor *cursor)
{
    fprintf(cursor->out, "\n%*s", (int)cursor->indent, "");
    cursor->column = cursor->indent;
}

static void put_piece(struct cursor *cursor, const char *at, struct piece piece)
{
    for (const char *end = at + piece.length; at < end;) {
        size_t length = (size_t)(end - at);
        if (!piece.is_pasted)
            length = display_fit(at, length, SCREEN_WIDTH - cursor->column);
        fwrite(at, 1, length, cursor->out);
        cursor->column += display_width(at, length);
        at += length;
        if (at < end)
            break_line(cursor);
    }
}

static void put_wrapped(struct cursor cursor, const char *text)
{
    for (const char *at = text; at[strspn(at, " ")];) {
        size_t gap = strspn(at, " ");
        struct piece piece = next_piece(text, at + gap);
        bool fits = cursor.column + gap + display_width(at + gap, piece.length) <= SCREEN_WIDTH;
        if (fits) {
            fprintf(cursor.out, "%*s", (int)gap, "");
            cursor.column += gap;
        } else if (at > text) {
            break_line(&cursor);
        }
        put_piece(&cursor, at + gap, piece);
        at += gap + piece.length;
    }
    fputc('\n', cursor.out);
}

/* To be freed. */
__attribute__((format(printf, 1, 0))) static char *format_safely(const char *format, va_list arguments)
{
    char *raw;
    if (vasprintf(&raw, format, arguments) < 0)
        raw = NULL;
    char *safe = safe_text(must(raw));
    free(raw);
    return safe;
}

void screen_headline(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_safely(format, arguments);
    va_end(arguments);
    fputs(HEADLINE_START, out);
    put_wrapped((struct cursor){out, strlen(HEADLINE_START), strlen(HEADLINE_START)}, text);
    free(text);
}

static void put_label(FILE *out, const char *label)
{
    fprintf(out, "%*s%-*s ", LABEL_COLUMN, "", TEXT_COLUMN - LABEL_COLUMN - 1, label);
}

__attribute__((format(printf, 3, 0))) static void put_row(FILE *out, const char *label, const char *format,
                                                          va_list arguments)
{
    char *text = format_safely(format, arguments);
    put_label(out, label);
    put_wrapped((struct cursor){out, TEXT_COLUMN, CONTINUATION_COLUMN}, text);
    free(text);
}

void screen_row(FILE *out, const char **label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_row(out, *label, format, arguments);
    va_end(arguments);
    *label = "";
}

void screen_line(FILE *out, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_row(out, label, format, arguments);
    va_end(arguments);
}

void screen_verbatim(FILE *out, const char **label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_safely(format, arguments);
    va_end(arguments);
    put_label(out, *label);
    fprintf(out, "%s\n", text);
    free(text);
    *label = "";
}

void screen_notes(FILE *out, const char *label, const struct notes *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        screen_row(out, &label, "%s", notes->items[i].text);
}

void screen_caveats(FILE *out, const struct caveats *caveats)
{
    const char *label = "caveats";
    for (size_t i = 0; i < caveats->count; i++)
        screen_row(out, &label, "%s", caveat_note(caveats, i).text);
}

void screen_pressing_caveats(FILE *out, const struct caveats *caveats)
{
    const char *label = "caveats";
    for (size_t i = 0; i < caveats->count; i++)
        if (!caveat_is_commonplace(&caveats->items[i]))
            screen_row(out, &label, "%s", caveat_note(caveats, i).text);
}
