/* The check that failed in a kernel, as the driver printed it on the job's stderr. It is known only if that
 * was a regular file. */
#ifndef VERDICT_ANALYSIS_ASSERTION_H
#define VERDICT_ANALYSIS_ASSERTION_H

#include "record/log/incident.h"
#include "verdict/tables/conditions.h"

/* The strings point into the facts, and are never null. */
struct assertion {
    const char *file; /* without its folders */
    int64_t line;
    const char *function; /* a name or a whole signature; may be empty, or a lambda's */
    const char *condition;
    const struct condition *meaning; /* null if the table does not know the condition */
};

/* This process's assertion. False if none was read, or if the file held several, as one that ranks share may,
 * and nothing tells which is ours. */
bool assertion_of(const struct incident *incident, struct assertion *assertion);

/* Each of those that the file held, the latest first. False past the last. */
bool assertion_at(const struct facts *facts, int index, struct assertion *assertion);

/* From the weakest to the strongest. No match clears a kernel, since the check may be in a function that it
 * calls. */
enum assertion_match {
    ASSERTION_NO_MATCH,
    ASSERTION_FITS_KERNEL,  /* it comes from the same file, or is of the family that makes such checks */
    ASSERTION_NAMES_KERNEL, /* it is the function that the assertion names */
};

enum assertion_match assertion_match(const struct assertion *assertion, const struct logged_call *call);

#endif
