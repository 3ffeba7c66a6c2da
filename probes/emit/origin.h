/* Where an emitted program comes from: the status that was seen, the GPU and the versions. */
#ifndef PROBES_EMIT_ORIGIN_H
#define PROBES_EMIT_ORIGIN_H

#include <stdio.h>

/* Either may be empty. They may hold the job's own bytes. */
struct origin {
    char seen[512];
    char versions[1024];
};

/* As lines of a comment that each begin with `lead`. Nothing in the text can end the comment. */
void origin_print(FILE *out, const char *lead, const struct origin *origin);
void comment_print(FILE *out, const char *lead, const char *label, const char *text);

#endif
