#include "probes/emit/origin.h"

#include <stdbool.h>
#include <string.h>

#define WIDTH 100

/* Leaves out '*', '\' and '?', with which C ends a comment or joins two lines. */
static char harmless(char character)
{
    bool is_printable = character >= ' ' && character <= '~';
    if (is_printable && !strchr("*\\?", character))
        return character;
    return '_';
}

void comment_print(FILE *out, const char *lead, const char *label, const char *text)
{
    int indent = fprintf(out, "%s%s", lead, label), column = indent;
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%-*s", indent, lead) - 1;
        column += fprintf(out, "%s", column > indent ? " " : "") + length;
        for (int i = 0; i < length; i++)
            fputc(harmless(*text++), out);
        text += strspn(text, " ");
    }
    fputc('\n', out);
}

void origin_print(FILE *out, const char *lead, const struct origin *origin)
{
    comment_print(out, lead,
                  "Seen: ", *origin->seen ? origin->seen : "nothing; the call has not been made on a GPU");
    if (*origin->versions)
        comment_print(out, lead, "With: ", origin->versions);
}
