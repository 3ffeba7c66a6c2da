#include "cli/render/vendor_messages.h"

#include <inttypes.h>
#include <string.h>

#include "cli/render/json.h"
#include "cli/render/screen.h"
#include "verdict/analysis/assertion.h"

#define SHOWN_LENGTH 170

static void add_assertion(struct notes *messages, const struct assertion *assertion)
{
    note_add(messages, "assertion", "Assertion `%s` failed at %s:%" PRId64 "%s%s", assertion->condition,
             assertion->file, assertion->line, assertion->function[0] ? " in " : "", assertion->function);
}

static void add_assertions(struct notes *messages, const struct incident *incident)
{
    struct assertion assertion;
    if (assertion_of(incident, &assertion)) {
        add_assertion(messages, &assertion);
        return;
    }
    for (int i = 0; i < ASSERTIONS_MAX && assertion_at(&incident->facts, i, &assertion); i++)
        add_assertion(messages, &assertion);
}

static const char *speaker_of(const struct note *message)
{
    if (strcmp(message->id, "cudnn") == 0)
        return "cuDNN: ";
    if (strcmp(message->id, "nccl") == 0)
        return "NCCL's last error: ";
    return strcmp(message->id, "driver") == 0 ? "the driver's log: " : "";
}

static void find_messages(struct notes *messages, const struct incident *incident)
{
    const struct facts *facts = &incident->facts;
    const char *text = fact_text(facts, FACT_CUDNN_SAID);
    messages->count = 0;
    add_assertions(messages, incident);
    if (text)
        note_add(messages, "cudnn", "%s", text);
    if ((text = fact_text(facts, FACT_NCCL_SAID)))
        note_add(messages, "nccl", "%s", text);
    for (int i = 0; i < NOTES_MAX && (text = fact_text_at(facts, FACT_DRIVER_SAID, i)); i++)
        note_add(messages, "driver", "%s", text);
}

void screen_vendor_messages(FILE *out, const struct incident *incident)
{
    struct notes messages;
    char repetition[32];
    const char *label = "it said";
    find_messages(&messages, incident);
    snprintf(repetition, sizeof repetition, "Returning %d ", call_status(&incident->call).cuda_code);
    for (const struct note *note = messages.items; note < messages.items + messages.count; note++) {
        if (text_starts_with(note->text, repetition))
            continue;
        const char *more = strlen(note->text) > SHOWN_LENGTH ? "..." : "";
        screen_row(out, &label, "%s%.*s%s", speaker_of(note), SHOWN_LENGTH, note->text, more);
    }
}

json_t *json_vendor_messages(const struct incident *incident)
{
    struct notes messages;
    find_messages(&messages, incident);
    return json_notes(&messages);
}
