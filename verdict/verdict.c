#include "verdict/verdict.h"

#include <stdarg.h>
#include <stdio.h>

#define CLASS_NAME_DRIVER "driver"
#define CLASS_NAME_MEMORY "memory"
#define CLASS_NAME_UNSUPPORTED_CONFIG "unsupported-config"
#define CLASS_NAME_APPLICATION "application"
#define CLASS_NAME_INCONCLUSIVE "inconclusive"

static const struct {
    const char *name, *class, *headline;
} causes[CAUSE_COUNT] = {
#define CAUSE(constant, name, class, headline) {name, CLASS_NAME_##class, headline},
#include "verdict/text/causes.def"
#undef CAUSE
};

const char *cause_name(enum cause cause)
{
    return causes[cause].name;
}

const char *cause_class(enum cause cause)
{
    return causes[cause].class;
}

const char *verdict_headline(const struct verdict *verdict)
{
    return verdict->headline ? verdict->headline : causes[verdict->cause].headline;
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
