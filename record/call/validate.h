/* The documented argument rules, as far as they can be decided from the call model alone. */
#ifndef RECORD_CALL_VALIDATE_H
#define RECORD_CALL_VALIDATE_H

#include "record/call/call.h"

enum violation_kind {
    VIOLATION_ARGUMENT,   /* a size, leading dimension, pitch or enum out of range */
    VIOLATION_CONV_SHAPE, /* tensors that do not fit each other */
    VIOLATION_TYPES,      /* a combination of types that no release documents */
    VIOLATION_ALIGNMENT,  /* a size or leading dimension off a required multiple */
};

struct violation {
    enum violation_kind kind;
    const char *rule; /* a stable id: "lda-too-small" */
    char text[240];   /* the parameter, its value and the rule: "lda is 12, but A has 96 rows" */
};

/* Returns false and the first broken rule. What is unmodelled or unknown breaks no rule. */
bool call_validate(const struct call *call, struct violation *violation);

#endif
