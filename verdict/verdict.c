#include "verdict/verdict.h"

#include <stdarg.h>
#include <stdio.h>

#include "verdict/text/causes.h"

const char *verdict_headline(const struct verdict *verdict)
{
    return verdict->headline ? verdict->headline : cause_text(verdict->cause)->headline;
}

bool verdict_may_depend_on_size(const struct verdict *verdict)
{
    enum cause cause = verdict->cause;
    return cause == CAUSE_BATCH_LIMIT || cause == CAUSE_SIZE_LIMIT || cause == CAUSE_LIBRARY_FAILURE ||
           cause == CAUSE_UNKNOWN;
}

const char *role_name(enum blame role)
{
    static const char *const names[] = {
        [BLAME_UNKNOWN] = "unknown", [BLAME_CULPRIT] = "culprit", [BLAME_VICTIM] = "victim"};
    return names[role];
}

const char *confidence_name(enum confidence confidence)
{
    static const char *const names[] = {
        [POSSIBLE] = "possible", [LIKELY] = "likely", [CONFIRMED] = "confirmed"};
    return names[confidence];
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
