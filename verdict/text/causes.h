/* What is said about each cause. The entries are in causes/. */
#ifndef VERDICT_TEXT_CAUSES_H
#define VERDICT_TEXT_CAUSES_H

#include "verdict/verdict.h"

#define ADVICE_MAX 10

struct advice {
    const char *id; /* stable, unlike the text */
    const char *text;
    const char *framework; /* null for any */
};

struct cause_text {
    const char *headline; /* the first line of a report */
    const char *meaning;  /* for someone who does not know CUDA */
    const char *evidence; /* what the verdict rests on */
    /* In the order in which to try them. The last is followed by one with no id. */
    struct advice advice[ADVICE_MAX + 1];
};

const struct cause_text *cause_text(enum cause cause);

/* Adds the advice for the verdict's cause and evidence, and for the frameworks that the facts name. */
void verdict_advise(struct verdict *verdict, const struct facts *facts);

#endif
