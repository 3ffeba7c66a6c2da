/* Small pieces of wording that the judge and the report share. */
#ifndef VERDICT_TEXT_PHRASES_H
#define VERDICT_TEXT_PHRASES_H

#include "record/text.h"

/* "under 1 s", "40 s", "3 h 12 min". */
void text_add_duration(struct text *text, int64_t nanoseconds);

/* "SIGTERM", or "a signal". */
const char *signal_name(int number);

/* Writes numbers as "0-2, 5 and 40 more". Start with {.text = text}, and add them in rising order. */
struct ranges {
    struct text *text;
    int64_t total;
    size_t written;
    int64_t first, last, hidden;
};

void ranges_add(struct ranges *ranges, int64_t first, int64_t last);
void ranges_end(struct ranges *ranges);

#endif
