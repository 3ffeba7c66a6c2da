#include "verdict/verdict.h"

#include <stdarg.h>
#include <stdio.h>

#include "verdict/text/causes.h"

const char *verdict_headline(const struct verdict *verdict)
{
    return verdict->headline ? verdict->headline : cause_text(verdict->cause)->headline;
}

const char *role_name(enum blame role)
{
    return (const char *[]){"unknown", "culprit", "victim"}[role];
}

const char *confidence_name(enum confidence confidence)
{
    return (const char *[]){"possible", "likely", "confirmed"}[confidence];
}

void note_add(struct notes *notes, const char *id, const char *format, ...)
{
    if (notes->count == NOTES_MAX)
        return;
    struct note *note = &notes->items[notes->count++];
    note->id = id;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note->text, sizeof note->text, format, arguments);
    va_end(arguments);
}
