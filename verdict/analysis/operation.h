/* The framework's own name for what it was doing when a call failed, read from the host's stack. */
#ifndef VERDICT_ANALYSIS_OPERATION_H
#define VERDICT_ANALYSIS_OPERATION_H

#include "record/log/facts.h"

/* Such as "embedding" or "AddmmBackward0". It is empty if the stack does not say. */
struct operation {
    char name[96];
};

struct operation operation_of(const struct facts *facts);

#endif
