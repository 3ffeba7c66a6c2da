/* The suspects as they are shown: one for each line of the job's source, or where that is not known, one for
 * each kernel or shape. */
#ifndef VERDICT_ANALYSIS_LINEUP_H
#define VERDICT_ANALYSIS_LINEUP_H

#include "record/log/log.h"

#define SUSPECTS_MAX 64

struct suspect {
    const struct logged_call *call; /* the most suspect of its line */
    uint64_t ran_at;                /* its own number, or that of its graph's launch */
    size_t calls;                   /* from its line, that could be at fault; may be 0 */
};

/* Why the first suspects are first, from the weakest reason to the strongest. */
enum lineup_basis {
    BASIS_AGE, /* nothing tells them apart */
    BASIS_INDEXING,
    BASIS_ASSERTION,
    BASIS_ADDRESS, /* an operand, or where the fault was */
    BASIS_DUMP,    /* the core dump names their kernel */
};

struct lineup {
    struct suspect suspects[SUSPECTS_MAX]; /* most suspect first */
    size_t count;
    /* Of the work that could be at fault, however little of it is listed. */
    size_t calls, places;
    enum lineup_basis basis;
    size_t leading;      /* how many of the first suspects the basis holds for */
    bool is_singled_out; /* the evidence points to the first suspect, and to no other */
    bool is_partial;     /* the log lacks some of the work */
};

#endif
