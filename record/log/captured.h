/* A call that a graph captured, as a fact of an incident. */
#ifndef RECORD_LOG_CAPTURED_H
#define RECORD_LOG_CAPTURED_H

#include "record/log/facts.h"
#include "record/log/format.h"

struct captured_call {
    uint64_t executable; /* the handle that launches it */
    uint64_t graph_size; /* how many calls that graph has */
    uint64_t seq;
    struct record record;
};

void captured_add(struct text *facts, int index, const struct captured_call *call);
/* False if the line holds something else. */
bool captured_read(const struct fact_line *line, struct captured_call *call);

#endif
