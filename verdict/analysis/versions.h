/* The libraries that a process had loaded, and what they say about its installation. */
#ifndef VERDICT_ANALYSIS_VERSIONS_H
#define VERDICT_ANALYSIS_VERSIONS_H

#include "verdict/verdict.h"

/* The one with this soname, or else the first of its kind. Null if there is none. */
const struct library_entry *versions_find(const struct log *log, enum library_kind kind, const char *soname);

/* The toolkit that a call's library comes from. Its minor, or both parts, may be unknown. */
struct version versions_toolkit(const struct log *log, const struct shape *shape);

/* The same from the two versions, either of which may be unknown. */
struct version versions_toolkit_of(struct version cublas, struct version runtime);

/* A version as a value, to pass straight to a printf: versions_text(version).string */
struct version_text {
    char string[40];
};
struct version_text versions_text(struct version version);
/* A driver's parts have two digits: 535.54.03. */
struct version_text versions_driver_text(struct version version);

/* "550.54.14", or null. */
const char *versions_driver_release(const struct incident *incident);

/* "Tesla V100 (sm_70), driver 415.27, cuBLAS 9.1 (/usr/local/...)", as far as it is known. */
void versions_describe(struct text *text, const struct incident *incident);

/* What could not be seen or kept, and libraries that are loaded twice. */
void versions_caveats(struct notes *notes, const struct log *log);

#endif
