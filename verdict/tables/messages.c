#include "verdict/tables/messages.h"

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

void message_explain(const struct message *message, struct text *text)
{
    for (const char *at = messages[message->kind].sentence; *at; at++)
        if (*at == '$')
            text_add(text, message->details[*++at - '1']);
        else
            text_add_char(text, *at);
}
