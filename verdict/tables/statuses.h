/* What a status means, and which causes can lie behind it. The rules, `import` and `explain` all read it
 * here. */
#ifndef VERDICT_TABLES_STATUSES_H
#define VERDICT_TABLES_STATUSES_H

#include "verdict/verdict.h"

#define CANDIDATES_MAX 16

/* A cause that can give the status, though the status does not show it. */
struct candidate {
    enum cause cause;
    const char *why;
    enum library_kind only; /* LIBRARY_NONE for any; LIBRARY_CUBLAS covers cuBLASLt */
};

struct status_sense {
    const char *meaning; /* a clause that can follow the status's name and a colon */
    const char *remark;  /* further sentences for `explain`, or null */
    /* The cause that the status names by itself, or CAUSE_UNKNOWN; and the most that it can show of that. */
    enum cause cause;
    enum confidence confidence;
    /* The commonest first. The last is followed by one with CAUSE_UNKNOWN. */
    struct candidate candidates[CANDIDATES_MAX + 1];
};

/* Never null: a status that has no row of its own gets that of its kind. */
const struct status_sense *status_sense(struct status status);

/* The causes that can give a status: the one that it names, its own candidates, then those of its kind. */
struct candidates {
    struct candidate items[2 * CANDIDATES_MAX + 1];
    size_t count;
    size_t own_count; /* the first ones, which do not come from its kind */
};

struct candidates status_candidates(struct status status, enum library_kind library);
bool candidates_include(const struct candidates *list, enum cause cause);

#endif
