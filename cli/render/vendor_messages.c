#include "cli/render/vendor_messages.h"

#include <string.h>

#include "cli/render/json.h"
#include "cli/render/screen.h"

#define SHOWN_LENGTH 170

static void find_messages(struct notes *messages, const struct facts *facts)
{
    const char *text = fact_text(facts, FACT_CUDNN_SAID);
    messages->count = 0;
    if (text)
        note_add(messages, "cudnn", "%s", text);
    for (int i = 0; i < NOTES_MAX && (text = fact_text_at(facts, FACT_DRIVER_SAID, i)); i++)
        note_add(messages, "driver", "%s", text);
}

void screen_vendor_messages(FILE *out, const struct incident *incident)
{
    struct notes messages;
    char repetition[32];
    const char *label = "it said";
    find_messages(&messages, &incident->facts);
    snprintf(repetition, sizeof repetition, "Returning %d ", call_status(&incident->call).cuda_code);
    for (const struct note *note = messages.items; note < messages.items + messages.count; note++) {
        if (text_starts_with(note->text, repetition))
            continue;
        const char *speaker = strcmp(note->id, "cudnn") == 0 ? "cuDNN" : "the driver's log";
        const char *more = strlen(note->text) > SHOWN_LENGTH ? "..." : "";
        screen_row(out, &label, "%s: %.*s%s", speaker, SHOWN_LENGTH, note->text, more);
    }
}

json_t *json_vendor_messages(const struct incident *incident)
{
    struct notes messages;
    find_messages(&messages, &incident->facts);
    return json_notes(&messages);
}
