/* The long texts of `cutriage explain`. */
#ifndef VERDICT_TEXT_EXPLAIN_H
#define VERDICT_TEXT_EXPLAIN_H

#include "verdict/verdict.h"

struct explanation {
    const char *meaning;  /* for someone who does not know CUDA */
    const char *evidence; /* what the verdict rests on */
};

struct explanation cause_explanation(enum cause cause);

struct advice {
    enum cause cause;
    const char *framework; /* null for any */
    const char *id, *text;
};

extern const struct advice advice_table[];
extern const size_t advice_count;

struct status_explanation {
    const char *meaning;
    const char *causes; /* that can lie behind it, between spaces; may be empty */
};

struct status_explanation status_explanation(struct status status);

#endif
