/* The judge, for a job of which only error text is left. A text shows little, so the result is a ranked list
 * of causes, of which none is more than likely. */
#ifndef VERDICT_LEADS_LEADS_H
#define VERDICT_LEADS_LEADS_H

#include "verdict/analysis/support.h"
#include "verdict/tables/messages.h"

/* A failed call, as far as the text describes it. An empty string is not told. */
struct text_call {
    enum library_kind library;
    const char *api, *framework;
    struct status status; /* its name is null if the text gives none */
    int32_t value;        /* that decodes to the status in the library's latest release */
    int signal;           /* that ended the process inside the call, or 0 */
    enum call_kind kind;
    int64_t type; /* of the inputs, where there is no SPEC */
    const char *spec;
    /* What the SPEC states though the text does not. */
    bool assumes_type, assumes_geometry, assumes_layout, assumes_batch;
    bool was_retried; /* the framework went on in another way */
    bool was_stopped; /* by the framework's own check, before it reached the library */
};

struct text_facts {
    const struct text_call *calls; /* in the text's order, as the messages and Xids are */
    size_t call_count;
    const struct message *messages;
    size_t message_count;
    const int64_t *xids;
    size_t xid_count;
    struct installation installation;
    struct version cublas;
    bool toolkit_is_the_compilers; /* a framework that brings its own libraries does not use that one */
    bool uses_memory_pools;
};

struct lead {
    enum cause cause;
    enum confidence confidence;
    char because[NOTE_SIZE / 2];
};

struct leads {
    struct lead items[CAUSE_COUNT]; /* one for each cause, the best first */
    size_t count;
    bool has_only_warnings; /* the framework got past every failure */
};

void judge_text(const struct text_facts *text, struct leads *leads);

#endif
