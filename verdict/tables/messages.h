/* Messages of frameworks, libraries and tools that point to a cause by themselves. */
#ifndef VERDICT_TABLES_MESSAGES_H
#define VERDICT_TABLES_MESSAGES_H

#include "record/text.h"
#include "verdict/verdict.h"

#define MESSAGE_DETAILS 2
#define MESSAGE_DETAIL_SIZE 160

enum message_kind {
#define MESSAGE(name, ...) MESSAGE_##name,
#include "verdict/tables/messages.def"
#undef MESSAGE
    MESSAGE_KIND_COUNT
};

struct message {
    enum message_kind kind;
    char details[MESSAGE_DETAILS][MESSAGE_DETAIL_SIZE]; /* what varies in it: a name, a version, a shape */
};

enum cause message_cause(enum message_kind kind);
enum confidence message_confidence(enum message_kind kind);
/* Whether it is about an architecture that the job's GPU does not have. An unknown capability is 0 or less.
 */
bool message_is_about_another_gpu(const struct message *message, int64_t capability);
/* Adds the sentence that says why the message points to its cause. */
void message_explain(const struct message *message, struct text *text);

#endif
