#include "cli/render/colour.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/render/rows.h"

bool colour_is_wanted(FILE *out)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0) && isatty(fileno(out));
}

static bool is_headline(const char *line)
{
    size_t indent = strspn(line, " ");
    return indent == 0 || indent == strlen(HEADLINE_START);
}

/* A headline is coloured whole, and a row only as far as its label goes. */
static size_t coloured_length(const char *line, size_t length)
{
    if (is_headline(line))
        return length;
    size_t end = length < TEXT_COLUMN ? length : TEXT_COLUMN;
    while (end && line[end - 1] == ' ')
        end--;
    return end;
}

void colour_print(FILE *out, const char *lines, const char *headline)
{
    if (!colour_is_wanted(out)) {
        fputs(lines, out);
        return;
    }
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        size_t coloured = coloured_length(lines, length);
        if (coloured)
            fprintf(out, "%s%.*s" COLOUR_END, is_headline(lines) ? headline : COLOUR_LABEL, (int)coloured,
                    lines);
        fprintf(out, "%.*s\n", (int)(length - coloured), lines + coloured);
        lines += length;
        if (*lines)
            lines++;
    }
}
