/* The exceptions that a core dump names, by the numbers of CUDBGException_t in cudadebugger.h. */
#ifndef VERDICT_TABLES_EXCEPTIONS_H
#define VERDICT_TABLES_EXCEPTIONS_H

#include <stdint.h>

struct exception {
    int number;
    int code; /* the status that a call would have given, as far as the two descriptions agree */
    const char *meaning;
};

/* Never null: a number that is not known gets a general row, whose own number is 0. */
const struct exception *exception_find(int64_t number);

#endif
