#include "cli/render/colour.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool colour_is_wanted(FILE *out)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0) && isatty(fileno(out));
}

/* A headline is coloured whole, and a row only as far as its label goes. */
static size_t coloured_length(const char *line, size_t length)
{
    enum { LABEL_INDENT = 2 };
    size_t indent = strspn(line, " ");
    if (!indent)
        return length;
    return indent == LABEL_INDENT ? indent + strcspn(line + indent, " \n") : 0;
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
            fprintf(out, "%s%.*s" COLOUR_END, *lines == ' ' ? COLOUR_LABEL : headline, (int)coloured, lines);
        fprintf(out, "%.*s\n", (int)(length - coloured), lines + coloured);
        lines += length;
        if (*lines)
            lines++;
    }
}
