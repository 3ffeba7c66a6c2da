#include "verdict/tables/messages.h"

#include <stdlib.h>

static const struct {
    enum cause cause;
    enum confidence confidence;
    const char *sentence;
} messages[] = {
#define MESSAGE(name, cause, confidence, sentence) {CAUSE_##cause, confidence, sentence},
#include "verdict/tables/messages.def"
#undef MESSAGE
};

enum cause message_cause(enum message_kind kind)
{
    return messages[kind].cause;
}

enum confidence message_confidence(enum message_kind kind)
{
    return messages[kind].confidence;
}

bool message_is_about_another_gpu(const struct message *message, int64_t capability)
{
    bool names_architecture = message->kind == MESSAGE_NEW_ARCHITECTURE_UNKNOWN ||
                              message->kind == MESSAGE_OLD_ARCHITECTURE_UNKNOWN;
    return names_architecture && capability > 0 && capability != strtol(message->details[0], NULL, 10);
}

void message_explain(const struct message *message, struct text *text)
{
    for (const char *at = messages[message->kind].sentence; *at; at++)
        if (*at == '$')
            text_add(text, message->details[*++at - '1']);
        else
            text_add_char(text, *at);
}
