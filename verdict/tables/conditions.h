/* What the conditions of kernels' assertions mean, in plain words. */
#ifndef VERDICT_TABLES_CONDITIONS_H
#define VERDICT_TABLES_CONDITIONS_H

/* One mistake, which many conditions can catch. */
struct mistake {
    const char *headline;
    const char *advice_id, *advice;
};

struct condition {
    const char *pattern; /* for fnmatch, against the condition in lower case and without its spaces */
    const struct mistake *mistake;
    const char *kernels; /* a part of the names of the kernels that check this, where it is in a lambda */
};

/* Null if the condition is not known. */
const struct condition *condition_find(const char *text);

#endif
